//! A tick, in four steps.
//!
//! 1. [`prepare`] finds what changed, brings the index up to date, and marks the observers that
//!    any change may concern as *dirty*.
//! 2. The fast path [retests](retest) the near lanes in each dirty observer's row, after it has
//!    [listed](relist) them anew if they are stale. This only reads the world, so threads can share
//!    it. Its results wait in a [batch], and are stored in order.
//! 3. The [judge] works out any other observer from nothing: one that is new, has limits or borrows
//!    eyes, or for whose row there is no room. It alone would give the same events.
//! 4. [`commit`] makes the next version the last.

mod batch;
mod changes;
mod commit;
mod dirty;
mod judge;
mod limits;
mod output;
#[cfg(feature = "parallel")]
mod parallel;
mod patch;
mod prepare;
mod rebuild;
mod refresh;
mod regroup;
mod relist;
mod retest;
mod scan;
mod scratch;
mod store;

pub(crate) use commit::commit;
pub(crate) use output::{Output, WatchList};
#[cfg(feature = "parallel")]
pub(crate) use parallel::Workers;
pub(crate) use prepare::{Plan, prepare};
pub(crate) use refresh::Refresh;
pub(crate) use scratch::Scratch;

use crate::storage::Storage;
use crate::tables::{BlockMasks, Masks};

/// The sets of a [`Worklist`].
pub(crate) mod work {
    /// Eyes that the tick must look through. An observer that stays dirty is refreshed at the next.
    pub const DIRTY: usize = 1;
    /// Observers that the fast path leaves to the judge.
    pub const JUDGE: usize = 2;
    /// Observers whose rows hold every target that they can come to see before someone jumps.
    pub const LISTED: usize = 3;
}

/// The blocks that the next tick must look at: those with staged changes, with dirty observers, or
/// with marks of change to clear.
pub(crate) struct Worklist<S: Storage> {
    pub masks: BlockMasks<S, 4>,
    /// Unless this is set, a tick has nothing to do.
    pub has_work: bool,
    /// What patching the index has cost since its last rebuild.
    debt: usize,
}

type Work<'a> = Masks<'a, 4>;

impl<S: Storage> Worklist<S> {
    pub const EMPTY: Self = Self { masks: BlockMasks::EMPTY, has_work: false, debt: 0 };

    #[inline(always)]
    pub fn stage(&mut self, entry: u32) {
        self.masks.enlist_once(crate::kernel::block_of(entry));
        self.has_work = true;
    }
}
