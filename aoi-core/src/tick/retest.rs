//! The fast path: one flat loop over each dirty observer's row.

use core::ops::Range;

use super::batch::{Batch, Change, Head};
use super::relist::relist;
use super::scratch::Targets;
use super::{Plan, Work, work};
use crate::kernel::{BLOCK, EntryList, Lanes, prefetch, with_lanes};
use crate::sight::{Sees, Sets, Sight, with_view};
use crate::storage::{Storage, Zero};
use crate::tables::{Archetype, Item, Positions, Row, When, mark};
use crate::tuning::{DROPPED_PER_ITEM, OBSERVER_PAGE};

/// The observers that are still to do: the rest of a page, and those in some positions of the
/// worklist.
pub(super) struct Cursor {
    positions: Range<usize>,
    page: [u32; OBSERVER_PAGE],
    rest: Range<usize>,
}

impl Cursor {
    pub fn new(positions: Range<usize>) -> Self {
        Self { positions, page: [0; OBSERVER_PAGE], rest: 0..0 }
    }

    pub fn is_done(&self) -> bool {
        self.positions.is_empty() && self.rest.is_empty()
    }
}

/// All that the fast path reads.
#[derive(Clone, Copy)]
pub(super) struct FastPath<'a> {
    pub sets: Sets<'a>,
    pub work: &'a Work<'a>,
    pub plan: &'a Plan,
    pub longest_row: usize,
}

impl FastPath<'_> {
    /// Adds to `batch` until that is full or `cursor` is at its end.
    pub fn fill<S: Storage>(
        &self,
        batch: &mut Batch<S>,
        cursor: &mut Cursor,
        targets: &mut Targets<'_>,
    ) {
        let Batch { heads, items, changes, dropped, len } = batch;
        let mut room = Room { heads, items, changes, dropped, len: *len };
        with_lanes!(self.sets.sight.machine, |like| self.run(like, &mut room, cursor, targets));
        *len = room.len;
    }

    #[inline(always)]
    fn run<L: Lanes>(
        &self,
        like: L,
        room: &mut Room<'_>,
        cursor: &mut Cursor,
        targets: &mut Targets<'_>,
    ) {
        let (sight, longest) = (self.sets.sight, self.longest_row);
        let mut head = room.len.checked_sub(1).map_or(Head::ZERO, |last| room.heads[last]);
        while !cursor.is_done() {
            if cursor.rest.is_empty() {
                self.turn_page(like, cursor);
                continue;
            }
            let [items, changes, dropped] =
                [head.items_end, head.changes_end, head.dropped_end].map(|end| end as usize);
            if room.len == room.heads.len()
                || items.max(changes).max(dropped.div_ceil(DROPPED_PER_ITEM)) + longest
                    > room.changes.len()
            {
                return;
            }
            let observer = cursor.page[cursor.rest.start % OBSERVER_PAGE];
            cursor.rest.start += 1;
            let archetype = sight.archetypes.get(sight.blocks.archetypes[observer as usize]);
            let changes = &mut room.changes[changes..];
            let (changed, pairs);
            if let Some((row, items)) =
                self.sets.cache.row(observer).filter(|_| self.work.contains(work::LISTED, observer))
            {
                let items = &items[..row.tested.into()];
                head.tested = None;
                (changed, pairs) = if self.plan.is_quiet
                    && items.len() <= u64::BITS as usize
                    && !sight.blocks.has(mark::MOVED, observer)
                {
                    like.apart(
                        #[inline(always)]
                        || retest_moved(like, sight, observer, archetype, row, items, changes),
                    )
                } else {
                    retest(like, sight, observer, archetype, row.start, items, changes)
                };
            } else {
                let items = &mut room.items[items..][..longest];
                let mut dropped =
                    EntryList::new(&mut room.dropped[dropped..][..longest * DROPPED_PER_ITEM]);
                let Some(new) = relist(self, observer, archetype, items, &mut dropped, targets)
                else {
                    continue;
                };
                head.tested = Some(new.tested as u16);
                head.items_end += new.len as u32;
                head.dropped_end += dropped.len as u32;
                (changed, pairs) =
                    retest(like, sight, observer, archetype, 0, &items[..new.tested], changes);
                for change in &mut changes[..changed] {
                    items[core::mem::replace(&mut change.place, Change::NOT_CACHED) as usize]
                        .visible = change.visible[1];
                }
            }
            head.changes_end += changed as u32;
            (head.observer, head.pairs) = (observer, pairs);
            room.heads[room.len] = head;
            room.len += 1;
        }
    }

    /// Gathers the next observers. Where they are few, each lies far from the last in memory, so
    /// it asks for them all at once.
    #[inline(always)]
    fn turn_page<L: Lanes>(&self, like: L, cursor: &mut Cursor) {
        let Sets { sight, cache, .. } = self.sets;
        let (mut page, first) = (EntryList::new(&mut cursor.page), cursor.positions.start);
        while page.len + BLOCK <= OBSERVER_PAGE
            && let Some(position) = cursor.positions.next()
        {
            let block = self.work.block(position);
            let lanes = self.work.lanes[block];
            page.push_lanes(
                like,
                block,
                lanes[work::DIRTY]
                    & sight.blocks.marks[block][mark::OBSERVER]
                    & !lanes[work::JUDGE],
            );
        }
        if page.len < 4 * (cursor.positions.start - first) {
            let Positions { x, y, .. } = sight.blocks.at(When::Next);
            for &observer in page.as_slice() {
                prefetch(cache.rows, observer);
                prefetch(sight.blocks.archetypes, observer);
                prefetch(x, observer);
                prefetch(y, observer);
            }
        }
        cursor.rest = 0..page.len;
    }
}

