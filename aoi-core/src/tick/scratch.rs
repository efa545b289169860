//! Memory that means nothing between ticks.

use super::batch::Batch;
use super::limits::Ranked;
use crate::error::Error;
use crate::kernel::BLOCK;
use crate::storage::{Column, PerEntity, RulePerEntity, Spare, Storage};
use crate::tables::{BlockMasks, Item, Masks};

/// The sets of one observer's targets, while it is refreshed.
pub(super) mod set {
    /// It saw them at the last tick.
    pub const SAW: usize = 1;
    /// They are in a view, with no help from the band.
    pub const INSIDE: usize = 2;
    /// It sees them at this tick.
    pub const SEES: usize = 3;
    /// It sees them wherever they are. Until the gates are applied: a link may say so.
    pub const ALWAYS: usize = 4;
    /// It saw them, and only their place now fails. Once the limits start: they linger.
    pub const LOST: usize = 5;
    /// They have a memo. Those that it does not see are dwelling.
    pub const MEMO: usize = 6;
    /// Once the lost are dealt with, a budget notes here those whose memo is new.
    pub const FRESH: usize = LOST;
    /// Their tiers let an update go at this tick.
    pub const HAVE_TURN: usize = 7;
    /// Before that: they are in sight by place, whatever the limits say.
    pub const PASSED: usize = HAVE_TURN;
}

pub(super) type Targets<'a> = Masks<'a, 8>;
/// One block of [`Targets`].
pub(super) type TargetLanes = [u16; 8];

pub(crate) struct Scratch<S: Storage> {
    /// Room for the leaves and the enters of a diff, or for any other two lists of entries.
    pub lists: [PerEntity<S, u32>; 2],
    pub targets: BlockMasks<S, 8>,
    /// A list's memos, each after its target.
    pub noted: RulePerEntity<S, [u32; 2]>,
    /// By entry, for those in [`set::MEMO`].
    pub(super) memos: RulePerEntity<S, u32>,
    pub(super) ranked: RulePerEntity<S, Ranked>,
    /// A row on its way into the cache.
    pub(super) row: Spare<S, Item>,
    /// What a team's eyes see.
    pub(super) team: Spare<S, Item>,
    pub(super) batch: Batch<S>,
}

impl<S: Storage> Scratch<S> {
    pub const EMPTY: Self = Self {
        lists: [Column::EMPTY; 2],
        targets: BlockMasks::EMPTY,
        noted: Column::EMPTY,
        memos: Column::EMPTY,
        ranked: Column::EMPTY,
        row: Column::EMPTY,
        team: Column::EMPTY,
        batch: Batch::EMPTY,
    };

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.lists.iter_mut().try_for_each(|list| list.grow(slots))?;
        self.targets.grow(slots)?;
        self.row.grow(slots.div_ceil(BLOCK))?;
        self.batch.grow(2 * Batch::<S>::longest_row(slots))
    }

    pub fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.noted.grow(slots)?;
        self.memos.grow(slots)?;
        self.ranked.grow(slots)?;
        self.team.grow(slots.div_ceil(BLOCK))
    }

    pub fn lists(&mut self) -> [&mut [u32]; 2] {
        self.lists.each_mut().map(|list| &mut **list)
    }
}
