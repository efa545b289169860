//! Which sector is where, and which entities it lists.

use bytemuck::Zeroable;

use crate::geometry::Bounds;
use crate::space::{CellBox, IndexTable, Level, Probe, Scale, Seek, Window};
use crate::tables::mix;
use crate::tuning::{REACH_IN_CELLS, SECTOR_HEIGHT, SECTOR_SIDES};

/// Observers that look through the same eyes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Team {
    /// The owner in this slot, alone.
    Owner(u32),
    /// The members of this group that have `group_sight`.
    Group(u64),
}

/// Names a sector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Zeroable)]
pub(crate) struct Key {
    /// A [`Level`], or one of the two kinds of team.
    kind: u32,
    /// By z, y and x. A team has its number here instead.
    place: [i32; 3],
}

impl Key {
    const OWNER: u32 = 62;
    const GROUP: u32 = 63;

    #[inline(always)]
    pub fn at(level: Level, [x, y, z]: [i32; 3]) -> Self {
        Self { kind: level.0, place: [z, y, x] }
    }

    pub fn of_team(team: Team) -> Self {
        let (kind, number) = match team {
            Team::Owner(slot) => (Self::OWNER, slot.into()),
            Team::Group(group) => (Self::GROUP, group),
        };
        Self { kind, place: [0, (number >> 32) as i32, number as i32] }
    }

    /// `None` for a sector of space.
    #[inline(always)]
    pub fn team(self) -> Option<Team> {
        let [_, high, low] = self.place.map(|half| half as u32);
        match self.kind {
            Self::OWNER => Some(Team::Owner(low)),
            Self::GROUP => Some(Team::Group(u64::from(high) << 32 | u64::from(low))),
            _ => None,
        }
    }

    /// It must be a sector of space, as for [`square`](Self::square).
    #[inline(always)]
    pub fn level(self) -> Level {
        Level(self.kind)
    }

    /// By x, y and z.
    #[inline(always)]
    pub fn square(self) -> [i32; 3] {
        [self.place[2], self.place[1], self.place[0]]
    }

    /// Sorts sectors row by row, so that most neighbours come together.
    pub fn order(self) -> u32 {
        let [z, y, x] = self.place;
        (self.kind ^ z as u32) << 24 | (y as u32 & 0xfff) << 12 | x as u32 & 0xfff
    }

    #[inline(always)]
    pub(super) fn hash(self) -> u64 {
        let part = |axis: usize| u64::from(self.place[axis] as u32);
        mix(part(0) << 8 | u64::from(self.kind)) ^ part(1) << 32 ^ part(2)
    }
}

/// By a sector's side: 2^62 over it, since multiplying is quicker than dividing.
const INVERSES: [i64; 1 + SECTOR_SIDES[SECTOR_SIDES.len() - 1] as usize] = {
    let (mut table, mut side) = ([0; _], 1);
    while side < table.len() {
        table[side] = (1 << 62) / side as i64;
        side += 1;
    }
    table
};

/// How the sectors of one level divide space.
#[derive(Clone, Copy)]
pub(crate) struct Territory<'a> {
    scale: &'a Scale,
    pub level: Level,
    /// A sector's size by axis, in cells of the level.
    sides: [i32; 3],
    /// From [`INVERSES`].
    inverse: i64,
}

impl<'a> Territory<'a> {
    #[inline(always)]
    pub fn new(scale: &'a Scale, level: Level) -> Self {
        // Larger views are more to a sector, so smaller sectors suit them.
        let larger_by = level.shift().saturating_sub(scale.typical_shift);
        let side = (scale.sector_side >> larger_by).max(scale.sector_side.min(SECTOR_SIDES[1]));
        Self { scale, level, sides: [side, side, SECTOR_HEIGHT], inverse: INVERSES[side as usize] }
    }

