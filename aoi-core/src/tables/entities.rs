//! Entities as columns by slot, each in two versions, and the lists of those that change.
//!
//! An entity keeps its *slot* for life. An id that is removed and added within a tick has two slots
//! until then: the old entity exists only in the last version, and the new one only in the next.

use bytemuck::Zeroable;

use super::chains::{ChainTable, Chains};
use super::slot_list::SlotList;
use crate::entity::Seen;
use crate::error::Error;
use crate::geometry::Point;
use crate::storage::{Column, PerEntity, RulePerEntity, Spare, Storage, Zero};

/// A new entity counts as changed this many ticks ago, which is longer than any tier's period,
/// because its enter already carries its state.
const LONG_AGO: u32 = 1 << 20;

/// Which version of the world is meant. Queries read the last; a tick compares the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    Last,
    Next,
}

impl When {
    pub const BOTH: [Self; 2] = [Self::Last, Self::Next];
}

/// The fields of one version that few ticks change.
#[derive(Clone, Copy, Debug, Zeroable)]
pub(crate) struct Appearance {
    pub facing: f32,
    pub tag: u32,
}

bitflags::bitflags! {
    /// What a sector needs to know of each candidate, in one byte. Only a tick changes these.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Marks: u8 {
        /// It moved, turned, got a new tag or was touched at the latest tick, or such a change had its turn then.
        const CHANGED = 1;
        /// It moved or turned then.
        const MOVED = 1 << 1;
        /// It went to another cell then, or was redefined.
        const REFILED = 1 << 2;
        /// That tick had it flagged as [`Flags::REDEFINED`].
        const REDEFINED = 1 << 3;
        /// It has a size, a priority, stealth or other layers. During a tick: in either version.
        const UNUSUAL = 1 << 4;
        /// It has an owner or a group, or is global. During a tick: in either version.
        const TIED = 1 << 5;
        /// It has children. During a tick: or its family changes.
        const PARENT = 1 << 6;
        /// Its parent is in the world. During a tick: in the next version.
        const CHILD = 1 << 7;
        /// The marks that outlast the next tick.
        const LASTING = 0xf0;
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Zeroable)]
    pub(crate) struct Flags: u16 {
        /// It existed at the last tick.
        const EXISTED = 1;
        /// It exists at the next tick.
        const EXISTS = 1 << 1;
        /// It saw through others' eyes at the last tick.
        const BORROWED = 1 << 2;
        /// It does so at the next tick.
        const BORROWS = 1 << 3;
        /// It is in the queue.
        const QUEUED = 1 << 4;
        /// The next tick changes its archetype, lists or family, whether it borrows or whether it exists.
        const REDEFINED = 1 << 5;
        /// The caller marked it as changed.
        const TOUCHED = 1 << 6;
        /// It hides or shows ids, in either version.
        const LISTS = 1 << 7;
        /// The last tick dropped what its old schedule owed it, so all that it sees is due.
        const RESCHEDULED = 1 << 8;
        /// The last watch event about it said that it is watched.
        const WATCHED = 1 << 9;
        /// The last tick made its longest period longer, so all recent changes are due.
        const RETIMED = 1 << 10;
        /// The slot is on the free list.
        const FREE = 1 << 11;
        /// The running tick changes the family that it was in.
        const OLD_FAMILY = 1 << 12;
        /// The running tick changes the family that it will be in.
        const NEW_FAMILY = 1 << 13;
        /// A change of it waits for its turn, by `update_every`.
        const HELD = 1 << 14;
        const REGROUPED = Self::OLD_FAMILY.bits() | Self::NEW_FAMILY.bits();
    }
}

#[derive(Clone, Copy, Debug, Zeroable)]
pub(crate) struct Record {
    /// By [`When`].
    pub archetypes: [u32; 2],
    pub flags: Flags,
    /// Zero until its tiers change, and from then on the longest period that it has had.
    pub longest_period: u16,
}

impl Record {
    #[inline(always)]
    pub fn archetype(&self, when: When) -> u32 {
        self.archetypes[when as usize]
    }

    #[inline(always)]
    pub fn exists(&self, when: When) -> bool {
        self.flags.contains([Flags::EXISTED, Flags::EXISTS][when as usize])
    }

    #[inline(always)]
    pub fn borrows(&self, when: When) -> bool {
        self.flags.contains([Flags::BORROWED, Flags::BORROWS][when as usize])
    }

    #[inline(always)]
    pub fn is_redefined(&self) -> bool {
        self.flags.contains(Flags::REDEFINED)
    }
}

