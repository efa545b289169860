//! All that is remembered of who saw whom: the pairs, and the cache that stands in for some.

use super::cache::Cache;
use super::pairs::Pairs;
use crate::error::Error;
use crate::kernel::{BLOCK, block_of, lane_of};
use crate::storage::{Column, RulePerEntity, Storage};
use crate::tuning::{ITEMS_PER_SLOT, MOST_ITEMS_PER_SLOT};

pub(crate) struct Ledger<S: Storage> {
    pub pairs: Pairs<S>,
    pub cache: Cache<S>,
    /// By block: the observers that may see something outside their own view, by lingering or
    /// through borrowed eyes.
    pub far: RulePerEntity<S, u16>,
    /// None of those sees farther than this along an axis, bodies and landmarks aside.
    farthest: f32,
    any_far: bool,
    /// No memo makes an update due whose change is older than this.
    pub oldest_due: u32,
    /// The longest period that any tier has had.
    pub longest_period: u16,
    /// Pair memory ran out at the latest tick that had any work.
    pub was_short: bool,
    /// While the pairs stay below this, the caller was promised that ticks do not allocate. So the
    /// cache keeps its size.
    reserved_below: usize,
}

impl<S: Storage> Ledger<S> {
    pub const EMPTY: Self = Self {
        pairs: Pairs::EMPTY,
        cache: Cache::EMPTY,
        far: Column::EMPTY,
        farthest: 0.0,
        any_far: false,
        oldest_due: 0,
        longest_period: 0,
        was_short: false,
        reserved_below: 0,
    };

    /// The pairs that count toward `max_pairs`.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.pairs.len() + self.cache.pairs
    }

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.reserved_below = 0;
        self.pairs.grow_slots(slots)?;
        self.cache.grow_slots(slots)
    }

    pub fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.far.grow(slots.div_ceil(BLOCK))
    }

    #[cfg(feature = "alloc")]
    pub fn reserve(&mut self, slots: usize, pairs: usize, words: usize) -> Result<(), Error> {
        self.pairs.reserve(words)?;
        self.cache.items.grow(slots * ITEMS_PER_SLOT)?;
        self.reserved_below = pairs + 1;
        Ok(())
    }

    pub fn is_reserved(&self) -> bool {
        self.len() < self.reserved_below
    }

    /// The most items that the cache may hold.
    pub fn cache_limit(&self, max_pairs: usize) -> usize {
        let slots = self.cache.rows.len();
        let more = (slots * (MOST_ITEMS_PER_SLOT - ITEMS_PER_SLOT)).min(max_pairs / 2);
        if self.is_reserved() { self.cache.items.len() } else { slots * ITEMS_PER_SLOT + more }
    }

    /// Makes sure that the rows of this many observers can be turned into lists.
    pub fn make_room_for_rows(&mut self, observers: usize) -> bool {
        let words = Pairs::<S>::words(observers, self.cache.pairs, 0);
        words <= self.pairs.room() || self.pairs.make_room(words) >= words
    }

    /// The same for complete lists, if those stay within `max_pairs` and the memory promised.
    pub fn make_room_for_complete_rows(&mut self, observers: usize, max_pairs: usize) -> bool {
        let pairs = self.cache.visible();
        let words = Pairs::<S>::words(observers, pairs, 0);
        pairs <= max_pairs
            && words
                <= if self.is_reserved() { self.pairs.room() } else { self.pairs.make_room(words) }
    }

    pub fn forget(&mut self, entry: u32) {
        self.pairs.discard(entry);
        self.cache.discard(entry);
        self.set_far(entry, None);
    }

    /// Notes how far the observer at `entry` sees, if that may be outside its own view.
    #[inline(always)]
    pub fn set_far(&mut self, entry: u32, distance: Option<f32>) {
        if let Some(lanes) = self.far.get_mut(block_of(entry)) {
            *lanes &= !lane_of(entry);
            if let Some(distance) = distance {
                *lanes |= lane_of(entry);
                (self.farthest, self.any_far) = (self.farthest.max(distance), true);
            }
        }
    }

    #[inline(always)]
    pub fn farthest(&self) -> Option<f32> {
        self.any_far.then_some(self.farthest)
    }

    pub fn clear_far(&mut self) {
        if core::mem::take(&mut self.any_far) {
            self.far.fill(0);
            self.farthest = 0.0;
        }
    }
}
