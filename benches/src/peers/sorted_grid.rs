//! A dense grid, counting-sorted at every tick, in which each row under a view is one run.

use super::rescan::{Index, query_box};
use crate::herd::{Herd, Sight, Xy};

/// A vast map gets larger cells rather than more than this many on a side.
const MOST_CELLS: f32 = 1_024.0;

pub struct SortedGrid {
    cell: f32,
    side: usize,
    starts: Vec<u32>,
    entries: Vec<(u32, Xy)>,
}

impl SortedGrid {
    fn cell_of(&self, at: Xy) -> [usize; 2] {
        at.map(|at| ((at / self.cell) as usize).min(self.side - 1))
    }

    fn bucket(&self, at: Xy) -> usize {
        let [column, row] = self.cell_of(at);
        row * self.side + column
    }
}

impl Index for SortedGrid {
    fn new(herd: &Herd, cell: f32) -> Self {
        let extent = herd.positions.as_flattened().iter().copied().fold(0.0, f32::max);
        let cell = cell.max(extent / MOST_CELLS);
        let side = (extent / cell) as usize + 1;
        Self {
            cell,
            side,
            starts: vec![0; side * side + 1],
            entries: vec![(0, [0.0; 2]); herd.positions.len()],
        }
    }

    fn update(&mut self, herd: &Herd) {
        self.starts.fill(0);
        for &at in &herd.positions {
            let bucket = self.bucket(at);
            self.starts[bucket] += 1;
        }
        let mut end = 0;
        for count in &mut self.starts {
            end += *count;
            *count = end;
        }
        for (id, &at) in (0..).zip(&herd.positions) {
            let bucket = self.bucket(at);
            self.starts[bucket] -= 1;
            self.entries[self.starts[bucket] as usize] = (id, at);
        }
    }

    #[inline]
    fn near(&mut self, _: &Herd, from: Xy, sight: Sight, mut visit: impl FnMut(u32, Xy)) {
        let (min, max) = query_box(from, sight);
        let (min, max) = (self.cell_of(min), self.cell_of(max));
        for row in min[1]..=max[1] {
            let starts = &self.starts[row * self.side..];
            let run = &self.entries[starts[min[0]] as usize..starts[max[0] + 1] as usize];
            run.iter().for_each(|&(id, at)| visit(id, at));
        }
    }
}