pub(crate) struct Entities<S: Storage> {
    /// In a free slot: the next free one, plus one.
    pub ids: PerEntity<S, u64>,
    /// A number that no recent entity shares, for its handles. Zero once it is removed.
    pub lives: PerEntity<S, u32>,
    pub records: PerEntity<S, Record>,
    /// By [`When`]. Both coordinates are NaN where the entity does not exist.
    pub positions: [PerEntity<S, Point>; 2],
    /// By [`When`]. Empty until the world has rules.
    pub elevations: [RulePerEntity<S, f32>; 2],
    /// By [`When`].
    pub appearances: PerEntity<S, [Appearance; 2]>,
    /// The bits of its [`Marks`].
    pub marks: PerEntity<S, u8>,
    /// The low bits of the tick that last changed it. Empty until the world has rules.
    pub changed_at: RulePerEntity<S, u32>,
    /// Those with a staged position. One may come twice.
    pub movers: SlotList<S>,
    /// Those that the latest tick marked.
    pub marked: SlotList<S>,
    /// Those with any other staged change.
    pub queue: PerEntity<S, u32>,
    pub queued: usize,
    pub by_id: Chains<PerEntity<S, u32>>,
    /// By slot: the slot that was [visited](Self::visit) after it, the last time.
    successors: Spare<S, u32>,
    visited: u32,
    /// Slots from here on were never used.
    pub used: usize,
    first_free: u32,
    pub last_life: u32,
}

impl<S: Storage> Entities<S> {
    pub const EMPTY: Self = Self {
        ids: Column::EMPTY,
        lives: Column::EMPTY,
        records: Column::EMPTY,
        positions: [Column::EMPTY; 2],
        elevations: [Column::EMPTY; 2],
        appearances: Column::EMPTY,
        marks: Column::EMPTY,
        changed_at: Column::EMPTY,
        movers: SlotList::EMPTY,
        marked: SlotList::EMPTY,
        queue: Column::EMPTY,
        queued: 0,
        by_id: Chains::EMPTY,
        successors: Column::EMPTY,
        visited: 0,
        used: 0,
        first_free: 0,
        last_life: 0,
    };

