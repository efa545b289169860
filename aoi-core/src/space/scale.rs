//! Cells, and the levels that group them for larger views and bodies.
//!
//! A world's cell is a third of a typical view's reach. A cell of level `n` is `2^n` cells wide, so
//! every view reaches at most three cells of some level. These cells only steer searches. They have
//! nothing to do with those of a `cells` view.

use crate::entity::Traits;
use crate::geometry::{Bounds, Point, larger};
use crate::kernel::VECTORS;
use crate::storage::Zero;
use crate::tables::Archetype;
use crate::tuning::REACH_IN_CELLS;
use crate::view::Shape;

/// Cell numbers stop here, so that sums of them fit an `i32`.
const LAST_CELL: i32 = 1 << 28;
/// At this level the whole of space is two cells wide.
const TOP_LEVEL: u32 = 30;
/// Cells are this much larger than views need, which covers the rounding of every test.
pub(super) const CELL_HEADROOM: f32 = 1.01;

/// A size of cell, and whether it is cut into floors. There are fewer than 64 levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Level(pub u32);

impl Level {
    /// Its cells are 2 to this power cells wide.
    #[inline(always)]
    pub fn shift(self) -> u32 {
        self.0 / 2
    }

    #[inline(always)]
    pub fn has_floors(self) -> bool {
        VECTORS && self.0 % 2 == 1
    }

    /// Whether it takes all views and bodies that are too large for the others.
    pub fn is_top(self) -> bool {
        self.shift() == TOP_LEVEL
    }

    /// The cell of this level that holds a cell of level 0.
    #[inline(always)]
    pub fn cell(self, [x, y, z]: [i32; 3]) -> [i32; 3] {
        let shift = self.shift();
        [x >> shift, y >> shift, if self.has_floors() { z >> shift } else { 0 }]
    }
}

/// The cells from `min` to `max` on each axis, both included.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CellBox {
    pub min: [i32; 3],
    pub max: [i32; 3],
}

impl CellBox {
    pub const EMPTY: Self = Self { min: [0; 3], max: [-1; 3] };

    #[inline(always)]
    pub fn contains(&self, cell: [i32; 3]) -> bool {
        let within = |axis: usize| (self.min[axis] <= cell[axis]) & (cell[axis] <= self.max[axis]);
        within(0) & within(1) & within(2)
    }

    #[inline(always)]
    pub fn grown_by(self, [x, y, z]: [i32; 3]) -> Self {
        let Self { min, max } = self;
        Self {
            min: [min[0] - x, min[1] - y, min[2] - z],
            max: [max[0] + x, max[1] + y, max[2] + z],
        }
    }

    /// Whether walking through its cells takes more than `steps`.
    #[inline(always)]
    pub fn is_larger_than(&self, steps: usize) -> bool {
        let side = |axis: usize| (self.max[axis] - self.min[axis] + 1).max(0) as usize;
        side(0).saturating_mul(side(1)).saturating_mul(side(2)) > steps
    }

    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut([i32; 3])) {
        for z in self.min[2]..self.max[2] + 1 {
            for y in self.min[1]..self.max[1] + 1 {
                for x in self.min[0]..self.max[0] + 1 {
                    visit([x, y, z]);
                }
            }
        }
    }
}

/// It is all zero until the world is measured, and everything is then in one cell.
#[derive(Clone, Copy, Debug, bytemuck::Zeroable)]
pub(crate) struct Scale {
    /// A cell's size by axis. It is zero in z unless space is cut into floors.
    pub cell_size: [f32; 3],
    /// The inverse of each size, or zero.
    pub(super) cells_per_unit: [f32; 3],
    /// The largest body that the three cells of a view already allow for.
    pub small_body: f32,
    /// The shift of the level that typical views have, and the side of its sectors in its cells.
    pub typical_shift: u32,
    pub sector_side: i32,
}

impl Scale {
    pub(super) fn with_cells(cell_size: [f32; 3]) -> Self {
        let cells_per_unit = cell_size.map(|size| if size > 0.0 { 1.0 / size } else { 0.0 });
        Self { cell_size, cells_per_unit, ..Self::ZERO }
    }

    /// Where flash is scarce, the index stays in the plane.
    #[inline(always)]
    pub fn has_floors(&self) -> bool {
        VECTORS && self.cell_size[2] > 0.0
    }

    /// The number of a cell, plus a constant. In `f64`, cells are equally wide however far out.
    #[inline(always)]
    fn rounded(&self, axis: usize, at: f32) -> f64 {
        f64::from(at) * f64::from(self.cells_per_unit[axis]) + ROUNDER
    }

    /// The cell's number along one axis. It never decreases as `at` grows.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn cell_along(&self, axis: usize, at: f32) -> i32 {
        if !VECTORS {
            // Firmware has no sectors, and the index does not need equal cells. This spares it `f64`.
            return ((at * self.cells_per_unit[axis]) as i32).clamp(-LAST_CELL, LAST_CELL);
        }
        let (first, last) = (ROUNDER - f64::from(LAST_CELL), ROUNDER + f64::from(LAST_CELL));
        let rounded = self.rounded(axis, at);
        let rounded = if rounded > first { rounded } else { first };
        (if rounded < last { rounded } else { last }).to_bits() as i32
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn cell(&self, Point { x, y }: Point, z: f32) -> [i32; 3] {
        let floor = if self.has_floors() { self.cell_along(2, z) } else { 0 };
        [self.cell_along(0, x), self.cell_along(1, y), floor]
    }

