//! How one sector lies in its span of words: which lanes are used, the seats, the slots of the
//! candidates, and a row for each seat.
//!
//! For each word of lanes, a row has a *stack* of one word for each *plane*. Plane `n` holds bit `n`
//! of every lane's [`PairState`]. Most sectors have only plane 0, which says what is visible.

use bytemuck::Zeroable;

use super::seat::Seat;
use crate::kernel::{Lanes, Machine, WORD, Words, with_lanes};
use crate::tables::PairState;

pub(super) const SEAT_WORDS: usize = size_of::<Seat>() / 8;
const SLOT_WORDS: usize = WORD / 2;

/// What a sector has, or has room for.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Size {
    /// The words of lanes.
    pub words: u32,
    pub seats: u32,
    pub planes: u32,
}

impl Size {
    /// Where the seats, the slots and the rows start, and where the span ends.
    #[inline(always)]
    pub fn offsets(self) -> [usize; 4] {
        let (words, seats) = (self.words as usize, self.seats as usize);
        let slots = words + SEAT_WORDS * seats;
        let rows = slots + SLOT_WORDS * words;
        [words, slots, rows, rows.saturating_add(self.stride().saturating_mul(seats))]
    }

    #[inline(always)]
    pub fn seat_offset(self, seat: u32) -> usize {
        self.words as usize + SEAT_WORDS * seat as usize
    }

    /// The words from one row to the next.
    #[inline(always)]
    pub fn stride(self) -> usize {
        self.words as usize * self.planes as usize
    }
}

/// A sector, to read.
#[derive(Clone, Copy)]
pub(crate) struct SectorView<'a> {
    /// The lanes that have a candidate. The slot in any other lane means nothing.
    pub used: &'a [u64],
    pub slots: &'a [[u32; WORD]],
    pub seats: &'a [Seat],
    pub planes: usize,
    pub width: usize,
    rows: &'a [u64],
}

impl<'a> SectorView<'a> {
    #[inline(always)]
    pub(super) fn new(span: &'a [u64], room: Size, size: Size) -> Self {
        let ([seats, slots, rows, end], words) = (room.offsets(), size.words as usize);
        Self {
            used: &span[..words],
            seats: &bytemuck::cast_slice(&span[seats..slots])[..size.seats as usize],
            slots: &bytemuck::cast_slice(&span[slots..rows])[..words],
            planes: room.planes as usize,
            rows: &span[rows..end],
            width: room.words as usize,
        }
    }

    #[inline(always)]
    pub fn row(&self, seat: usize) -> &'a [u64] {
        &self.rows[seat * self.width * self.planes..][..self.used.len() * self.planes]
    }

    /// The slots of each word, with the seat's stack for them. None if the sector has no planes.
    #[inline(always)]
    pub fn stacks(
        &self,
        seat: usize,
    ) -> impl Iterator<Item = (&'a [u32; WORD], &'a [u64])> + use<'a> {
        let (mut row, planes) = (self.row(seat), self.planes.max(1));
        self.slots.iter().map_while(move |slots| Some((slots, row.split_off(..planes)?)))
    }

    #[inline(always)]
    pub fn state(&self, seat: usize, lane: usize) -> PairState {
        PairState::in_stack(
            &self.row(seat)[lane / WORD * self.planes..][..self.planes],
            lane % WORD,
        )
    }

    /// For one seat after another, whether it has `lane` in plane 0. Empty if there is no such lane or plane.
    #[inline(always)]
    pub fn column(&self, lane: Option<usize>) -> impl Iterator<Item = bool> + use<'a> {
        let words = lane.and_then(|lane| self.rows.get(lane / WORD * self.planes..));
        let (words, bit) = (words.unwrap_or_default(), lane.unwrap_or(0) % WORD);
        words
            .iter()
            .step_by((self.width * self.planes).max(1))
            .map(move |word| word >> bit & 1 != 0)
    }

    /// The lane of a candidate, by looking through them all.
    pub fn lane_of(&self, machine: Machine, slot: u32) -> Option<usize> {
        with_lanes!(machine, |simd| {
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
        })
    }
}

/// A sector, to change.
pub(crate) struct SectorMut<'a> {
    pub used: &'a mut [u64],
    pub slots: &'a mut [[u32; WORD]],
    pub seats: &'a mut [Seat],
    pub planes: usize,
    pub rows: &'a mut [u64],
    /// The stacks from one row to the next. Those past the lanes' words are zero.
    pub width: usize,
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
            slots: &mut bytemuck::cast_slice_mut(slots)[..words],
            seats: &mut bytemuck::cast_slice_mut(seats)[..size.seats as usize],
            planes: room.planes as usize,
            rows,
            width: room.words as usize,
        }
    }

    #[inline(always)]
    pub fn row(&mut self, seat: usize) -> &mut [u64] {
        &mut self.rows[seat * self.width * self.planes..][..self.used.len() * self.planes]
    }

    /// Puts the last seat, with its row, in the place of `seat`, and clears the last row.
    pub(super) fn fill_with_last(&mut self, seat: usize, last: usize) {
        self.seats[seat] = self.seats[last];
        let stride = self.width * self.planes;
        self.rows.copy_within(last * stride..(last + 1) * stride, seat * stride);
        self.row(last).fill(0);
    }

    /// Copies in all of `other`, which has the same size and no more planes.
    pub(super) fn copy_from(&mut self, other: SectorView<'_>) {
        self.used.copy_from_slice(other.used);
        self.slots.copy_from_slice(other.slots);
        self.seats.copy_from_slice(other.seats);
        let planes = self.planes;
        for seat in 0..other.seats.len() {
            if planes == other.planes {
                self.row(seat).copy_from_slice(other.row(seat));
                continue;
            }
            for (own, (_, stack)) in self.row(seat).chunks_mut(planes).zip(other.stacks(seat)) {
                own[..stack.len()].copy_from_slice(stack);
            }
        }
    }
}
