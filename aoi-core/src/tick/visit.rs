//! Refreshing the dirty eyes: those of each sector together, and then the loose ones.

use core::ops::Range;

use super::Scratch;
use super::dirty::mark_team;
use super::filing::drop_leavers;
use super::in_place::{Flip, InPlace};
use super::output::{Output, Sinks};
use super::pipeline::Pipeline;
use super::row::{REDEFINED, Row};
use super::scratch::Columns;
use super::seating::{seat, set_limit, unseat};
use super::teams::{leave_out_members, pool_zones};
use crate::kernel::{Bits, Slots, WORD, low_bits, with_lanes};
use crate::sectors::{Home, Role, Seat, SeatFlags, SectorFlags, SectorView};
use crate::sight::{Candidates, Eye, Sight, Tables, Viewer, Zones};
use crate::storage::Storage;
use crate::store::{PairStore, Status};
use crate::tables::When;

/// Some dirty seats of one sector, which are tested together.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    /// A multiple of 64, from which the bits of `seats` count.
    first: usize,
    seats: u64,
}

impl Batch {
    /// The next batch among the seats of `rest`, if its zones may take `room` words.
    #[inline(always)]
    pub fn next(
        sector: SectorView<'_>,
        rest: &mut Range<usize>,
        is_busy: bool,
        room: usize,
    ) -> Option<Self> {
        let (first, most) = (rest.start / WORD * WORD, room / sector.used.len().max(1));
        let end = rest.end.min(first + WORD).min(rest.start + most);
        let seats = (rest.start..end)
            .fold(0, |bits, it| bits | u64::from(sector.seat(it).is_dirty(is_busy)) << (it % WORD));
        (core::mem::replace(&mut rest.start, end) < end).then_some(Self { first, seats })
    }

    #[inline(always)]
    pub fn seats(self) -> impl Iterator<Item = usize> {
        Bits(self.seats).map(move |bit| self.first + bit)
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.seats.count_ones() as usize
    }
}

/// Where the zones of a batch come from.
#[derive(Clone, Copy, Default)]
pub(super) struct Source<'a> {
    /// The sector's candidates, if they are gathered.
    pub candidates: Candidates<'a>,
    /// Zones that are already known. Each seat's start this many words after those of the one before.
    pub known: Option<(&'a [Zones], usize)>,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn known_for(&self, batch: Batch, seat: usize, words: usize) -> Option<&'a [Zones]> {
        let (zones, stride) = self.known?;
        let position = (batch.seats & low_bits(seat % WORD)).count_ones() as usize;
        Some(&zones[position * stride..][..words])
    }
}