    #[inline(always)]
    pub fn table(&self) -> EntityTable<'_> {
        EntityTable {
            ids: &self.ids,
            records: &self.records[..self.used],
            positions: [&self.positions[0], &self.positions[1]],
            elevations: [&self.elevations[0], &self.elevations[1]],
            appearances: &self.appearances,
            marks: &self.marks,
            changed_at: &self.changed_at,
            by_id: self.by_id.table(),
        }
    }

    pub fn queue(&self) -> &[u32] {
        &self.queue[..self.queued]
    }

    pub fn capacity(&self) -> usize {
        self.records.len()
    }

    pub fn has_free_slot(&self) -> bool {
        self.first_free != 0 || self.used < self.capacity()
    }

    /// The records grow last, since their number is the capacity that the rest relies on.
    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.ids.grow(slots)?;
        self.lives.grow(slots)?;
        self.positions.iter_mut().try_for_each(|column| column.grow(slots))?;
        self.appearances.grow(slots)?;
        self.marks.grow(slots)?;
        self.movers.grow(slots)?;
        self.marked.grow(slots)?;
        self.queue.grow(slots)?;
        self.successors.grow(slots)?;
        let rows = self.records[..self.used].iter().zip(&*self.ids).zip(0..);
        let taken = rows.filter(|((record, _), _)| !record.flags.contains(Flags::FREE));
        self.by_id.grow(slots, taken.map(|((_, &id), slot)| (id, slot)))?;
        self.records.grow(slots)
    }

    pub fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.changed_at.grow(slots)?;
        self.elevations.iter_mut().try_for_each(|column| column.grow(slots))
    }

    /// Dates every entity's last change by its marks, which is all that is known without rules.
    pub fn start_rule_columns(&mut self, tick: u64) {
        for (changed_at, marks) in self.changed_at.iter_mut().zip(&*self.marks) {
            *changed_at = (tick as u32).wrapping_sub(age_by_marks(*marks));
        }
    }

    /// The slot of `id` in the next version, for a caller that comes by at every tick.
    ///
    /// Games tend to go through their entities in the same order each time. A guess from the last
    /// time then takes one read, where hashing takes several, and branches that are hard to predict.
    #[inline(always)]
    pub fn visit(&mut self, id: u64) -> Option<u32> {
        self.visited = self.find_after(self.visited, id)?;
        Some(self.visited)
    }

    /// The same, for a caller that keeps the slot that it `visited` last.
    #[inline(always)]
    pub fn find_after(&mut self, visited: u32, id: u64) -> Option<u32> {
        let Some(&(mut slot)) = self.successors.get(visited as usize) else {
            return self.find(id);
        };
        if !self.holds(slot, id) {
            // The entity that came next the last time may be resting now.
            slot = self.successors[slot as usize];
            if !self.holds(slot, id) {
                slot = self.find(id)?;
            }
            self.successors[visited as usize] = slot;
        }
        Some(slot)
    }

    /// The slot of `id` in the next version.
    #[inline(always)]
    pub fn find(&self, id: u64) -> Option<u32> {
        self.by_id.table().find(id, |slot| self.holds(slot, id))
    }

    #[inline(always)]
    fn holds(&self, slot: u32, id: u64) -> bool {
        self.ids[slot as usize] == id && self.lives[slot as usize] != 0
    }

    /// Takes a free slot for a new entity, which as yet has no position in either version.
    pub fn claim(&mut self, id: u64, tick: u64) -> u32 {
        let slot = self.first_free.checked_sub(1).unwrap_or(self.used as u32);
        let at = slot as usize;
        if self.first_free == 0 {
            self.used += 1;
        } else {
            self.first_free = self.ids[at] as u32;
        }
        self.last_life = self.last_life.checked_add(1).unwrap_or(1);
        (self.ids[at], self.lives[at]) = (id, self.last_life);
        self.records[at] = Record { flags: self.records[at].flags & Flags::QUEUED, ..Record::ZERO };
        self.appearances[at] = Zero::ZERO;
        self.positions.iter_mut().for_each(|column| column[at] = Point::NOWHERE);
        if let Some(changed_at) = self.changed_at.get_mut(at) {
            *changed_at = (tick as u32).wrapping_sub(LONG_AGO);
        }
        self.by_id.insert(id, slot);
        slot
    }

    /// Stages the removal of an entity. One that no tick has seen frees its slot at once.
    pub fn remove(&mut self, slot: u32) {
        self.move_to_3d(slot, Point::NOWHERE, 0.0);
        self.lives[slot as usize] = 0;
        self.records[slot as usize].flags -= Flags::EXISTS;
        if !self.records[slot as usize].exists(When::Last) {
            self.release(slot);
        }
    }

    /// Frees a slot that is absent in both versions. It may stay in the queue.
    pub fn release(&mut self, slot: u32) {
        let (record, id) = (&mut self.records[slot as usize], &mut self.ids[slot as usize]);
        self.by_id.remove(*id, slot);
        record.flags = (record.flags & Flags::QUEUED) | Flags::FREE;
        *id = core::mem::replace(&mut self.first_free, slot + 1).into();
    }

    /// Stages a position in the plane.
    #[inline(always)]
    pub fn move_to(&mut self, slot: u32, position: Point) {
        self.positions[When::Next as usize][slot as usize] = position;
        self.movers.push(slot);
    }

    /// Stages a position and an elevation, which is zero unless the world has rules.
    #[inline(always)]
    pub fn move_to_3d(&mut self, slot: u32, position: Point, z: f32) {
        self.move_to(slot, position);
        if let Some(elevation) = self.elevations[When::Next as usize].get_mut(slot as usize) {
            *elevation = z;
        }
    }

    /// Queues `slot` for the next tick and sets `flags` on it.
    #[inline]
    pub fn enqueue(&mut self, slot: u32, flags: Flags) -> &mut Record {
        let record = &mut self.records[slot as usize];
        if !record.flags.contains(Flags::QUEUED) {
            self.queue[self.queued] = slot;
            self.queued += 1;
        }
        record.flags |= flags | Flags::QUEUED;
        record
    }

    /// Adds `marks` to those of `slot`. Returns whether the running tick had not yet marked it.
    #[inline(always)]
    pub fn mark(&mut self, slot: u32, marks: Marks) -> bool {
        let before = self.marks[slot as usize];
        self.marks[slot as usize] |= marks.bits();
        let is_first = before & !Marks::LASTING.bits() == 0 && !(marks - Marks::LASTING).is_empty();
        if is_first {
            self.marked.push(slot);
        }
        is_first
    }

    /// Takes away the marks that told of the tick before.
    pub fn clear_marks(&mut self) {
        match self.marked.few() {
            Some(few) => {
                few.iter().for_each(|&slot| self.marks[slot as usize] &= Marks::LASTING.bits())
            }
            None => {
                self.marks[..self.used].iter_mut().for_each(|marks| *marks &= Marks::LASTING.bits())
            }
        }
        self.marked.clear();
    }

    /// Makes the staged positions the last.
    pub fn commit_positions(&mut self) {
        fn copy<T: Copy>(last: &mut [T], next: &[T], few: Option<&[u32]>, used: usize) {
            match few {
                _ if last.is_empty() => {}
                Some(few) => few.iter().for_each(|&slot| last[slot as usize] = next[slot as usize]),
                None => last[..used].copy_from_slice(&next[..used]),
            }
        }
        let ([last, next], [last_z, next_z]) = (&mut self.positions, &mut self.elevations);
        copy(last, next, self.movers.few(), self.used);
        copy(last_z, next_z, self.movers.few(), self.used);
        self.movers.clear();
    }

    #[cfg(feature = "validate")]
    pub fn validate(&self) {
        let records = &self.records[..self.used];
        let count = |flag| records.iter().filter(|record| record.flags.contains(flag)).count();
        let next = |&slot: &u32| (self.ids[slot as usize] as u32).checked_sub(1);
        let free = core::iter::successors(self.first_free.checked_sub(1), next);
        assert_eq!([free.count(), self.queued], [count(Flags::FREE), count(Flags::QUEUED)]);
        for (slot, record) in (0..).zip(records).filter(|(_, it)| !it.flags.contains(Flags::FREE)) {
            let found = When::BOTH.map(|when| self.table().find(self.ids[slot as usize], when));
            assert_eq!(found, [Some(slot); 2]);
            assert_eq!(record.archetypes[0], record.archetypes[1]);
            assert_eq!(self.positions[0][slot as usize], self.positions[1][slot as usize]);
        }
    }
}

