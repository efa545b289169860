//! Going through the dirty seats of the sectors of space: first in place, and then alone.

use super::alone::Given;
use super::dirty::mark_team;
use super::in_place::{Worker, look};
use super::scratch::Columns;
use super::seating::unseat;
use crate::kernel::WORD;
use crate::sectors::{Home, Role, Seat, SeatFlags, SectorFlags};
use crate::sight::{Candidates, leave_out};
use crate::storage::Storage;
use crate::store::PairStore;
use crate::tables::When;

/// The calling thread's worker, with all that is remembered.
pub(super) struct Visit<'a, S: Storage> {
    pub worker: Worker<'a, S>,
    pub store: &'a mut PairStore<S>,
    /// The entities with a staged change other than a move.
    pub queue: &'a [u32],
    pub max_pairs: usize,
}

impl<S: Storage> Visit<'_, S> {
    /// Runs `work`, which refreshes up to this many seats in place, within `max_pairs`.
    pub fn in_place<T>(&mut self, seats: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        self.worker.allowance = self.max_pairs.saturating_sub(self.store.len()) / seats.max(1);
        let outcome = work(self);
        let pairs = &mut self.store.sectors.totals.pairs;
        *pairs = pairs.wrapping_add_signed(core::mem::take(&mut self.worker.gained));
        outcome
    }

    /// Visits the sectors of space on this thread.
    pub fn sectors(&mut self, columns: &mut Columns<S>) {
        let (sectors, mut position) = (&mut self.store.sectors, 0);
        while let Some(sector) = sectors.listed(position) {
            position += 1;
            if let Some(next) = sectors.listed(position) {
                sectors.table().prefetch(next);
            }
            self.worker.visit(sectors, sector, columns);
        }
    }

    /// Refreshes the seats that those visits have left.
    pub fn seats_alone(&mut self, columns: &mut Columns<S>) {
        let (sight, mut position) = (self.worker.sight, 0);
        while let Some(sector) = self.store.sectors.listed(position) {
            position += 1;
            let header = self.store.sectors.header_mut(sector);
            if !header.flags.contains(SectorFlags::OPEN | SectorFlags::ALONE)
                || header.key.team().is_some()
            {
                continue;
            }
            if sight.in_use.caps > 0 {
                self.capped_in_crowd(sector, columns);
            }
            let seats = self.store.sectors.table().get(sector).seats;
            let mut candidates = Candidates::default();
            if seats.iter().any(|it| it.is_alone() && it.role() == Role::Observer) {
                let view = self.store.sectors.table().get(sector);
                candidates = columns.gather(sight, view, self.worker.may_grow).unwrap_or_default();
            }
            self.worker.row.clear();
            self.for_each_alone(sector, |visit, home, seat| match seat.role() {
                Role::Lender => visit.tell_teams(home, seat.slot),
                Role::Observer => visit.look_and_refresh(home, seat, &candidates),
            });
        }
    }

    pub fn for_each_alone(&mut self, sector: u32, mut work: impl FnMut(&mut Self, Home, Seat)) {
        let mut next = 0;
        loop {
            let seats = &self.store.sectors.table().get(sector).seats[next..];
            let Some(offset) = seats.iter().position(Seat::is_alone) else { return };
            work(self, Home { sector, seat: (next + offset) as u32 }, seats[offset]);
            next += offset + 1;
        }
    }

    fn look_and_refresh(&mut self, home: Home, seat: Seat, candidates: &Candidates<'_>) {
        let (row, view) = (&mut self.worker.row, self.store.sectors.table().get(home.sector));
        row.load(view);
        look(row.sight, view, candidates, home.seat as usize, 1, row.zones);
        let own_lane = &mut self.store.sectors.seat_mut(home).own_lane;
        if *own_lane == Seat::NO_LANE {
            *own_lane = row.find(seat.slot).map_or(Seat::NO_LANE, |lane| lane as u32);
        }
        if let Some(zones) = row.zones.get_mut(*own_lane as usize / WORD) {
            leave_out(zones, 1 << (*own_lane as usize % WORD));
        }
        self.refresh_alone(seat.slot, Given::Sector(home, candidates));
    }

    /// Has a lender's teams look again. If it has none, it gives up its seat.
    fn tell_teams(&mut self, home: Home, lender: u32) {
        let (sight, mut has_team) = (self.worker.sight, false);
        self.store.sectors.seat_mut(home).flags -= SeatFlags::ALONE | SeatFlags::ARRIVED;
        sight.for_each_team_of(lender, When::Next, |team| {
            has_team = true;
            mark_team(sight, self.store, team);
        });
        if !has_team {
            unseat(self.store, Role::Lender, lender, home);
        }
    }
}
