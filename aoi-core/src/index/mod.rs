//! The spatial index: entities as columns, sorted so that each row of cells is one run.
//!
//! An *entry* holds an entity's last and next position, so one scan compares both. Entries are
//! kept on *shelves* by class, so that one huge view or body widens only the scans of its own
//! shelf. There are two sets of shelves. The *settled* set is rebuilt rarely; the *recent* set
//! takes those that left their place since then.
//!
//! Invariants:
//! - Both positions of an entry are within its shelf's `drift` of where it was filed. Scans widen
//!   by that much, so a small move is just a write.
//! - An entity that jumps, appears, disappears or changes kind is filed as *halves*: an entry
//!   with only the last position, and one with only the next. The missing position is NaN.
//! - Between ticks both positions are equal, and each entity has exactly one entry that is not NaN.

mod classes;
mod filing;
mod grid;
mod shelf;
mod sieve;

pub(crate) use classes::{CLASSES, RESTLESS};
use filing::Filing;
pub(crate) use filing::Survey;
pub(crate) use shelf::{Runs, Shelf};

use crate::error::Error;
use crate::geometry::{larger, smaller};
use crate::kernel::BLOCK;
use crate::storage::{Column, PerEntity, RulePerEntity, Storage};
use crate::tables::{Flags, KindTable, Record, When};

/// The shelves, and how the columns are divided among them.
pub(crate) struct Shelves {
    /// The settled shelves by class, then the recent ones.
    all: [Shelf; 2 * CLASSES],
    /// One bit for each shelf that has entries.
    stocked: u32,
    /// Those of them that have landmarks.
    with_landmarks: u32,
    settled_entries: usize,
    settled_buckets: usize,
    /// The settled entries and the recent ones after them.
    entries: usize,
    /// The work spent on the recent set, which a full rebuild would have saved.
    debt: usize,
    /// The first entry that was filed at this tick.
    fresh_from: usize,
}

pub(crate) struct Index<S: Storage> {
    /// By [`When`].
    x: [PerEntity<S, f32, 2>; 2],
    y: [PerEntity<S, f32, 2>; 2],
    slots: PerEntity<S, u32, 2>,
    /// By slot: the entry with its next position. Apart from the records, it stays in the cache.
    places: PerEntity<S, u32>,
    bodies: RulePerEntity<S, f32, 2>,
    /// NaN for an entity that is no landmark.
    seen_from: RulePerEntity<S, f32, 2>,
    /// See [`Kind::signed_reach`](crate::tables::Kind::signed_reach). Empty until views differ.
    reaches: RulePerEntity<S, f32, 2>,
    /// For each shelf, where the entries of each of its buckets start.
    buckets: S::Buckets,
    shelves: Shelves,
}

impl<S: Storage> Index<S> {
    pub const EMPTY: Self = Self {
        x: [Column::EMPTY, Column::EMPTY],
        y: [Column::EMPTY, Column::EMPTY],
        slots: Column::EMPTY,
        places: Column::EMPTY,
        bodies: Column::EMPTY,
        seen_from: Column::EMPTY,
        reaches: Column::EMPTY,
        buckets: Column::EMPTY,
        shelves: Shelves {
            all: [Shelf::EMPTY; 2 * CLASSES],
            stocked: 0,
            with_landmarks: 0,
            settled_entries: 0,
            settled_buckets: 0,
            entries: 0,
            debt: 0,
            fresh_from: 0,
        },
    };

