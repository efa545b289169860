//! The spatial index: from a window to the lanes that may lie in it.
//!
//! A *rebuild* sorts the blocks by place, and *files* each entity where it then is. An entity may
//! drift by the *slack* from where it is filed, so searches widen by that much and a small move is
//! just a write. One that goes farther, appears or changes its archetype is filed anew as a
//! *stray*: it keeps its lane, and a side index points there. Oversized entities are strays too.
//!
//! During a tick a second side index has the last positions of those that *jumped*, since the
//! first two now have them somewhere else.

mod grid;
mod partition;
mod rebuild;
mod search;
mod side;

use partition::{Partition, Scale};
pub(crate) use rebuild::Motion;
pub(crate) use search::{Found, IndexTable, Page, Seek, Version, Window};
use side::{SideIndex, Source};

use crate::error::Error;
use crate::storage::{Column, PerEntity, Storage, Zero};
use crate::tables::{ArchetypeTable, BlockTable, FILED, Roster, When, mark};

pub(crate) struct Index<S: Storage> {
    /// The blocks themselves, as the last rebuild sorted them.
    settled: Partition,
    buckets: PerEntity<S, u32>,
    strays: SideIndex<S>,
    jumped: SideIndex<S>,
    scale: Scale,
    /// In the plane, and in z.
    pub slack: [f32; 2],
    /// Nobody walked when the slack was chosen.
    pub slack_is_a_guess: bool,
    /// The strays that a rebuild does not get rid of.
    oversized: usize,
}

impl<S: Storage> Index<S> {
    pub const EMPTY: Self = Self {
        settled: Partition::ZERO,
        buckets: Column::EMPTY,
        strays: SideIndex::EMPTY,
        jumped: SideIndex::EMPTY,
        scale: Scale { reach: 0.0, reach_in_z: 0.0 },
        slack: [0.0; 2],
        slack_is_a_guess: false,
        oversized: 0,
    };

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.buckets.grow(slots)
    }

    /// Makes room for the worst case of the side indexes, which otherwise grow on demand.
    #[cfg(feature = "alloc")]
    pub fn reserve(&mut self, slots: usize) -> Result<(), Error> {
        self.strays.grow(slots)?;
        self.jumped.grow(slots)
    }

    /// A length that is typical of the world: a view's reach, and the side of a block.
    pub fn typical_length(&self) -> f32 {
        self.scale.reach + self.settled.row_height
    }

    /// The strays that a rebuild would put back among their neighbours.
    pub fn displaced(&self) -> usize {
        self.strays.len.saturating_sub(self.oversized)
    }

    /// Indexes the entries that are marked as strays or as having jumped.
    pub fn sort_side(
        &mut self,
        mark: usize,
        blocks: BlockTable<'_>,
        roster: Roster<'_>,
        archetypes: ArchetypeTable<'_>,
        scratch: [&mut [u32]; 2],
    ) {
        let (side, positions, when) = match mark {
            mark::STRAY => (&mut self.strays, FILED, When::Next),
            _ => (&mut self.jumped, When::Last as usize, When::Last),
        };
        side.sort(
            &Source { blocks, roster, archetypes, mark, positions, when },
            self.scale,
            scratch,
        );
    }

    /// Ends a tick.
    pub fn commit(&mut self) {
        self.jumped.len = 0;
    }
}
