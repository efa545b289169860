//! A write as the core checks it: which entities come and go, and which parents they name.

use aoi_core::{BatchError, Entity, Forecast};
use aoi_formats::{Id, Names};
use foldhash::HashMap;

use crate::error::{Error, Result};

/// The core's forecast for a group of writes, in the callers' ids.
pub(super) struct Drafts<'a> {
    forecast: Forecast<'a>,
    names: &'a Names,
    /// A check must not give a text its real number, so new texts count down from the top here.
    stand_ins: HashMap<Id, u64>,
    /// The write that is being checked.
    batch: aoi_core::Batch,
    /// For each item of `batch`: the write's list that it comes from, and its index there.
    origins: Vec<(&'static str, usize)>,
}

impl<'a> Drafts<'a> {
    pub fn new(forecast: Forecast<'a>, names: &'a Names) -> Self {
        let (stand_ins, batch, origins) = Default::default();
        Self { forecast, names, stand_ins, batch, origins }
    }

    /// Starts on the next write.
    pub fn begin(&mut self) {
        self.batch.clear();
        self.origins.clear();
    }

    pub fn remove(&mut self, index: usize, id: &Id) {
        let number = self.number(id);
        self.batch.remove(number);
        self.origins.push(("remove", index));
    }

    pub fn insert(
        &mut self,
        origin: (&'static str, usize),
        id: &Id,
        parent: Option<&Id>,
    ) -> Result<()> {
        let (number, parent) = (self.number(id), parent.map(|it| self.number(it)));
        self.origins.push(origin);
        self.batch.insert(number, Entity::at(0.0, 0.0).with_parent(parent)).map_err(Error::internal)
    }

    /// If the core accepts the write, later writes are checked on top of it.
    pub fn finish(&mut self) -> Result<()> {
        self.forecast.push(&self.batch).map_err(|error| self.explain(error))
    }

    fn number(&mut self, id: &Id) -> u64 {
        let next = u64::MAX - self.stand_ins.len() as u64;
        self.names.find(id).unwrap_or_else(|| *self.stand_ins.entry(id.clone()).or_insert(next))
    }

    fn explain(&self, BatchError { item, id, cause, chain, .. }: BatchError) -> Error {
        let texts: HashMap<_, _> = self.stand_ins.iter().map(|(id, number)| (number, id)).collect();
        let name =
            |it: &u64| texts.get(it).map_or(self.names.id(*it), |&id| id.clone()).to_string();
        let fault = match cause {
            aoi_core::Error::ParentLoop { .. } => {
                let chain = Vec::from_iter(chain.iter().map(name));
                format!("`parent` would close a loop: {}", chain.join(" -> "))
            }
            aoi_core::Error::FamilyTooDeep { .. } => {
                let (deepest, most) = (name(&chain[0]), Entity::MAX_FAMILY_DEPTH);
                format!("by `parent`, {deepest} would be more than {most} below its root")
            }
            aoi_core::Error::Full { limit, .. } => {
                return Error::conflict(format!(
                    "full: this would make {} entities, and the world's `max_entities` is {limit}",
                    self.forecast.len_after(&self.batch)
                ));
            }
            cause => return Error::internal(cause),
        };
        let (list, index) = self.origins[item];
        Error::invalid(format!("{list}[{index}], id {}: {fault}", name(&id)))
    }

    /// How many entities the accepted writes leave.
    pub fn entities(&self) -> usize {
        self.forecast.len_after(&aoi_core::Batch::new())
    }
}
