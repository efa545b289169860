//! The spatial index: a hash table of squares, each with a list of the entities in it.
//!
//! It serves area queries, the opening of sectors, and eyes that have no seat in one. Each entity is
//! filed once, at the level that covers its view and its body, so one giant widens no other search.
//!
//! A tick files its movers at their next positions. Until it ends, each of them also has a *ghost*
//! at its last position, so that both versions can be searched.

use super::scale::{CellBox, Level, Scale};
use crate::entity::Traits;
use crate::error::Error;
use crate::geometry::{Bounds, HEADROOM, Point, larger, ordered, smaller};
use crate::kernel::{Bits, prefetch};
use crate::storage::{Column, PerEntity, Spare, Storage, Zero};
use crate::tables::{Archetype, ArchetypeTable, EntityTable, Marks, When};
use crate::tuning::INDEX_SHIFT;

/// Set in a node that is a ghost. A node is otherwise a slot plus one, and zero ends a list.
const GHOST: u32 = 1 << 31;

/// What must touch a window, for its entity to be found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seek {
    Centres,
    /// The body, or the range of a landmark.
    Bodies,
    /// The view, with its band.
    Eyes,
}

/// The versions of the world that a search looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Versions {
    Last,
    Next,
    /// It may then find an entity more than once.
    Both,
}

impl From<When> for Versions {
    #[inline(always)]
    fn from(when: When) -> Self {
        if when == When::Last { Self::Last } else { Self::Next }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub bounds: Bounds,
    pub z: [f32; 2],
    pub seek: Seek,
}

impl Window {
    pub const ANY_Z: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

    /// The elevations within `height` of `z`.
    #[inline(always)]
    pub fn z_within(z: f32, height: f32) -> [f32; 2] {
        let height = height + Bounds::rounding(z.abs() + height);
        [z - height, z + height]
    }

    /// Grows to hold `other` too, unless the two are apart in the plane. Returns whether it did.
    pub fn take_in(&mut self, other: &Self) -> bool {
        let (a, b) = (&self.bounds, &other.bounds);
        let is_near =
            a.min.x <= b.max.x && b.min.x <= a.max.x && a.min.y <= b.max.y && b.min.y <= a.max.y;
        if is_near {
            self.bounds = self.bounds.union(other.bounds);
            self.z = [smaller(self.z[0], other.z[0]), larger(self.z[1], other.z[1])];
        }
        is_near
    }
}

/// Something that eyes may see.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pub position: Point,
    pub z: f32,
    /// How much farther than their views reach they can see it.
    pub extent: f32,
    /// Whether they can from any floor.
    pub is_landmark: bool,
}

impl Probe {
    #[inline(always)]
    pub fn point(position: Point, z: f32) -> Self {
        Self { position, z, extent: 0.0, is_landmark: false }
    }

    #[inline(always)]
    pub fn exists(&self) -> bool {
        !self.position.x.is_nan()
    }
}

/// What the index reads of the entities that it files.
pub(crate) struct Filed<'a> {
    pub entities: &'a EntityTable<'a>,
    pub archetypes: &'a ArchetypeTable<'a>,
}

impl Filed<'_> {
    #[inline(always)]
    fn kind(&self, slot: u32, when: When) -> (&Archetype, &Traits) {
        let key = self.entities.record(slot).archetype(when);
        (self.archetypes.get(key), self.archetypes.traits(key))
    }

    #[inline(always)]
    fn level(&self, scale: &Scale, slot: u32, when: When) -> Level {
        let (archetype, traits) = self.kind(slot, when);
        scale.level_in_index(archetype, traits)
    }

    #[inline(always)]
    fn cell(&self, scale: &Scale, slot: u32, when: When) -> [i32; 3] {
        scale.cell(self.entities.position(slot, when), self.entities.z(slot, when))
    }
}

/// A square of the index.
#[derive(Clone, Copy, PartialEq)]
struct Square {
    level: Level,
    cell: [i32; 3],
}

/// What a search must know about all that was filed since space was last cut.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Summary {
    /// A bit for each level that has any entity, that has a large target, and that has an eye.
    levels: u64,
    with_bodies: u64,
    with_eyes: u64,
    /// The lowest and the highest cell in z.
    floors: [i32; 2],
    /// One less than the number of buckets, which is a power of two.
    mask: u32,
    has_ghosts: bool,
}

