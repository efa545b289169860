//! The entities' `data` and `private`, which are staged and committed like the fields that the core holds.

use std::collections::BTreeMap;

use aoi_formats::{Data, EntitySpec};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub const MAX_DATA_BYTES: usize = 16 << 10;
/// With the message around it, this is within what common JSON parsers take.
const MAX_DATA_DEPTH: usize = 100;

/// One of an entity's two JSON values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Data,
    Private,
}

/// By [`Slot`].
pub(super) type Values = [Option<Data>; 2];

fn check(name: &str, value: &Data) -> Result<()> {
    let bytes = value.json().len();
    if bytes > MAX_DATA_BYTES {
        return Err(Error::too_large(format!(
            "`{name}` has {bytes} bytes, and the limit is {MAX_DATA_BYTES} (16 KiB)"
        )));
    }
    if bytes > 2 * MAX_DATA_DEPTH && value.depth() > MAX_DATA_DEPTH {
        return Err(Error::invalid(format!("`{name}` nests more than {MAX_DATA_DEPTH} deep")));
    }
    Ok(())
}

pub fn check_data(data: &Data) -> Result<()> {
    check("data", data)
}

pub(super) fn changes_values(entity: &EntitySpec) -> bool {
    let EntitySpec { data, data_patch, private, private_patch, .. } = entity;
    data.is_some() || private.is_some() || data_patch.is_some() || private_patch.is_some()
}

/// What `entity` makes of the values. A patch applies after a whole value.
pub(super) fn values_after(entity: &EntitySpec, mut values: Values) -> Result<Values> {
    let changes = [
        (["data", "data_patch"], &entity.data, &entity.data_patch),
        (["private", "private_patch"], &entity.private, &entity.private_patch),
    ];
    for (value, ([name, patch_name], whole, patch)) in values.iter_mut().zip(changes) {
        if let Some(whole) = whole {
            whole.iter().try_for_each(|it| check(name, it))?;
            value.clone_from(whole);
        }
        if let Some(patch) = patch {
            let within = |error: Error| error.within(format_args!("with `{patch_name}`"));
            check(patch_name, patch)?;
            *value = patch.applied_to(value.as_ref()).map_err(Error::invalid).map_err(within)?;
            value.iter().try_for_each(|it| check(name, it)).map_err(within)?;
        }
    }
    Ok(values)
}

pub(super) fn bytes_of(values: &Values) -> usize {
    values.iter().flatten().map(|it| it.json().len()).sum()
}

/// By the core's id.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DataTable {
    ticked: BTreeMap<u64, Data>,
    /// What differs from `ticked`.
    staged: BTreeMap<u64, Option<Data>>,
    /// What the last tick changed, as it was before.
    #[serde(skip)]
    former: HashMap<u64, Option<Data>>,
}

impl DataTable {
    pub fn is_empty(&self) -> bool {
        self.ticked.is_empty() && self.staged.is_empty()
    }

    /// As of the last tick.
    pub fn ticked(&self, number: u64) -> Option<&Data> {
        self.ticked.get(&number)
    }

    pub fn staged(&self, number: u64) -> Option<&Data> {
        self.staged.get(&number).map_or_else(|| self.ticked(number), Option::as_ref)
    }

    pub fn stage(&mut self, number: u64, data: Option<Data>) {
        if data.as_ref() == self.ticked(number) {
            self.staged.remove(&number);
        } else {
            self.staged.insert(number, data);
        }
    }

    /// Stages the end of the data of all that fail `exists`.
    pub fn retain(&mut self, exists: impl Fn(u64) -> bool) {
        let gone: Vec<_> = self.values().map(|it| it.0).filter(|&number| !exists(number)).collect();
        gone.into_iter().for_each(|number| self.stage(number, None));
    }

    /// Returns those whose value has changed.
    pub fn commit(&mut self) -> Vec<u64> {
        let commit = |(number, data)| match data {
            Some(data) => (number, self.ticked.insert(number, data)),
            None => (number, self.ticked.remove(&number)),
        };
        self.former = std::mem::take(&mut self.staged).into_iter().map(commit).collect();
        self.former.keys().copied().collect()
    }

    /// At the last tick.
    pub fn has_changed(&self, number: u64) -> bool {
        self.former.contains_key(&number)
    }

    /// The last tick's change as a patch, if that is shorter than the value.
    pub fn patch(&self, number: u64) -> Option<Data> {
        self.ticked(number)?.patch_from(self.former.get(&number)?.as_ref()?)
    }

    /// Every value, ticked or staged, with its entity.
    pub fn values(&self) -> impl Iterator<Item = (u64, &Data)> {
        let staged = self.staged.iter().filter_map(|(number, data)| Some((number, data.as_ref()?)));
        self.ticked.iter().chain(staged).map(|(&number, data)| (number, data))
    }
}
