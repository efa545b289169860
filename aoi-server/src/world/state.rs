//! What the server holds of one world, and the questions that every part asks of it.

use std::sync::Arc;
use std::time::Duration;

use aoi_core::{TickStats, World};
use aoi_formats::{EntitySpec, Id, Names, Playback};

use super::history::History;
use super::journal::Journal;
use super::stored::StoredFields;
use crate::error::{Error, Result};
use crate::store::Log;

/// All but `stats`, `tick_time`, `history` and `source` comes back from the store.
pub struct WorldState {
    pub name: String,
    pub core: World,
    /// A *number* is the core's id for one of the caller's ids.
    pub names: Names,
    pub stats: TickStats,
    /// How long the last tick took.
    pub tick_time: Duration,
    pub history: History,
    pub(super) stored: StoredFields,
    /// How many ids are in all `hide` and `show` lists.
    pub(super) listed: usize,
    pub(super) journal: Journal,
    /// The demo, scene or trace that moves its entities.
    pub(super) source: Option<Playback>,
}

pub(super) fn count_listed(core: &World, number: u64) -> usize {
    core.hidden(number).count() + core.shown(number).count()
}

impl WorldState {
    pub(super) fn assemble(name: &str, core: World, names: Names, stored: StoredFields) -> Self {
        let mut stats = TickStats::default();
        stats.tick = core.last_tick();
        stats.entities = core.all_seen().count();
        Self {
            name: name.into(),
            listed: core.ids().map(|number| count_listed(&core, number)).sum(),
            core,
            names,
            stats,
            tick_time: Duration::ZERO,
            history: History::default(),
            stored,
            journal: Journal::default(),
            source: None,
        }
    }

    /// Where it is stored, unless it is in memory only.
    pub fn log(&self) -> Option<Arc<dyn Log>> {
        self.journal.log.clone()
    }

    pub fn stored_in(mut self, log: Option<Arc<dyn Log>>) -> Self {
        self.journal.log = log;
        self
    }

    pub fn tick_hz(&self) -> f64 {
        self.stored.tick_hz
    }

    pub fn epoch(&self) -> u32 {
        self.stored.epoch
    }

    pub fn secret(&self) -> [u8; 32] {
        self.stored.secret
    }

    pub fn parse_id(&self, text: &str) -> Result<Id> {
        self.names.kind().parse(text).map_err(Error::malformed)
    }

    #[inline]
    pub(super) fn find_staged(&self, id: &Id) -> Option<u64> {
        self.names.find(id).filter(|&number| self.core.contains(number))
    }

    /// The core's id of an entity that is staged.
    pub fn staged(&self, id: &Id) -> Result<u64> {
        self.find_staged(id).ok_or_else(|| Error::no_such_entity(id))
    }

    /// The same, or of one that was there at the last tick.
    pub fn known(&self, id: &Id) -> Result<u64> {
        self.names
            .find(id)
            .filter(|&number| self.core.seen(number).is_some())
            .map_or_else(|| self.staged(id), Ok)
    }

    pub fn describe(&self, number: u64) -> Option<EntitySpec> {
        let spec = EntitySpec::describe(number, &self.core, &self.names)?;
        Some(EntitySpec { ttl_ticks: self.stored.expiry.ttl(number).map(Some), ..spec })
    }

    pub fn sorted_ids(&self, numbers: Vec<u64>) -> Vec<Id> {
        let mut ids: Vec<_> = numbers.into_iter().map(|number| self.names.id(number)).collect();
        ids.sort_unstable();
        ids
    }

    /// The entities of the last tick that see anything or have a view, in no order.
    pub fn observers(&self) -> impl Iterator<Item = u64> + '_ {
        let observes = |&number: &u64| {
            let staged =
                self.core.get(number).is_some_and(|it| it.view().is_some() && it.rules().diffs());
            staged || !self.core.visible(number).is_empty()
        };
        self.core.all_seen().map(|seen| seen.id).filter(observes)
    }
}
