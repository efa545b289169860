//! What vectors read of each entity, as columns by *entry*, in blocks of sixteen.
//!
//! The index sorts the entries by place. Between two sorts an entity keeps its entry wherever it
//! goes, so one bit for that lane stands for it in any observer's masks.

use super::archetypes::{Archetype, ArchetypeTable};
use super::chains::mix;
use super::entities::{Flags, Look, Record, Roster, When};
use crate::entity::Seen;
use crate::error::Error;
use crate::geometry::Point;
use crate::kernel::{BLOCK, block_of, lane_of};
use crate::storage::{Column, PerBlock, PerEntity, PerEntry, RulePerEntry, Spare, Storage};

/// After the two of [`When`], the third version of a position: where the index has it.
pub(crate) const FILED: usize = 2;

/// For one block, the lanes that have each [`mark`].
pub(crate) type Marks = [u16; 8];

pub(crate) mod mark {
    /// It moved, turned, got a new tag or was touched at the latest tick that had any change.
    pub const CHANGED: usize = 0;
    /// It moved or turned then.
    pub const MOVED: usize = 1;
    /// The index finds it among the strays, and not where its block lies.
    pub const STRAY: usize = 2;
    /// During a tick: its last version is not where the index has it, or has another archetype.
    pub const JUMPED: usize = 3;
    /// These four copy its archetype.
    pub const EYE: usize = 4;
    pub const OBSERVER: usize = 5;
    pub const GATED: usize = 6;
    pub const RANKED: usize = 7;
}

/// The columns of [`Blocks::kin`].
pub(crate) mod kin {
    pub const PARENT: usize = 0;
    pub const FIRST_CHILD: usize = 1;
    pub const NEXT_SIBLING: usize = 2;
}

/// In place of the [`ties`] of a child that only a picky observer can fail to see with its parent.
pub(crate) const PLAIN_CHILD: u32 = 2;

pub(crate) struct Blocks<S: Storage> {
    /// By version. Both are NaN where the entity does not exist.
    pub x: [PerEntry<S, f32>; 3],
    pub y: [PerEntry<S, f32>; 3],
    pub slots: PerEntity<S, u32>,
    /// A copy, so that reading a diff stays among neighbours.
    pub ids: Spare<S, u64>,
    /// A copy too, which a tick brings to the next version once it has filed the entity.
    pub archetypes: Spare<S, u32>,
    /// A copy of its archetype's. Empty until views are so varied that few neighbours share one.
    pub radii: Spare<S, u32>,
    /// The low bits of the tick that last changed it.
    pub changed_at: PerEntry<S, u32>,
    pub marks: PerBlock<S, 8>,
    /// This and the rest are empty until the world has rules.
    pub z: [RulePerEntry<S, f32>; 3],
    /// During a tick these are of the next version.
    pub bodies: RulePerEntry<S, f32>,
    /// Negative for an entity that is no landmark.
    pub seen_from: RulePerEntry<S, f32>,
    /// Staggers its turns under tiers.
    pub phases: RulePerEntry<S, u32>,
    /// Its [`ties`], during a tick of the next version.
    pub ties: RulePerEntry<S, u32>,
    /// A copy of the links of families, as entries plus one. Empty until some entity has a parent.
    /// During a tick it is of no use for those that jumped.
    pub kin: [Spare<S, u32>; 3],
}