fn age_by_marks(marks: u8) -> u32 {
    if marks & Marks::CHANGED.bits() != 0 { 0 } else { LONG_AGO }
}

/// The entities, to read.
#[derive(Clone, Copy)]
pub(crate) struct EntityTable<'a> {
    pub ids: &'a [u64],
    /// As long as the slots that were ever used.
    pub records: &'a [Record],
    pub positions: [&'a [Point]; 2],
    pub elevations: [&'a [f32]; 2],
    appearances: &'a [[Appearance; 2]],
    pub marks: &'a [u8],
    pub changed_at: &'a [u32],
    by_id: ChainTable<'a>,
}

impl<'a> EntityTable<'a> {
    /// Every slot that was ever used.
    pub fn slots(&self) -> core::ops::Range<u32> {
        0..self.records.len() as u32
    }

    #[inline(always)]
    pub fn record(&self, slot: u32) -> &'a Record {
        &self.records[slot as usize]
    }

    #[inline(always)]
    pub fn id(&self, slot: u32) -> u64 {
        self.ids[slot as usize]
    }

    #[inline(always)]
    pub fn position(&self, slot: u32, when: When) -> Point {
        self.positions[when as usize][slot as usize]
    }

    #[inline(always)]
    pub fn z(&self, slot: u32, when: When) -> f32 {
        self.elevations[when as usize].get(slot as usize).copied().unwrap_or(0.0)
    }

    /// Whether it has any of `marks`.
    #[inline(always)]
    pub fn has(&self, slot: u32, marks: Marks) -> bool {
        self.marks[slot as usize] & marks.bits() != 0
    }

    /// The ticks from its last change to `tick`, which is the latest.
    #[inline(always)]
    pub fn age(&self, slot: u32, tick: u64) -> u32 {
        match self.changed_at.get(slot as usize) {
            Some(&changed_at) => (tick as u32).wrapping_sub(changed_at),
            None => age_by_marks(self.marks[slot as usize]),
        }
    }

    /// The slot of the entity that holds `id` in that version.
    #[inline(always)]
    pub fn find(&self, id: u64, when: When) -> Option<u32> {
        self.by_id.find(id, |slot| self.id(slot) == id && self.record(slot).exists(when))
    }

    /// It cannot panic, so an appearance that is not used costs nothing.
    #[inline(always)]
    pub fn appearance(&self, slot: u32, when: When) -> Appearance {
        self.appearances.get(slot as usize).map_or(Appearance::ZERO, |both| both[when as usize])
    }

    /// Only reading the id can panic, so the fields that a caller does not use cost nothing.
    #[inline(always)]
    pub fn seen(&self, slot: u32, when: When) -> Seen {
        let position =
            self.positions[when as usize].get(slot as usize).copied().unwrap_or_default();
        let Appearance { facing, tag } = self.appearance(slot, when);
        Seen { id: self.id(slot), position, z: self.z(slot, when), facing, tag }
    }

    /// It holds copies of the columns, so that no write of the caller's makes a loop load them again.
    #[inline(always)]
    pub fn all_seen<'s>(
        self,
        slots: &'s [u32],
        when: When,
    ) -> impl ExactSizeIterator<Item = Seen> + use<'a, 's> {
        slots.iter().map(move |&slot| self.seen(slot, when))
    }
}
