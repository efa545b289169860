//! The world: it owns the tables, stages changes into them and runs ticks over them.

mod commit;
mod delivery;
#[cfg(feature = "parallel")]
mod parallel;
mod plan;
mod query;
mod snapshot;
mod stage;
mod tick;
#[cfg(feature = "alloc")]
mod updates;

#[cfg(feature = "alloc")]
pub use updates::Updates;

use core::fmt;

use crate::config::Config;
use crate::error::Error;
use crate::index::{Index, Survey};
use crate::kernel::Machine;
use crate::scene::{RULEBOOK, Ranked, Scene, Scratch};
#[cfg(feature = "alloc")]
use crate::storage::Heap;
use crate::storage::{Column, Inline, NoRules, PerEntity, RuleLayout, RulePerEntity, Storage};
use crate::tables::{Entities, Kind, Kinds, Links, Pairs, Walls, When};

/// One map, room or instance: entities under the caller's ids, and who sees whom.
///
/// Changes are staged, and [`tick`](Self::tick) commits them all at once. Reading an entity shows
/// its staged values; visibility and area queries answer as of the last tick.
pub struct World<
    #[cfg(feature = "alloc")] S: Storage = Heap,
    #[cfg(not(feature = "alloc"))] S: Storage,
> {
    tables: Tables<S>,
    ledger: Ledger<S>,
    bench: Workbench<S>,
    /// Two words for each of a tick's [`Notes`](crate::scene::Notes).
    notes: PerEntity<S, u32>,
    census: Census,
    #[cfg(feature = "parallel")]
    crew: parallel::Crew,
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

/// What stays the same while observers are refreshed.
struct Tables<S: Storage> {
    config: Config,
    entities: Entities<S>,
    kinds: Kinds<S>,
    links: Links<S>,
    walls: Walls<S>,
    index: Index<S>,
    tick: u64,
    /// The columns of the further rules are as long as the others.
    has_rule_columns: bool,
}

/// What refreshing an observer writes.
struct Ledger<S: Storage> {
    pairs: Pairs<S>,
    /// See [`Outcome::stray`](crate::scene::Outcome::stray): for resting and restless observers.
    strays: [f32; 2],
    /// The observers that the next tick must refresh even if nothing changes.
    pending: RulePerEntity<S, u32>,
    pending_len: usize,
    /// During a tick, those that may be due a watch event; afterwards, those that got one.
    watch: RulePerEntity<S, u32>,
    watch_len: usize,
    /// By slot: why it is in `watch` during a tick.
    watch_marks: RulePerEntity<S, u8>,
}

/// Memory that means nothing between ticks.
struct Workbench<S: Storage> {
    /// The three lists of a [`Scratch`].
    lists: PerEntity<S, u32, 3>,
    marks: PerEntity<S, u8>,
    memos: RulePerEntity<S, u32>,
    ranked: RulePerEntity<S, Ranked>,
}

/// Running totals over the staged entities.
struct Census {
    entities: usize,
    /// The entities at the last tick.
    committed: usize,
    observers: usize,
    /// The views that reach anywhere, and the sum of the bits of their reaches.
    views: u64,
    reach_bits: u64,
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
        let Tables { config, has_rule_columns, .. } = &self.tables;
        let (entities, pairs) =
            (entities.min(config.max_entities()), pairs.min(config.max_pairs()));
        let whole = *has_rule_columns;
        self.grow(entities)?;
        self.ledger.pairs.reserve(pairs, 2 * entities, whole)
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
            tables: Tables {
                config,
                entities: Entities::EMPTY,
                kinds: Kinds::EMPTY,
                links: Links::EMPTY,
                walls: Walls::EMPTY,
                index: Index::EMPTY,
                tick: 0,
                has_rule_columns: false,
            },
            ledger: Ledger {
                pairs: Pairs::EMPTY,
                strays: [0.0; 2],
                pending: Column::EMPTY,
                pending_len: 0,
                watch: Column::EMPTY,
                watch_len: 0,
                watch_marks: Column::EMPTY,
            },
            bench: Workbench::EMPTY,
            notes: Column::EMPTY,
            census: Census { entities: 0, committed: 0, observers: 0, views: 0, reach_bits: 0 },
            #[cfg(feature = "parallel")]
            crew: parallel::Crew::EMPTY,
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
        if self.ledger.pairs.len() > config.max_pairs() {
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
        self.bench.grow(slots)?;
        self.notes.grow(slots)?;
        self.ledger.pairs.grow_slots(slots)?;
        self.tables.index.grow(slots)?;
        self.tables.entities.grow(slots)
    }

    fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.tables.entities.z.grow(slots)?;
        self.tables.index.grow_rule_columns(slots)?;
        self.ledger.pending.grow(slots)?;
        self.ledger.watch.grow(slots)?;
        self.ledger.watch_marks.grow(slots)?;
        self.bench.grow_rule_columns(slots)
    }

    /// The first use of a further rule pays for their columns.
    fn enable_rules(&mut self) -> Result<(), Error> {
        if !<S::Rules as RuleLayout<S>>::AVAILABLE {
            return Err(Error::NoRoomForRules);
        }
        if !self.tables.has_rule_columns {
            self.grow_rule_columns(self.tables.entities.records.len())?;
            self.tables.has_rule_columns = true;
        }
        Ok(())
    }

    fn survey(&self) -> Survey {
        let Census { entities, observers, views, reach_bits, .. } = self.census;
        let cell = self.config().cell();
        // The mean of the bits is close to the geometric mean, which a few huge views do not sway.
        let typical = reach_bits.checked_div(views).map(|bits| f32::from_bits(bits as u32));
        let reach = typical.unwrap_or(cell.w().min(cell.h()));
        Survey { used: self.tables.entities.used, entities, reach, observers, has_views: views > 0 }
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

impl<S: Storage> Tables<S> {
    /// Whether a further rule was ever used. The compiler knows if none can be.
    #[inline(always)]
    fn has_rules(&self) -> bool {
        <S::Rules as RuleLayout<S>>::AVAILABLE && self.has_rule_columns
    }

    #[inline(always)]
    fn scene(&self) -> Scene<'_> {
        let (entries, links) = (self.index.entries(), self.links.table());
        Scene {
            roster: self.entities.roster(),
            kinds: self.kinds.table(),
            links,
            entries,
            walls: [self.walls.map(When::Last), self.walls.map(When::Next)],
            cell: self.config.cell(),
            machine: Machine::new(self.config.simd(), entries.spare()),
            rulebook: if self.has_rules() && (self.kinds.any_ruled() || !links.is_empty()) {
                Some(&RULEBOOK)
            } else {
                None
            },
            bodied: self.kinds.any_bodied(),
            watched: self.kinds.any_watched(),
            tick: self.tick,
        }
    }
}

impl<S: Storage> Workbench<S> {
    const EMPTY: Self = Self {
        lists: Column::EMPTY,
        marks: Column::EMPTY,
        memos: Column::EMPTY,
        ranked: Column::EMPTY,
    };

    fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.lists.grow(slots)?;
        self.marks.grow(slots)
    }

    fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.memos.grow(slots)?;
        self.ranked.grow(slots)
    }

    fn scratch(&mut self) -> Scratch<'_> {
        let slots = self.lists.len() / 3;
        let (keep, rest) = self.lists.split_at_mut(slots);
        let (leave, enter) = rest.split_at_mut(slots);
        Scratch::new([keep, leave, enter], &mut self.marks, &mut self.memos, &mut self.ranked)
    }
}

impl Census {
    /// Counts an entity of `kind` in, with `sign` 1, or out, with -1.
    fn count(&mut self, kind: &Kind, sign: i8) {
        self.observers =
            self.observers.wrapping_add_signed(isize::from(sign) * isize::from(kind.observes));
        if kind.reach > 1e-9 {
            self.views = self.views.wrapping_add_signed(sign.into());
            let bits = i64::from(kind.reach.to_bits());
            self.reach_bits = self.reach_bits.wrapping_add_signed(i64::from(sign) * bits);
        }
    }
}
