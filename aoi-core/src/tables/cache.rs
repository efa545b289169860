//! Visible sets as masks over blocks: for each observer, a *row* of *items*.
//!
//! A row stands in for the targets of the observer's list of [pairs](super::pairs), and can be
//! turned back into them at any time. So it only buys speed, and a world without room for it gives
//! the same events. Rows name entries, so none outlives a sort of the blocks.

use core::ops::Range;

use crate::error::Error;
use crate::kernel::{block_of, lane_of};
use crate::storage::{Column, Spare, Storage, Zero, next_capacity};

/// Some lanes of one block, as one observer knows them. No two items of a row share a lane.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub block: u32,
    /// The targets that are near enough to be tested at each tick. A visible one that is not among
    /// them stays visible.
    pub near: u16,
    pub visible: u16,
}

impl Item {
    /// Lanes that a search came upon.
    #[inline(always)]
    pub fn near(block: usize, near: u16) -> Self {
        Self { block: block as u32, near, visible: 0 }
    }

    /// One visible target.
    #[inline(always)]
    pub fn visible(entry: u32) -> Self {
        Self { block: block_of(entry) as u32, near: 0, visible: lane_of(entry) }
    }

    #[inline(always)]
    pub fn block(&self) -> usize {
        self.block as usize
    }
}

impl Zero for Item {
    const ZERO: Self = Self { block: 0, near: 0, visible: 0 };
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub start: u32,
    /// How many targets its list would have.
    pub pairs: u32,
    len: u16,
    /// The items at its front that a tick tests. The rest lie too deep in the view to leave it.
    pub tested: u16,
    /// The items set aside for it; zero if there is no row.
    room: u16,
}

impl Zero for Row {
    const ZERO: Self = Self { start: 0, pairs: 0, len: 0, tested: 0, room: 0 };
}

impl Row {
    #[inline(always)]
    fn span(&self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.len)
    }
}

pub(crate) struct Cache<S: Storage> {
    /// By entry.
    pub rows: Spare<S, Row>,
    pub items: Spare<S, Item>,
    /// The items in use, by rows that are live or replaced.
    end: usize,
    /// Those of live rows.
    pub live: usize,
    /// The sum over all rows.
    pub pairs: usize,
    /// Some row may have items that it does not test.
    pub has_untested: bool,
}

impl<S: Storage> Cache<S> {
    pub const EMPTY: Self = Self {
        rows: Column::EMPTY,
        items: Column::EMPTY,
        end: 0,
        live: 0,
        pairs: 0,
        has_untested: false,
    };