    /// The slots grow last, since the kernels take their number for the length of every column.
    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        let slots = slots + BLOCK;
        self.x.iter_mut().chain(&mut self.y).try_for_each(|column| column.grow(slots))?;
        self.reaches.grow(if self.reaches.is_empty() { 0 } else { slots })?;
        self.buckets.grow(slots)?;
        self.places.grow(slots)?;
        self.slots.grow(slots)
    }

    pub fn expect_varied_views(&mut self) -> Result<(), Error> {
        self.reaches.grow(self.places.len())
    }

    pub fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.bodies.grow(slots + BLOCK)?;
        self.seen_from.grow(slots + BLOCK)
    }

    #[inline(always)]
    pub fn entries(&self) -> Entries<'_> {
        Entries {
            x: [&self.x[0], &self.x[1]],
            y: [&self.y[0], &self.y[1]],
            slots: &self.slots,
            places: &self.places,
            bodies: &self.bodies,
            seen_from: &self.seen_from,
            reaches: &self.reaches,
            buckets: &self.buckets,
            shelves: &self.shelves,
        }
    }

    pub fn filing<'a>(&'a mut self, records: &'a mut [Record], kinds: KindTable<'a>) -> Filing<'a> {
        let ([last_x, next_x], [last_y, next_y]) = (&mut self.x, &mut self.y);
        Filing {
            x: [last_x, next_x],
            y: [last_y, next_y],
            slots: &mut self.slots,
            places: &mut self.places,
            bodies: &mut self.bodies,
            seen_from: &mut self.seen_from,
            reaches: &mut self.reaches,
            buckets: &mut self.buckets,
            shelves: &mut self.shelves,
            records,
            kinds,
        }
    }

    /// Makes every next position the last. Only entities in `queue` can have moved.
    pub fn settle(&mut self, records: &[Record], queue: &[u32]) {
        let shelves = &mut self.shelves;
        let in_bulk = if queue.len() > shelves.entries / 32 { 0 } else { shelves.fresh_from };
        for [last, next] in [&mut self.x, &mut self.y] {
            last[in_bulk..shelves.entries].copy_from_slice(&next[in_bulk..shelves.entries]);
        }
        for &slot in if in_bulk > 0 { queue } else { &[] } {
            let record = &records[slot as usize];
            if record.flags.contains(Flags::UPDATED) && record.next.exists() {
                let entry = self.places[slot as usize] as usize;
                self.x[When::Last as usize][entry] = record.next.position.x;
                self.y[When::Last as usize][entry] = record.next.position.y;
            }
        }
        shelves.fresh_from = shelves.entries;
        shelves.all.iter_mut().for_each(|shelf| shelf.has_halves = false);
    }
}

/// The observers of one class, on its settled and its recent shelf.
#[derive(Clone, Copy)]
pub(crate) struct Audience {
    /// One bit for each shelf.
    pub shelves: u32,
    /// Their greatest reach and least core.
    pub reach: f32,
    pub core: f32,
    pub restless: bool,
}

/// The index, to read.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'a> {
    pub x: [&'a [f32]; 2],
    pub y: [&'a [f32]; 2],
    pub slots: &'a [u32],
    pub places: &'a [u32],
    pub bodies: &'a [f32],
    pub seen_from: &'a [f32],
    pub reaches: &'a [f32],
    pub buckets: &'a [u32],
    shelves: &'a Shelves,
}

impl<'a> Entries<'a> {
    /// The shelves that have entries.
    #[inline(always)]
    pub fn shelves(&self) -> impl Iterator<Item = &'a Shelf> + use<'a> {
        self.shelves_among(u32::MAX)
    }

    #[inline(always)]
    pub fn shelves_among(&self, numbers: u32) -> impl Iterator<Item = &'a Shelf> + use<'a> {
        let shelves = self.shelves;
        Bits(shelves.stocked & numbers).map(|number| &shelves.all[number])
    }

    /// The classes that have observers.
    #[inline(always)]
    pub fn audiences(&self) -> impl Iterator<Item = Audience> + use<'a> {
        let Shelves { all, stocked, .. } = self.shelves;
        // Class 0 has no observers.
        let classes = Bits((stocked | stocked >> CLASSES) & ((1 << CLASSES) - 2));
        classes.filter_map(move |class| {
            let mut audience = Audience {
                shelves: 0,
                reach: 0.0,
                core: f32::INFINITY,
                restless: class == RESTLESS.into(),
            };
            for number in [class, class + CLASSES] {
                if stocked >> number & 1 != 0 && all[number].has_observers {
                    audience.shelves |= 1 << number;
                    audience.reach = larger(audience.reach, all[number].reach);
                    audience.core = smaller(audience.core, all[number].core);
                }
            }
            (audience.shelves != 0).then_some(audience)
        })
    }

    #[inline(always)]
    pub fn landmark_shelves(&self) -> u32 {
        self.shelves.with_landmarks
    }

    /// The room behind the last entry.
    #[inline(always)]
    pub fn spare(&self) -> usize {
        self.slots.len() - self.shelves.entries
    }
}

/// The positions of the set bits, ascending.
#[derive(Clone, Copy)]
pub(crate) struct Bits(pub u32);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let position = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(position)
    }
}