/// A [`Batch`], to fill.
struct Room<'a> {
    heads: &'a mut [Head],
    items: &'a mut [Item],
    changes: &'a mut [Change],
    dropped: &'a mut [u32],
    len: usize,
}

/// [`retest`] for an eye that is still. Only items in which some target moved can change.
#[inline(always)]
fn retest_moved<L: Lanes>(
    like: L,
    sight: &Sight<'_>,
    observer: u32,
    archetype: &Archetype,
    row: &Row,
    items: &[Item],
    changes: &mut [Change],
) -> (usize, u32) {
    let mut moved = 0_u64;
    for item in items.iter().rev() {
        let marks = &sight.blocks.marks[item.block()];
        moved = moved << 1 | u64::from(item.near & (marks[mark::MOVED] | marks[mark::JUMPED]) != 0);
    }
    let (mut len, mut pairs) = (0, row.pairs);
    while moved != 0 {
        let place = moved.trailing_zeros();
        moved &= moved - 1;
        let item = items[place as usize];
        let mut inside = 0;
        if !archetype.whole {
            inside = with_view!(sight, observer, archetype, When::Last, |sees| sees.test(
                like,
                item.block(),
                item.visible,
                0
            )[0]);
        }
        let (changed, held) = retest(
            like,
            sight,
            observer,
            archetype,
            row.start + place,
            &[item],
            &mut changes[len..],
        );
        len += changed;
        pairs = pairs + held - (item.visible & !inside).count_ones();
    }
    (len, pairs)
}

/// Tests `items`, whose places count from `start`. Returns the number of changes, and of the pairs
/// that must now be remembered.
#[inline(always)]
fn retest<L: Lanes>(
    like: L,
    sight: &Sight<'_>,
    observer: u32,
    archetype: &Archetype,
    start: u32,
    items: &[Item],
    changes: &mut [Change],
) -> (usize, u32) {
    like.apart(
        #[inline(always)]
        move || {
            with_view!(sight, observer, archetype, When::Next, |sees| {
                // One copy of the loop is spared all that heights and walls need.
                if sees.is_flat() {
                    test_items(like, sees, u16::MAX, start, items, changes)
                } else {
                    test_items(
                        like,
                        sees,
                        if archetype.whole { 0 } else { u16::MAX },
                        start,
                        items,
                        changes,
                    )
                }
            })
        },
    )
}

/// The `derived` lanes need not be remembered while they are inside the view.
#[inline(always)]
fn test_items<L: Lanes>(
    like: L,
    sees: &impl Sees,
    derived: u16,
    start: u32,
    items: &[Item],
    changes: &mut [Change],
) -> (usize, u32) {
    let (mut len, mut pairs) = (0, 0);
    for (&Item { block, near, visible: was }, place) in items.iter().zip(start..) {
        let [inside, visible] = sees.test(like, block as usize, near, was);
        let now = visible | was & !near;
        pairs += (now & !(inside & derived)).count_ones();
        // Whether an item changes is hard to predict, so this does not branch on it.
        changes[len] = Change { block, visible: [was, now], place };
        len += usize::from(now != was);
    }
    (len, pairs)
}
