//! Refreshing the dirty eyes: those of each sector together, and then the loose ones.

use super::Scratch;
use super::batch::Source;
use super::filing::drop_leavers;
use super::in_place::Flips;
use super::output::{Output, Sinks};
use super::pipeline::Pipeline;
use super::row::Row;
use super::scratch::Columns;
use super::seating::{seat, set_limit};
use super::teams::{leave_out_members, pool_zones};
use crate::kernel::Slots;
use crate::sectors::{Role, SeatFlags, SectorFlags};
use crate::sight::{Candidates, Eye, Sight, Tables, Viewer, Zones};
use crate::storage::Storage;
use crate::store::{PairStore, Status};
use crate::tables::When;

pub(super) struct Visit<'a, S: Storage> {
    pub pipeline: Pipeline<'a, S>,
    tables: &'a Tables<S>,
    pub(super) columns: &'a mut Columns<S>,
    /// For a batch of seats.
    pub(super) flips: Flips<'a>,
    zones: &'a mut [Zones],
    /// For one eye, or for a team.
    pub(super) own_zones: &'a mut [Zones],
    /// Every seat is dirty.
    pub(super) is_busy: bool,
}

impl<'a, S: Storage> Visit<'a, S> {
    pub(super) fn new(
        tables: &'a Tables<S>,
        sight: &'a Sight<'a>,
        store: &'a mut PairStore<S>,
        scratch: &'a mut Scratch<S>,
        is_busy: bool,
        sinks: Sinks<'a>,
    ) -> Self {
        let Scratch {
            lists: [leave, enter],
            slots,
            lane_of,
            bits,
            keys,
            ranked,
            columns,
            flipped,
            counts,
            zones,
        } = scratch;
        let flips = Flips { lanes: flipped, counts };
        let (row, own_zones) = Row::new(sight, [slots, lane_of, keys], bits, ranked);
        let output = Output {
            sight,
            sinks,
            leave: Slots::new(leave),
            enter: Slots::new(enter),
            reparented: 0,
        };
        let (queue, max_pairs) = (tables.entities.queue(), tables.config.max_pairs());
        let pipeline = Pipeline { sight, store, row, output, queue, max_pairs };
        Self { pipeline, tables, columns, flips, zones, own_zones, is_busy }
    }

    /// The sectors to look at, each as its position here. In a quiet tick the list can grow meanwhile.
    #[inline(always)]
    pub(super) fn sector_at(&self, position: usize) -> Option<u32> {
        let sectors = &self.pipeline.store.sectors;
        match self.is_busy {
            true => (position < sectors.table().rows.len()).then_some(position as u32),
            false => sectors.worklist().get(position).copied(),
        }
    }

    /// Refreshes the sectors of space, on this thread.
    pub fn sectors(&mut self) {
        let mut position = 0;
        while let Some(sector) = self.sector_at(position) {
            position += 1;
            if let Some(next) = self.sector_at(position) {
                self.pipeline.store.sectors.table().prefetch(next);
            }
            self.sector(sector, None);
        }
    }

    /// Whether it is an open sector of space with some dirty seat.
    #[inline(always)]
    pub(super) fn has_eyes_to_test(&self, sector: u32) -> bool {
        let header = &self.pipeline.store.sectors.table().rows[sector as usize];
        header.flags.contains(SectorFlags::OPEN)
            && header.key.team().is_none()
            && (self.is_busy || header.flags.contains(SectorFlags::DIRTY))
    }

    /// `tested` has the zones of all its dirty seats, if another thread has worked them out.
    pub(super) fn sector(&mut self, sector: u32, tested: Option<&mut [Zones]>) {
        let (sight, has_eyes) = (self.pipeline.sight, self.has_eyes_to_test(sector));
        let is_crowd = has_eyes && sight.in_use.caps > 0 && self.capped_in_crowd(sector).is_some();
        let Self { pipeline, columns, zones, flips, .. } = self;
        let (sectors, mut candidates) = (&mut pipeline.store.sectors, Candidates::default());
        if has_eyes {
            let view = sectors.table().get(sector);
            pipeline.row.visit(view);
            if tested.is_none() || sight.in_use.caps | sight.in_use.unusual != 0 {
                candidates = columns.gather(sight, view, sectors.limit > 0).unwrap_or_default();
            }
        }
        let header = sectors.header_mut(sector);
        if header.flags.contains(SectorFlags::OPEN | SectorFlags::HAS_LEAVERS) {
            header.flags -= SectorFlags::HAS_LEAVERS;
            drop_leavers(sight, pipeline.store, sector, candidates.places);
        }
        if has_eyes {
            let source = tested.map_or(Source::Untested(zones), Source::Tested);
            pipeline.seats(sector, source, &candidates, flips, self.is_busy);
            let header = pipeline.store.sectors.header_mut(sector);
            (header.flags, header.changed_at) =
                (header.flags - SectorFlags::DIRTY, sight.tick as u32);
        }
        if is_crowd {
            let seats = pipeline.store.sectors.get_mut(sector).seats;
            seats.iter_mut().for_each(|seat| seat.flags -= SeatFlags::REFRESHED);
        }
    }

    /// Refreshes the loose observers that are dirty. Returns false if it stopped to seat the rest,
    /// which it does once the pairs have outgrown a reservation, as sectors may then grow too.
    pub(super) fn loose_observers(&mut self) -> bool {
        let (sight, was_reserved) = (self.pipeline.sight, self.pipeline.store.sectors.limit == 0);
        let is_busy = core::mem::take(&mut self.is_busy);
        let slots =
            0..if self.pipeline.store.loose > 0 { sight.entities.records.len() as u32 } else { 0 };
        let mut is_seating = false;
        for slot in slots {
            let Pipeline { store, row, output, .. } = &mut self.pipeline;
            let status = store.status(slot);
            if !status.contains(Status::LOOSE_OBSERVER)
                || !(is_busy || status.contains(Status::DIRTY))
            {
                continue;
            }
            if S::HAS_SPARE && was_reserved && (is_seating || !store.is_reserved()) {
                if !core::mem::replace(&mut is_seating, true) {
                    set_limit(self.tables, store);
                }
                store.set_status(slot, Status::DIRTY, true);
                seat(sight, store, Role::Observer, slot, output.leave.room);
                continue;
            }
            row.clear();
            match Viewer::new(sight, slot, When::Next).team().filter(|_| S::HAS_RULES) {
                Some(team) => {
                    pool_zones(sight, store, team, row, self.own_zones);
                    leave_out_members(team, row, self.own_zones);
                }
                None => {
                    Eye::new(sight, slot, When::Next)
                        .search(&mut |slots, zones| row.carry(slots, zones, self.own_zones));
                    row.leave_out(slot, self.own_zones);
                }
            }
            self.pipeline.refresh_alone(slot, None, self.own_zones);
        }
        !is_seating
    }
}