pub(crate) struct Index<S: Storage> {
    pub scale: Scale,
    summary: Summary,
    heads: PerEntity<S, u32>,
    /// By slot: the node after its own, and the node after its ghost.
    next: PerEntity<S, [u32; 2]>,
    /// By slot: the node before its own. An inline world's lists are short enough to walk instead.
    previous: Spare<S, u32>,
}

impl<S: Storage> Index<S> {
    pub const EMPTY: Self = Self {
        scale: Scale::ZERO,
        summary: Summary::ZERO,
        heads: Column::EMPTY,
        next: Column::EMPTY,
        previous: Column::EMPTY,
    };

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.heads.grow(slots / 2 + 1)?;
        self.next.grow(slots)?;
        self.previous.grow(slots)
    }

    #[inline(always)]
    pub fn table(&self) -> IndexTable<'_> {
        IndexTable {
            scale: &self.scale,
            summary: &self.summary,
            heads: &self.heads,
            next: &self.next,
        }
    }

    /// Whether the world has grown so much that its lists are long.
    pub fn is_outgrown(&self) -> bool {
        self.heads.len() / 4 > self.summary.mask as usize
    }

    /// Takes a new scale, and files the last version of every entity by it.
    pub fn recut(&mut self, scale: Scale, all: &Filed<'_>) {
        let mask = (1 << self.heads.len().max(1).ilog2()) - 1;
        (self.scale, self.summary) = (scale, Summary { mask, ..Summary::ZERO });
        self.heads.fill(0);
        for slot in
            all.entities.slots().filter(|&slot| all.entities.record(slot).exists(When::Last))
        {
            let square = self.note(all, slot, When::Last);
            self.link(slot, square);
        }
    }

    /// Asks for the memory that [`refile`](Self::refile) will read first.
    #[inline(always)]
    pub fn prefetch(&self, slot: u32) {
        prefetch(&self.next, slot);
        prefetch(&self.previous, slot);
    }

    /// Files an entity where its next version belongs.
    #[inline]
    pub fn refile(&mut self, all: &Filed<'_>, slot: u32) {
        let cell = |when| all.cell(&self.scale, slot, when);
        let (from, to) = (cell(When::Last), cell(When::Next));
        let stays = (from[0] ^ to[0] | from[1] ^ to[1]) >> INDEX_SHIFT == 0 && from[2] == to[2];
        if stays && !all.entities.has(slot, Marks::REDEFINED) {
            return;
        }
        let record = all.entities.record(slot);
        let last = self.table().square_of(all, slot, When::Last);
        let next = record.exists(When::Next).then(|| self.note(all, slot, When::Next));
        if last != next {
            last.into_iter().for_each(|square| self.unlink(slot, square));
            next.into_iter().for_each(|square| self.link(slot, square));
        }
    }

    /// Gives a ghost to an entity that has the mark `REFILED`, once all such have been refiled.
    pub fn add_ghost(&mut self, all: &Filed<'_>, slot: u32) {
        self.summary.has_ghosts = true;
        if let Some(square) = self.table().square_of(all, slot, When::Last) {
            let bucket = self.table().bucket(square);
            self.next[slot as usize][1] =
                core::mem::replace(&mut self.heads[bucket], GHOST | (slot + 1));
        }
    }

    /// Takes away the ghost of `slot`, with all others of its list. They are at its front.
    pub fn drop_ghost(&mut self, all: &Filed<'_>, slot: u32) {
        self.summary.has_ghosts = false;
        if let Some(square) = self.table().square_of(all, slot, When::Last) {
            let bucket = self.table().bucket(square);
            while self.heads[bucket] & GHOST != 0 {
                self.heads[bucket] = self.next[(self.heads[bucket] & !GHOST) as usize - 1][1];
            }
        }
    }

    /// Adds an entity that exists to the summary, and returns its square.
    #[inline(always)]
    fn note(&mut self, all: &Filed<'_>, slot: u32, when: When) -> Square {
        let (archetype, traits) = all.kind(slot, when);
        let level = self.scale.level_in_index(archetype, traits);
        let cell = all.cell(&self.scale, slot, when);
        let summary = &mut self.summary;
        summary.levels |= 1 << level.0;
        summary.with_bodies |= u64::from(self.scale.is_large(traits)) << level.0;
        summary.with_eyes |= u64::from(archetype.has_view) << level.0;
        if self.scale.has_floors() {
            summary.floors = [summary.floors[0].min(cell[2]), summary.floors[1].max(cell[2])];
        }
        Square::holding(level, cell)
    }

    fn link(&mut self, slot: u32, square: Square) {
        let bucket = self.table().bucket(square);
        let after = core::mem::replace(&mut self.heads[bucket], slot + 1);
        self.next[slot as usize][0] = after;
        self.set_previous(slot + 1, 0);
        self.set_previous(after, slot + 1);
    }

    fn unlink(&mut self, slot: u32, square: Square) {
        let (bucket, after) = (self.table().bucket(square), self.next[slot as usize][0]);
        let before = self.previous.get(slot as usize).copied().unwrap_or_else(|| {
            let (mut before, mut node) = (0, self.heads[bucket]);
            while node != slot + 1 {
                (before, node) = (node, self.next[node as usize - 1][0]);
            }
            before
        });
        match before.checked_sub(1) {
            Some(before) => self.next[before as usize][0] = after,
            None => self.heads[bucket] = after,
        }
        self.set_previous(after, before);
    }

    fn set_previous(&mut self, node: u32, before: u32) {
        if let Some(previous) = self.previous.get_mut((node as usize).wrapping_sub(1)) {
            *previous = before;
        }
    }
}

