//! The world: it owns the tables, stages changes into them and runs ticks over them.

#[cfg(feature = "alloc")]
mod apply;
mod family;
#[cfg(feature = "alloc")]
mod forecast;
mod handles;
mod query;
mod stage;
mod tick;
mod updates;

use core::fmt;

use crate::config::Config;
use crate::error::Error;
use crate::sight::Tables;
#[cfg(feature = "alloc")]
use crate::storage::Heap;
use crate::storage::{Column, Inline, NoRules, Storage, Zero};
use crate::store::PairStore;
use crate::tick::{Drift, Scratch, WatchList, Workers};
#[cfg(feature = "alloc")]
pub use forecast::Forecast;
pub use handles::Handle;

/// One map, room or instance: entities under the caller's ids, and who sees whom.
///
/// Changes are staged, and [`tick`](Self::tick) commits them all at once. Reading an entity shows
/// its staged values; visibility and area queries answer as of the last tick.
pub struct World<
    #[cfg(feature = "alloc")] S: Storage = Heap,
    #[cfg(not(feature = "alloc"))] S: Storage,
> {
    pub(crate) tables: Tables<S>,
    pub(crate) store: PairStore<S>,
    drift: Drift,
    pub(crate) scratch: Scratch<S>,
    pub(crate) watch: WatchList<S>,
    pub(crate) census: Census,
    workers: Workers,
}

/// A [`World`] with no allocator; see [`Inline`] for the parameters.
///
/// Its `size_of` is all the memory that it ever uses. A new one is all zero, so a `static` of it
/// takes no flash.
pub type InlineWorld<
    const ENTITIES: usize,
    const PAIRS: usize,
    const KINDS: usize = 8,
    R = NoRules,
> = World<Inline<ENTITIES, PAIRS, KINDS, R>>;

/// Running totals over the staged entities.
pub(crate) struct Census {
    entities: usize,
    /// The entities at the last tick.
    committed: usize,
    pub observers: usize,
}

#[cfg(feature = "alloc")]
impl World {
    /// An empty world on the heap, with the default [`Config`].
    pub const fn new() -> Self {
        Self::empty(Config::new())
    }

    /// An empty world on the heap.
    pub fn with_config(config: Config) -> Result<Self, Error> {
        config.check()?;
        Ok(Self::empty(config))
    }

    /// Allocates now for this many entities and stored pairs, so that no tick within them will.
    ///
    /// Without this the world grows on demand, and stops allocating once it is warm. If rules are
    /// used, stage an entity that has them first: their pairs take twice the room.
    pub fn reserve(&mut self, entities: usize, pairs: usize) -> Result<(), Error> {
        let config = self.config();
        let (entities, pairs) =
            (entities.min(config.max_entities()), pairs.min(config.max_pairs()));
        // A removed entity keeps its slot, and its list, until the tick.
        let (lists, noted) = (2 * entities, if self.tables.has_rules() { pairs } else { 0 });
        self.grow(entities)?;
        self.scratch.reserve(entities, self.tables.has_rules())?;
        self.store.reserve(
            entities,
            pairs,
            crate::tables::Pairs::<Heap>::words(lists, pairs - noted, noted),
        )
    }
}

#[cfg(feature = "alloc")]
impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl<const ENTITIES: usize, const PAIRS: usize, const KINDS: usize, R>
    InlineWorld<ENTITIES, PAIRS, KINDS, R>
where
    Inline<ENTITIES, PAIRS, KINDS, R>: Storage,
{
    /// An empty inline world, with the default [`Config`].
    pub const fn inline() -> Self {
        const { assert!(ENTITIES <= crate::MAX_ENTITIES, "too many entities") };
        Self::empty(Config::new())
    }
}

impl<S: Storage> World<S> {
    pub(crate) const fn empty(config: Config) -> Self {
        Self {
            tables: Tables::new(config),
            store: PairStore::EMPTY,
            drift: Drift::ZERO,
            scratch: Scratch::EMPTY,
            watch: WatchList::EMPTY,
            census: Census { entities: 0, committed: 0, observers: 0 },
            workers: Workers::EMPTY,
        }
    }

    /// The world's settings.
    pub fn config(&self) -> &Config {
        &self.tables.config
    }

    /// Changes the settings. The cell size is fixed while the world holds entities, and neither
    /// limit can go below what is in use.
    pub fn configure(&mut self, config: Config) -> Result<(), Error> {
        config.check()?;
        if config.cell() != self.config().cell() && self.census.entities + self.census.committed > 0
        {
            return Err(Error::CellSizeFixed);
        }
        if self.len() > config.max_entities() {
            return Err(Error::Full { table: "entities", limit: config.max_entities() });
        }
        if self.store.len() > config.max_pairs() {
            return Err(Error::Full { table: "pairs", limit: config.max_pairs() });
        }
        self.tables.config = config;
        Ok(())
    }

    /// Gives every column room for `slots`. The records come last, so a failure leaves the
    /// capacity as it was.
    fn grow(&mut self, slots: usize) -> Result<(), Error> {
        if self.tables.has_rule_columns {
            self.grow_rule_columns(slots)?;
        }
        self.scratch.grow(slots)?;
        self.store.grow(slots)?;
        self.tables.index.grow(slots)?;
        self.tables.entities.grow(slots)
    }

    fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        if self.tables.families.is_started() {
            self.tables.families.grow(slots)?;
        }
        self.scratch.grow_rule_columns(slots)?;
        self.store.grow_rule_columns(slots)?;
        self.watch.grow(slots)?;
        self.tables.entities.grow_rule_columns(slots)
    }

    /// The first use of a further rule pays for their columns.
    fn enable_rules(&mut self) -> Result<(), Error> {
        if !S::HAS_RULES {
            return Err(Error::NoRoomForRules);
        }
        if !self.tables.has_rule_columns {
            self.grow_rule_columns(self.tables.entities.capacity()).inspect_err(|_| {
                // Readers take these columns to be in use as soon as they have rows.
                self.tables.entities.changed_at = Column::EMPTY;
                self.tables.entities.elevations = [Column::EMPTY; 2];
            })?;
            self.tables.entities.start_rule_columns(self.tables.tick);
            self.tables.has_rule_columns = true;
        }
        Ok(())
    }

    /// Panics unless every table keeps its invariants. Call it right after a tick.
    #[cfg(feature = "validate")]
    #[doc(hidden)]
    pub fn validate(&self) {
        let Tables { entities, archetypes, links, walls, .. } = &self.tables;
        entities.validate();
        archetypes.validate(entities.table().records.iter().flat_map(|record| record.archetypes));
        links.validate();
        walls.validate();
        self.store.lists.validate();
        crate::store::Sets::new(&self.tables.sight(), &self.store).validate(self.store.len());
    }

    /// Makes the engine take paths that only large or odd worlds otherwise do.
    #[cfg(feature = "validate")]
    #[doc(hidden)]
    pub fn stress(&mut self, stress: crate::Stress) {
        self.tables.stress = stress;
    }
}

impl<S: Storage> fmt::Debug for World<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut world = f.debug_struct("World");
        world
            .field("tick", &self.tables.tick)
            .field("entities", &self.len())
            .finish_non_exhaustive()
    }
}
