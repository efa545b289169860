//! Working out one observer's diff, and which observers need that.

use core::ops::Range;

use super::{Scene, Scratch};
use crate::index::RESTLESS;
use crate::kernel::{VECTORS, prefetch};
use crate::tables::{Flags, PairTable, When};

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
    /// The index, whose order keeps neighbours' data in the cache. Those `lead` entries ahead
    /// will soon be neighbours.
    Entries {
        lead: usize,
    },
    Queue,
}

impl<'a> Scene<'a> {
    /// Together these bring up each observer that needs it exactly once.
    pub fn rounds(&self, plan: &Plan<'_>) -> impl Iterator<Item = Round> + use<'a> {
        let (dense, queue) = (plan.dense, 0..plan.queue.len());
        let departed =
            plan.restyled.then(|| Round { source: Source::Departed, range: queue.clone() });
        let queued = (!dense).then_some(Round { source: Source::Queue, range: queue });
        departed.into_iter().chain(self.tours(dense)).chain(queued)
    }

    /// The index: `all` observers' shelves, or only those of the restless.
    fn tours(&self, all: bool) -> impl Iterator<Item = Round> + use<'a> {
        let buckets = self.entries.buckets;
        (self.entries.shelves())
            .filter(move |shelf| shelf.has_observers && (all || shelf.class() == RESTLESS))
            .flat_map(move |shelf| shelf.tour(buckets))
            .map(|(range, lead)| Round { source: Source::Entries { lead }, range })
    }

    /// Between ticks: every observer, among some who are not, in the order of the index.
    pub fn for_each_observer(&self, pairs: PairTable<'_>, visit: &mut dyn FnMut(u32)) {
        for round in self.tours(true) {
            for index in round.range.clone() {
                self.look_ahead(&round, self.entries.slots, index, pairs);
                if !self.entries.x[When::Last as usize][index].is_nan() {
                    visit(self.entries.slots[index]);
                }
            }
        }
    }

    /// Starts loading what the observers a little past `index` will need. One observer's work is a
    /// chain of dependent loads, while these all overlap.
    #[inline(always)]
    fn look_ahead(&self, round: &Round, slots: &[u32], index: usize, pairs: PairTable<'_>) {
        const BATCH: usize = 4;
        if VECTORS && index.is_multiple_of(BATCH) {
            let batch = |ahead: usize| slots.get(index + ahead..)?.first_chunk::<BATCH>();
            for &slot in batch(3 * BATCH).into_iter().flatten() {
                self.prefetch_observer(slot, pairs);
                prefetch(self.entries.places, slot);
            }
            batch(BATCH).into_iter().flatten().for_each(|&slot| self.prefetch_view(slot, pairs));
            if let Source::Entries { lead: lead @ 1.. } = round.source {
                for &slot in batch(lead).into_iter().flatten() {
                    prefetch(self.entries.places, slot);
                    prefetch(self.roster.ids, slot);
                }
            }
        }
    }

    /// The first link of the chain: what is found by the slot.
    #[inline(always)]
    pub(super) fn prefetch_observer(&self, slot: u32, pairs: PairTable<'_>) {
        self.roster.prefetch(slot);
        pairs.prefetch_start(slot);
    }

    /// The second link: what those point to.
    #[inline(always)]
    pub(super) fn prefetch_view(&self, slot: u32, pairs: PairTable<'_>) {
        self.kinds.prefetch(self.roster.get(slot).last.kind);
        pairs.prefetch_list(slot);
    }

    /// The observer to refresh at `index` of `round`, if there is one.
    #[inline(always)]
    pub fn observer_at(
        &self,
        plan: &Plan<'_>,
        round: &Round,
        index: usize,
        pairs: PairTable<'_>,
    ) -> Option<u32> {
        let slots = match round.source {
            Source::Entries { .. } => self.entries.slots,
            Source::Departed | Source::Queue => plan.queue,
        };
        self.look_ahead(round, slots, index, pairs);
        let slot = slots[index];
        let record = self.roster.get(slot);
        let due = match (round.source, self.observes(record, When::Next)) {
            (Source::Entries { .. }, true) => self.entries.places[slot as usize] as usize == index,
            (Source::Queue, true) => {
                usize::from(record.shelf) % crate::index::CLASSES != RESTLESS.into()
            }
            (Source::Departed, false) => {
                let successor = || self.roster.find(self.roster.id(slot), When::Next);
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
        scratch.clear();
        let record = self.roster.get(slot);
        let mut predecessor = None;
        if record.flags.contains(Flags::RESTYLED) {
            let departs = !self.observes(record, When::Next);
            if !record.last.exists() {
                predecessor = self.roster.find(self.roster.id(slot), When::Last);
            }
            if let Some(gone) = predecessor.or(departs.then_some(slot)) {
                self.for_each_visible(gone, pairs, &mut |hits| {
                    scratch.leave.append(hits);
                });
            }
            if departs {
                return Outcome::default();
            }
        }
        if let Some(rules) = self.rulebook.filter(|_| self.stores_all(record, When::Next)) {
            return Outcome { predecessor, ..(rules.refresh_whole)(self, slot, pairs, scratch) };
        }
        self.refresh_lean(slot, pairs, plan, scratch);
        Outcome { predecessor, ..Outcome::default() }
    }
}
