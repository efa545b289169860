//! One shelf: a grid without edges over a range of entries.
//!
//! Cell (column, row) is bucket `row * stride + column`. If the cells outnumber the buckets, that
//! wraps around, so memory does not depend on the area covered. Distant cells then share a
//! bucket, which costs a scan a few lanes and never a wrong answer.

use core::ops::Range;

use super::sieve;
use crate::geometry::{Bounds, Point, larger};
use crate::kernel::VECTORS;

/// Classes: no observer; four sizes of view; the restless; three sizes of body or landmark.
pub(crate) const CLASSES: usize = 9;
/// Observers that any change anywhere may concern.
pub(crate) const RESTLESS: u8 = 5;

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
pub(crate) struct Shelf {
    pub start: u32,
    pub end: u32,
    /// Where its entries were filed.
    pub bounds: Bounds,
    /// How far an entry may be from where it was filed.
    pub drift: f32,
    /// The drift at which an entity is filed anew.
    pub slack: f32,
    /// The largest body.
    pub body: f32,
    /// The largest distance from which a landmark is seen.
    pub seen_from: f32,
    /// The greatest reach and the least core of its observers.
    pub reach: f32,
    pub core: f32,
    /// By metric (squares, circles): how far inside its reach a view may start to be sure.
    pub(super) margins: [f32; 2],
    /// The least reach of its observers; negative if one is sure of nothing.
    pub(super) least_reach: f32,
    /// Every view of its observers is within a circle of its reach.
    pub round: bool,
    /// Its observers differ, and [`Entries::reaches`](super::Entries::reaches) says how.
    pub lists_reaches: bool,
    /// The highest priority, or 0.
    pub priority: i32,
    /// Its place among all shelves.
    pub number: u8,
    pub has_observers: bool,
    pub has_landmarks: bool,
    pub has_halves: bool,
    /// A view spans so many blocks of entries that it pays to skip its middle.
    pub crowded: bool,
    pub(super) grid: Grid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    /// Kept from one rebuild to the next, as the first guess.
    pub row_height: f32,
    /// By axis.
    origin: [Real; 2],
    cells_per_unit: [Real; 2],
    stride: u32,
    /// All ones unless the grid wraps.
    mask: u32,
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
    fn cell(&self, point: Point) -> GridCell {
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
    fn corners(&self, buckets: &[u32], window: Bounds) -> Option<[GridCell; 2]> {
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
    fn bucket(&self, GridCell { column, row }: GridCell) -> u32 {
        row.wrapping_mul(self.stride).wrapping_add(column) & self.mask
    }
}

impl Shelf {
    pub const EMPTY: Self = Self {
        start: 0,
        end: 0,
        bounds: Bounds::ZERO,
        drift: 0.0,
        slack: 0.0,
        body: 0.0,
        seen_from: 0.0,
        reach: 0.0,
        core: 0.0,
        margins: [0.0; 2],
        least_reach: 0.0,
        round: false,
        lists_reaches: false,
        priority: 0,
        number: 0,
        has_observers: false,
        has_landmarks: false,
        has_halves: false,
        crowded: false,
        grid: Grid::NONE,
    };

    #[inline(always)]
    pub fn class(&self) -> u8 {
        self.number % CLASSES as u8
    }

    /// A target is in view if it is this much nearer than the observer's listed reach, or than
    /// the shelf's where none is listed.
    #[inline(always)]
    pub fn margin(&self) -> f32 {
        let spread = if self.lists_reaches { 0.0 } else { self.reach - self.least_reach };
        self.margins[usize::from(self.round)] + spread
    }

    pub fn entries(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// All its entries, down one narrow strip of the grid after another. What the neighbours of a
    /// row have loaded is then still in the cache for the next, however wide the world. With each
    /// run comes how far ahead lie the entries that are about to come into reach.
    pub fn tour<'a>(
        &self,
        buckets: &'a [u32],
    ) -> impl Iterator<Item = (Range<usize>, usize)> + use<'a> {
        const STRIP: u32 = 256;
        let (Grid { stride, first_bucket, .. }, whole) = (self.grid, self.entries());
        let in_strips = VECTORS && !self.grid.wraps() && stride > 2 * STRIP;
        let (strips, rows) =
            if in_strips { (stride.div_ceil(STRIP), self.grid.buckets / stride) } else { (1, 1) };
        let lead = (self.reach / self.grid.row_height + 2.0) as u32;
        (0..strips * rows).map(move |step| {
            let (strip, row) = (step / rows, step % rows);
            let edge = |strip: u32, row: u32| {
                buckets[(first_bucket + row * stride + stride.min(strip * STRIP)) as usize] as usize
            };
            if !in_strips {
                return (whole.clone(), 0);
            }
            let run = edge(strip, row)..edge(strip + 1, row);
            (run.clone(), edge(strip, row.saturating_add(lead).min(rows - 1)) - run.start)
        })
    }

    /// Disjoint runs of entries that include all with a position in `window`.
    #[inline(always)]
    pub fn runs<'a>(&self, buckets: &'a [u32], window: Bounds) -> Runs<'a> {
        let (window, grid) = (window.grown(self.drift).intersection(self.bounds), &self.grid);
        if window.is_empty() {
            return Runs::NONE;
        }
        if grid.buckets == 0 {
            return Runs { pending: self.start..self.end, ..Runs::NONE };
        }
        let Some([min, max]) = grid.corners(buckets, window) else { return Runs::NONE };
        let (mut width, mut rows) = (max.column - min.column + 1, max.row - min.row + 1);
        let span = u64::from(rows - 1) * u64::from(grid.stride) + u64::from(width);
        if width > grid.stride || span > grid.buckets.into() {
            // The rows would overlap, so they merge into one.
            (width, rows) = (span.min(grid.buckets.into()) as u32, 1);
        }
        let starts = &buckets[grid.first_bucket as usize..][..=grid.buckets as usize];
        Runs {
            starts,
            bucket: grid.bucket(min),
            stride: grid.stride,
            mask: grid.mask,
            width,
            rows,
            ..Runs::NONE
        }
    }

    /// [`runs`](Self::runs), except that entries with both positions in `hole` may be left out.
    #[inline(never)]
    pub fn runs_around<'a>(&self, buckets: &'a [u32], window: Bounds, hole: Bounds) -> Runs<'a> {
        let (mut runs, grid) = (self.runs(buckets, window), &self.grid);
        let window = window.grown(self.drift).intersection(self.bounds);
        let hole = hole.grown(-self.drift).intersection(window);
        if runs.rows > 2
            && !hole.is_empty()
            && let Some([min, max]) = grid.corners(buckets, window)
        {
            let (low, high) = (grid.cell(hole.min), grid.cell(hole.max));
            if low.column + 1 < high.column {
                runs.hole_columns = low.column + 1 - min.column..high.column - min.column;
                runs.hole_rows =
                    (max.row + 1).saturating_sub(high.row)..max.row.saturating_sub(low.row);
            }
        }
        runs
    }
}