    #[inline(always)]
    fn square_of(&self, cell: [i32; 3]) -> [i32; 3] {
        let z = if self.level.has_floors() { cell[2].div_euclid(SECTOR_HEIGHT) } else { 0 };
        // The middle of a cell is so far from a sector's edge that the inverse's rounding is harmless.
        let divided = |cell: i32| {
            ((i128::from(2 * i64::from(cell) + 1) * i128::from(self.inverse)) >> 63) as i32
        };
        [divided(cell[0]), divided(cell[1]), z]
    }

    /// The sector of an eye in this cell of level 0.
    #[inline(always)]
    pub fn home_of(&self, cell: [i32; 3]) -> Key {
        Key::at(self.level, self.square_of(self.level.cell(cell)))
    }

    /// The cells of the level from which an eye can see `probe`.
    #[inline(always)]
    fn cells_around(&self, &Probe { position, z, extent, is_landmark }: &Probe) -> CellBox {
        let cell = self.level.cell(self.scale.cell(position, z));
        if extent <= self.scale.small_body && !is_landmark {
            return CellBox { min: cell, max: cell }.grown_by([REACH_IN_CELLS; 3]);
        }
        let margin = |axis, extent| self.scale.margin(self.level, axis, extent);
        let height = if is_landmark { f32::INFINITY } else { extent };
        CellBox { min: cell, max: cell }.grown_by([
            margin(0, extent),
            margin(1, extent),
            margin(2, height),
        ])
    }

    /// The squares of the sectors whose eyes can see `probe`. Those that exist list it.
    #[inline(always)]
    pub fn squares_around(&self, index: &IndexTable<'_>, probe: &Probe) -> CellBox {
        if !probe.exists() {
            return CellBox::EMPTY;
        }
        let CellBox { mut min, mut max } = self.cells_around(probe);
        if self.level.has_floors() {
            let ([lowest, highest], shift) = (index.floors(), self.level.shift());
            (min[2], max[2]) = (min[2].max(lowest >> shift), max[2].min(highest >> shift));
        }
        CellBox { min: self.square_of(min), max: self.square_of(max) }
    }

    /// The cells of the level that make up a sector.
    #[inline(always)]
    fn cells_of(&self, key: Key) -> CellBox {
        let ([x, y, z], [width, depth, height]) = (key.square(), self.sides);
        let min = [x * width, y * depth, z * height];
        CellBox { min, max: [min[0] + width - 1, min[1] + depth - 1, min[2] + height - 1] }
    }

    /// A box in which the sector lists everyone, and which is nearly all of its reach.
    #[inline]
    pub fn heartland(&self, key: Key) -> Option<Bounds> {
        let bounds =
            self.scale.bounds_within(self.level, self.cells_of(key).grown_by([REACH_IN_CELLS; 3]));
        // Cells never decrease along an axis, so two corners vouch for all between them.
        let lists = |corner| self.lists(key, &Probe::point(corner, 0.0));
        (!self.level.has_floors() && lists(bounds.min) && lists(bounds.max)).then_some(bounds)
    }

    /// Whether the sector lists `probe`.
    #[inline(always)]
    pub fn lists(&self, key: Key, probe: &Probe) -> bool {
        let (own, around) = (self.cells_of(key), self.cells_around(probe));
        let meets =
            |axis: usize| (around.min[axis] <= own.max[axis]) & (own.min[axis] <= around.max[axis]);
        meets(0) & meets(1) & meets(2) & probe.exists()
    }

    /// A window in which a search finds all that the sector lists.
    pub fn window_of(&self, index: &IndexTable<'_>, key: Key) -> Window {
        // The margin of a large target is rounded up, by less than two cells.
        let margin = REACH_IN_CELLS + if index.has_large_targets() { 2 } else { 0 };
        let cells = self.cells_of(key).grown_by([margin; 3]);
        let (bounds, z) = self.scale.bounds_of(self.level, cells);
        Window { bounds, z, seek: Seek::Bodies }
    }
}
