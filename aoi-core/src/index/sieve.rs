//! Which rows of a window hold anything, for a grid that wraps.
//!
//! There a row of buckets is full of strangers from far away, and reading them misses the cache.
//! The sieve is a Bloom filter of one bit for each row and group of columns. Neighbouring rows share
//! a word and neighbouring groups a cache line, so a few loads answer for a whole window.

use super::grid::GridCell;

const COLUMNS_PER_BIT: u32 = 16;
/// A window with more groups than this is too wide to be empty.
const MOST_GROUPS: u32 = 16;

/// `words` is a power of two.
#[inline(always)]
fn word(group: u32, row: u32, words: usize) -> usize {
    let start = (row / u32::BITS).wrapping_mul(0x9e37_79b9) >> 7;
    start.wrapping_add(group) as usize & (words - 1)
}

#[inline(always)]
pub(super) fn add(sieve: &mut [u32], cell: GridCell) {
    sieve[word(cell.column / COLUMNS_PER_BIT, cell.row, sieve.len())] |=
        1 << (cell.row % u32::BITS);
}

/// The window from `min` to `max`, less the empty rows at its top and bottom. `None` if all are.
#[inline(always)]
pub(super) fn trim(sieve: &[u32], [min, max]: [GridCell; 2]) -> Option<[GridCell; 2]> {
    let (groups, rows) =
        (min.column / COLUMNS_PER_BIT..max.column / COLUMNS_PER_BIT + 1, max.row - min.row + 1);
    if rows > u32::BITS || groups.len() > MOST_GROUPS as usize {
        return Some([min, max]);
    }
    let bits = |group, row| u64::from(sieve[word(group, row, sieve.len())]);
    let both =
        groups.fold(0, |all, group| all | bits(group, min.row) | bits(group, max.row) << u32::BITS);
    let taken = both >> (min.row % u32::BITS) & ((1 << rows) - 1);
    let last = min.row + taken.checked_ilog2()?;
    Some([GridCell { row: min.row + taken.trailing_zeros(), ..min }, GridCell { row: last, ..max }])
}
