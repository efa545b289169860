//! Band and diff for a batch of seats, in the sector's own rows.
//!
//! This is all that most observers need at most ticks. A seat for which another step has work to do
//! is left as it was.

use bytemuck::Zeroable;

use super::batch::Batch;
use super::output::{Output, list_flips};
use super::row::Marked;
use crate::diff::Diff;
use crate::kernel::{Bits, Lanes, Slots, WORD, all_if, prefetch, with_lanes};
use crate::sectors::{SeatFlags, SectorMut};
use crate::sight::{Sight, Zones, visible};
use crate::tables::When;
use crate::tuning::{CACHED_SLOTS, FEW_FLIPS};

/// A seat with any of these flags needs more steps than place, band and diff.
const NEEDS_ALL_STEPS: SeatFlags =
    SeatFlags::ARRIVED.union(SeatFlags::RELINKED).union(SeatFlags::RULED).union(SeatFlags::LENDER);

/// A word of a row in which some lanes left or entered.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Flip {
    /// The seat in the batch, and the word.
    place: [u32; 2],
    flipped: u64,
}

pub(super) struct InPlace<'a> {
    pub sight: &'a Sight<'a>,
    pub sector: SectorMut<'a>,
    /// Empty if no target has a gate or a family.
    pub marked: &'a [Marked],
    pub flips: &'a mut [Flip],
    /// The pairs that can still be stored.
    pub room: usize,
}

impl InPlace<'_> {
    /// Takes each eye's own lane out of its zones, and the seats that it refreshes out of `batch`.
    pub fn run(&mut self, batch: &mut Batch<'_>, output: &mut Output<'_>) {
        let (machine, first) = (self.sight.machine, batch.first);
        // Most sectors have one plane, and the loop is shorter if the compiler knows that.
        let len = match self.sector.planes {
            1 => with_lanes!(machine, |_simd| self.band(batch, 1)),
            planes => with_lanes!(machine, |_simd| self.band(batch, planes)),
        };
        if len > 0 {
            with_lanes!(machine, |simd| hand_out(
                simd,
                &self.flips[..len],
                &self.sector,
                first,
                output
            ));
        }
    }

    /// Returns the number of flips.
    #[inline(always)]
    fn band(&mut self, batch: &mut Batch<'_>, planes: usize) -> usize {
        let Self { marked, mut room, .. } = *self;
        let stride = self.sector.stride;
        let (seats, rows) =
            (&mut self.sector.seats[batch.first..], &mut self.sector.rows[batch.first * stride..]);
        let (flips, positions) =
            (&mut *self.flips, self.sight.entities.positions[When::Next as usize]);
        let (all_zones, zone_stride) = (&mut *batch.zones, batch.stride);
        let (words, mut len, mut others) = (self.sector.used.len(), 0, 0);
        for index in Bits(batch.seats) {
            let (seat, row) = (&mut seats[index], &mut rows[index * stride..][..words * planes]);
            let zones = &mut all_zones[index * zone_stride..][..words];
            if let Some(own) = zones.get_mut(seat.own_lane as usize / WORD) {
                *own = own.map(|lanes| lanes & !(1 << (seat.own_lane as usize % WORD)));
            }
            if seat.flags.intersects(NEEDS_ALL_STEPS)
                || room < words * WORD
                || !marked.is_empty() && is_gated(zones, row, planes, marked)
            {
                others |= 1 << index;
                continue;
            }
            let (derived, mut pairs) = (all_if(!seat.flags.contains(SeatFlags::WHOLE)), 0);
            for (word, &zones) in zones.iter().enumerate() {
                let stored = &mut row[word * planes];
                let (saw, sees) = (*stored, visible(zones, *stored));
                *stored = sees;
                pairs += (sees & !(zones[0] & derived)).count_ones();
                // Whether a word changes is hard to predict, so this does not branch on it.
                flips[len] = Flip { place: [index as u32, word as u32], flipped: sees ^ saw };
                len += usize::from(sees != saw);
            }
            room = room + seat.pairs as usize - pairs as usize;
            (seat.pairs, seat.position) = (pairs, positions[seat.slot as usize]);
            seat.flags -= SeatFlags::DIRTY;
        }
        (self.room, batch.seats) = (room, others);
        len
    }
}

/// Takes children out of `zones`, and returns whether a gate or a family may have a say about the rest.
#[inline(always)]
fn is_gated(zones: &mut [Zones], row: &[u64], planes: usize, marked: &[Marked]) -> bool {
    let mut doubtful = 0;
    for (word, (zones, marked)) in zones.iter_mut().zip(marked).enumerate() {
        let saw = row[word * planes];
        *zones = zones.map(|lanes| lanes & !marked.child);
        doubtful |= (visible(*zones, saw) ^ saw | saw & marked.redefined)
            & (marked.unusual | marked.linked);
    }
    doubtful != 0
}

#[inline(always)]
fn hand_out<L: Lanes>(
    simd: L,
    flips: &[Flip],
    sector: &SectorMut<'_>,
    first: usize,
    output: &mut Output<'_>,
) {
    let (sight, leave, enter) = (output.sight, &mut *output.leave.room, &mut *output.enter.room);
    let SectorMut { planes, stride, .. } = *sector;
    let (slots, seats, rows) =
        (&*sector.slots, &sector.seats[first..], &sector.rows[first * stride..]);
    let is_dense =
        flips.iter().take(8).map(|flip| flip.flipped.count_ones()).sum::<u32>() > 8 * FEW_FLIPS;
    if sight.entities.ids.len() > CACHED_SLOTS {
        // Every caller reads the targets' ids, and would wait for one after another.
        let first_of = |flip: &Flip| {
            slots[flip.place[1] as usize][flip.flipped.trailing_zeros() as usize % WORD]
        };
        flips.iter().for_each(|flip| prefetch(sight.entities.ids, first_of(flip)));
    }
    let lists = &mut [Slots::new(leave), Slots::new(enter)];
    for (index, flip) in flips.iter().enumerate() {
        let [seat, word] = flip.place.map(|it| it as usize);
        list_flips(
            simd,
            lists,
            &slots[word],
            [flip.flipped, rows[seat * stride + word * planes]],
            is_dense,
        );
        if flips.get(index + 1).is_none_or(|next| next.place[0] != flip.place[0]) {
            let (leave, enter) = (lists[0].as_slice(), lists[1].as_slice());
            output.sinks.hand_out(Diff {
                sight,
                observer: seats[seat].slot,
                leave,
                enter,
                reparented: &[],
            });
            (lists[0].len, lists[1].len) = (0, 0);
        }
    }
}