pub(crate) struct Visit<'a, S: Storage> {
    pub pipeline: Pipeline<'a, S>,
    tables: &'a Tables<S>,
    pub(super) columns: &'a mut Columns<S>,
    pub(super) flips: &'a mut [Flip],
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
        let Scratch { lists: [leave, enter], slots, lane_of, bits, states, ranked, columns, flips } =
            scratch;
        let (row, own_zones) = Row::new(sight, [slots, lane_of], bits, states, ranked);
        let output = Output {
            sight,
            sinks,
            leave: Slots::new(leave),
            enter: Slots::new(enter),
            reparented: 0,
        };
        let (queue, max_pairs) = (tables.entities.queue(), tables.config.max_pairs());
        let pipeline = Pipeline { sight, store, row, output, queue, max_pairs };
        Self { pipeline, tables, columns, flips, own_zones, is_busy }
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
    pub(super) fn sector(&mut self, sector: u32, mut tested: Option<&[Zones]>) {
        let (sight, is_busy) = (self.pipeline.sight, self.is_busy);
        let mut gathered = 0;
        if self.has_eyes_to_test(sector) {
            if sight.in_use.caps > 0 {
                self.capped_in_crowd(sector);
            }
            let Self { pipeline, columns, own_zones, flips, .. } = self;
            let (view, may_grow) =
                (pipeline.store.sectors.table().get(sector), pipeline.store.sectors.limit > 0);
            let (words, mut rest) = (view.used.len(), 0..view.seat_count());
            pipeline.row.clear();
            let is_read = tested.is_none() || sight.in_use.caps | sight.in_use.unusual != 0;
            let mut floor = None;
            if is_read && let Some(candidates) = columns.gather(sight, view, may_grow) {
                (gathered, floor) = (words, candidates.floor);
            }
            let candidates = Candidates { floor, ..columns.gathered(sight, gathered) };
            while let Some(batch) = Batch::next(
                pipeline.store.sectors.table().get(sector),
                &mut rest,
                is_busy,
                flips.len() - 1,
            ) {
                let known =
                    tested.as_mut().and_then(|tested| tested.split_off(..batch.len() * words));
                let source = Source { candidates, known: known.map(|zones| (zones, words)) };
                pipeline.batch(sector, batch, &source, (flips, own_zones), is_busy);
            }
            let header = pipeline.store.sectors.header_mut(sector);
            (header.flags, header.changed_at) =
                (header.flags - SectorFlags::DIRTY, sight.tick as u32);
        }
        let flags = &mut self.pipeline.store.sectors.header_mut(sector).flags;
        if flags.contains(SectorFlags::OPEN | SectorFlags::HAS_LEAVERS) {
            *flags -= SectorFlags::HAS_LEAVERS;
            drop_leavers(
                sight,
                self.pipeline.store,
                sector,
                self.columns.gathered(sight, gathered).places,
            );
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

/// The place step for a batch of seats. It only reads the world.
pub(super) fn look(
    sight: &Sight<'_>,
    sector: SectorView<'_>,
    gathered: Option<Candidates<'_>>,
    batch: Batch,
    zones: &mut [Zones],
) {
    with_lanes!(sight.machine, |simd| {
        for (index, zones) in batch.seats().zip(zones.chunks_exact_mut(sector.used.len().max(1))) {
            let seat = sector.seat(index);
            let eye = Eye::of_seat(sight, &seat);
            match &gathered {
                Some(candidates) => eye.look::<_, true>(
                    simd,
                    &Candidates { used: sector.used, ..*candidates },
                    zones,
                ),
                None => gather_and_look(&eye, sector, zones),
            }
            if let Some(own) = zones.get_mut(seat.own_lane as usize / WORD) {
                *own = own.map(|lanes| lanes & !(1 << (seat.own_lane as usize % WORD)));
            }
        }
    });
}

/// For a sector that is too large for the columns that were reserved.
#[cold]
fn gather_and_look(eye: &Eye<'_>, sector: SectorView<'_>, zones: &mut [Zones]) {
    for ((zones, slots), used) in zones.iter_mut().zip(sector.slots).zip(sector.used) {
        *zones = eye.look_at(slots).map(|lanes| lanes & used);
    }
}

impl<S: Storage> Pipeline<'_, S> {
    /// Takes a batch of seats to their diffs.
    pub(super) fn batch(
        &mut self,
        sector: u32,
        batch: Batch,
        source: &Source<'_>,
        (flips, zones): (&mut [Flip], &mut [Zones]),
        is_busy: bool,
    ) {
        let (sight, view) = (self.sight, self.store.sectors.table().get(sector));
        let (words, mut others) = (view.used.len(), batch.seats);
        let gathered = Some(source.candidates).filter(|it| it.places.len() == words);
        if gathered.is_some() || source.known.is_some() {
            let marked = if sight.has_gates() { self.row.load(view) } else { &[] };
            let room = self.max_pairs.saturating_sub(self.store.len());
            let mut in_place = InPlace {
                sight,
                sector: self.store.sectors.get_mut(sector),
                marked,
                flips,
                zones,
                room,
            };
            others = in_place.run(batch, source, &mut self.output);
            let left = in_place.room;
            self.store.sectors.totals.pairs = self.store.sectors.totals.pairs + room - left;
        }
        let (others, table) = (Batch { seats: others, ..batch }, self.store.sectors.table());
        let arrivals = others
            .seats()
            .map(|index| table.get(sector).seat(index))
            .filter(|it| it.flags.contains(SeatFlags::ARRIVED));
        arrivals
            .filter_map(|seat| table.home(Role::Observer, seat.slot))
            .for_each(|home| table.prefetch_seat(home));
        for index in others.seats() {
            let (view, home) =
                (self.store.sectors.table().get(sector), Home { sector, seat: index as u32 });
            let seat = view.seat(index);
            if seat.flags.contains(SeatFlags::REFRESHED) {
                self.store
                    .sectors
                    .get_mut(sector)
                    .change_seat(index, |seat| seat.flags -= SeatFlags::REFRESHED);
                continue;
            }
            self.row.load(view);
            let zones = source.known_for(batch, index, words).unwrap_or_else(|| {
                look(
                    sight,
                    view,
                    gathered,
                    Batch { seats: 1 << (index % WORD), ..batch },
                    &mut zones[..words],
                );
                &zones[..words]
            });
            match seat.role() {
                Role::Observer => self.refresh(seat.slot, Some(home), zones, &source.candidates),
                Role::Lender => self.lend(seat, home, zones, is_busy),
            }
        }
    }

    /// Stores a lender's zones, and tells its teams if they must look again.
    #[inline]
    fn lend(&mut self, seat: Seat, home: Home, zones: &[Zones], is_busy: bool) {
        let (sight, mut sector) = (self.sight, self.store.sectors.get_mut(home.sector));
        let mut news = 0;
        for zone in 0..2 {
            for ((stored, zones), marked) in
                sector.row(zone, home.seat as usize).iter_mut().zip(zones).zip(&*self.row.marked)
            {
                news |= core::mem::replace(stored, zones[zone]) ^ zones[zone]
                    | zones[zone] & marked[REDEFINED];
            }
        }
        sector.change_seat(home.seat as usize, |seat| {
            seat.flags -= SeatFlags::DIRTY | SeatFlags::ARRIVED;
            seat.position = sight.entities.position(seat.slot, When::Next);
        });
        let is_ranked = sight.in_use.caps | sight.in_use.budgets != 0;
        if seat.flags.contains(SeatFlags::ARRIVED) || !is_busy && (news != 0 || is_ranked) {
            let mut has_team = false;
            sight.for_each_team_of(seat.slot, When::Next, |team| {
                has_team = true;
                mark_team(sight, self.store, team);
            });
            if !has_team {
                unseat(self.store, Role::Lender, seat.slot, home);
            }
        }
    }
}