    #[inline(always)]
    pub fn table(&self) -> CacheTable<'_> {
        CacheTable { rows: &self.rows, items: &self.items }
    }

    pub fn grow_slots(&mut self, slots: usize) -> Result<(), Error> {
        self.rows.grow(slots)
    }

    /// The items of replaced rows, which only [`clear`](Self::clear) frees.
    pub fn garbage(&self) -> usize {
        self.end - self.live
    }

    /// At least the visible targets of all rows.
    pub fn visible(&self) -> usize {
        self.items[..self.end].iter().map(|item| item.visible.count_ones() as usize).sum()
    }

    /// Replaces the row of `entry`, unless that needs more than `limit` items in all.
    #[inline]
    pub fn put(&mut self, entry: u32, items: &[Item], tested: usize, limit: usize) -> bool {
        if !self.make_room(entry, items.len().max(1), limit) {
            return false;
        }
        let row = &mut self.rows[entry as usize];
        (row.len, row.tested) = (items.len() as u16, tested as u16);
        self.items[row.span()].copy_from_slice(items);
        self.has_untested |= tested < items.len();
        true
    }

    /// Makes the row of `entry` test `target` from now on. If it does not have it, that takes
    /// `add`, and room within `limit`. Returns whether it had the room.
    pub fn test_also(&mut self, entry: u32, target: u32, add: bool, limit: usize) -> bool {
        let (block, lane) = (block_of(target), lane_of(target));
        let items = &self.items[self.rows[entry as usize].span()];
        let mut place = items.len();
        for (index, item) in items.iter().enumerate().filter(|(_, item)| item.block() == block) {
            if (item.near | item.visible) & lane != 0 {
                place = index;
                break;
            } else if add {
                place = index;
            }
        }
        if place == items.len() {
            if !add || !self.make_room(entry, place + 1, limit) {
                return !add;
            }
            let row = &mut self.rows[entry as usize];
            self.items[row.span().end] = Item::near(block, 0);
            row.len += 1;
        }
        let row = &mut self.rows[entry as usize];
        let items = &mut self.items[row.span()];
        items[place].near |= if add { lane } else { 0 };
        if place >= row.tested.into() {
            items.swap(place, row.tested.into());
            row.tested += 1;
        }
        true
    }

    /// Moves the row of `entry` to the end, if it has no room for `len` items where it is.
    #[inline]
    fn make_room(&mut self, entry: u32, len: usize, limit: usize) -> bool {
        let Some(&row) = self.rows.get(entry as usize) else { return false };
        if len <= row.room.into() {
            return true;
        }
        // A row that has grown once is likely to grow again.
        let Ok(room) = u16::try_from(len + if row.room > 0 { len / 2 + 2 } else { 0 }) else {
            return false;
        };
        let end = self.end + usize::from(room);
        if end > self.items.len() && !self.grow(end, limit) {
            return false;
        }
        if row.len > 0 {
            self.items.copy_within(row.span(), self.end);
        }
        self.rows[entry as usize] = Row { start: self.end as u32, room, ..row };
        (self.end, self.live) = (end, self.live + usize::from(room - row.room));
        true
    }

    #[inline(always)]
    pub fn row_mut(&mut self, entry: u32) -> Option<(Row, &mut [Item])> {
        let row = *self.table().row(entry)?.0;
        Some((row, &mut self.items[row.span()]))
    }

    #[inline(always)]
    pub fn set_pairs(&mut self, entry: u32, pairs: u32) {
        let before = core::mem::replace(&mut self.rows[entry as usize].pairs, pairs);
        self.pairs = self.pairs + pairs as usize - before as usize;
    }

    #[cold]
    fn grow(&mut self, needed: usize, limit: usize) -> bool {
        needed <= limit
            && self.items.grow(next_capacity(self.items.len(), needed).min(limit)).is_ok()
    }

    #[inline]
    pub fn discard(&mut self, entry: u32) {
        if let Some(row) = self.rows.get_mut(entry as usize) {
            self.live -= row.room as usize;
            self.pairs -= row.pairs as usize;
            *row = Row::ZERO;
        }
    }

    /// Drops every row.
    pub fn clear(&mut self) {
        if self.end > 0 {
            self.rows.fill(Row::ZERO);
        }
        (self.end, self.live, self.pairs, self.has_untested) = (0, 0, 0, false);
    }

    #[cfg(feature = "validate")]
    pub fn validate(&self) {
        let mut rows: alloc::vec::Vec<_> = self.rows.iter().filter(|row| row.room > 0).collect();
        rows.sort_unstable_by_key(|row| row.start);
        assert!(rows.iter().all(|row| row.tested <= row.len && row.len <= row.room));
        assert!(
            rows.windows(2).all(|pair| pair[0].start + u32::from(pair[0].room) <= pair[1].start)
        );
        let sum = |of: fn(&Row) -> u32| rows.iter().map(|row| of(row) as usize).sum::<usize>();
        assert_eq!([sum(|row| row.room.into()), sum(|row| row.pairs)], [self.live, self.pairs]);
    }
}

/// The cache, to read.
#[derive(Clone, Copy)]
pub(crate) struct CacheTable<'a> {
    pub rows: &'a [Row],
    pub items: &'a [Item],
}

impl<'a> CacheTable<'a> {
    #[inline(always)]
    pub fn row(&self, entry: u32) -> Option<(&'a Row, &'a [Item])> {
        let row = self.rows.get(entry as usize).filter(|row| row.room > 0)?;
        Some((row, &self.items[row.span()]))
    }
}
