//! Place, band and diff for a batch of seats, in the sector's own rows.
//!
//! This is all that most observers need at most ticks. A seat for which another step has work to do
//! is left as it was.

use super::output::Output;
use super::row::{CHILD, LINKED, Marked, REDEFINED, UNUSUAL};
use super::visit::{Batch, Source};
use crate::diff::Diff;
use crate::kernel::{Bits, Lanes, Slots, WORD, all_if, prefetch, with_lanes};
use crate::sectors::{Seat, SeatFlags, SectorMut};
use crate::sight::{Candidates, Eye, Sight, Zones, visible};
use crate::storage::Zero;
use crate::tuning::{CACHED_SLOTS, FEW_FLIPS};

/// A seat with any of these flags needs more steps than place, band and diff.
const NEEDS_ALL_STEPS: SeatFlags =
    SeatFlags::ARRIVED.union(SeatFlags::RELINKED).union(SeatFlags::RULED).union(SeatFlags::LENDER);

/// A word of a row in which some lanes left or entered.
#[derive(Clone, Copy)]
pub(super) struct Flip {
    observer: u32,
    word: u32,
    flipped: u64,
    sees: u64,
}

impl Zero for Flip {
    const ZERO: Self = Self { observer: 0, word: 0, flipped: 0, sees: 0 };
}

pub(super) struct InPlace<'a> {
    pub sight: &'a Sight<'a>,
    pub sector: SectorMut<'a>,
    /// Empty if no target has a gate or a family.
    pub marked: &'a [Marked],
    pub flips: &'a mut [Flip],
    /// Room for one eye's zones.
    pub zones: &'a mut [Zones],
    /// The pairs that can still be stored.
    pub room: usize,
}

impl InPlace<'_> {
    /// Returns the seats of `batch` that it left to the other steps.
    pub fn run(&mut self, batch: Batch, source: &Source<'_>, output: &mut Output<'_>) -> u64 {
        let (others, len) = with_lanes!(self.sight.machine, |simd| self.band(simd, batch, source));
        with_lanes!(self.sight.machine, |simd| hand_out(
            simd,
            &self.flips[..len],
            self.sector.slots.as_chunks().0,
            output
        ));
        others
    }

    /// Returns the seats that it left, and the number of flips.
    #[inline(always)]
    fn band<L: Lanes>(&mut self, simd: L, batch: Batch, source: &Source<'_>) -> (u64, usize) {
        let Self { sight, marked, mut room, .. } = *self;
        let (mut sector, flips) = (self.sector.reborrow(), &mut *self.flips);
        let (mut others, mut len, words) = (0, 0, sector.used.len());
        for index in batch.seats() {
            let seat = sector.seat(index);
            if seat.flags.intersects(NEEDS_ALL_STEPS) {
                others |= 1 << (index % WORD);
                continue;
            }
            let eye = Eye::of_seat(sight, &seat);
            let (used, row) = sector.used_and_row(index);
            let derived = all_if(!seat.flags.contains(SeatFlags::WHOLE));
            let (start, mut band) =
                (len, Band { seat, row, marked, flips, len, derived, pairs: 0, doubtful: 0 });
            match source.known_for(batch, index, words) {
                Some(zones) => (0..words).for_each(
                    #[inline(always)]
                    |word| band.apply(word, zones[word]),
                ),
                None => {
                    let candidates = &Candidates { used, ..source.candidates };
                    eye.look_word_by_word(
                        simd,
                        candidates,
                        self.zones,
                        #[inline(always)]
                        |word, zones| band.apply(word, zones),
                    );
                }
            }
            let Band { pairs, doubtful, .. } = band;
            len = band.len;
            match (room + seat.pairs as usize).checked_sub(pairs as usize).filter(|_| doubtful == 0)
            {
                Some(left) => {
                    room = left;
                    sector.change_seat(index, |seat| {
                        (seat.flags, seat.pairs, seat.position) =
                            (seat.flags - SeatFlags::DIRTY, pairs, eye.position);
                    });
                }
                None => {
                    flips[start..len]
                        .iter()
                        .for_each(|flip| row[flip.word as usize] ^= flip.flipped);
                    (others, len) = (others | 1 << (index % WORD), start);
                }
            }
        }
        self.room = room;
        (others, len)
    }
}

/// The band step for one seat.
struct Band<'a> {
    seat: Seat,
    row: &'a mut [u64],
    marked: &'a [Marked],
    flips: &'a mut [Flip],
    len: usize,
    /// Every lane, unless the targets inside its view count as pairs too.
    derived: u64,
    pairs: u32,
    /// Not zero if a gate or a family may have a say.
    doubtful: u64,
}

impl Band<'_> {
    #[inline(always)]
    fn apply(&mut self, word: usize, zones: Zones) {
        let (saw, own) = (self.row[word], self.seat.own_lane as usize);
        let mut sees = visible(zones, saw) & !(u64::from(own / WORD == word) << (own % WORD));
        if let Some(marked) = self.marked.get(word) {
            sees &= !marked[CHILD];
            self.doubtful |=
                (sees ^ saw | saw & marked[REDEFINED]) & (marked[UNUSUAL] | marked[LINKED]);
        }
        self.pairs += (sees & !(zones[0] & self.derived)).count_ones();
        self.row[word] = sees;
        // Whether a word changes is hard to predict, so this does not branch on it.
        self.flips[self.len] =
            Flip { observer: self.seat.slot, word: word as u32, flipped: sees ^ saw, sees };
        self.len += usize::from(sees != saw);
    }
}

#[inline(always)]
fn hand_out<L: Lanes>(simd: L, flips: &[Flip], slots: &[[u32; WORD]], output: &mut Output<'_>) {
    let (sight, leave, enter) = (output.sight, &mut *output.leave.room, &mut *output.enter.room);
    let is_dense =
        flips.iter().take(8).map(|flip| flip.flipped.count_ones()).sum::<u32>() > 8 * FEW_FLIPS;
    if sight.entities.ids.len() > CACHED_SLOTS {
        // Every caller reads the targets' ids, and would wait for one after another.
        let first_of =
            |flip: &Flip| slots[flip.word as usize][flip.flipped.trailing_zeros() as usize % WORD];
        flips.iter().for_each(|flip| prefetch(sight.entities.ids, first_of(flip)));
    }
    let (mut leave, mut enter) = (Slots::new(leave), Slots::new(enter));
    for (index, flip) in flips.iter().enumerate() {
        let slots = &slots[flip.word as usize];
        if is_dense {
            leave.push_chosen(simd, slots, flip.flipped & !flip.sees);
            enter.push_chosen(simd, slots, flip.flipped & flip.sees);
        } else {
            for bit in Bits(flip.flipped) {
                // Each target goes to both lists, and stays in one.
                (leave.room[leave.len], enter.room[enter.len]) = (slots[bit], slots[bit]);
                let is_enter = (flip.sees >> bit & 1) as usize;
                (leave.len, enter.len) = (leave.len + 1 - is_enter, enter.len + is_enter);
            }
        }
        if flips.get(index + 1).is_none_or(|next| next.observer != flip.observer) {
            let (leaves, enters) = (leave.as_slice(), enter.as_slice());
            output.sinks.hand_out(Diff {
                sight,
                observer: flip.observer,
                leave: leaves,
                enter: enters,
                reparented: &[],
            });
            (leave.len, enter.len) = (0, 0);
        }
    }
}