impl<S: Storage> Blocks<S> {
    pub const EMPTY: Self = Self {
        x: [Column::EMPTY; 3],
        y: [Column::EMPTY; 3],
        slots: Column::EMPTY,
        ids: Column::EMPTY,
        archetypes: Column::EMPTY,
        radii: Column::EMPTY,
        changed_at: Column::EMPTY,
        marks: Column::EMPTY,
        z: [Column::EMPTY; 3],
        bodies: Column::EMPTY,
        seen_from: Column::EMPTY,
        phases: Column::EMPTY,
        ties: Column::EMPTY,
        kin: [Column::EMPTY; 3],
    };

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.x.iter_mut().chain(&mut self.y).try_for_each(|column| column.grow(slots))?;
        self.slots.grow(slots)?;
        self.ids.grow(slots)?;
        self.archetypes.grow(slots)?;
        self.radii.grow(if self.radii.is_empty() { 0 } else { slots })?;
        self.changed_at.grow(slots)?;
        self.grow_kin(if self.kin[0].is_empty() { 0 } else { slots })?;
        self.marks.grow(slots.div_ceil(BLOCK))
    }

    /// Whether a world has the columns is read from the first.
    pub fn grow_kin(&mut self, slots: usize) -> Result<(), Error> {
        self.kin.iter_mut().rev().try_for_each(|column| column.grow(slots))
    }

    pub fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.bodies.grow(slots)?;
        self.seen_from.grow(slots)?;
        self.phases.grow(slots)?;
        self.ties.grow(slots)?;
        // Whether a world has elevations is read from the first of these.
        self.z.iter_mut().rev().try_for_each(|column| column.grow(slots))
    }

    #[inline(always)]
    pub fn table(&self) -> BlockTable<'_> {
        BlockTable {
            versions: [self.positions(0), self.positions(1), self.positions(FILED)],
            slots: &self.slots,
            ids: &self.ids,
            archetypes: &self.archetypes,
            radii: &self.radii,
            changed_at: &self.changed_at,
            marks: &self.marks,
            bodies: &self.bodies,
            seen_from: &self.seen_from,
            phases: &self.phases,
            ties: &self.ties,
            kin: [&self.kin[0], &self.kin[1], &self.kin[2]],
        }
    }

    #[inline(always)]
    pub fn positions(&self, version: usize) -> Positions<'_> {
        Positions { x: &self.x[version], y: &self.y[version], z: &self.z[version] }
    }

    /// Gives `entry` to a new entity, which exists in no version yet.
    pub fn claim(&mut self, entry: u32, slot: u32, id: u64) {
        self.slots[entry as usize] = slot;
        if let Some(copy) = self.ids.get_mut(entry as usize) {
            *copy = id;
        }
        (0..3).for_each(|version| self.place(version, entry, Point::NOWHERE, 0.0));
    }

    #[inline(always)]
    pub fn place(&mut self, version: usize, entry: u32, position: Point, z: f32) {
        self.place_in_plane(version, entry, position);
        if let Some(elevation) = self.z[version].get_mut(entry as usize) {
            *elevation = z;
        }
    }

    #[inline(always)]
    pub fn place_in_plane(&mut self, version: usize, entry: u32, position: Point) {
        self.x[version][entry as usize] = position.x;
        self.y[version][entry as usize] = position.y;
    }

    #[inline(always)]
    pub fn set_mark(&mut self, mark: usize, entry: u32, set: bool) {
        let lanes = &mut self.marks[block_of(entry)][mark];
        *lanes = *lanes & !lane_of(entry) | if set { lane_of(entry) } else { 0 };
    }

    /// Copies to `entry` what vectors read of its archetype.
    #[inline(always)]
    pub fn describe(&mut self, entry: u32, record: &Record, archetypes: ArchetypeTable<'_>) {
        let number = record.archetype(When::Next);
        let archetype = archetypes.get(number);
        if let Some(copy) = self.archetypes.get_mut(entry as usize) {
            *copy = number;
        }
        if let Some(copy) = self.radii.get_mut(entry as usize) {
            *copy = archetype.radii();
        }
        self.set_mark(mark::EYE, entry, archetype.has_view);
        self.set_mark(mark::OBSERVER, entry, archetype.observes);
        if (entry as usize) < self.z[0].len() {
            let traits = archetypes.traits(number);
            self.set_mark(mark::GATED, entry, is_gated(record, archetype));
            self.set_mark(mark::RANKED, entry, archetype.ranked);
            self.bodies[entry as usize] = traits.radius;
            self.seen_from[entry as usize] = traits.seen_from.unwrap_or(-1.0);
            self.phases[entry as usize] = phase(record.id);
            self.ties[entry as usize] = match record.flags.contains(Flags::CHILD) {
                _ if traits.layers & 1 == 0 || traits.stealth != 0 => u32::MAX,
                true => PLAIN_CHILD,
                false if traits.global || record.flags.contains(Flags::TIED) => u32::MAX,
                false => ties(traits.owner, traits.group),
            };
        }
    }

    /// Fills the new rule columns, for `records` that all have the default traits.
    pub fn start_rule_columns(&mut self, records: &[Record]) {
        self.seen_from.fill(-1.0);
        records.iter().for_each(|record| self.phases[record.entry as usize] = phase(record.id));
    }

    /// Makes the next positions of `block` its last.
    #[inline]
    pub fn commit(&mut self, block: usize) {
        fn copy(last: &mut [f32], next: &[f32], first: usize) {
            let (Some(last), Some(next)) = (last.get_mut(first..), next.get(first..)) else {
                return;
            };
            match (last.first_chunk_mut::<BLOCK>(), next.first_chunk()) {
                (Some(last), Some(next)) => *last = *next,
                _ => last.iter_mut().zip(next).for_each(|(last, next)| *last = *next),
            }
        }
        if self.marks[block][mark::MOVED] | self.marks[block][mark::JUMPED] == 0 {
            return;
        }
        for [last, next, _] in [&mut self.x, &mut self.y] {
            copy(last, next, block * BLOCK);
        }
        let [last, next, _] = &mut self.z;
        copy(last, next, block * BLOCK);
        self.marks[block][mark::JUMPED] = 0;
    }

    #[cfg(feature = "validate")]
    pub fn validate(&self, records: &[Record], archetypes: ArchetypeTable<'_>) {
        let table = self.table();
        for (slot, record) in (0..).zip(records) {
            let entry = record.entry;
            let exists = record.exists(When::Last);
            assert_eq!(table.slots[entry as usize], slot);
            assert_eq!(table.versions.map(|version| version.exists(entry)), [exists; 3]);
            assert!(!exists || table.ids.get(entry as usize).is_none_or(|&id| id == record.id));
            let it = archetypes.get(record.archetype(When::Last));
            assert_eq!(
                [mark::EYE, mark::OBSERVER, mark::GATED, mark::RANKED, mark::JUMPED]
                    .map(|mark| table.has(mark, entry)),
                [it.has_view, it.observes, is_gated(record, it), it.ranked, false]
            );
        }
    }
}

