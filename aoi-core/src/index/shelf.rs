//! One shelf: a range of entries sorted by a grid, and the runs of them under a window.

use core::ops::Range;

use super::classes::CLASSES;
use super::grid::Grid;
use crate::geometry::Bounds;
use crate::kernel::VECTORS;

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
