//! The entities that may have gained their first watcher, or lost their last.

use crate::diff::Diff;
use crate::error::Error;
use crate::storage::{Column, RulePerEntity, Storage};
use crate::tables::When;

/// Why an entity may be due a watch event.
#[derive(Clone, Copy)]
pub(crate) enum Watch {
    /// It entered some view, which proves that it has a watcher.
    Entered = 1,
    /// It may have left its last, or has only now asked for events.
    InDoubt = 2,
}

pub(crate) struct WatchList<S: Storage> {
    /// During a tick, those that may be due a watch event; afterwards, those that got one.
    pub slots: RulePerEntity<S, u32>,
    pub len: usize,
    /// By slot: its [`Watch`]es.
    reasons: RulePerEntity<S, u8>,
}

impl<S: Storage> WatchList<S> {
    pub const EMPTY: Self = Self { slots: Column::EMPTY, len: 0, reasons: Column::EMPTY };

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.slots.grow(slots)?;
        self.reasons.grow(slots)
    }

    pub fn add(&mut self, slot: u32, reason: Watch) {
        if self.reasons[slot as usize] == 0 {
            self.slots[self.len] = slot;
            self.len += 1;
        }
        self.reasons[slot as usize] |= reason as u8;
    }

    /// Adds those of a diff's targets that asked for events.
    pub fn note(&mut self, Diff { sight, leave, enter, .. }: &Diff<'_>) {
        for (targets, reason) in [(leave, Watch::InDoubt), (enter, Watch::Entered)] {
            let asked = targets.iter().filter(|&&it| sight.traits(it, When::Next).watch_events);
            asked.for_each(|&target| self.add(target, reason));
        }
    }

    /// Keeps those for which `is_due` holds. It is also told whether the slot entered a view.
    pub fn retain(&mut self, mut is_due: impl FnMut(u32, bool) -> bool) {
        for index in 0..core::mem::take(&mut self.len) {
            let slot = self.slots[index];
            let entered =
                core::mem::take(&mut self.reasons[slot as usize]) & Watch::Entered as u8 != 0;
            self.slots[self.len] = slot;
            self.len += usize::from(is_due(slot, entered));
        }
    }
}
