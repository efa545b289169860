//! All of a tick's updates, for sending each change to those who see it.

use core::fmt;
use core::ops::Range;

use super::Select;
use crate::entity::Seen;
use crate::kernel::{BLOCK, Bits, EntryList, Lanes, with_lanes};
use crate::sight::{Sets, Sight};
use crate::storage::{Column, PerEntity, Storage};
use crate::tables::{When, mark};
use crate::tuning::UPDATES_PAGE;

/// The entities that one observer is due an update of. There is at least one.
pub struct Updates<'a> {
    sight: &'a Sight<'a>,
    observer: u32,
    targets: &'a [u32],
}

impl Updates<'_> {
    /// Whose updates these are.
    #[inline]
    pub fn observer(&self) -> u64 {
        self.sight.id(self.observer)
    }

    /// The entities, as of the last tick.
    #[inline]
    pub fn targets(&self) -> impl ExactSizeIterator<Item = Seen> + '_ {
        self.sight.all_seen(self.targets, When::Last)
    }

    /// The same entities in the same order, each as the index that
    /// [`World::for_each_changed`](crate::World::for_each_changed) gives it.
    #[inline]
    pub fn indices(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.targets.iter().map(|&entry| entry as usize)
    }
}

impl fmt::Debug for Updates<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.observer())?;
        f.debug_list().entries(self.targets().map(|seen| seen.id)).finish()
    }
}

impl Sets<'_> {
    /// Visits the updates of the observers in `blocks`.
    pub fn for_each_update<S: Storage>(
        &self,
        blocks: Range<usize>,
        visit: &mut dyn FnMut(Updates<'_>),
    ) {
        let sight = self.sight;
        if !sight.has_changes && !sight.may_delay {
            return;
        }
        // Inline this has room for every entity. On the heap it starts empty.
        let mut all: PerEntity<S, u32> = Column::EMPTY;
        if !S::HAS_SPARE {
            return self.hand_out(blocks, &mut all, visit, &mut |_, _| {});
        }
        let mut page = [0; UPDATES_PAGE];
        self.hand_out(blocks, &mut page, visit, &mut |observer, visit| {
            // Without memory for one list, the updates come in several.
            let mut part = [0; BLOCK];
            let room =
                if all.grow(sight.roster.records.len()).is_ok() { &mut *all } else { &mut part };
            let (mut list, mut flush) = (EntryList::new(room), |targets: &[u32]| {
                visit(Updates { sight, observer, targets })
            });
            self.collect(0.0, observer, Select::Due, &mut list, &mut flush);
            flush(list.as_slice());
        });
    }

    /// `too_many` takes over for an observer whose updates do not fit in `room`.
    fn hand_out(
        &self,
        blocks: Range<usize>,
        room: &mut [u32],
        visit: &mut dyn FnMut(Updates<'_>),
        too_many: Overflow<'_>,
    ) {
        with_lanes!(self.sight.machine, |like| self
            .hand_out_with(like, blocks, room, visit, too_many));
    }

    #[inline(always)]
    fn hand_out_with<L: Lanes>(
        &self,
        like: L,
        blocks: Range<usize>,
        room: &mut [u32],
        visit: &mut dyn FnMut(Updates<'_>),
        too_many: Overflow<'_>,
    ) {
        let sight = self.sight;
        for block in blocks {
            for observer in Bits::of(block, sight.blocks.marks[block][mark::OBSERVER]) {
                let (mut list, mut fits) = (EntryList::new(room), true);
                self.collect(like, observer, Select::Due, &mut list, &mut |_| fits = false);
                if !fits {
                    too_many(observer, visit);
                } else if list.len > 0 {
                    visit(Updates { sight, observer, targets: list.as_slice() });
                }
            }
        }
    }
}

type Overflow<'a> = &'a mut dyn FnMut(u32, &mut dyn FnMut(Updates<'_>));
