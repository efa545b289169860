//! A grid without edges: from a point to its bucket.
//!
//! Cell (column, row) is bucket `row * stride + column`. If the cells outnumber the buckets, that
//! wraps around, so memory does not depend on the area covered. Distant cells then share a
//! bucket, which costs a scan a few lanes and never a wrong answer.

use core::ops::Range;

use super::sieve;
use crate::geometry::{Bounds, Point, larger};
use crate::kernel::VECTORS;

/// In `f64`, a far outlier costs the others no resolution. Microcontrollers do that in software.
#[cfg(not(target_os = "none"))]
type Real = f64;
#[cfg(target_os = "none")]
type Real = f32;
/// Cell numbers must fit in 32 bits, and be exact in a `Real` with bits to spare.
const MOST_ROWS: f32 = if cfg!(target_os = "none") { 65_536.0 } else { 268_435_456.0 };

/// Rows are this many times as tall as columns are wide: each row under a view costs a run, while
/// narrow columns only make the run fit closer.
const ASPECT: f32 = 5.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    /// Kept from one rebuild to the next, as the first guess.
    pub row_height: f32,
    /// By axis.
    origin: [Real; 2],
    cells_per_unit: [Real; 2],
    pub stride: u32,
    /// All ones unless the grid wraps.
    pub mask: u32,
    pub first_bucket: u32,
    /// Zero for a shelf so small that it is one run.
    pub buckets: u32,
    /// The words of its [`sieve`], which follow the buckets. Zero unless it wraps.
    sieve: u32,
}

#[derive(Clone, Copy)]
pub(super) struct GridCell {
    pub column: u32,
    pub row: u32,
}

#[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "`Real` differs by target")]
impl Grid {
    pub const NONE: Self = Self {
        row_height: 0.0,
        origin: [0.0; 2],
        cells_per_unit: [0.0; 2],
        stride: 0,
        mask: 0,
        first_bucket: 0,
        buckets: 0,
        sieve: 0,
    };

    /// A grid over `bounds`, in at most `room` buckets.
    pub fn new(bounds: Bounds, row_height: f32, first_bucket: u32, room: u32) -> Self {
        let origin = [bounds.min.x, bounds.min.y].map(Real::from);
        let (size, span) = (
            bounds.size(),
            [Real::from(bounds.max.x) - origin[0], Real::from(bounds.max.y) - origin[1]],
        );
        let row_height = larger(row_height, larger(size.x, size.y) / MOST_ROWS);
        let rows = (size.y / row_height + 1.5) as u32;
        let ideal_columns = (size.x * ASPECT / row_height + 1.5) as u32;
        // Somewhat wider columns cost less than wrapping.
        let wraps = room / rows < ideal_columns.div_ceil(3);
        let columns = if wraps { ideal_columns } else { ideal_columns.min(room / rows) };
        let (buckets, mask, stride) = if wraps {
            let buckets = 1 << (room - room / 8).ilog2();
            // Odd, so that a single column also visits every bucket.
            (buckets, buckets - 1, (libm::sqrtf(buckets as f32 * ASPECT) as u32) | 1)
        } else {
            (rows * columns, u32::MAX, columns)
        };
        // Coordinates round to the nearest cell, so the first and last cells are halves.
        let per_unit = |cells: u32, span: Real, side: f32| {
            (cells as Real - 0.75) / span.max(Real::from(side) / 4.0)
        };
        let cells_per_unit =
            [per_unit(columns, span[0], row_height / ASPECT), per_unit(rows, span[1], row_height)];
        // Without a cache, strangers cost too little to be worth the code.
        let sieve = (room - buckets)
            .checked_ilog2()
            .filter(|_| wraps && VECTORS)
            .map_or(0, |bits| 1 << bits);
        Self { row_height, origin, cells_per_unit, stride, mask, first_bucket, buckets, sieve }
    }

    /// The column and row of a point within the bounds. Neither ever decreases as the point's
    /// coordinate grows, which is all that scans rely on.
    #[inline(always)]
    pub fn cell(&self, point: Point) -> GridCell {
        // Adding this leaves the nearest whole number in the low bits, faster than a cast does.
        let (magic, digits) = (1.0 / Real::EPSILON, Real::MANTISSA_DIGITS.min(33) - 1);
        let along = |axis: usize, at: f32| {
            let cell = (Real::from(at) - self.origin[axis]) * self.cells_per_unit[axis] + magic;
            (u64::from(cell.to_bits()) & ((1 << digits) - 1)) as u32
        };
        GridCell { column: along(0, point.x), row: along(1, point.y) }
    }

    pub fn wraps(&self) -> bool {
        self.mask != u32::MAX
    }

    /// The words that it takes of the buckets' column.
    pub fn words(&self) -> u32 {
        self.buckets + 1 + self.sieve
    }

    #[inline(always)]
    fn sieve(&self) -> Option<Range<usize>> {
        let start = (self.first_bucket + self.buckets + 1) as usize;
        (VECTORS && self.sieve > 0).then(|| start..start + self.sieve as usize)
    }

    /// Notes an entry at `point`, and returns the word of its bucket.
    #[inline(always)]
    pub fn enter<'a>(&self, buckets: &'a mut [u32], point: Point) -> &'a mut u32 {
        let cell = self.cell(point);
        if let Some(words) = self.sieve() {
            sieve::add(&mut buckets[words], cell);
        }
        &mut buckets[(self.first_bucket + self.bucket(cell)) as usize]
    }

    /// The first and last cells of `window` that may have entries.
    #[inline(always)]
    pub fn corners(&self, buckets: &[u32], window: Bounds) -> Option<[GridCell; 2]> {
        let corners = [self.cell(window.min), self.cell(window.max)];
        match self.sieve() {
            Some(words) => sieve::trim(&buckets[words], corners),
            None => Some(corners),
        }
    }

    pub fn cells_per_area(&self) -> f32 {
        (self.cells_per_unit[0] * self.cells_per_unit[1]) as f32
    }

    #[inline(always)]
    pub fn bucket(&self, GridCell { column, row }: GridCell) -> u32 {
        row.wrapping_mul(self.stride).wrapping_add(column) & self.mask
    }
}
