//! A list of the few slots that a tick must look at, so that its cost follows what changed.

use crate::error::Error;
use crate::storage::{Column, Spare, Storage};
use crate::tuning::SLOTS_PER_LISTED;

/// Once it is full it stands for every slot, since going through them in order is then as quick.
/// An inline world has no room for it at all.
pub(crate) struct SlotList<S: Storage> {
    slots: Spare<S, u32>,
    /// Past the room once the list has overflowed.
    len: usize,
}

impl<S: Storage> SlotList<S> {
    pub const EMPTY: Self = Self { slots: Column::EMPTY, len: 0 };

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        let has_overflowed = self.few().is_none();
        self.slots.grow(slots / SLOTS_PER_LISTED + 4)?;
        if has_overflowed {
            self.overflow();
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, slot: u32) {
        match self.slots.get_mut(self.len) {
            Some(next) => (*next, self.len) = (slot, self.len + 1),
            None => self.overflow(),
        }
    }

    /// Overflows at once unless there is room for `more`. Returns whether there is.
    #[inline(always)]
    pub fn expect(&mut self, more: usize) -> bool {
        let has_room = self.len.saturating_add(more) <= self.slots.len();
        if !has_room {
            self.overflow();
        }
        has_room
    }

    #[inline(always)]
    pub fn overflow(&mut self) {
        self.len = usize::MAX;
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The slots, unless the list has overflowed.
    #[inline(always)]
    pub fn few(&self) -> Option<&[u32]> {
        self.slots.get(..self.len)
    }

    /// The slots, or else all of the first `used`.
    #[inline(always)]
    pub fn iter(&self, used: usize) -> impl Iterator<Item = u32> + '_ {
        let all = if self.few().is_some() { 0 } else { used as u32 };
        self.few().unwrap_or_default().iter().copied().chain(0..all)
    }
}