impl Square {
    #[inline(always)]
    fn holds(self, cell: [i32; 3]) -> bool {
        let ([a, b, c], [x, y, z]) = (self.cell, Self::holding(self.level, cell).cell);
        (a == x) & (b == y) & (c == z)
    }

    #[inline(always)]
    fn holding(level: Level, cell: [i32; 3]) -> Self {
        let [x, y, z] = level.cell(cell);
        Self { level, cell: [x >> INDEX_SHIFT, y >> INDEX_SHIFT, z >> INDEX_SHIFT] }
    }
}

/// A search at one level.
struct Walk<'a> {
    index: &'a IndexTable<'a>,
    level: Level,
    near: Near,
    /// An entity is near if it is by either of these.
    positions: [&'a [Point]; 2],
}

impl Walk<'_> {
    #[inline(always)]
    fn is_near(&self, slot: usize) -> bool {
        self.near.holds(self.positions[0][slot]) || self.near.holds(self.positions[1][slot])
    }

    /// Visits those that are near in the list of each square, and tells whether it came upon their ghost.
    #[cfg_attr(target_os = "none", inline(never))]
    fn through(&self, squares: &CellBox, mut visit: impl FnMut(Square, u32, bool)) {
        let Self { index, level, .. } = *self;
        squares.for_each(
            #[inline(always)]
            |cell| {
                let square = Square { level, cell };
                let mut node = index.heads[index.bucket(square)];
                while let Some(slot) = (node & !GHOST).checked_sub(1) {
                    let is_ghost = node & GHOST != 0;
                    node = index.next[slot as usize][usize::from(is_ghost)];
                    if self.is_near(slot as usize) {
                        visit(square, slot, is_ghost);
                    }
                }
            },
        );
    }
}

/// A box whose edges are integers. They compare as the floats do, and take far fewer instructions without an FPU.
#[derive(Clone, Copy)]
struct Near {
    low: [i32; 2],
    size: [u32; 2],
}

impl Near {
    fn new(Bounds { min, max }: Bounds) -> Self {
        // One more on each side takes in both zeros.
        let (low, high) =
            ([ordered(min.x) - 1, ordered(min.y) - 1], [ordered(max.x) + 1, ordered(max.y) + 1]);
        Self {
            low,
            size: [high[0].wrapping_sub(low[0]) as u32, high[1].wrapping_sub(low[1]) as u32],
        }
    }

    /// False for NaN, which is ordered past infinity.
    #[inline(always)]
    fn holds(&self, Point { x, y }: Point) -> bool {
        ordered(x).wrapping_sub(self.low[0]) as u32 <= self.size[0]
            && ordered(y).wrapping_sub(self.low[1]) as u32 <= self.size[1]
    }
}

/// The index, to read.
#[derive(Clone, Copy)]
pub(crate) struct IndexTable<'a> {
    pub scale: &'a Scale,
    summary: &'a Summary,
    heads: &'a [u32],
    next: &'a [[u32; 2]],
}

