//! Some entries in the order of a grid, and the runs of them under a window.

use core::ops::Range;

use super::grid::{Corners, Grid};
use super::{Seek, Window};
use crate::entity::Traits;
use crate::geometry::{Point, larger, smaller};
use crate::kernel::BLOCK;
use crate::storage::Zero;
use crate::tables::{Archetype, Positions};
use crate::tuning::{FEWEST_FOR_GRID, MOST_ROWS_IN_REACH, SORT_ATTEMPTS, SQUARE};

/// What is typical of a world's views.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// Zero if there are none.
    pub reach: f32,
    /// How far they see up and down. Infinite unless most have a limit.
    pub reach_in_z: f32,
}

/// The largest among a partition's entities, by which a search widens its window.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub reach: Point,
    reach_in_z: f32,
    extent: f32,
    has_landmarks: bool,
}

impl Sizes {
    pub const NONE: Self =
        Self { reach: Point::new(0.0, 0.0), reach_in_z: 0.0, extent: 0.0, has_landmarks: false };

    pub fn include(&mut self, archetype: &Archetype, traits: &Traits) {
        self.reach.x = larger(self.reach.x, archetype.reach.x);
        self.reach.y = larger(self.reach.y, archetype.reach.y);
        self.reach_in_z = larger(self.reach_in_z, archetype.reach_in_z());
        self.extent = larger(self.extent, traits.extent());
        self.has_landmarks |= traits.seen_from.is_some();
    }
}

#[derive(Clone, Copy)]
pub(super) struct Partition {
    /// Where its entries and its buckets start, in columns that it may share.
    pub start: u32,
    pub first_bucket: u32,
    pub len: u32,
    pub sizes: Sizes,
    /// Kept from one sort to the next, as the first guess.
    pub row_height: f32,
    corners: Corners,
    grid: Grid,
}

impl Zero for Partition {
    const ZERO: Self = Self {
        start: 0,
        first_bucket: 0,
        len: 0,
        sizes: Sizes::NONE,
        row_height: 0.0,
        corners: Zero::ZERO,
        grid: Grid::NONE,
    };
}

impl Partition {
    /// Writes `entries` to `sorted` in the order of a new grid. `buckets` is all that it may use.
    pub fn sort(
        &mut self,
        entries: &[u32],
        at: Positions<'_>,
        scale: Scale,
        buckets: &mut [u32],
        sorted: &mut [u32],
    ) {
        let point = |entry: u32| [at.x[entry as usize], at.y[entry as usize], at.z(entry)];
        let (mut min, mut max) = ([f32::INFINITY; 3], [f32::NEG_INFINITY; 3]);
        for &entry in entries {
            for (axis, at) in point(entry).into_iter().enumerate() {
                (min[axis], max[axis]) = (smaller(min[axis], at), larger(max[axis], at));
            }
        }
        (self.len, self.corners, self.grid) = (entries.len() as u32, [min, max], Grid::NONE);
        if entries.len() < FEWEST_FOR_GRID {
            return sorted.iter_mut().zip(entries).for_each(|(out, entry)| *out = *entry);
        }

        let side = larger(larger(max[0] - min[0], max[1] - min[1]), 1e-15);
        let lowest = larger(scale.reach / MOST_ROWS_IN_REACH, side * 1e-9);
        let bounded = |height: f32| larger(smaller(height, 2.0 * side), lowest);
        if self.row_height == 0.0 {
            self.row_height = side * libm::sqrtf(SQUARE as f32 / entries.len() as f32);
        }
        let floor_height = if min[2] < max[2] { 2.0 * scale.reach_in_z } else { f32::INFINITY };
        for _ in 0..SORT_ATTEMPTS {
            let tried = bounded(self.row_height);
            self.grid = Grid::new(self.corners, tried, floor_height, buckets.len() as u32 - 2);
            // The count of a bucket goes two words on, so that placing leaves its start in its own.
            let counts = &mut buckets[..self.grid.buckets as usize + 2];
            counts.fill(0);
            entries.iter().for_each(|&entry| counts[self.grid.bucket(point(entry)) + 2] += 1);
            let (mut sum, mut squares) = (0, 0);
            for count in counts {
                squares += u64::from(*count) * u64::from(*count);
                sum += *count;
                *count = sum;
            }
            self.row_height = bounded(self.ideal_row_height(squares));
            if (0.7 * tried..1.45 * tried).contains(&self.row_height) {
                break;
            }
        }
        for &entry in entries {
            let next = &mut buckets[self.grid.bucket(point(entry)) + 1];
            sorted[*next as usize] = entry;
            *next += 1;
        }
    }

    /// The side of a square that holds [`SQUARE`] entries, at the density that the typical entry
    /// has around it. `squares` sums the squares of the buckets' counts.
    fn ideal_row_height(&self, squares: u64) -> f32 {
        let len = self.len as f32;
        let strangers = if self.grid.wraps() { len / self.grid.buckets as f32 } else { 0.0 };
        let neighbours = larger(squares as f32 / len - 1.0 - strangers, 0.1);
        libm::sqrtf(SQUARE as f32 * self.grid.cell_area() / neighbours)
    }

    /// The words that it takes of the buckets' column.
    pub fn bucket_words(&self) -> u32 {
        if self.grid.buckets == 0 { 0 } else { self.grid.buckets + 2 }
    }

    /// Where an entry must be filed to concern `window`, if it may be `slack` from there: in the
    /// plane, and in z.
    #[inline(always)]
    pub fn corners_for(&self, window: &Window, slack: [f32; 2]) -> Option<Corners> {
        let Sizes { reach, reach_in_z, extent, has_landmarks } = self.sizes;
        let margins = match window.seek {
            Seek::Centres => [0.0; 3],
            Seek::Bodies => [extent, extent, if has_landmarks { f32::INFINITY } else { extent }],
            Seek::Eyes => [reach.x, reach.y, reach_in_z],
        };
        let mut min = [window.bounds.min.x, window.bounds.min.y, window.z[0]];
        let mut max = [window.bounds.max.x, window.bounds.max.y, window.z[1]];
        let mut any = true;
        for axis in 0..3 {
            let margin = (margins[axis] + slack[axis / 2]) * 1.001;
            min[axis] = larger(min[axis] - margin, self.corners[0][axis]);
            max[axis] = smaller(max[axis] + margin, self.corners[1][axis]);
            any &= min[axis] <= max[axis];
        }
        any.then_some([min, max])
    }

    /// Visits disjoint runs that include all entries within `corners`.
    #[inline(always)]
    pub fn for_each_run(
        &self,
        buckets: &[u32],
        corners: Corners,
        mut visit: impl FnMut(Range<usize>),
    ) {
        let start = self.start as usize;
        if self.grid.buckets == 0 {
            return visit(start..start + self.len as usize);
        }
        let buckets = &buckets[self.first_bucket as usize..];
        self.grid.for_each_run(
            corners,
            #[inline(always)]
            |first, past| visit(start + buckets[first] as usize..start + buckets[past] as usize),
        );
    }
}

/// Visits each block of a run, with its lanes that belong to the run.
#[inline(always)]
pub(super) fn for_each_block(run: Range<usize>, mut visit: impl FnMut(usize, u16)) {
    let mut at = run.start;
    while at < run.end {
        let first = at / BLOCK * BLOCK;
        let past = (run.end - first).min(BLOCK);
        visit(at / BLOCK, ((1_u32 << past) - (1 << (at - first))) as u16);
        at = first + BLOCK;
    }
}
