//! A hash index over the rows of another table.
//!
//! The standard maps own their memory and so cannot serve both storages. Rows are stored plus
//! one, which makes the all-zero state empty.

use crate::error::Error;
use crate::storage::Column;

pub(crate) struct Chains<C> {
    heads: C,
    next: C,
}

impl<C: Column<u32>> Chains<C> {
    pub const EMPTY: Self = Self { heads: C::EMPTY, next: C::EMPTY };

    #[inline(always)]
    pub fn table(&self) -> ChainTable<'_> {
        ChainTable { heads: &self.heads, next: &self.next }
    }

    pub fn insert(&mut self, key: u64, row: u32) {
        let bucket = bucket(key, self.heads.len());
        self.next[row as usize] = self.heads[bucket];
        self.heads[bucket] = row + 1;
    }

    /// `row` must be present under `key`.
    pub fn remove(&mut self, key: u64, row: u32) {
        let bucket = bucket(key, self.heads.len());
        let after = self.next[row as usize];
        let mut link = &mut self.heads[bucket];
        while *link != row + 1 {
            let earlier = *link as usize - 1;
            link = &mut self.next[earlier];
        }
        *link = after;
    }

    /// Grows to `rows`, and files the `present` rows afresh.
    pub fn grow(
        &mut self,
        rows: usize,
        present: impl Iterator<Item = (u64, u32)>,
    ) -> Result<(), Error> {
        self.next.grow(rows)?;
        self.heads.grow(rows)?;
        self.heads.fill(0);
        present.for_each(|(key, row)| self.insert(key, row));
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ChainTable<'a> {
    heads: &'a [u32],
    next: &'a [u32],
}

impl ChainTable<'_> {
    #[inline(always)]
    pub fn find(self, key: u64, matches: impl Fn(u32) -> bool) -> Option<u32> {
        let mut row = self.heads.get(bucket(key, self.heads.len()))?.checked_sub(1)?;
        while !matches(row) {
            row = self.next[row as usize].checked_sub(1)?;
        }
        Some(row)
    }
}

/// Keys that differ only in their low bits get neighbouring buckets, so that walking counted ids
/// walks memory. The other bits are mixed well, so that no stride piles up.
#[inline(always)]
pub(super) fn bucket(key: u64, buckets: usize) -> usize {
    let scattered = ((mix(key >> 8) >> 32) * buckets as u64) >> 32;
    let bucket = scattered as usize + (key & 0xff) as usize;
    if bucket < buckets { bucket } else { bucket % buckets.max(1) }
}

/// Spreads every bit of `value` over the high bits of the result.
#[inline(always)]
pub(crate) fn mix(value: u64) -> u64 {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let once = value.wrapping_mul(GOLDEN);
    (once ^ (once >> 32)).wrapping_mul(GOLDEN)
}