/// See [`Shelf::runs`].
pub(crate) struct Runs<'a> {
    starts: &'a [u32],
    bucket: u32,
    stride: u32,
    mask: u32,
    width: u32,
    /// The rows still to come.
    rows: u32,
    /// Columns count from the window's first, and rows back from its last.
    hole_rows: Range<u32>,
    hole_columns: Range<u32>,
    /// The second part of a row that has two.
    pending: Range<u32>,
}

impl Runs<'_> {
    const NONE: Self = Self {
        starts: &[],
        bucket: 0,
        stride: 0,
        mask: 0,
        width: 0,
        rows: 0,
        hole_rows: 0..0,
        hole_columns: 0..0,
        pending: 0..0,
    };

    #[inline(always)]
    fn between(&self, first: u32, past: u32) -> Range<u32> {
        self.starts[first as usize]..self.starts[past as usize]
    }
}

impl Iterator for Runs<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let run = if self.pending.end != 0 {
            core::mem::take(&mut self.pending)
        } else {
            self.rows = self.rows.checked_sub(1)?;
            let (first, mut past) = (self.bucket, self.bucket + self.width);
            if past as usize >= self.starts.len() {
                let buckets = self.starts.len() as u32 - 1;
                (self.pending, past) = (self.between(0, past - buckets), buckets);
            } else if self.rows < self.hole_rows.end && self.rows >= self.hole_rows.start {
                self.pending = self.between(first + self.hole_columns.end, past);
                past = first + self.hole_columns.start;
            }
            self.bucket = (first + self.stride) & self.mask;
            self.between(first, past)
        };
        Some(run.start as usize..run.end as usize)
    }
}