fn is_gated(record: &Record, archetype: &Archetype) -> bool {
    archetype.gated || record.flags.intersects(Flags::CHILD | Flags::TIED)
}

/// Half a word for each id, so that most observers can tell that a target is not tied to them
/// without its record. In a column, all ones mean that other rules concern every observer.
pub(crate) fn ties(owner: Option<u64>, group: Option<u64>) -> u32 {
    let half = |id: Option<u64>| id.map_or(0, |id| phase(id) >> 16 | 1);
    half(owner) << 16 | half(group)
}

fn phase(id: u64) -> u32 {
    (mix(id) >> 32) as u32
}

/// One version of all positions. `z` is empty in a world without rules.
#[derive(Clone, Copy)]
pub(crate) struct Positions<'a> {
    pub x: &'a [f32],
    pub y: &'a [f32],
    pub z: &'a [f32],
}

impl<'a> Positions<'a> {
    /// `x` and `y` by block, less a last one that is short. They are equally long, so one check of
    /// an index serves both.
    #[inline(always)]
    pub fn whole_blocks(&self) -> [&'a [[f32; BLOCK]]; 2] {
        let x = self.x.as_chunks().0;
        [x, &self.y.as_chunks().0[..x.len()]]
    }

    #[inline(always)]
    pub fn get(&self, entry: u32) -> Point {
        Point::new(self.x[entry as usize], self.y[entry as usize])
    }

    #[inline(always)]
    pub fn z(&self, entry: u32) -> f32 {
        self.z.get(entry as usize).copied().unwrap_or(0.0)
    }

    #[inline(always)]
    pub fn exists(&self, entry: u32) -> bool {
        !self.x[entry as usize].is_nan()
    }
}

/// The blocks, to read.
#[derive(Clone, Copy)]
pub(crate) struct BlockTable<'a> {
    pub versions: [Positions<'a>; 3],
    pub slots: &'a [u32],
    ids: &'a [u64],
    pub archetypes: &'a [u32],
    pub radii: &'a [u32],
    pub changed_at: &'a [u32],
    pub marks: &'a [Marks],
    pub bodies: &'a [f32],
    pub seen_from: &'a [f32],
    pub phases: &'a [u32],
    pub ties: &'a [u32],
    pub kin: [&'a [u32]; 3],
}

impl<'a> BlockTable<'a> {
    #[inline(always)]
    pub fn at(&self, when: When) -> Positions<'a> {
        self.versions[when as usize]
    }

    #[inline(always)]
    pub fn slot(&self, entry: u32) -> u32 {
        self.slots[entry as usize]
    }

    #[inline(always)]
    pub fn has(&self, mark: usize, entry: u32) -> bool {
        self.marks[block_of(entry)][mark] & lane_of(entry) != 0
    }

    #[inline(always)]
    pub fn id(&self, roster: &Roster<'_>, entry: u32) -> u64 {
        match self.ids.get(entry as usize) {
            Some(&id) => id,
            None => roster.get(self.slot(entry)).id,
        }
    }

    /// Only reading the id can panic, so the fields that a caller does not use cost nothing.
    #[inline(always)]
    pub fn seen(&self, roster: &Roster<'_>, entry: u32, when: When) -> Seen {
        let Positions { x, y, z } = self.at(when);
        let read = |column: &[f32]| column.get(entry as usize).copied().unwrap_or(0.0);
        let slot = self.slots.get(entry as usize).copied().unwrap_or(0);
        let Look { facing, tag } = roster.look(slot, when);
        let position = Point::new(read(x), read(y));
        Seen { id: self.id(roster, entry), position, z: read(z), facing, tag }
    }
}
