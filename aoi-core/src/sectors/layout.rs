//! How one sector lies in its span of words: which lanes are used, the seats, the slots of the
//! candidates, and then one [plane](super::planes) after another, each with a row for every seat.

use bytemuck::Zeroable;

use super::planes::Planes;
use super::seat::Seat;
use crate::kernel::{Lanes, Machine, WORD, Words, with_lanes};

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
        [
            words,
            slots,
            rows,
            rows.saturating_add(self.stride().saturating_mul(self.planes as usize)),
        ]
    }

    #[inline(always)]
    pub fn seat_offset(self, seat: u32) -> usize {
        self.words as usize + SEAT_WORDS * seat as usize
    }

    /// The words from one plane to the next.
    #[inline(always)]
    pub fn stride(self) -> usize {
        (self.words as usize).saturating_mul(self.seats as usize)
    }
}

/// A sector, to read.
#[derive(Clone, Copy)]
pub(crate) struct SectorView<'a> {
    /// The lanes that have a candidate. The slot in any other lane means nothing.
    pub used: &'a [u64],
    pub slots: &'a [[u32; WORD]],
    pub seats: &'a [Seat],
    pub rows: Planes<&'a [u64]>,
    /// The words from one row to the next. Those past the lanes' words are zero.
    pub width: usize,
}

impl<'a> SectorView<'a> {
    #[inline(always)]
    pub(super) fn new(span: &'a [u64], room: Size, size: Size) -> Self {
        let ([seats, slots, rows, end], words) = (room.offsets(), size.words as usize);
        Self {
            used: &span[..words],
            seats: &bytemuck::cast_slice(&span[seats..slots])[..size.seats as usize],
            slots: &bytemuck::cast_slice(&span[slots..rows])[..words],
            rows: Planes {
                words: &span[rows..end],
                stride: room.stride(),
                count: room.planes as usize,
            },
            width: room.words as usize,
        }
    }

    #[inline(always)]
    pub fn row(&self, seat: usize) -> Planes<&'a [u64]> {
        Planes { words: self.rows.words.get(seat * self.width..).unwrap_or_default(), ..self.rows }
    }

    /// For one seat after another, whether it has `lane` in plane 0. Empty if there is no such lane or plane.
    #[inline(always)]
    pub fn column(&self, lane: Option<usize>) -> impl Iterator<Item = bool> + use<'a> {
        let words = lane.and_then(|lane| self.rows.words.get(lane / WORD..));
        let (words, bit) = (words.unwrap_or_default(), lane.unwrap_or(0) % WORD);
        words.iter().step_by(self.width.max(1)).map(move |word| word >> bit & 1 != 0)
    }

    /// The lane of a candidate, by looking through some `lanes` of each word.
    pub fn lane_of(
        &self,
        machine: Machine,
        slot: u32,
        lanes: impl Fn(usize) -> u64,
    ) -> Option<usize> {
        with_lanes!(machine, |simd| {
            for (word, slots) in self.slots.iter().enumerate() {
                let [found] = simd.filter(
                    lanes(word),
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

/// An observer's seat, to read.
#[derive(Clone, Copy)]
pub(crate) struct Seated<'a> {
    pub sector: SectorView<'a>,
    pub seat: usize,
}

/// A sector, to change.
pub(crate) struct SectorMut<'a> {
    pub used: &'a mut [u64],
    pub slots: &'a mut [[u32; WORD]],
    pub seats: &'a mut [Seat],
    pub rows: Planes<&'a mut [u64]>,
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
            rows: Planes { words: rows, stride: room.stride(), count: room.planes as usize },
            width: room.words as usize,
        }
    }

    #[inline(always)]
    pub fn view(&self) -> SectorView<'_> {
        let Planes { stride, count, .. } = self.rows;
        let rows = Planes { words: &*self.rows.words, stride, count };
        SectorView {
            used: self.used,
            slots: self.slots,
            seats: self.seats,
            rows,
            width: self.width,
        }
    }

    /// One plane of one seat's row.
    #[inline(always)]
    pub fn row(&mut self, plane: usize, seat: usize) -> &mut [u64] {
        &mut self.rows.get_mut(plane)[seat * self.width..][..self.used.len()]
    }

    /// Puts the last seat, with its row, in the place of `seat`, and clears the last row.
    pub(super) fn fill_with_last(&mut self, seat: usize, last: usize) {
        self.seats[seat] = self.seats[last];
        for plane in 0..self.rows.count {
            let (rows, width) = (self.rows.get_mut(plane), self.width);
            for word in 0..self.used.len() {
                rows[seat * width + word] = rows[last * width + word];
                rows[last * width + word] = 0;
            }
        }
    }

    /// Copies in all of `other`, which has the same size and no more planes.
    pub(super) fn copy_from(&mut self, other: SectorView<'_>) {
        self.used.copy_from_slice(other.used);
        self.slots.copy_from_slice(other.slots);
        self.seats.copy_from_slice(other.seats);
        for plane in 0..other.rows.count {
            for seat in 0..other.seats.len() {
                self.row(plane, seat)
                    .copy_from_slice(&other.row(seat).get(plane)[..other.used.len()]);
            }
        }
    }
}
