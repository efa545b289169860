//! Entities by slot, each in two versions, and the queue of those that the next tick looks at.
//!
//! What a move or a scan reads is in the [`Record`]. Ids and [`Look`]s have columns of their own,
//! since large worlds wait on memory, and most readers want only one of the three.
//!
//! An id that is removed and added within a tick has two slots until then: the old entity exists
//! only in the last version, and the new one only in the next.

use super::chains::{ChainTable, Chains};
use crate::entity::Seen;
use crate::error::Error;
use crate::geometry::Point;
use crate::kernel::prefetch;
use crate::storage::{Column, PerEntity, RulePerEntity, Storage, Zero};

/// Which version of the world is meant. Queries read the last; a tick compares the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    Last,
    Next,
}

impl When {
    pub const BOTH: [Self; 2] = [Self::Last, Self::Next];
}

/// One version of an entity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct State {
    /// NaN while the entity does not exist.
    pub position: Point,
    pub kind: u32,
}

/// The rest of one version, which few ticks change.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Look {
    pub facing: f32,
    pub tag: u32,
}

impl Zero for Look {
    const ZERO: Self = Self { facing: 0.0, tag: 0 };
}

impl State {
    pub const ABSENT: Self = Self { position: Point::new(f32::NAN, f32::NAN), kind: 0 };

    #[inline(always)]
    pub fn exists(&self) -> bool {
        !self.position.x.is_nan()
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Flags: u16 {
        /// It is in the queue.
        const QUEUED = 1;
        /// More than its pose changes at the next tick: its kind, its lists or its existence.
        const RESTYLED = 1 << 1;
        /// Its pose or tag changes at the next tick, or the caller marked it as changed.
        const UPDATED = 1 << 2;
        /// This tick has notes for it.
        const NOTED = 1 << 3;
        /// A further rule concerns it, in either version.
        const RULED = 1 << 4;
        /// It hides or shows ids, in either version.
        const LISTS = 1 << 5;
        /// It sees through others' eyes.
        const BORROWS = 1 << 6;
        /// It did so at the last tick.
        const BORROWED = 1 << 7;
        /// Its last change was a move.
        const MOVED = 1 << 8;
        /// The last tick changed its update schedule, so all that it sees is due.
        const RESCHEDULED = 1 << 9;
        /// The last watch event about it said that it is watched.
        const WATCHED = 1 << 10;
        /// The slot is on the free list.
        const FREE = 1 << 11;
        /// It is a landmark.
        const LANDMARK = 1 << 12;
        /// Its look or elevation was written since the last tick.
        const DRESSED = 1 << 13;

        const CHANGED = Self::RESTYLED.bits() | Self::UPDATED.bits();
    }
}

/// All that a tick reads about a walker, in half a cache line.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(target_pointer_width = "64", repr(align(32)))]
pub(crate) struct Record {
    pub last: State,
    pub next: State,
    /// The low bits of the tick that last updated it. In a free slot: the next free one, plus one.
    pub changed_at: u32,
    pub flags: Flags,
    pub shelf: u8,
    /// How far it may have moved since the index filed it, in 255ths of its shelf's slack.
    pub odometer: u8,
}

impl Zero for Record {
    const ZERO: Self = {
        let state = State { position: Point::new(0.0, 0.0), ..State::ABSENT };
        let flags = Flags::empty();
        Self { last: state, next: state, odometer: 0, changed_at: 0, flags, shelf: 0 }
    };
}

impl Record {
    #[inline(always)]
    pub fn state(&self, when: When) -> &State {
        match when {
            When::Last => &self.last,
            When::Next => &self.next,
        }
    }

    /// How far it moves at the next tick; NaN if it appears or disappears.
    #[inline(always)]
    pub fn step(&self) -> f32 {
        self.last.position.axis_distance(self.next.position)
    }
}

pub(crate) struct Entities<S: Storage> {
    pub records: PerEntity<S, Record>,
    ids: PerEntity<S, u64>,
    /// By [`When`].
    pub looks: PerEntity<S, [Look; 2]>,
    /// Elevations, by [`When`]. Empty until the world has rules.
    pub z: RulePerEntity<S, [f32; 2]>,
    pub queue: PerEntity<S, u32>,
    pub queued: usize,
    by_id: Chains<PerEntity<S, u32>>,
    /// Slots from here on were never used.
    pub used: usize,
    first_free: u32,
}

impl<S: Storage> Entities<S> {
    pub const EMPTY: Self = Self {
        records: Column::EMPTY,
        ids: Column::EMPTY,
        looks: Column::EMPTY,
        z: Column::EMPTY,
        queue: Column::EMPTY,
        queued: 0,
        by_id: Chains::EMPTY,
        used: 0,
        first_free: 0,
    };

