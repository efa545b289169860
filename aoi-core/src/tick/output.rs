//! Where a tick's diffs go: to the caller, to the statistics and to the watch events.

use core::cmp::Reverse;

use super::row::Row;
use crate::diff::{Diff, TickStats};
use crate::error::Error;
use crate::kernel::{Bits, Lanes, Slots, WORD, lanes_of};
use crate::sight::{Sight, Viewer};
use crate::storage::{Column, RulePerEntity, Storage};
use crate::tables::When;
use crate::tuning::FEW_FLIPS;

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

pub(crate) struct Sinks<'a> {
    pub stats: &'a mut TickStats,
    pub watch: &'a mut dyn FnMut(u32, Watch),
    pub visit: &'a mut dyn FnMut(Diff<'_>),
}

/// The diff that is being put together.
pub(super) struct Output<'a> {
    pub sight: &'a Sight<'a>,
    pub sinks: Sinks<'a>,
    pub leave: Slots<'a>,
    /// The enters, and after them the last `reparented`, which stay visible and change their parent.
    pub enter: Slots<'a>,
    pub reparented: usize,
}

impl Output<'_> {
    /// Adds the targets in which the two sides of `row` differ.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn add_flips<L: Lanes>(&mut self, simd: L, row: &Row<'_>) {
        let (words, lists) = (
            row.words(),
            &mut [
                Slots { room: self.leave.room, len: self.leave.len },
                Slots::new(self.enter.room),
            ],
        );
        for (first, (saw, sees)) in
            (0..).step_by(WORD).zip(row.saw[..words].chunks(WORD).zip(row.sees.chunks(WORD)))
        {
            // Which words change is hard to predict, so they are all found before any is listed.
            let flipped = saw
                .iter()
                .zip(sees)
                .rev()
                .fold(0, |bits, (saw, sees)| bits << 1 | u64::from(saw != sees));
            for word in Bits(flipped) {
                let flipped = saw[word] ^ sees[word];
                list_flips(
                    simd,
                    lists,
                    row.slots_of(first + word),
                    [flipped, sees[word]],
                    L::WIDTH > 1 && flipped.count_ones() > 2 * FEW_FLIPS,
                );
            }
        }
        (self.leave.len, self.enter.len) = (lists[0].len, lists[1].len);
    }

    /// A parent enters before its child, and leaves after it.
    pub fn order_by_depth(&mut self) {
        let families = self.sight.families;
        self.leave.room[..self.leave.len]
            .sort_unstable_by_key(|&it| Reverse(families.depth(it, When::Last)));
        self.enter.room[..self.enter.len]
            .sort_unstable_by_key(|&it| families.depth(it, When::Next));
    }

    /// Orders the diff by depth, and adds the changes of parent.
    pub fn order_by_family(&mut self, row: &Row<'_>, viewer: &Viewer<'_>) {
        self.order_by_depth();
        let (families, enters) = (self.sight.families, self.enter.len);
        for word in 0..if viewer.sees_families() { row.words() } else { 0 } {
            let kept = lanes_of(word, row.saw[word] & row.sees[word] & row.marked[word].redefined);
            let is_reparented =
                |&it: &u32| families.parent(it, When::Last) != families.parent(it, When::Next);
            kept.map(|lane| row.slots[lane])
                .filter(is_reparented)
                .for_each(|it| self.enter.push(it));
        }
        self.reparented = self.enter.len - enters;
    }

    /// Hands out the diff, unless it is empty, and starts the next.
    #[inline(always)]
    pub fn emit(&mut self, observer: u32) {
        let lens = [self.leave.len, self.enter.len, self.reparented];
        (self.leave.len, self.enter.len, self.reparented) = (0, 0, 0);
        if lens[0] + lens[1] > 0 {
            let (enter, reparented) = self.enter.room[..lens[1]].split_at(lens[1] - lens[2]);
            self.sinks.hand_out(Diff {
                sight: self.sight,
                observer,
                leave: &self.leave.room[..lens[0]],
                enter,
                reparented,
            });
        }
    }
}

/// Adds the `flipped` lanes of one word to the leaves or the enters. Vectors are quicker if it `is_dense`.
#[inline(always)]
pub(super) fn list_flips<L: Lanes>(
    simd: L,
    [leave, enter]: &mut [Slots<'_>; 2],
    slots: &[u32],
    [flipped, sees]: [u64; 2],
    is_dense: bool,
) {
    if is_dense {
        leave.push_chosen(simd, slots, flipped & !sees);
        return enter.push_chosen(simd, slots, flipped & sees);
    }
    for bit in Bits(flipped) {
        // Each target goes to both lists, and stays in one.
        (leave.room[leave.len], enter.room[enter.len]) = (slots[bit], slots[bit]);
        let is_enter = (sees >> bit & 1) as usize;
        (leave.len, enter.len) = (leave.len + 1 - is_enter, enter.len + is_enter);
    }
}

impl Sinks<'_> {
    #[inline(always)]
    pub fn hand_out(&mut self, diff: Diff<'_>) {
        self.stats.diffs += 1;
        self.stats.leaves += diff.leave.len() as u64;
        self.stats.enters += diff.enter.len() as u64;
        if diff.sight.in_use.watch_events > 0 {
            self.note_watched(diff.sight, diff.leave, Watch::InDoubt);
            self.note_watched(diff.sight, diff.enter, Watch::Entered);
        }
        (self.visit)(diff);
    }

    #[inline(never)]
    fn note_watched(&mut self, sight: &Sight<'_>, targets: &[u32], reason: Watch) {
        for &target in targets.iter().filter(|&&it| sight.traits(it, When::Next).watch_events) {
            (self.watch)(target, reason);
        }
    }
}
