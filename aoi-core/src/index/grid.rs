//! A grid without edges: from a point to its bucket, and from a box to runs of buckets.
//!
//! Buckets go by floor, then row, then column. If the cells outnumber the buckets, that wraps
//! around, so memory does not depend on the area covered. Distant cells then share a bucket, which
//! costs a search a few lanes and never a wrong answer.

use crate::geometry::{larger, smaller};
use crate::tuning::{MOST_WIDENING, ROW_ASPECT};

/// The least and the greatest x, y and z.
pub(super) type Corners = [[f32; 3]; 2];

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    /// By axis.
    cells_per_unit: [f32; 3],
    first_cell: [i32; 3],
    /// The buckets from one row to the next, and from one floor to the next.
    strides: [u32; 2],
    /// All ones unless the grid wraps.
    mask: u32,
    /// Zero where there is no grid.
    pub buckets: u32,
}

impl Grid {
    pub const NONE: Self =
        Self { cells_per_unit: [0.0; 3], first_cell: [0; 3], strides: [0; 2], mask: 0, buckets: 0 };

    /// A grid over `corners`, in at most `room` buckets.
    pub fn new(corners: Corners, row_height: f32, floor_height: f32, room: u32) -> Self {
        let mut widening = 1.0;
        while widening <= MOST_WIDENING {
            let sizes = [row_height / ROW_ASPECT * widening, row_height, floor_height];
            let (grid, [columns, rows, floors]) = Self::with_cells(corners, sizes);
            let excess = columns as f32 * rows as f32 * floors as f32 / room as f32;
            if excess < 0.999 {
                let strides = [columns, columns * rows];
                return Self { strides, mask: u32::MAX, buckets: strides[1] * floors, ..grid };
            }
            widening *= larger(excess, 1.1);
        }

        let sizes = [row_height / ROW_ASPECT, row_height, floor_height];
        let (grid, [_, _, floors]) = Self::with_cells(corners, sizes);
        let bits = room.ilog2();
        let floor_bits = (bits / 4).min(floors.next_power_of_two().ilog2());
        let plane_bits = bits - floor_bits;
        // Odd, so that a single column also visits every bucket.
        let strides = [plane_bits / 2 + 1, plane_bits].map(|bits| 1 << bits | 1);
        Self { strides, mask: (1 << bits) - 1, buckets: 1 << bits, ..grid }
    }

    /// Also returns the number of cells by axis.
    fn with_cells([min, max]: Corners, sizes: [f32; 3]) -> (Self, [u32; 3]) {
        let mut grid = Self::NONE;
        let mut counts = [0; 3];
        for axis in 0..3 {
            // Cell numbers stay within 2^29.
            let finest = 536_870_912.0 / larger(larger(-min[axis], max[axis]), 1e-20);
            grid.cells_per_unit[axis] = smaller(1.0 / sizes[axis], finest);
            grid.first_cell[axis] = (min[axis] * grid.cells_per_unit[axis]) as i32;
            counts[axis] = grid.cell(axis, max[axis]) + 1;
        }
        (grid, counts)
    }

    /// It never decreases as `at` grows, which is all that searches rely on.
    #[inline(always)]
    fn cell(&self, axis: usize, at: f32) -> u32 {
        ((at * self.cells_per_unit[axis]) as i32).wrapping_sub(self.first_cell[axis]) as u32
    }

    #[inline(always)]
    fn bucket_of_cell(&self, [column, row, floor]: [u32; 3]) -> u32 {
        let [row, floor] = [row.wrapping_mul(self.strides[0]), floor.wrapping_mul(self.strides[1])];
        column.wrapping_add(row).wrapping_add(floor) & self.mask
    }

    /// The bucket of a point within the corners.
    #[inline(always)]
    pub fn bucket(&self, [x, y, z]: [f32; 3]) -> usize {
        let floor = if self.cells_per_unit[2] > 0.0 { self.cell(2, z) } else { 0 };
        self.bucket_of_cell([self.cell(0, x), self.cell(1, y), floor]) as usize
    }

    pub fn wraps(&self) -> bool {
        self.mask != u32::MAX
    }

    pub fn cell_area(&self) -> f32 {
        1.0 / (self.cells_per_unit[0] * self.cells_per_unit[1])
    }

    /// Visits disjoint runs of buckets that include all under a box within the corners.
    #[inline(always)]
    pub fn for_each_run(&self, [min, max]: Corners, mut visit: impl FnMut(usize, usize)) {
        let mut first = [0; 3];
        let mut counts = [1; 3];
        for axis in 0..if self.cells_per_unit[2] > 0.0 { 3 } else { 2 } {
            first[axis] = self.cell(axis, min[axis]);
            counts[axis] = self.cell(axis, max[axis]) - first[axis] + 1;
        }
        let [mut width, mut rows, mut floors] = counts;
        if self.wraps() {
            let [row_stride, floor_stride] = self.strides.map(u64::from);
            let in_floor = u64::from(rows - 1) * row_stride + u64::from(width);
            let span = u64::from(floors - 1) * floor_stride + in_floor;
            if width > self.strides[0] || in_floor > floor_stride || span > self.buckets.into() {
                // The runs would overlap, so they merge into one.
                [width, rows, floors] = [span.min(self.buckets.into()) as u32, 1, 1];
            }
        }
        for floor in first[2]..first[2] + floors {
            for row in first[1]..first[1] + rows {
                let mut start = self.bucket_of_cell([first[0], row, floor]);
                let mut end = start + width;
                loop {
                    visit(start as usize, end.min(self.buckets) as usize);
                    if end <= self.buckets {
                        break;
                    }
                    (start, end) = (0, end - self.buckets);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    /// A bucket visited twice would give its entities twice, and one left out would lose them.
    #[test]
    fn runs_hold_each_bucket_under_a_box_once() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let size = [(); 3].map(|()| (1 << rng.u8(..12)) as f32);
            let floor_height = if rng.bool() { 4.0 } else { f32::INFINITY };
            let grid = Grid::new([[0.0; 3], size], 4.0, floor_height, rng.u32(16..2000));
            let min = size.map(|side| side * rng.f32());
            let mut max_on = |axis: usize| smaller(min[axis] + 60.0 * rng.f32(), size[axis]);
            let max = [0, 1, 2].map(&mut max_on);

            let mut visits = vec![0; grid.buckets as usize];
            grid.for_each_run([min, max], |first, past| {
                visits[first..past].iter_mut().for_each(|count| *count += 1);
            });
            assert!(visits.iter().all(|&count| count <= 1), "{grid:?}, {min:?} to {max:?}");
            for _ in 0..50 {
                let mut within = |axis: usize| min[axis] + (max[axis] - min[axis]) * rng.f32();
                let point = [0, 1, 2].map(|axis| smaller(within(axis), max[axis]));
                assert_eq!(visits[grid.bucket(point)], 1, "{grid:?}, {point:?}");
            }
        }
    }
}
