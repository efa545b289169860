//! Entities by slot, each in two versions, and the queue of those that did more than move.
//!
//! An entity keeps its *slot* for life. Its position is in the [blocks](super::blocks), at an
//! *entry* that changes whenever those are sorted.
//!
//! An id that is removed and added within a tick has two slots until then: the old entity exists
//! only in the last version, and the new one only in the next.

use super::chains::{ChainTable, Chains};
use crate::error::Error;
use crate::storage::{Column, PerEntity, Spare, Storage, Zero};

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
#[derive(Clone, Copy, Debug)]
pub(crate) struct Look {
    pub facing: f32,
    pub tag: u32,
}

impl Zero for Look {
    const ZERO: Self = Self { facing: 0.0, tag: 0 };
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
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
        const ARCHETYPE_CHANGED = 1 << 5;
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
        /// Its parent is in the world. A tick sets this and the next three at its start.
        const CHILD = 1 << 12;
        /// It is a root, and an owner, a group or all always see one of its descendants.
        const TIED = 1 << 13;
        /// The running tick changes the family that it was in.
        const OLD_FAMILY = 1 << 14;
        /// The running tick changes the family that it will be in.
        const NEW_FAMILY = 1 << 15;
        const REGROUPED = Self::OLD_FAMILY.bits() | Self::NEW_FAMILY.bits();
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    /// In a free slot: the next free one, plus one.
    pub id: u64,
    pub entry: u32,
    /// By [`When`].
    pub archetypes: [u32; 2],
    pub flags: Flags,
    /// Zero until its tiers change, and from then on the longest period that it has had.
    pub longest_period: u16,
}

impl Zero for Record {
    const ZERO: Self =
        Self { id: 0, entry: 0, archetypes: [0; 2], flags: Flags::empty(), longest_period: 0 };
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
    pub fn archetype_changed(&self) -> bool {
        self.flags.contains(Flags::ARCHETYPE_CHANGED)
    }
}

pub(crate) struct Entities<S: Storage> {
    pub records: PerEntity<S, Record>,
    /// By [`When`].
    pub looks: PerEntity<S, [Look; 2]>,
    pub queue: PerEntity<S, u32>,
    pub queued: usize,
    by_id: Chains<PerEntity<S, u32>>,
    /// By slot: how many slots on the next [visit](Self::visit) went, the last time.
    strides: Spare<S, u8>,
    visited: u32,
    /// Slots from here on were never used.
    pub used: usize,
    first_free: u32,
}

impl<S: Storage> Entities<S> {
    pub const EMPTY: Self = Self {
        records: Column::EMPTY,
        looks: Column::EMPTY,
        queue: Column::EMPTY,
        queued: 0,
        by_id: Chains::EMPTY,
        strides: Column::EMPTY,
        visited: 0,
        used: 0,
        first_free: 0,
    };

    #[inline(always)]
    pub fn roster(&self) -> Roster<'_> {
        Roster { records: &self.records, looks: &self.looks, by_id: self.by_id.table() }
    }

    pub fn queue(&self) -> &[u32] {
        &self.queue[..self.queued]
    }

    pub fn has_free_slot(&self) -> bool {
        self.first_free != 0 || self.used < self.records.len()
    }

    /// The records grow last, since their number is the capacity that the rest relies on.
    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.queue.grow(slots)?;
        self.looks.grow(slots)?;
        self.strides.grow(slots)?;
        let rows = self.records[..self.used].iter().zip(0..);
        let taken = rows.filter(|(record, _)| !record.flags.contains(Flags::FREE));
        self.by_id.grow(slots, taken.map(|(record, slot)| (record.id, slot)))?;
        self.records.grow(slots)
    }

    /// The slot of `id` in the next version, for a caller that comes by at every tick.
    ///
    /// Games tend to go through their entities in the order in which they made them. A guess from
    /// the last time then reads memory in order, where hashing would wait for it.
    #[inline(always)]
    pub fn visit(&mut self, id: u64) -> Option<u32> {
        let Some(stride) = self.strides.get(self.visited as usize) else {
            return self.roster().find(id, When::Next);
        };
        let mut slot = self.visited + u32::from(*stride);
        if !self.records.get(slot as usize).is_some_and(|it| it.id == id && it.exists(When::Next)) {
            slot = self.roster().find(id, When::Next)?;
            self.strides[self.visited as usize] =
                u8::try_from(slot.wrapping_sub(self.visited)).unwrap_or(0);
        }
        self.visited = slot;
        Some(slot)
    }

    /// Takes a free slot for `id`, absent in both versions. Every slot has an entry, free or not.
    pub fn claim(&mut self, id: u64) -> u32 {
        let slot = self.first_free.checked_sub(1).unwrap_or(self.used as u32);
        let record = &mut self.records[slot as usize];
        if self.first_free == 0 {
            record.entry = slot;
            self.used += 1;
        } else {
            self.first_free = record.id as u32;
        }
        let flags = record.flags & Flags::QUEUED;
        *record = Record { id, entry: record.entry, flags, ..Record::ZERO };
        self.looks[slot as usize] = Zero::ZERO;
        self.by_id.insert(id, slot);
        slot
    }

    /// Frees a slot that is absent in both versions. It may stay in the queue.
    pub fn release(&mut self, slot: u32) {
        let record = &mut self.records[slot as usize];
        self.by_id.remove(record.id, slot);
        record.flags = (record.flags & Flags::QUEUED) | Flags::FREE;
        record.id = core::mem::replace(&mut self.first_free, slot + 1).into();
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

    #[cfg(feature = "validate")]
    pub fn validate(&self) {
        let records = &self.records[..self.used];
        let count = |flag| records.iter().filter(|record| record.flags.contains(flag)).count();
        let next = |&slot: &u32| (records[slot as usize].id as u32).checked_sub(1);
        let free = core::iter::successors(self.first_free.checked_sub(1), next);
        assert_eq!([free.count(), self.queued], [count(Flags::FREE), count(Flags::QUEUED)]);
        for (slot, record) in (0..).zip(records).filter(|(_, it)| !it.flags.contains(Flags::FREE)) {
            let found = When::BOTH.map(|when| self.roster().find(record.id, when));
            assert_eq!(found, [Some(slot); 2]);
            assert_eq!(record.archetypes[0], record.archetypes[1]);
        }
    }
}

/// The entities, to read.
#[derive(Clone, Copy)]
pub(crate) struct Roster<'a> {
    pub records: &'a [Record],
    looks: &'a [[Look; 2]],
    by_id: ChainTable<'a>,
}

impl<'a> Roster<'a> {
    #[inline(always)]
    pub fn get(&self, slot: u32) -> &'a Record {
        &self.records[slot as usize]
    }

    /// The slot of the entity that holds `id` in that version.
    #[inline(always)]
    pub fn find(&self, id: u64, when: When) -> Option<u32> {
        self.by_id.find(id, |slot| self.get(slot).id == id && self.get(slot).exists(when))
    }

    /// It cannot panic, so a look that is not used costs nothing.
    #[inline(always)]
    pub fn look(&self, slot: u32, when: When) -> Look {
        self.looks.get(slot as usize).map_or(Look::ZERO, |looks| looks[when as usize])
    }
}
