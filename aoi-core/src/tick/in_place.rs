//! Band and diff for a batch of seats, in the sector's own rows.
//!
//! This is all that most observers need at most ticks. A seat for which another step has work to do
//! is left as it was.

use core::ops::Range;

use super::batch::Batch;
use super::output::{Output, list_flips};
use super::row::Marked;
use crate::diff::Diff;
use crate::kernel::{Bits, Lanes, Slots, WORD, all_if, low_bits, prefetch, with_lanes};
use crate::sectors::{SeatFlags, SectorMut};
use crate::sight::{Sight, Zones, leave_out, visible};
use crate::tables::When;
use crate::tuning::{CACHED_SLOTS, FEW_FLIPS};

/// A seat with any of these flags needs more steps than place, band and diff.
const NEEDS_ALL_STEPS: SeatFlags =
    SeatFlags::ARRIVED.union(SeatFlags::RELINKED).union(SeatFlags::RULED).union(SeatFlags::LENDER);

/// Scratch, with an item for each word of a batch's rows.
pub(super) struct Flips<'a> {
    /// The lanes that left or entered.
    pub lanes: &'a mut [u64],
    /// The pairs that count, and later the numbers of the words that have flips.
    pub counts: &'a mut [u32],
}

pub(super) struct InPlace<'a> {
    pub sight: &'a Sight<'a>,
    pub sector: SectorMut<'a>,
    /// Empty if no target has a gate or a family.
    pub marked: &'a [Marked],
    /// The pairs that can still be stored.
    pub room: usize,
}

impl InPlace<'_> {
    /// Takes each eye's own lane out of its zones, and the seats that it refreshes out of `batch`.
    pub fn run(&mut self, batch: &mut Batch<'_>, flips: &mut Flips<'_>, output: &mut Output<'_>) {
        let (machine, first) = (self.sight.machine, batch.first);
        let len = with_lanes!(machine, |simd| self.refresh(simd, batch, flips));
        if len > 0 {
            let (words, lanes, sector) = (&flips.counts[..len], &*flips.lanes, &self.sector);
            with_lanes!(machine, |simd| hand_out(simd, words, lanes, sector, first, output));
        }
    }

    /// Returns how many words have flips.
    #[inline(always)]
    fn refresh<L: Lanes>(
        &mut self,
        simd: L,
        batch: &mut Batch<'_>,
        flips: &mut Flips<'_>,
    ) -> usize {
        let ((simple, whole), width) = (self.choose(batch), self.sector.width);
        if simple == 0 {
            return 0;
        }
        batch.seats &= !simple;
        let (start, end) = (simple.trailing_zeros() as usize, simple.ilog2() as usize + 1);
        flips.lanes[start * width..end * width].fill(0);
        // The rows of neighbouring seats are one long row, which the compiler makes vectors of.
        let mut rest = simple;
        while let Some(seat) = Bits(rest).next() {
            let derived = all_if(whole >> seat & 1 == 0);
            let alike = if batch.stride == 0 { 1 } else { (rest & (whole ^ derived)) >> seat };
            let run = seat..seat + alike.trailing_ones() as usize;
            rest &= !low_bits(run.end);
            self.band(batch, run, derived, flips);
        }
        self.count(batch.first, simple, flips.counts);

        // Whether a word changes is hard to predict, so vectors list those that do.
        let (mut flipped, lanes) = (Slots::new(flips.counts), &flips.lanes[..end * width]);
        for first in (start * width..end * width).step_by(WORD) {
            let mut any = [0; WORD];
            any.iter_mut().zip(&lanes[first..]).for_each(|(any, &it)| *any = u8::from(it != 0));
            flipped.push_numbers(simd, first, simd.flagged(&any, 1));
        }
        flipped.len
    }

    /// The seats that need no other step, and those seats whose whole set counts as pairs.
    #[inline(always)]
    fn choose(&self, batch: &mut Batch<'_>) -> (u64, u64) {
        let (Self { sector, marked, .. }, all) = (self, &mut *batch.zones);
        let (seats, words) = (&sector.seats[batch.first..], sector.used.len());
        let (mut simple, mut whole) = (0, 0);
        for index in Bits(batch.seats) {
            let (seat, zones) = (&seats[index], &mut all[index * batch.stride..][..words]);
            if let Some(own) = zones.get_mut(seat.own_lane as usize / WORD) {
                leave_out(own, 1 << (seat.own_lane as usize % WORD));
            }
            let row = || &sector.rows[(batch.first + index) * sector.width * sector.planes..];
            let is_simple = !seat.flags.intersects(NEEDS_ALL_STEPS)
                && (marked.is_empty() || !is_gated(zones, row(), sector.planes, marked));
            simple |= u64::from(is_simple) << index;
            whole |= u64::from(seat.flags.contains(SeatFlags::WHOLE)) << index;
        }
        // Only the other steps can give pairs up, so they take over if room may run out.
        let fits = simple.count_ones() as usize * words * WORD <= self.room;
        (simple & all_if(fits), whole)
    }

    /// The band step for a `run` of seats. The targets inside a view count as pairs unless they are `derived`.
    #[inline(always)]
    fn band(&mut self, batch: &Batch<'_>, run: Range<usize>, derived: u64, flips: &mut Flips<'_>) {
        let SectorMut { width, planes, .. } = self.sector;
        let words = run.start * width..(run.end - 1) * width + self.sector.used.len();
        let rows = &mut self.sector.rows[(batch.first + run.start) * width * planes..];
        let outcomes = flips.lanes[words.clone()].iter_mut().zip(&mut flips.counts[words]);
        let steps = batch.zones[run.start * batch.stride..].iter().zip(outcomes);
        let step = |row: &mut u64, zones: Zones, (flipped, count): (&mut u64, &mut u32)| {
            let sees = visible(zones, *row);
            *flipped = core::mem::replace(row, sees) ^ sees;
            *count = (sees & !(zones[0] & derived)).count_ones();
        };
        if planes == 1 {
            steps.zip(rows).for_each(|((&zones, outcome), row)| step(row, zones, outcome));
        } else {
            let rows = rows.iter_mut().step_by(planes);
            steps.zip(rows).for_each(|((&zones, outcome), row)| step(row, zones, outcome));
        }
    }

    /// Brings some seats up to date, from the `counts` of their words.
    #[inline(always)]
    fn count(&mut self, first: usize, seats: u64, counts: &[u32]) {
        let (width, words, mut room) = (self.sector.width, self.sector.used.len(), self.room);
        let all = &mut self.sector.seats[first..];
        let positions = self.sight.entities.positions[When::Next as usize];
        for index in Bits(seats) {
            let (seat, pairs) =
                (&mut all[index], counts[index * width..][..words].iter().sum::<u32>());
            room = room + seat.pairs as usize - pairs as usize;
            (seat.pairs, seat.position) = (pairs, positions[seat.slot as usize]);
            seat.flags -= SeatFlags::DIRTY;
        }
        self.room = room;
    }
}

