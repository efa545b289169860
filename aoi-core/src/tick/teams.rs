//! Refreshing the observers that borrow eyes. A team's zones are the union of its eyes' zones.

use super::batch::Source;
use super::row::Row;
use super::seating::evict;
use super::visit::Visit;
use crate::kernel::{Bits, WORD};
use crate::sectors::{Role, SectorFlags, Team};
use crate::sight::{Candidates, Eye, Sight, Zones, leave_out};
use crate::storage::Storage;
use crate::store::{PairStore, Status};
use crate::tables::When;

impl<S: Storage> Visit<'_, S> {
    /// Refreshes the teams' sectors. The sectors of space must have been refreshed.
    pub(super) fn teams(&mut self) {
        let mut position = 0;
        while let Some(sector) = self.sector_at(position).filter(|_| self.pipeline.sight.has_rules)
        {
            position += 1;
            let header = self.pipeline.store.sectors.header_mut(sector);
            let Some(team) = header.key.team().filter(|_| header.flags.contains(SectorFlags::OPEN))
            else {
                continue;
            };
            let is_resighted = self.is_busy || header.flags.contains(SectorFlags::RESIGHTED);
            if is_resighted || header.flags.contains(SectorFlags::DIRTY) {
                header.flags -= SectorFlags::DIRTY | SectorFlags::RESIGHTED;
                header.changed_at = self.pipeline.sight.tick as u32;
                if self.team(sector, team, is_resighted).is_none() {
                    evict(self.pipeline.store, sector);
                }
            }
        }
    }

    /// `None` if there is no room to list all that the team sees.
    fn team(&mut self, sector: u32, team: Team, is_resighted: bool) -> Option<()> {
        let (pipeline, zones) = (&mut self.pipeline, &mut *self.own_zones);
        let (sight, store, row) = (pipeline.sight, &mut *pipeline.store, &mut pipeline.row);
        row.visit(store.sectors.table().get(sector));
        row.load(store.sectors.table().get(sector));
        pool_zones(sight, store, team, row, zones);

        // What has newly come into sight moves from its private lane to one of the sector's.
        let mut new = [0; 2];
        for lane in row.private() {
            if lane.is_multiple_of(WORD) {
                new = core::mem::take(&mut zones[lane / WORD]);
            }
            let to = store.sectors.add_candidate(sector, row.slots[lane])?;
            for (lanes, new) in zones[to / WORD].iter_mut().zip(new) {
                *lanes |= (new >> (lane % WORD) & 1) << (to % WORD);
            }
            row.adopt(lane, to);
        }
        row.share_words(store.sectors.table().get(sector).used.len());
        if is_resighted {
            let used = store.sectors.get_mut(sector).used;
            used.iter_mut()
                .zip(&*zones)
                .for_each(|(used, [inside, within_band])| *used &= inside | within_band);
            store.sectors.note_free_lanes(sector, 0);
        }
        leave_out_members(team, row, zones);

        pipeline.seats(
            sector,
            Source::Pooled(zones),
            &Candidates::default(),
            &mut self.flips,
            is_resighted,
        );
        Some(())
    }
}

/// Fills `zones` with what any eye of a team has in each of its own, by the lanes of `row`.
pub(super) fn pool_zones<S: Storage>(
    sight: &Sight<'_>,
    store: &mut PairStore<S>,
    team: Team,
    row: &mut Row<'_>,
    zones: &mut [Zones],
) {
    zones[..row.words()].fill([0; 2]);
    sight.for_each_eye_of(team, When::Next, |eye| {
        match store.sectors.table().home(Role::Lender, eye) {
            Some(home) => {
                for (slots, stack) in
                    store.sectors.table().get(home.sector).stacks(home.seat as usize)
                {
                    row.carry(slots, [stack[0], stack[1]], zones);
                }
            }
            None => {
                // The next tick gives it a seat, if there is room.
                store.set_status(eye, Status::LOOSE_LENDER, true);
                Eye::lent(sight, eye, When::Next)
                    .search(&mut |slots, own| row.carry(slots, own, zones));
            }
        }
    });
}

/// No member sees itself by place, nor what it is tied to as a member.
pub(super) fn leave_out_members(team: Team, row: &mut Row<'_>, zones: &mut [Zones]) {
    let sight = row.sight;
    let is_member = |target: u32| match team {
        Team::Owner(owner) => sight.traits(target, When::Next).owner == Some(sight.id(owner)),
        Team::Group(group) => sight.traits(target, When::Next).group == Some(group),
    };
    for (word, zones) in zones[..row.words()].iter_mut().enumerate() {
        let linked = Bits((zones[0] | zones[1]) & row.marked[word].linked);
        let members = linked
            .fold(0, |members, bit| members | u64::from(is_member(row.slots_of(word)[bit])) << bit);
        leave_out(zones, members);
    }
    if let Team::Owner(owner) = team {
        row.leave_out(owner, zones);
    }
}
