//! What the fast path has worked out for some observers, until it is stored and handed out.

use super::{Output, Work, work};
use crate::error::Error;
use crate::kernel::{EntryList, Lanes, with_lanes};
use crate::storage::{Column, Spare, Storage, Zero};
use crate::tables::{Item, Ledger, When};
use crate::tuning::{DROPPED_PER_ITEM, ITEMS_PER_OBSERVER, LONGEST_ROW};

/// One observer's result. Its part of each list starts where that of the one before ends.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub observer: u32,
    pub pairs: u32,
    pub items_end: u32,
    pub changes_end: u32,
    pub dropped_end: u32,
    /// Present if the batch has a new row for it.
    pub tested: Option<u16>,
    /// There was no room for it, so it has no diff.
    pub is_refused: bool,
}

impl Zero for Head {
    const ZERO: Self = Self {
        observer: 0,
        pairs: 0,
        items_end: 0,
        changes_end: 0,
        dropped_end: 0,
        tested: None,
        is_refused: false,
    };
}

/// An item of which some lanes left or entered.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub block: u32,
    /// Its visible lanes, by [`When`].
    pub visible: [u16; 2],
    /// Among all the items of the cache, unless it is [`NOT_CACHED`](Self::NOT_CACHED).
    pub place: u32,
}

impl Change {
    pub const NOT_CACHED: u32 = u32::MAX;
}

impl Zero for Change {
    const ZERO: Self = Self { block: 0, visible: [0; 2], place: 0 };
}

pub(super) struct Batch<S: Storage> {
    pub heads: Spare<S, Head>,
    pub items: Spare<S, Item>,
    pub changes: Spare<S, Change>,
    /// The targets that left, and that new rows no longer have.
    pub dropped: Spare<S, u32>,
    /// The heads in use.
    pub len: usize,
}

impl<S: Storage> Batch<S> {
    pub const EMPTY: Self = Self {
        heads: Column::EMPTY,
        items: Column::EMPTY,
        changes: Column::EMPTY,
        dropped: Column::EMPTY,
        len: 0,
    };

    /// The judge takes an observer whose row would be longer.
    pub fn longest_row(slots: usize) -> usize {
        LONGEST_ROW.min(slots / 2 + 32)
    }

    /// The changes grow last, since their number is the capacity that the rest relies on.
    pub fn grow(&mut self, items: usize) -> Result<(), Error> {
        self.heads.grow(items / ITEMS_PER_OBSERVER)?;
        self.items.grow(items)?;
        self.dropped.grow(items * DROPPED_PER_ITEM)?;
        self.changes.grow(items)
    }

    /// Writes the results to the cache, and keeps the heads that have a diff. An observer for which
    /// there is no room stays dirty.
    pub fn store<W: Storage>(
        &mut self,
        ledger: &mut Ledger<W>,
        work: &mut Work<'_>,
        max_pairs: usize,
    ) {
        let (heads, limit) = (&mut self.heads[..self.len], ledger.cache_limit(max_pairs));
        let (mut before, mut kept) = (Head::ZERO, 0);
        for index in 0..heads.len() {
            let mut head @ Head { observer, pairs, .. } = heads[index];
            let total =
                ledger.len() + pairs as usize - ledger.cache.rows[observer as usize].pairs as usize;
            head.is_refused = match head.tested {
                None => total > max_pairs,
                Some(tested) => {
                    let items = &self.items[before.items_end as usize..head.items_end as usize];
                    total - ledger.pairs.table().list(observer).len() > max_pairs
                        || !ledger.cache.put(observer, items, tested.into(), limit)
                }
            };
            if head.is_refused {
                let changes =
                    &mut self.changes[before.changes_end as usize..head.changes_end as usize];
                changes.iter_mut().for_each(|change| change.place = Change::NOT_CACHED);
            } else {
                if head.tested.is_some() {
                    ledger.pairs.discard(observer);
                    work.insert(work::LISTED, observer);
                }
                ledger.cache.set_pairs(observer, pairs);
                work.remove(work::DIRTY, observer);
            }
            heads[kept] = head;
            kept += usize::from(
                (head.changes_end != before.changes_end) | (head.dropped_end != before.dropped_end),
            );
            before = head;
        }
        self.len = kept;
        for change in &self.changes[..before.changes_end as usize] {
            if let Some(item) = ledger.cache.items.get_mut(change.place as usize) {
                item.visible = change.visible[1];
            }
        }
    }

    /// Hands out the diffs of those that were stored, and empties the batch.
    pub fn hand_out(&mut self, lists: [&mut [u32]; 2], output: &mut Output<'_>) {
        let heads = &self.heads[..core::mem::take(&mut self.len)];
        with_lanes!(output.sight.machine, |like| hand_out(
            like,
            heads,
            &self.changes,
            &self.dropped,
            lists,
            output
        ));
    }
}

#[inline(always)]
fn hand_out<L: Lanes>(
    like: L,
    heads: &[Head],
    changes: &[Change],
    dropped: &[u32],
    [leave, enter]: [&mut [u32]; 2],
    output: &mut Output<'_>,
) {
    let mut before = &Head::ZERO;
    for head in heads {
        let changes = &changes[before.changes_end as usize..head.changes_end as usize];
        let dropped = &dropped[before.dropped_end as usize..head.dropped_end as usize];
        before = head;
        if !head.is_refused {
            let (mut leave, mut enter) =
                (EntryList { room: &mut *leave, len: dropped.len() }, EntryList::new(enter));
            if !dropped.is_empty() {
                leave.room[..dropped.len()].copy_from_slice(dropped);
            }
            for &Change { block, visible: [was, now], .. } in changes {
                leave.push_lanes(like, block as usize, was & !now);
                enter.push_lanes(like, block as usize, now & !was);
            }
            output.sight.add_descendants(head.observer, When::Last, &mut leave);
            output.sight.add_descendants(head.observer, When::Next, &mut enter);
            output.emit(head.observer, leave.as_mut_slice(), enter.as_mut_slice());
        }
    }
}