impl IndexTable<'_> {
    /// The lowest and the highest cell in z that any entity has been in.
    #[inline(always)]
    pub fn floors(&self) -> [i32; 2] {
        self.summary.floors
    }

    pub fn has_large_targets(&self) -> bool {
        self.summary.with_bodies != 0
    }

    pub fn has_ghosts(&self) -> bool {
        self.summary.has_ghosts
    }

    #[inline(always)]
    fn bucket(&self, Square { level, cell: [x, y, z] }: Square) -> usize {
        // The squares of one tile get neighbouring buckets, so they share no list. Tiles are scattered.
        let times = |part: i32, odd: u32| (part as u32).wrapping_mul(odd);
        let tile = times(x >> 4, 0x9e37_79b9)
            ^ times(y >> 4, 0x85eb_ca6b)
            ^ times(z << 6 | level.0 as i32, 0xc2b2_ae35);
        let within = (x & 15 | (y & 15) << 4) as u32;
        (within.wrapping_add(tile ^ tile >> 15) & self.summary.mask) as usize
    }

    /// True only if no two of `squares` share a list, and they take in all of z.
    #[inline(always)]
    fn have_own_lists(&self, CellBox { min, max }: CellBox) -> bool {
        let is_one_tile = (min[0] ^ max[0] | min[1] ^ max[1]) >> 4 == 0;
        is_one_tile
            && !self.scale.has_floors()
            && (max[1] - min[1] + 1) << 4 <= self.summary.mask as i32 + 1
    }

    /// `None` if the entity does not exist in that version.
    #[inline(always)]
    fn square_of(&self, all: &Filed<'_>, slot: u32, when: When) -> Option<Square> {
        let level =
            all.entities.record(slot).exists(when).then(|| all.level(self.scale, slot, when))?;
        Some(Square::holding(level, all.cell(self.scale, slot, when)))
    }

    /// Visits every entity that touches `window` in one of some `versions`, among others.
    pub fn search(
        &self,
        all: &Filed<'_>,
        window: &Window,
        versions: Versions,
        visit: &mut dyn FnMut(u32),
    ) {
        let summary = self.summary;
        let levels = if window.seek == Seek::Eyes { summary.with_eyes } else { summary.levels };
        for level in Bits(levels).map(|bit| Level(bit as u32)) {
            let (near, squares) = self.widen(window, level);
            let when = if versions == Versions::Last { When::Last } else { When::Next };
            let other = if versions == Versions::Next { When::Next } else { When::Last };
            let positions =
                [all.entities.positions[when as usize], all.entities.positions[other as usize]];
            let is_of_level = |slot| {
                summary.levels.is_power_of_two() || all.level(self.scale, slot, when) == level
            };
            let walk = Walk { index: self, level, near, positions };
            if squares.is_larger_than(all.entities.records.len()) {
                let is_found = |&slot: &u32| {
                    walk.is_near(slot as usize) && (versions == Versions::Both || is_of_level(slot))
                };
                all.entities.slots().filter(is_found).for_each(&mut *visit);
            } else if versions == Versions::Both {
                walk.through(&squares, |_, slot, _| visit(slot));
            } else {
                let (have_own_lists, seeks_ghosts) =
                    (self.have_own_lists(squares), summary.has_ghosts && when == When::Last);
                // Several squares can share a list, so each entity counts only under its own.
                walk.through(&squares, |square, slot, is_ghost| {
                    if is_ghost == (seeks_ghosts && all.entities.has(slot, Marks::REFILED))
                        && (have_own_lists || square.holds(all.cell(self.scale, slot, when)))
                        && is_of_level(slot)
                    {
                        visit(slot);
                    }
                });
            }
        }
    }

    /// Where the centre of an entity of `level` can be, if that entity touches `window`.
    fn widen(&self, window: &Window, level: Level) -> (Near, CellBox) {
        let scale = self.scale;
        let margin = |axis: usize| match window.seek {
            Seek::Centres => 0.0,
            Seek::Bodies if self.summary.with_bodies >> level.0 & 1 == 0 => {
                HEADROOM * scale.small_body
            }
            _ if axis < 2 && level.is_top() => f32::INFINITY,
            Seek::Bodies | Seek::Eyes => scale.reach_of(level, axis) + HEADROOM * scale.small_body,
        };
        // Most searches need no margin, and adding zeros is slow without an FPU.
        let is_exact = window.seek != Seek::Eyes
            && self.summary.with_bodies | u64::from(scale.small_body.to_bits()) == 0;
        let bounds =
            if is_exact { window.bounds } else { window.bounds.grown_by(margin(0), margin(1)) };
        let (mut min, mut max) = (scale.cell(bounds.min, 0.0), scale.cell(bounds.max, 0.0));
        if scale.has_floors() {
            min[2] = scale.cell_along(2, window.z[0] - margin(2)).max(self.summary.floors[0]);
            max[2] = scale.cell_along(2, window.z[1] + margin(2)).min(self.summary.floors[1]);
        }
        let (min, max) = (Square::holding(level, min).cell, Square::holding(level, max).cell);
        (Near::new(bounds), CellBox { min, max })
    }
}