    /// Whether two coordinates may lie in different cells.
    #[inline(always)]
    pub fn separates(&self, axis: usize, a: f32, b: f32) -> bool {
        if VECTORS {
            self.rounded(axis, a) != self.rounded(axis, b)
        } else {
            self.cell_along(axis, a) != self.cell_along(axis, b)
        }
    }

    /// How far a view of `level` can reach along an axis.
    #[inline(always)]
    pub fn reach_of(&self, level: Level, axis: usize) -> f32 {
        REACH_IN_CELLS as f32 * self.cell_size[axis] * (1 << level.shift()) as f32
    }

    /// The finest level whose three cells cover `reach`. It has floors if they cover that in z too.
    #[inline]
    fn level_for(&self, reach: [f32; 3]) -> Level {
        let fits = |level, axis| reach[axis] * CELL_HEADROOM <= self.reach_of(level, axis);
        let mut level = Level(0);
        while !(level.is_top() || fits(level, 0) && fits(level, 1)) {
            level.0 += 2;
        }
        Level(level.0 + u32::from(self.has_floors() && fits(level, 2)))
    }

    /// The level of the sectors that can seat an eye in `cell`.
    #[inline]
    pub fn level_of_view(&self, archetype: &Archetype, cell: [i32; 3]) -> Level {
        let mut margin = self.small_body;
        if matches!(archetype.view.shape(), Shape::Cells { .. }) {
            // A window of cells is placed by rounding, which is coarse far from the origin.
            let far = |axis: usize| (cell[axis].abs() + 1) as f32 * self.cell_size[axis];
            let is_clamped = cell.iter().any(|number| number.abs() == LAST_CELL);
            let far = if is_clamped { crate::MAX_COORDINATE } else { larger(far(0), far(1)) };
            margin += Bounds::rounding(far);
        }
        let Point { x, y } = archetype.reach;
        self.level_for([x + margin, y + margin, archetype.reach_in_z() + margin])
    }

    /// The level at which the index files an entity. It covers both its view and its body.
    #[inline]
    pub fn level_in_index(&self, archetype: &Archetype, traits: &Traits) -> Level {
        let extent = if self.is_large(traits) { traits.extent() } else { 0.0 };
        // A landmark is seen from every floor.
        let height = if traits.seen_from.is_some() { f32::INFINITY } else { extent };
        let Point { x, y } = archetype.reach;
        self.level_for([
            larger(x, extent),
            larger(y, extent),
            larger(archetype.reach_in_z(), height),
        ])
    }

    /// Whether a target can be seen from farther than the three cells of a view allow for.
    #[inline(always)]
    pub fn is_large(&self, traits: &Traits) -> bool {
        traits.radius > self.small_body || traits.seen_from.is_some()
    }

    /// How many cells of `level` can lie between an eye and a target that has this `extent`.
    #[inline(always)]
    pub fn margin(&self, level: Level, axis: usize, extent: f32) -> i32 {
        if extent <= self.small_body {
            return REACH_IN_CELLS;
        }
        let cells = (extent - self.small_body) * CELL_HEADROOM * self.cells_per_unit[axis];
        REACH_IN_CELLS + 1 + ((cells as i32).min(2 * LAST_CELL) >> level.shift())
    }

    /// A box that lies just within some cells of `level`, unless they are far out.
    #[inline(always)]
    pub fn bounds_within(&self, level: Level, CellBox { min, max }: CellBox) -> Bounds {
        // A cell's number is that of its middle.
        let edge = |axis: usize, cell: i32, by: f32| {
            ((i64::from(cell) << level.shift()) as f32 + by) * self.cell_size[axis]
        };
        let (low, high) =
            (|axis| edge(axis, min[axis], -0.49), |axis: usize| edge(axis, max[axis] + 1, -0.51));
        Bounds { min: Point::new(low(0), low(1)), max: Point::new(high(0), high(1)) }
    }

    /// A box that holds every position in some cells of `level`.
    pub fn bounds_of(&self, level: Level, CellBox { min, max }: CellBox) -> (Bounds, [f32; 2]) {
        let edge = |axis: usize, cell: i64, outward: f32| {
            let cell = cell << level.shift();
            let at = cell as f32 * self.cell_size[axis];
            let is_clamped = cell.abs() >= LAST_CELL.into() && (cell > 0) == (outward > 0.0);
            let slop = self.cell_size[axis] + Bounds::rounding(at.abs());
            if is_clamped { outward * f32::INFINITY } else { at + outward * slop }
        };
        let low = |axis: usize| edge(axis, min[axis].into(), -1.0);
        let high = |axis: usize| edge(axis, i64::from(max[axis]) + 1, 1.0);
        let z = if level.has_floors() { [low(2), high(2)] } else { super::Window::ANY_Z };
        (Bounds { min: Point::new(low(0), low(1)), max: Point::new(high(0), high(1)) }, z)
    }
}

/// Adding 1.5 times 2^52 rounds an `f64` to a whole number, and leaves that in its low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
