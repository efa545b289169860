//! What the server holds of one world, and the questions that every part asks of it.

use std::collections::BTreeSet;
use std::ops::{Add, Sub};
use std::sync::Arc;
use std::time::Duration;

use aoi_core::{TickStats, World};
use aoi_formats::{EntitySpec, Id, IdKind, Names, Playback};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::data::{bytes_of, changes_values};
use super::emit::Emit;
use super::history::History;
use super::inbox::Inbox;
use super::journal::Journal;
use super::lives::Life;
use super::notes::Notes;
use super::overhead::Overhead;
use super::past::Past;
use super::shifts::Standing;
use super::stored::StoredFields;
use crate::error::{Error, Result};
use crate::store::Log;

/// `core`, `names` and `stored` come back from the store. The rest follows from them, or may be lost.
pub struct WorldState {
    pub name: String,
    pub core: World,
    /// A *number* is the core's id for one of the caller's ids.
    pub names: Names,
    pub stats: TickStats,
    /// How long the last tick took.
    pub tick_time: Duration,
    pub history: History,
    pub inbox: Arc<Inbox>,
    pub(super) stored: StoredFields,
    /// Of all entities, as staged.
    pub(super) usage: Usage,
    /// What the staged events weigh.
    pub(super) event_bytes: usize,
    /// The entities whose [`Standing`] the next tick may change.
    pub(super) unsettled: BTreeSet<u64>,
    /// For each player with `max_speed`: the tick by which it has saved up a whole `max_step` again.
    pub(super) rested_at: HashMap<u64, f64>,
    /// The core's slots when it last failed to shrink, so that it does not try again at every tick.
    pub(super) unshrinkable_slots: usize,
    pub(super) journal: Journal,
    /// Readers of the world change it too, by following it.
    pub(super) past: Arc<Mutex<Past>>,
    pub(super) notes: Notes,
    pub(super) overhead: Overhead,
    /// The demo, scene or trace that moves its entities.
    pub(super) source: Option<Playback>,
}

/// What entities take of a world's limits, besides their number.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// The ids in their `hide` and `show` lists.
    pub listed: usize,
    /// How many name a parent.
    pub parents: usize,
    /// Those of their polygons.
    pub points: usize,
    pub data_bytes: usize,
}

impl Usage {
    pub fn of(core: &World, stored: &StoredFields, number: u64) -> Self {
        let listed = core.hidden(number).count() + core.shown(number).count();
        let points = core.points(number).len();
        let parents = core.get(number).and_then(|it| it.parent()).iter().count();
        Self { listed, parents, points, data_bytes: bytes_of(&stored.values(number)) }
    }

    /// The ids that take the core's links, of which it has a limited number.
    pub fn linked(&self) -> usize {
        self.listed + self.parents
    }

    pub fn is_changed_by(entity: &EntitySpec) -> bool {
        entity.rules.is_some()
            || entity.parent.is_some()
            || entity.view.is_some()
            || changes_values(entity)
    }

    pub fn of_all(core: &World, stored: &StoredFields) -> Self {
        core.ids().fold(Self::default(), |sum, number| sum + Self::of(core, stored, number))
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            listed: self.listed + other.listed,
            parents: self.parents + other.parents,
            points: self.points + other.points,
            data_bytes: self.data_bytes + other.data_bytes,
        }
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            listed: self.listed - other.listed,
            parents: self.parents - other.parents,
            points: self.points - other.points,
            data_bytes: self.data_bytes - other.data_bytes,
        }
    }
}

impl WorldState {
    pub(super) fn assemble(name: &str, core: World, names: Names, stored: StoredFields) -> Self {
        let mut stats = TickStats::default();
        stats.tick = core.last_tick();
        stats.entities = core.all_seen().count();
        let is_unsettled =
            |&it: &u64| Standing::ticked(&core, it) != core.get(it).map(Standing::of);
        Self {
            name: name.into(),
            usage: Usage::of_all(&core, &stored),
            event_bytes: stored.events.items().iter().map(Emit::weight).sum(),
            unsettled: core.all_seen().map(|it| it.id).filter(is_unsettled).collect(),
            rested_at: HashMap::default(),
            history: History::after_tick(core.last_tick()),
            unshrinkable_slots: 0,
            inbox: Arc::default(),
            core,
            names,
            stats,
            tick_time: Duration::ZERO,
            stored,
            journal: Journal::default(),
            past: Arc::default(),
            notes: Notes::default(),
            overhead: Overhead::default(),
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

    pub fn precision(&self) -> Option<f64> {
        self.stored.precision
    }

    pub fn has_solid_walls(&self) -> bool {
        self.stored.solid_walls
    }

    /// Within one epoch, a tick's number always means the same tick.
    pub fn epoch(&self) -> u32 {
        self.stored.epoch ^ self.journal.log.as_ref().map_or(0, |log| log.generation())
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
        let ttl_ticks = self.stored.expiry.ttl(number).map(Some);
        let [data, private] = self.stored.values(number).map(|value| value.map(Some));
        Some(EntitySpec { ttl_ticks, data, private, ..spec })
    }

    /// The parent that it named at the last tick, which need not exist.
    pub(super) fn ticked_parent(&self, number: u64) -> Option<u64> {
        self.core.get_ticked(number)?.parent()
    }

    /// The numbers that an entry of the last tick may name.
    pub(super) fn ticked_numbers(&self) -> impl Iterator<Item = u64> + '_ {
        self.core.all_seen().flat_map(|seen| [Some(seen.id), self.ticked_parent(seen.id)]).flatten()
    }

    /// Puts the core's ids in the order of the callers'.
    pub fn sort_by_id(&self, numbers: &mut [u64]) {
        match self.names.kind() {
            IdKind::Integer => numbers.sort_unstable(),
            IdKind::String => numbers.sort_by_cached_key(|&number| self.names.id(number)),
        }
    }

    /// The same, but parents first: by depth, and then by id. It is for sets that no diff has ordered.
    pub fn sort_by_depth(&self, numbers: &mut [u64]) {
        self.sort_by_id(numbers);
        if numbers.iter().any(|&number| self.core.family_depth(number) > 0) {
            numbers.sort_by_cached_key(|&number| self.core.family_depth(number));
        }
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

    /// That of the entity that is staged under `id`, if it has had a ticket.
    pub fn life(&self, id: &Id) -> Option<Life> {
        self.stored.lives.get(self.names.find(id)?)
    }

    /// Whether the holder of `mark` may still act for `id`. `None` stands for a token, which always may.
    pub fn is_living(&self, id: &Id, mark: Option<u64>) -> bool {
        mark.is_none_or(|mark| self.life(id).is_some_and(|life| life.mark == mark))
    }
}
