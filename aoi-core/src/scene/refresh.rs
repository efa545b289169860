//! Working out one observer's diff, and which observers need that.

use core::ops::Range;

use super::{Ranked, Scene};
use crate::index::{Bits, RESTLESS};
use crate::kernel::Lanes;
use crate::tables::{Flags, PairTable, When};

/// A list of slots that cannot overflow, since it has room for every slot and repeats none.
pub(crate) struct Slots<'a> {
    pub room: &'a mut [u32],
    pub len: usize,
}

impl<'a> Slots<'a> {
    pub fn new(room: &'a mut [u32]) -> Self {
        Self { room, len: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, slot: u32) {
        self.room[self.len] = slot;
        self.len += 1;
    }

    #[inline(always)]
    pub fn extend(&mut self, slots: impl Iterator<Item = u32>) {
        let mut len = self.len;
        for slot in slots {
            self.room[len] = slot;
            len += 1;
        }
        self.len = len;
    }

    #[inline(always)]
    pub fn append(&mut self, slots: &[u32]) {
        self.room[self.len..][..slots.len()].copy_from_slice(slots);
        self.len += slots.len();
    }

    /// Adds the `wanted` lanes of `slots`, and may overwrite a vector's worth behind them.
    #[inline(always)]
    pub fn append_lanes<L: Lanes>(&mut self, like: L, slots: &[u32], wanted: L::Mask) {
        match self.room.get_mut(self.len..self.len + L::WIDTH) {
            Some(out) => self.len += L::pack(like.words(slots), wanted, like.none(), out),
            None => self.extend(Bits(L::bits(wanted)).map(|lane| slots[lane])),
        }
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u32] {
        &self.room[..self.len]
    }
}

/// Room for one observer's work. Each part has an item for every slot.
pub(crate) struct Scratch<'a> {
    /// The list to store. In a whole set, those who enter come last, in the order of `enter`.
    pub keep: Slots<'a>,
    pub leave: Slots<'a>,
    pub enter: Slots<'a>,
    /// By slot. All zero between uses.
    pub marks: &'a mut [u8],
    /// For whole sets: beside `keep`.
    pub memos: &'a mut [u32],
    pub ranked: &'a mut [Ranked],
}

impl<'a> Scratch<'a> {
    pub fn new(
        lists: [&'a mut [u32]; 3],
        marks: &'a mut [u8],
        memos: &'a mut [u32],
        ranked: &'a mut [Ranked],
    ) -> Self {
        let [keep, leave, enter] = lists.map(Slots::new);
        Self { keep, leave, enter, marks, memos, ranked }
    }
}

/// What a refresh found, besides the lists in the [`Scratch`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome {
    /// The list is a whole set, with memos.
    pub whole: bool,
    /// The next tick may differ even if nothing changes.
    pub pending: bool,
    /// The removed observer that held this id, whose leaves are in this diff.
    pub predecessor: Option<u32>,
    /// The farthest target, on either axis, that lingers or may be seen through a borrowed eye.
    pub stray: f32,
}

/// How a tick goes about its observers.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub queue: &'a [u32],
    /// Sorted pairs of observer and target that scans alone would not bring up.
    pub notes: &'a [[u32; 2]],
    /// Notes about targets that concern every observer.
    pub notes_for_all: &'a [[u32; 2]],
    /// Every observer scans. Otherwise only those that changed do, and the others read their notes.
    pub dense: bool,
    /// The notes overflowed, so every set is worked out from nothing.
    pub afresh: bool,
    /// Some entity is restyled, and so may have stopped observing.
    pub restyled: bool,
}

/// A stretch of slots among which some are to be refreshed.
#[derive(Clone)]
pub(crate) struct Round {
    source: Source,
    pub range: Range<usize>,
}

#[cfg(feature = "parallel")]
impl Round {
    pub fn split(&self, len: usize) -> impl Iterator<Item = Self> + use<> {
        let (source, end) = (self.source, self.range.end);
        self.range
            .clone()
            .step_by(len)
            .map(move |start| Self { source, range: start..end.min(start + len) })
    }
}

#[derive(Clone, Copy)]
enum Source {
    /// The queue, for those that stop observing. They go first, to free their pairs.
    Departed,
    /// The index, whose order keeps neighbours' data in the cache.
    Entries,
    Queue,
}

impl<'a> Scene<'a> {
    /// Together these bring up each observer that needs it exactly once.
    pub fn rounds(&self, plan: &Plan<'_>) -> impl Iterator<Item = Round> + use<'a> {
        let (dense, queue) = (plan.dense, 0..plan.queue.len());
        let departed =
            plan.restyled.then(|| Round { source: Source::Departed, range: queue.clone() });
        let shelves = (self.entries.shelves())
            .filter(move |shelf| shelf.has_observers && (dense || shelf.class() == RESTLESS))
            .map(|shelf| Round { source: Source::Entries, range: shelf.entries() });
        let queued = (!dense).then_some(Round { source: Source::Queue, range: queue });
        departed.into_iter().chain(shelves).chain(queued)
    }

    /// The observer to refresh at `index` of `round`, if there is one.
    #[inline(always)]
    pub fn observer_at(&self, plan: &Plan<'_>, round: &Round, index: usize) -> Option<u32> {
        let slot = match round.source {
            Source::Entries => self.entries.slots[index],
            Source::Departed | Source::Queue => plan.queue[index],
        };
        let record = self.roster.get(slot);
        let due = match (round.source, self.observes(record, When::Next)) {
            (Source::Entries, true) => record.entry as usize == index,
            (Source::Queue, true) => {
                usize::from(record.shelf) % crate::index::CLASSES != RESTLESS.into()
            }
            (Source::Departed, false) => {
                let successor = || self.roster.find(record.id, When::Next);
                self.observes(record, When::Last)
                    && !successor()
                        .is_some_and(|slot| self.observes(self.roster.get(slot), When::Next))
            }
            _ => false,
        };
        due.then_some(slot)
    }

    /// Leaves the observer's diff, and the list to store for it, in `scratch`.
    #[inline]
    pub fn refresh(
        &self,
        slot: u32,
        plan: &Plan<'_>,
        pairs: PairTable<'_>,
        scratch: &mut Scratch<'_>,
    ) -> Outcome {
        (scratch.keep.len, scratch.leave.len, scratch.enter.len) = (0, 0, 0);
        let (record, list) = (self.roster.get(slot), pairs.list(slot));
        let mut predecessor = None;
        if record.flags.contains(Flags::RESTYLED) {
            let departs = !self.observes(record, When::Next);
            if !record.last.exists() {
                predecessor = self.roster.find(record.id, When::Last);
            }
            if let Some(gone) = predecessor.or(departs.then_some(slot)) {
                self.for_each_visible(gone, pairs.list(gone), &mut |hits| {
                    scratch.leave.append(hits);
                });
            }
            if departs {
                return Outcome::default();
            }
        }
        if self.stores_all(record, When::Next) {
            return Outcome { predecessor, ..self.refresh_whole(slot, list, scratch) };
        }
        self.refresh_lean(slot, list, plan, scratch);
        Outcome { predecessor, ..Outcome::default() }
    }
}
