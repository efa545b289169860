//! A grid in three dimensions, counting-sorted at every tick.

use super::rescan::{Index, query_box};
use crate::herd::{Herd, Sight};
use crate::load::Ground;

pub struct CubeGrid {
    cells_per_unit: f32,
    side: usize,
    /// Where each cell's entities start, and one more.
    starts: Vec<u32>,
    sorted: Vec<(u32, [f32; 3])>,
}

impl CubeGrid {
    fn cell(&self, at: [f32; 3]) -> [usize; 3] {
        at.map(|at| ((at * self.cells_per_unit) as usize).min(self.side - 1))
    }

    fn number(&self, [x, y, z]: [usize; 3]) -> usize {
        (z * self.side + y) * self.side + x
    }
}

impl Index<3> for CubeGrid {
    fn new(herd: &Herd, cell: f32) -> Self {
        let Ground::Cube(side) = herd.load.ground else { panic!("the load is not in space") };
        let side = (side / cell) as usize + 1;
        Self {
            cells_per_unit: 1.0 / cell,
            side,
            starts: vec![0; side.pow(3) + 1],
            sorted: vec![(0, [0.0; 3]); herd.in_space.len()],
        }
    }

    fn update(&mut self, herd: &Herd) {
        self.starts.fill(0);
        for &at in &herd.in_space {
            let number = self.number(self.cell(at));
            self.starts[number] += 1;
        }
        (1..self.starts.len()).for_each(|number| self.starts[number] += self.starts[number - 1]);
        for (id, &at) in (0..).zip(&herd.in_space) {
            let number = self.number(self.cell(at));
            self.starts[number] -= 1;
            self.sorted[self.starts[number] as usize] = (id, at);
        }
    }

    #[inline]
    fn near(
        &mut self,
        _: &Herd,
        from: [f32; 3],
        sight: Sight,
        mut visit: impl FnMut(u32, [f32; 3]),
    ) {
        let (min, max) = query_box(from, sight);
        let (min, max) = (self.cell(min), self.cell(max));
        for z in min[2]..=max[2] {
            for y in min[1]..=max[1] {
                let [start, end] =
                    [min[0], max[0] + 1].map(|x| self.starts[self.number([x, y, z])] as usize);
                self.sorted[start..end].iter().for_each(|&(id, at)| visit(id, at));
            }
        }
    }
}