/// Takes children out of `zones`, and returns whether a gate or a family may have a say about the rest.
#[inline(always)]
fn is_gated(zones: &mut [Zones], row: &[u64], planes: usize, marked: &[Marked]) -> bool {
    let mut doubtful = 0;
    for (word, (zones, marked)) in zones.iter_mut().zip(marked).enumerate() {
        let saw = row[word * planes];
        leave_out(zones, marked.child);
        doubtful |= (visible(*zones, saw) ^ saw | saw & marked.redefined)
            & (marked.unusual | marked.linked);
    }
    doubtful != 0
}

/// `words` has the numbers of the batch's words in which some `lanes` flipped.
#[inline(always)]
fn hand_out<L: Lanes>(
    simd: L,
    words: &[u32],
    lanes: &[u64],
    sector: &SectorMut<'_>,
    first: usize,
    output: &mut Output<'_>,
) {
    let (sight, leave, enter) = (output.sight, &mut *output.leave.room, &mut *output.enter.room);
    let SectorMut { planes, width, .. } = *sector;
    let (slots, seats, rows) =
        (&*sector.slots, &sector.seats[first..], &sector.rows[first * width * planes..]);
    // Multiplying is quicker than dividing, and as exact for numbers of this size.
    let inverse = (1 << 44) / width.max(1) as u64 + 1;
    let place = |word: u32| {
        let seat = ((u64::from(word) * inverse) >> 44) as usize;
        (seat, word as usize - seat * width)
    };
    let is_dense = words.iter().take(8).map(|&it| lanes[it as usize].count_ones()).sum::<u32>()
        > 8 * FEW_FLIPS;
    if sight.entities.ids.len() > CACHED_SLOTS {
        // Every caller reads the targets' ids, and would wait for one after another.
        let first_of =
            |it: u32| slots[place(it).1][lanes[it as usize].trailing_zeros() as usize % WORD];
        words.iter().for_each(|&it| prefetch(sight.entities.ids, first_of(it)));
    }
    let lists = &mut [Slots::new(leave), Slots::new(enter)];
    for (index, &number) in words.iter().enumerate() {
        let (seat, word) = place(number);
        list_flips(
            simd,
            lists,
            &slots[word],
            [lanes[number as usize], rows[number as usize * planes]],
            is_dense,
        );
        if words.get(index + 1).is_none_or(|&next| next as usize >= (seat + 1) * width) {
            let (observer, leave, enter) =
                (seats[seat].slot, lists[0].as_slice(), lists[1].as_slice());
            output.sinks.hand_out(Diff { sight, observer, leave, enter, reparented: &[] });
            (lists[0].len, lists[1].len) = (0, 0);
        }
    }
}