    #[inline(always)]
    pub fn roster(&self) -> Roster<'_> {
        Roster {
            records: &self.records,
            ids: &self.ids,
            looks: &self.looks,
            z: &self.z,
            by_id: self.by_id.table(),
        }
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
        self.ids.grow(slots)?;
        self.looks.grow(slots)?;
        let rows = self.records[..self.used].iter().zip(0..);
        let taken = rows.filter(|(record, _)| !record.flags.contains(Flags::FREE));
        self.by_id.grow(slots, taken.map(|(_, slot)| (self.ids[slot as usize], slot)))?;
        self.records.grow(slots)
    }

    /// Takes a free slot for `id`, absent in both versions.
    pub fn claim(&mut self, id: u64) -> u32 {
        let slot = self.first_free.checked_sub(1).unwrap_or(self.used as u32);
        let record = &mut self.records[slot as usize];
        if self.first_free == 0 {
            self.used += 1;
        } else {
            self.first_free = record.changed_at;
        }
        let flags = record.flags & Flags::QUEUED;
        *record = Record { last: State::ABSENT, next: State::ABSENT, flags, ..Record::ZERO };
        (self.ids[slot as usize], self.looks[slot as usize]) = (id, Zero::ZERO);
        if let Some(z) = self.z.get_mut(slot as usize) {
            *z = [0.0; 2];
        }
        self.by_id.insert(id, slot);
        slot
    }

    /// Frees a slot that is absent in both versions. It may stay in the queue.
    pub fn release(&mut self, slot: u32) {
        let record = &mut self.records[slot as usize];
        record.flags = (record.flags & Flags::QUEUED) | Flags::FREE;
        record.changed_at = core::mem::replace(&mut self.first_free, slot + 1);
        self.by_id.remove(self.ids[slot as usize], slot);
    }

    /// Queues `slot` for the next tick and sets `flags` on it.
    #[inline(always)]
    pub fn enqueue(&mut self, slot: u32, flags: Flags) -> &mut Record {
        let record = &mut self.records[slot as usize];
        if !record.flags.contains(Flags::QUEUED) {
            self.queue[self.queued] = slot;
            self.queued += 1;
        }
        record.flags |= flags | Flags::QUEUED;
        record
    }
}

/// The entities, to read.
#[derive(Clone, Copy)]
pub(crate) struct Roster<'a> {
    pub records: &'a [Record],
    pub ids: &'a [u64],
    looks: &'a [[Look; 2]],
    z: &'a [[f32; 2]],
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
        self.by_id.find(id, |slot| self.id(slot) == id && self.get(slot).state(when).exists())
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: u32) {
        prefetch(self.records, slot);
        prefetch(self.ids, slot);
    }

    #[inline(always)]
    pub fn id(&self, slot: u32) -> u64 {
        self.ids[slot as usize]
    }

    /// It cannot panic, so a look that is not used costs nothing.
    #[inline(always)]
    pub fn look(&self, slot: u32, when: When) -> Look {
        self.looks.get(slot as usize).map_or(Look::ZERO, |looks| looks[when as usize])
    }

    #[inline(always)]
    pub fn z(&self, slot: u32, when: When) -> f32 {
        self.z.get(slot as usize).map_or(0.0, |z| z[when as usize])
    }

    /// Visits `slots` as of the last tick. By value, the columns stay in registers.
    #[inline(always)]
    pub fn show(self, slots: &[u32], mut visit: impl FnMut(Seen)) {
        slots.iter().for_each(|&slot| visit(self.seen(slot, When::Last)));
    }

    #[inline(always)]
    pub fn seen(&self, slot: u32, when: When) -> Seen {
        let record = self.records.get(slot as usize).unwrap_or(&Record::ZERO);
        let (position, Look { facing, tag }) = (record.state(when).position, self.look(slot, when));
        Seen { id: self.id(slot), position, z: self.z(slot, when), facing, tag }
    }
}
