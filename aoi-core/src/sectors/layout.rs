//! How one sector lies in its span of words: which lanes are used, the seats, the slots of the
//! candidates, and the rows.
//!
//! Rows come in *planes*, each with a row for every seat. Plane 0 has what observers see. Lenders
//! also use plane 1, and observers that dwell count their ticks in the planes from 1 on.

use super::seat::{Seat, StoredSeat};
use crate::kernel::{Lanes, Machine, WORD, Words, with_lanes};

const SEAT_WORDS: usize = size_of::<StoredSeat>() / 8;
const SLOT_WORDS: usize = WORD / 2;

/// What a sector has, or has room for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Size {
    /// The words in a row.
    pub words: u32,
    pub seats: u32,
    pub planes: u32,
}

impl Size {
    pub const ZERO: Self = Self { words: 0, seats: 0, planes: 0 };

    /// Where the seats, the slots and the rows start, and where the span ends.
    #[inline(always)]
    pub fn offsets(self) -> [usize; 4] {
        let (words, seats, planes) =
            (self.words as usize, self.seats as usize, self.planes as usize);
        let slots = words + SEAT_WORDS * seats;
        let rows = slots + SLOT_WORDS * words;
        [
            words,
            slots,
            rows,
            rows.saturating_add(words.saturating_mul(seats).saturating_mul(planes)),
        ]
    }

    /// Where a seat is, and where its first row starts and ends.
    #[inline(always)]
    pub fn seat_and_row(self, seat: usize) -> [usize; 3] {
        let [seats, _, rows, _] = self.offsets();
        [
            seats + SEAT_WORDS * seat,
            rows + self.row_start(0, seat),
            rows + self.row_start(0, seat + 1),
        ]
    }

    /// Where a row starts among the rows.
    #[inline(always)]
    fn row_start(self, plane: usize, seat: usize) -> usize {
        (plane * self.seats as usize + seat) * self.words as usize
    }
}

/// A sector, to read.
#[derive(Clone, Copy)]
pub(crate) struct SectorView<'a> {
    /// The lanes that have a candidate. The slot in any other lane means nothing.
    pub used: &'a [u64],
    pub slots: &'a [[u32; WORD]],
    seats: &'a [StoredSeat],
    rows: &'a [u64],
    room: Size,
}

impl<'a> SectorView<'a> {
    #[inline(always)]
    pub(super) fn new(span: &'a [u64], room: Size, size: Size) -> Self {
        let ([seats, slots, rows, end], words) = (room.offsets(), size.words as usize);
        Self {
            used: &span[..words],
            seats: &bytemuck::cast_slice(&span[seats..slots]).as_chunks().0[..size.seats as usize],
            slots: &bytemuck::cast_slice(&span[slots..rows]).as_chunks().0[..words],
            rows: &span[rows..end],
            room,
        }
    }

    #[inline(always)]
    pub fn seat(&self, seat: usize) -> Seat {
        Seat::load(&self.seats[seat])
    }

    #[inline(always)]
    pub fn seat_count(&self) -> usize {
        self.seats.len()
    }

    #[inline(always)]
    pub fn seats(&self) -> impl ExactSizeIterator<Item = Seat> + use<'a> {
        self.seats.iter().map(Seat::load)
    }

    #[inline(always)]
    pub fn planes(&self) -> usize {
        self.room.planes as usize
    }

    /// Empty if the sector does not have the plane.
    #[inline(always)]
    pub fn row(&self, plane: usize, seat: usize) -> &'a [u64] {
        let start = self.room.row_start(plane, seat);
        self.rows.get(start..start + self.used.len()).unwrap_or_default()
    }

    /// For one seat after another, whether its first row has `lane`. Empty if there is no such lane or row.
    #[inline(always)]
    pub fn column(&self, lane: Option<usize>) -> impl Iterator<Item = bool> + use<'a> {
        let words = lane.and_then(|lane| self.rows.get(lane / WORD..)).unwrap_or_default();
        let bit = lane.unwrap_or(0) % WORD;
        words.iter().step_by(self.room.words.max(1) as usize).map(move |word| word >> bit & 1 != 0)
    }

    /// The lane of a candidate, by looking through them all.
    pub fn lane_of(&self, machine: Machine, slot: u32) -> Option<usize> {
        with_lanes!(machine, |simd| self.find(simd, slot))
    }

    #[inline(always)]
    fn find<L: Lanes>(&self, simd: L, slot: u32) -> Option<usize> {
        for (word, (slots, &used)) in self.slots.iter().zip(self.used).enumerate() {
            let [found] = simd.filter(
                used,
                #[inline(always)]
                |at| [simd.load_words(slots, at).equals(simd.word(slot))],
            );
            if found != 0 {
                return Some(word * WORD + found.trailing_zeros() as usize);
            }
        }
        None
    }
}

