//! Which sector is where, and which entities it lists.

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

/// Names a sector. Keys sort row by row, so that neighbours come together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    /// A [`Level`], or one of the two kinds of team.
    kind: u32,
    /// By z, y and x. A team has its number here instead.
    place: [i32; 3],
}

impl Key {
    const OWNER: u32 = 62;
    const GROUP: u32 = 63;
    pub(super) const ZERO: Self = Self { kind: 0, place: [0; 3] };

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

    #[inline(always)]
    pub(super) fn hash(self) -> u64 {
        let [z, y, x] = self.place.map(|number| u64::from(number as u32));
        mix(z << 8 | u64::from(self.kind)) ^ y << 32 ^ x
    }
}

/// How the sectors of one level divide space.
#[derive(Clone, Copy)]
pub(crate) struct Territory<'a> {
    scale: &'a Scale,
    pub level: Level,
    /// A sector's size by axis, in cells of the level.
    sides: [i32; 3],
}

impl<'a> Territory<'a> {
    #[inline(always)]
    pub fn new(scale: &'a Scale, level: Level) -> Self {
        // Larger views are more to a sector, so smaller sectors suit them.
        let larger_by = level.shift().saturating_sub(scale.typical_shift);
        let side = (scale.sector_side >> larger_by).max(scale.sector_side.min(SECTOR_SIDES[1]));
        Self { scale, level, sides: [side, side, SECTOR_HEIGHT] }
    }

    #[inline(always)]
    fn square_of(&self, cell: [i32; 3]) -> [i32; 3] {
        let z = if self.level.has_floors() { cell[2].div_euclid(SECTOR_HEIGHT) } else { 0 };
        [cell[0].div_euclid(self.sides[0]), cell[1].div_euclid(self.sides[1]), z]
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
        let extents = [extent, extent, if is_landmark { f32::INFINITY } else { extent }];
        let margins = [0, 1, 2].map(|axis| self.scale.margin(self.level, axis, extents[axis]));
        CellBox {
            min: [0, 1, 2].map(|axis| cell[axis] - margins[axis]),
            max: [0, 1, 2].map(|axis| cell[axis] + margins[axis]),
        }
    }

    /// The squares of the sectors whose eyes can see `probe`. Those that exist list it.
    #[inline(always)]
    pub fn squares_around(&self, index: &IndexTable<'_>, probe: &Probe) -> CellBox {
        if !probe.exists() {
            return CellBox::EMPTY;
        }
        let CellBox { mut min, mut max } = self.cells_around(probe);
        let [lowest, highest] = index.floors().map(|floor| floor >> self.level.shift());
        (min[2], max[2]) = (min[2].max(lowest), max[2].min(highest));
        CellBox { min: self.square_of(min), max: self.square_of(max) }
    }

    /// The cells of the level that make up a sector.
    #[inline(always)]
    fn cells_of(&self, key: Key) -> CellBox {
        let min = [0, 1, 2].map(|axis| key.square()[axis] * self.sides[axis]);
        CellBox { min, max: [0, 1, 2].map(|axis| min[axis] + self.sides[axis] - 1) }
    }

    /// Whether the sector lists `probe`.
    #[inline(always)]
    pub fn lists(&self, key: Key, probe: &Probe) -> bool {
        let (own, around) = (self.cells_of(key), self.cells_around(probe));
        let meets = |axis: usize| (around.min[axis] <= own.max[axis]) & (own.min[axis] <= around.max[axis]);
        meets(0) & meets(1) & meets(2) & probe.exists()
    }

    /// A window in which a search finds all that the sector lists.
    pub fn window_of(&self, index: &IndexTable<'_>, key: Key) -> Window {
        let CellBox { min, max } = self.cells_of(key);
        // The margin of a large target is rounded up, by less than two cells.
        let margin = REACH_IN_CELLS + if index.has_large_targets() { 2 } else { 0 };
        let cells = CellBox { min: min.map(|it| it - margin), max: max.map(|it| it + margin) };
        let (bounds, z) = self.scale.bounds_of(self.level, cells);
        Window { bounds, z, seek: Seek::Bodies }
    }
}
