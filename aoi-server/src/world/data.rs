//! The entities' `data`, which is staged and committed like the fields that the core holds.

use std::collections::BTreeMap;

use aoi_formats::Data;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub const MAX_DATA_BYTES: usize = 16 << 10;
/// With the message around it, this is within what common JSON parsers take.
const MAX_DATA_DEPTH: usize = 100;

pub fn check_data(data: &Data) -> Result<()> {
    let bytes = data.json().len();
    if bytes > MAX_DATA_BYTES {
        return Err(Error::too_large(format!(
            "`data` has {bytes} bytes, and the limit is {MAX_DATA_BYTES} (16 KiB)"
        )));
    }
    if bytes > 2 * MAX_DATA_DEPTH && data.depth() > MAX_DATA_DEPTH {
        return Err(Error::invalid(format!("`data` nests more than {MAX_DATA_DEPTH} deep")));
    }
    Ok(())
}

pub(super) fn bytes_of(data: Option<&Data>) -> usize {
    data.map_or(0, |data| data.json().len())
}

/// By the core's id.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DataTable {
    ticked: BTreeMap<u64, Data>,
    /// What differs from `ticked`.
    staged: BTreeMap<u64, Option<Data>>,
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

    /// Returns those whose data has changed.
    pub fn commit(&mut self) -> Vec<u64> {
        let commit = |(number, data)| {
            match data {
                Some(data) => self.ticked.insert(number, data),
                None => self.ticked.remove(&number),
            };
            number
        };
        std::mem::take(&mut self.staged).into_iter().map(commit).collect()
    }

    /// Every value, ticked or staged, with its entity.
    pub fn values(&self) -> impl Iterator<Item = (u64, &Data)> {
        let staged = self.staged.iter().filter_map(|(number, data)| Some((number, data.as_ref()?)));
        self.ticked.iter().chain(staged).map(|(&number, data)| (number, data))
    }
}