/// A sector, to change.
pub(crate) struct SectorMut<'a> {
    pub used: &'a mut [u64],
    pub slots: &'a mut [u32],
    pub(super) seats: &'a mut [StoredSeat],
    pub(super) rows: &'a mut [u64],
    room: Size,
}

impl<'a> SectorMut<'a> {
    #[inline(always)]
    pub(super) fn new(span: &'a mut [u64], room: Size, size: Size) -> Self {
        let ([seats, slots, rows, end], words) = (room.offsets(), size.words as usize);
        let (span, rows) = span[..end].split_at_mut(rows);
        let (span, slots) = span.split_at_mut(slots);
        let (used, seats) = span.split_at_mut(seats);
        Self {
            used: &mut used[..words],
            slots: &mut bytemuck::cast_slice_mut(slots)[..words * WORD],
            seats: &mut bytemuck::cast_slice_mut(seats).as_chunks_mut().0[..size.seats as usize],
            rows,
            room,
        }
    }

    #[inline(always)]
    pub fn seat_count(&self) -> usize {
        self.seats.len()
    }

    #[inline(always)]
    pub fn seat(&self, seat: usize) -> Seat {
        Seat::load(&self.seats[seat])
    }

    #[inline(always)]
    pub fn change_seat(&mut self, seat: usize, change: impl FnOnce(&mut Seat)) {
        let stored = &mut self.seats[seat];
        let mut seat = Seat::load(stored);
        change(&mut seat);
        *stored = seat.store();
    }

    #[inline(always)]
    pub fn planes(&self) -> usize {
        self.room.planes as usize
    }

    /// Empty if the sector does not have the plane.
    #[inline(always)]
    pub fn row(&mut self, plane: usize, seat: usize) -> &mut [u64] {
        let start = self.room.row_start(plane, seat);
        self.rows.get_mut(start..start + self.used.len()).unwrap_or_default()
    }

    /// The used lanes, and what the observer in `seat` sees.
    #[inline(always)]
    pub fn used_and_row(&mut self, seat: usize) -> (&[u64], &mut [u64]) {
        (self.used, &mut self.rows[self.room.row_start(0, seat)..][..self.used.len()])
    }

    /// A copy that a loop can keep in registers.
    #[inline(always)]
    pub fn reborrow(&mut self) -> SectorMut<'_> {
        SectorMut {
            used: self.used,
            slots: self.slots,
            seats: self.seats,
            rows: self.rows,
            room: self.room,
        }
    }

    /// Puts the last seat, with its rows, in the place of `seat`, and clears the last rows.
    pub(super) fn fill_with_last(&mut self, seat: usize, last: usize) {
        self.seats[seat] = self.seats[last];
        for plane in 0..self.planes() {
            let from = self.room.row_start(plane, last);
            self.rows.copy_within(from..from + self.used.len(), self.room.row_start(plane, seat));
            self.row(plane, last).fill(0);
        }
    }

    /// Copies in all of `other`, which has the same size and no more planes.
    pub(super) fn copy_from(&mut self, other: SectorView<'_>) {
        self.used.copy_from_slice(other.used);
        self.slots.copy_from_slice(other.slots.as_flattened());
        self.seats.copy_from_slice(other.seats);
        for plane in 0..other.planes() {
            for seat in 0..other.seats.len() {
                self.row(plane, seat).copy_from_slice(other.row(plane, seat));
            }
        }
    }
}
