//! Refreshing the dirty seats of one sector, some at a time.

use super::dirty::mark_team;
use super::in_place::{Flips, InPlace};
use super::pipeline::Pipeline;
use super::seating::unseat;
use crate::kernel::{Bits, WORD, prefetch, with_lanes};
use crate::sectors::{Home, Role, Seat, SeatFlags, SectorView};
use crate::sight::{Candidates, Eye, Sight, Zones};
use crate::storage::Storage;
use crate::tables::When;

/// Up to a word of seats, with their zones.
pub(super) struct Batch<'a> {
    /// The seat from which the bits of `seats` count.
    pub first: usize,
    pub seats: u64,
    pub zones: &'a mut [Zones],
    /// The words from one seat's zones to the next's, as for their rows. Zero if they all have the same.
    pub stride: usize,
}

impl Batch<'_> {
    /// The dirty ones among some `seats`, of which there are at most a word.
    #[inline(always)]
    pub fn dirty(seats: &[Seat], is_busy: bool) -> u64 {
        seats.iter().rev().fold(0, |bits, seat| bits << 1 | u64::from(seat.is_dirty(is_busy)))
    }

    /// The place step. It only reads the world.
    pub fn look(&mut self, sight: &Sight<'_>, sector: SectorView<'_>, candidates: &Candidates<'_>) {
        let (seats, words, width) = (&sector.seats[self.first..], sector.used.len(), self.stride);
        let all = &mut self.zones[..(WORD - self.seats.leading_zeros() as usize) * width];
        if words < width {
            all.fill([0; 2]);
        }
        let (candidates, dirty) =
            (Candidates { used: sector.used, ..*candidates }, Bits(self.seats));
        if candidates.places.len() < words {
            // The sector is too large for the columns that were reserved.
            for index in dirty {
                let eye = Eye::of_seat(sight, &seats[index]);
                for ((zones, slots), used) in
                    all[index * width..].iter_mut().zip(sector.slots).zip(sector.used)
                {
                    *zones = eye.look_at(slots).map(|lanes| lanes & used);
                }
            }
            return;
        }
        with_lanes!(sight.machine, |simd| {
            let candidates = Candidates {
                used: &candidates.used[..words],
                places: &candidates.places[..words],
                ..candidates
            };
            for index in dirty {
                let zones = &mut all[index * width..][..words];
                Eye::of_seat(sight, &seats[index]).look::<_, true>(simd, &candidates, zones);
            }
        });
    }
}

/// Where the zones of a sector's seats come from.
pub(super) enum Source<'a> {
    /// They are still to be tested, with this for room.
    Untested(&'a mut [Zones]),
    /// Another thread has tested those of every dirty seat.
    Tested(&'a mut [Zones]),
    /// All seats have these.
    Pooled(&'a mut [Zones]),
}

impl<S: Storage> Pipeline<'_, S> {
    /// Takes the dirty seats of the sector that the row visits to their diffs.
    pub(super) fn seats(
        &mut self,
        sector: u32,
        mut source: Source<'_>,
        candidates: &Candidates<'_>,
        flips: &mut Flips<'_>,
        is_busy: bool,
    ) {
        let view = self.store.sectors.table().get(sector);
        let (seats, words) = (view.seats.len(), view.width);
        let len = (flips.lanes.len() / words.max(1)).min(WORD);
        let is_untested = matches!(source, Source::Untested(_));
        for first in (0..seats).step_by(len) {
            let view = self.store.sectors.table().get(sector);
            let (zones, stride) = match &mut source {
                Source::Untested(room) => (&mut **room, words),
                Source::Tested(zones) => (&mut zones[first * words..], words),
                Source::Pooled(zones) => (&mut **zones, 0),
            };
            let dirty = Batch::dirty(&view.seats[first..seats.min(first + len)], is_busy);
            if dirty == 0 {
                continue;
            }
            let mut batch = Batch { first, seats: dirty, zones, stride };
            if is_untested {
                batch.look(self.sight, view, candidates);
            }
            let marked = if self.sight.has_gates() { self.row.load(view) } else { &[] };
            let room = self.max_pairs.saturating_sub(self.store.len());
            let mut in_place = InPlace {
                sight: self.sight,
                sector: self.store.sectors.get_mut(sector),
                marked,
                room,
            };
            in_place.run(&mut batch, flips, &mut self.output);
            let left = in_place.room;
            self.store.sectors.totals.pairs = self.store.sectors.totals.pairs + room - left;
            if batch.seats != 0 {
                self.all_steps(sector, batch, candidates, is_busy);
            }
        }
    }

    fn all_steps(
        &mut self,
        sector: u32,
        batch: Batch<'_>,
        candidates: &Candidates<'_>,
        is_busy: bool,
    ) {
        let table = self.store.sectors.table();
        let view = table.get(sector);
        for seat in Bits(batch.seats).map(|index| &view.seats[batch.first + index]) {
            prefetch(self.sight.entities.records, seat.slot);
            if let Some(old) = table.home(Role::Observer, seat.slot)
                && seat.flags.contains(SeatFlags::ARRIVED)
            {
                table.prefetch_seat(old);
            }
        }
        self.row.load(view);
        let words = view.used.len();
        for index in Bits(batch.seats) {
            let home = Home { sector, seat: (batch.first + index) as u32 };
            let seat = self.store.sectors.seat_mut(home);
            let zones = &mut batch.zones[index * batch.stride..][..words];
            let Seat { slot, flags, .. } = *seat;
            if flags.contains(SeatFlags::LENDER) {
                self.lend(home, zones, is_busy);
            } else {
                if seat.own_lane == Seat::NO_LANE && batch.stride > 0 {
                    seat.own_lane =
                        self.row.leave_out(slot, zones).map_or(Seat::NO_LANE, |lane| lane as u32);
                }
                self.refresh(slot, Some(home), zones, candidates);
            }
        }
    }

    /// Stores a lender's zones, and tells its teams if they must look again.
    #[inline]
    fn lend(&mut self, home: Home, zones: &[Zones], is_busy: bool) {
        let (sight, mut sector) = (self.sight, self.store.sectors.get_mut(home.sector));
        let (planes, row, mut news) = (sector.planes, sector.row(home.seat as usize), 0);
        for (word, (&[inside, within_band], marked)) in
            zones.iter().zip(&*self.row.marked).enumerate()
        {
            news |= core::mem::replace(&mut row[word * planes], inside) ^ inside
                | core::mem::replace(&mut row[word * planes + 1], within_band) ^ within_band
                | (inside | within_band) & marked.redefined;
        }
        let seat = &mut sector.seats[home.seat as usize];
        let (Seat { slot, flags, .. }, position) =
            (*seat, sight.entities.position(seat.slot, When::Next));
        (seat.flags, seat.position) = (flags - (SeatFlags::DIRTY | SeatFlags::ARRIVED), position);
        let is_ranked = sight.in_use.caps | sight.in_use.budgets != 0;
        if flags.contains(SeatFlags::ARRIVED) || !is_busy && (news != 0 || is_ranked) {
            let mut has_team = false;
            sight.for_each_team_of(slot, When::Next, |team| {
                has_team = true;
                mark_team(sight, self.store, team);
            });
            if !has_team {
                unseat(self.store, Role::Lender, slot, home);
            }
        }
    }
}
