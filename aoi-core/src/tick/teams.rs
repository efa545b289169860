//! Refreshing the observers that borrow eyes. A team's zones are the union of its eyes' zones.

use super::alone::Given;
use super::row::Row;
use super::seating::evict;
use super::visit::Visit;
use crate::kernel::{Bits, WORD};
use crate::sectors::{Role, SectorFlags, Team};
use crate::sight::{Candidates, Eye, leave_out};
use crate::storage::Storage;
use crate::store::{PairStore, Status};
use crate::tables::When;

impl<S: Storage> Visit<'_, S> {
    /// Refreshes the teams' sectors. The sectors of space must have been refreshed.
    pub fn teams(&mut self) {
        let (is_busy, mut position) = (self.worker.is_busy, 0);
        while let Some(sector) = self.store.sectors.listed(position) {
            position += 1;
            let header = self.store.sectors.header_mut(sector);
            if let Some(team) = header.key.team()
                && header.flags.contains(SectorFlags::OPEN)
                && header.flags.intersects(SectorFlags::DIRTY | SectorFlags::RESIGHTED)
            {
                self.worker.is_busy = is_busy || header.flags.contains(SectorFlags::RESIGHTED);
                header.flags -= SectorFlags::DIRTY;
                header.changed_at = self.worker.sight.tick as u32;
                if self.team(sector, team).is_none() {
                    evict(self.store, sector);
                }
            }
        }
        self.worker.is_busy = is_busy;
    }

    /// `None` if there is no room to list all that the team sees.
    fn team(&mut self, sector: u32, team: Team) -> Option<()> {
        let (store, row) = (&mut *self.store, &mut self.worker.row);
        row.clear();
        row.load(store.sectors.table().get(sector));
        pool_zones(store, team, row);

        // What has newly come into sight moves from its private lane to one of the sector's.
        let mut new = [0; 2];
        for lane in row.private() {
            if lane.is_multiple_of(WORD) {
                new = core::mem::take(&mut row.zones[lane / WORD]);
            }
            let to = store.sectors.add_candidate(sector, row.slots[lane])?;
            for (lanes, new) in row.zones[to / WORD].iter_mut().zip(new) {
                *lanes |= (new >> (lane % WORD) & 1) << (to % WORD);
            }
            row.adopt(lane, to);
        }
        let view = store.sectors.get_mut(sector);
        let seats = view.seats.len();
        row.share_words(view.used.len());
        if self.worker.is_busy {
            for (used, [inside, within_band]) in view.used.iter_mut().zip(&*row.zones) {
                *used &= inside | within_band;
            }
            store.sectors.header_mut(sector).note_free_lanes(0);
        }
        leave_out_members(team, row);

        let flags =
            self.in_place(seats, |it| it.worker.seats(&mut it.store.sectors.get_mut(sector), None));
        self.store.sectors.header_mut(sector).flags |= flags;
        self.for_each_alone(sector, |visit, home, seat| {
            visit.refresh_alone(seat.slot, Given::Sector(home, &Candidates::default()))
        });
        Some(())
    }
}

/// Fills the zones of `row` with what any eye of a team has in each of its own.
pub(super) fn pool_zones<S: Storage>(store: &mut PairStore<S>, team: Team, row: &mut Row<'_, S>) {
    let (sight, words) = (row.sight, row.words());
    row.zones[..words].fill([0; 2]);
    sight.for_each_eye_of(team, When::Next, |eye| {
        if let Some(home) = store.sectors.table().home(Role::Lender, eye) {
            let sector = store.sectors.table().get(home.sector);
            let lent = sector.row(home.seat as usize);
            for (word, slots) in sector.slots.iter().enumerate() {
                let zones = [lent.word(0, word), lent.word(1, word)];
                if zones != [0; 2] {
                    row.carry_zones(slots, zones);
                }
            }
        } else {
            // The next tick gives it a seat, if there is room.
            store.set_status(eye, Status::LOOSE_LENDER, true);
            Eye::lent(sight, eye, When::Next).search(&mut |slots, own| row.carry_zones(slots, own));
        }
    });
}

/// No member sees itself by place, nor what it is tied to as a member.
pub(super) fn leave_out_members<S: Storage>(team: Team, row: &mut Row<'_, S>) {
    let sight = row.sight;
    let is_member = |target: u32| match team {
        Team::Owner(owner) => sight.traits(target, When::Next).owner == Some(sight.id(owner)),
        Team::Group(group) => sight.traits(target, When::Next).group == Some(group),
    };
    let words = row.words();
    for (word, zones) in row.zones[..words].iter_mut().enumerate() {
        let linked = Bits((zones[0] | zones[1]) & row.marked[word].linked);
        let members = linked.fold(0, |members, bit| {
            members | u64::from(is_member(row.slots[word * WORD + bit])) << bit
        });
        leave_out(zones, members);
    }
    if let Team::Owner(owner) = team {
        row.leave_out(owner);
    }
}
