//! Where a tick's diffs go: to the caller, to the statistics and to the watch events.

use crate::diff::{Diff, TickStats};
use crate::error::Error;
use crate::sight::Sight;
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

pub(crate) struct Output<'a> {
    pub sight: &'a Sight<'a>,
    pub stats: &'a mut TickStats,
    pub watch: &'a mut dyn FnMut(u32, Watch),
    pub visit: &'a mut dyn FnMut(Diff<'_>),
}

impl Output<'_> {
    /// Hands out a diff, unless it is empty. A parent enters before its child, and leaves after it.
    #[inline(always)]
    pub fn emit(&mut self, observer: u32, leave: &mut [u32], enter: &mut [u32]) {
        if leave.len() + enter.len() == 0 {
            return;
        }
        if self.sight.has_families {
            self.sight.sort_by_depth(leave, When::Last);
            leave.reverse();
            self.sight.sort_by_depth(enter, When::Next);
        }
        self.stats.diffs += 1;
        self.stats.leaves += leave.len() as u64;
        self.stats.enters += enter.len() as u64;
        if self.sight.in_use.watch_events > 0 {
            self.note_watched(leave, Watch::InDoubt);
            self.note_watched(enter, Watch::Entered);
        }
        (self.visit)(Diff { sight: self.sight, observer, leave, enter });
    }

    #[inline(never)]
    fn note_watched(&mut self, targets: &[u32], reason: Watch) {
        for &target in targets.iter().filter(|&&it| self.sight.traits(it, When::Next).watch_events)
        {
            (self.watch)(self.sight.blocks.slot(target), reason);
        }
    }
}
