//! Refreshing the dirty eyes: those of each sector together, and then the loose ones.

use core::ops::Range;

use super::Scratch;
use super::dirty::mark_team;
use super::output::{Output, Sinks};
use super::pipeline::Pipeline;
use super::row::{CHILD, LINKED, Marked, REDEFINED, Row, UNUSUAL};
use super::scratch::Columns;
use super::seating::{seat, set_limit, unseat};
use crate::diff::Diff;
use crate::kernel::{Bits, Lanes, Slots, WORD, with_lanes};
use crate::sectors::{Home, Key, Role, Seat, SeatFlags, SectorFlags, SectorMut, SectorView, Territory};
use crate::sight::{Candidates, Eye, Sight, Tables, Viewer, Zones, gather_marks, visible};
use crate::storage::{Storage, Zero};
use crate::store::{PairStore, Status};
use crate::tables::{Marks, When};

/// A seat with any of these flags needs more steps than place, band and diff.
const NEEDS_ALL_STEPS: SeatFlags = SeatFlags::ARRIVED.union(SeatFlags::RELINKED).union(SeatFlags::RULED).union(SeatFlags::LENDER);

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
    pub fn next(sector: SectorView<'_>, rest: &mut Range<usize>, is_busy: bool, room: usize) -> Option<Self> {
        let (first, most) = (rest.start / WORD * WORD, room / sector.used.len().max(1));
        let end = rest.end.min(first + WORD).min(rest.start + most);
        let seats = (rest.start..end).fold(0, |bits, it| bits | u64::from(sector.seat(it).is_dirty(is_busy)) << (it % WORD));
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

pub(crate) struct Visit<'a, S: Storage> {
    pub pipeline: Pipeline<'a, S>,
    tables: &'a Tables<S>,
    columns: &'a mut Columns<S>,
    /// For a batch of seats.
    zones: &'a mut [Zones],
    pub(super) flips: &'a mut [Flip],
    /// For a team, or for a loose eye.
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
        let Scratch { lists: [leave, enter], slots, lane_of, bits, states, ranked, columns, zones, flips } = scratch;
        let (row, own_zones) = Row::new(sight, [slots, lane_of], bits, states, ranked);
        let output = Output { sight, sinks, leave: Slots::new(leave), enter: Slots::new(enter), reparented: 0 };
        let (queue, max_pairs) = (tables.entities.queue(), tables.config.max_pairs());
        let pipeline = Pipeline { sight, store, row, output, queue, max_pairs };
        Self { pipeline, tables, columns, zones, flips, own_zones, is_busy }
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
        if self.has_eyes_to_test(sector) {
            let Self { pipeline, columns, zones, flips, .. } = self;
            let (view, may_grow) = (pipeline.store.sectors.table().get(sector), pipeline.store.sectors.limit > 0);
            let (words, mut rest) = (view.used.len(), 0..view.seat_count());
            pipeline.row.load(view);
            let is_read = tested.is_none() || sight.in_use.caps | sight.in_use.unusual != 0;
            let is_gathered = is_read && columns.gather(sight, view, may_grow).is_some();
            let candidates = columns.gathered(sight, if is_gathered { words } else { 0 });
            while let Some(batch) = Batch::next(pipeline.store.sectors.table().get(sector), &mut rest, is_busy, zones.len() - 1) {
                let len = batch.len() * words;
                let zones = tested.as_mut().and_then(|tested| tested.split_off(..len)).unwrap_or_else(|| {
                    let view = pipeline.store.sectors.table().get(sector);
                    look(sight, view, is_gathered.then_some(candidates), batch, &mut zones[..len]);
                    &zones[..len]
                });
                pipeline.batch(sector, batch, (zones, words), &candidates, flips, is_busy);
            }
            let header = pipeline.store.sectors.header_mut(sector);
            (header.flags, header.changed_at) = (header.flags - SectorFlags::DIRTY, sight.tick as u32);
        }
        let flags = &mut self.pipeline.store.sectors.header_mut(sector).flags;
        if flags.contains(SectorFlags::OPEN | SectorFlags::HAS_LEAVERS) {
            *flags -= SectorFlags::HAS_LEAVERS;
            drop_leavers(sight, self.pipeline.store, sector);
        }
    }

    /// Refreshes the loose observers that are dirty. Returns false if it stopped to seat the rest,
    /// which it does once the pairs have outgrown a reservation, as sectors may then grow too.
    pub(super) fn loose_observers(&mut self) -> bool {
        let (sight, was_reserved) = (self.pipeline.sight, self.pipeline.store.sectors.limit == 0);
        let is_busy = core::mem::take(&mut self.is_busy);
        let slots = 0..if self.pipeline.store.loose > 0 { sight.entities.records.len() as u32 } else { 0 };
        let mut is_seating = false;
        for slot in slots {
            let Pipeline { store, row, output, .. } = &mut self.pipeline;
            let status = store.status(slot);
            if !status.contains(Status::LOOSE_OBSERVER) || !(is_busy || status.contains(Status::DIRTY)) {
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
                Some(team) => super::teams::pool_zones(sight, store, team, row, self.own_zones),
                None => Eye::new(sight, slot, When::Next).search(&mut |slots, zones| {
                    add_zones(row, self.own_zones, slots, zones, |target| target != slot);
                }),
            }
            row.share();
            let zones = &self.own_zones[..row.words()];
            self.pipeline.refresh(slot, None, zones, &Candidates::default());
        }
        !is_seating
    }
}

/// Adds what one eye has in its `zones` to `all`, which has a word for each of `row`.
#[inline(always)]
pub(super) fn add_zones(row: &mut Row<'_>, all: &mut [Zones], slots: &[u32], zones: Zones, counts: impl Fn(u32) -> bool) {
    for bit in Bits(zones[0] | zones[1]).filter(|&bit| counts(slots[bit])) {
        let (words, lane) = (row.words(), row.lane(slots[bit]));
        let before = if lane / WORD < words { all[lane / WORD] } else { [0; 2] };
        all[lane / WORD] = [0, 1].map(|zone| before[zone] | (zones[zone] >> bit & 1) << (lane % WORD));
    }
}

/// The place step for a batch of seats. It only reads the world.
pub(super) fn look(sight: &Sight<'_>, sector: SectorView<'_>, gathered: Option<Candidates<'_>>, batch: Batch, zones: &mut [Zones]) {
    with_lanes!(sight.machine, |simd| {
        for (index, zones) in batch.seats().zip(zones.chunks_exact_mut(sector.used.len().max(1))) {
            let seat = sector.seat(index);
            let eye = Eye::with_archetype(sight, seat.slot, sight.archetypes.get(seat.archetype), When::Next);
            let eye = Eye { is_lent: seat.role() == Role::Lender, ..eye };
            match &gathered {
                Some(candidates) => eye.look::<_, true>(simd, &Candidates { used: sector.used, ..*candidates }, zones),
                None => look_word_by_word(&eye, sector, zones),
            }
            if let Some(own) = zones.get_mut(seat.own_lane as usize / WORD) {
                *own = own.map(|lanes| lanes & !(1 << (seat.own_lane as usize % WORD)));
            }
        }
    });
}

/// For a sector that is too large for the columns that were reserved.
#[cold]
fn look_word_by_word(eye: &Eye<'_>, sector: SectorView<'_>, zones: &mut [Zones]) {
    for ((zones, slots), used) in zones.iter_mut().zip(sector.slots).zip(sector.used) {
        *zones = eye.look_at(slots).map(|lanes| lanes & used);
    }
}

impl<S: Storage> Pipeline<'_, S> {
    /// Takes a batch of seats from their zones to their diffs. Each seat's zones start `stride` words
    /// after those of the one before.
    pub(super) fn batch(
        &mut self,
        sector: u32,
        batch: Batch,
        (zones, stride): (&[Zones], usize),
        candidates: &Candidates<'_>,
        flips: &mut [Flip],
        is_busy: bool,
    ) {
        let (sight, words) = (self.sight, self.row.shared / WORD);
        let room = self.max_pairs.saturating_sub(self.store.len());
        let is_gated = sight.has_rules && (sight.in_use.unusual > 0 || !sight.links.is_empty());
        let marked = if is_gated { &self.row.marked[..words] } else { &[] };
        let mut in_place = InPlace { sight, sector: self.store.sectors.get_mut(sector), marked, flips, len: 0, room };
        let others = in_place.run(batch, zones, stride);
        let (len, left) = (in_place.len, in_place.room);
        self.store.sectors.totals.pairs = self.store.sectors.totals.pairs + room - left;
        hand_out(&flips[..len], self.row.slots, &mut self.output);

        for index in (Batch { seats: others, ..batch }).seats() {
            let position = (batch.seats & !(u64::MAX << (index % WORD))).count_ones() as usize;
            let (zones, home) = (&zones[position * stride..][..words], Home { sector, seat: index as u32 });
            let seat = self.store.sectors.table().get(sector).seat(index);
            match seat.role() {
                Role::Observer => self.refresh(seat.slot, Some(home), zones, candidates),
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
            for ((stored, zones), marked) in sector.row(zone, home.seat as usize).iter_mut().zip(zones).zip(&*self.row.marked) {
                news |= core::mem::replace(stored, zones[zone]) ^ zones[zone] | zones[zone] & marked[REDEFINED];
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

/// The band step, done in the rows themselves.
struct InPlace<'a> {
    sight: &'a Sight<'a>,
    sector: SectorMut<'a>,
    /// Empty if no target has a gate or a family.
    marked: &'a [Marked],
    flips: &'a mut [Flip],
    len: usize,
    /// The pairs that can still be stored.
    room: usize,
}

impl InPlace<'_> {
    /// Returns the seats of `batch` for which some other step has work to do. Those it leaves as they were.
    fn run(&mut self, batch: Batch, zones: &[Zones], stride: usize) -> u64 {
        with_lanes!(self.sight.machine, |_simd| match self.marked {
            [] => self.band::<false>(batch, zones, stride),
            _ => self.band::<true>(batch, zones, stride),
        })
    }

    #[inline(always)]
    fn band<const IS_GATED: bool>(&mut self, batch: Batch, zones: &[Zones], stride: usize) -> u64 {
        let (mut others, mut len, mut room) = (0, self.len, self.room);
        let positions = self.sight.entities.positions[When::Next as usize];
        for (position, index) in batch.seats().enumerate() {
            let Seat { slot: observer, flags, pairs: pairs_before, .. } = self.sector.seat(index);
            if flags.intersects(NEEDS_ALL_STEPS) {
                others |= 1 << (index % WORD);
                continue;
            }
            let derived = if flags.contains(SeatFlags::WHOLE) { 0 } else { u64::MAX };
            let (row, start) = (self.sector.row(0, index), len);
            let (mut pairs, mut doubtful) = (0, 0);
            for (word, (lanes, &zones)) in row.iter_mut().zip(&zones[position * stride..]).enumerate() {
                let mut sees = visible(zones, *lanes);
                if IS_GATED {
                    let marked = &self.marked[word];
                    sees &= !marked[CHILD];
                    doubtful |= (sees ^ *lanes | *lanes & marked[REDEFINED]) & (marked[UNUSUAL] | marked[LINKED]);
                }
                pairs += (sees & !(zones[0] & derived)).count_ones();
                let flipped = core::mem::replace(lanes, sees) ^ sees;
                // Whether a word changes is hard to predict, so this does not branch on it.
                self.flips[len] = Flip { observer, word: word as u32, flipped, sees };
                len += usize::from(flipped != 0);
            }
            match (room + pairs_before as usize).checked_sub(pairs as usize).filter(|_| doubtful == 0) {
                Some(left) => {
                    room = left;
                    self.sector.change_seat(index, |seat| {
                        (seat.flags, seat.pairs) = (flags - SeatFlags::DIRTY, pairs);
                        seat.position = positions[observer as usize];
                    });
                }
                None => {
                    self.flips[start..len].iter().for_each(|flip| row[flip.word as usize] ^= flip.flipped);
                    (others, len) = (others | 1 << (index % WORD), start);
                }
            }
        }
        (self.len, self.room) = (len, room);
        others
    }
}

/// The diff step for rows that were changed in place.
fn hand_out(flips: &[Flip], slots: &[u32], output: &mut Output<'_>) {
    let (sight, slots) = (output.sight, slots.as_chunks::<WORD>().0);
    let (leave, enter) = (&mut *output.leave.room, &mut *output.enter.room);
    with_lanes!(sight.machine, |_simd| {
        for flips in flips.chunk_by(|a, b| a.observer == b.observer) {
            let (mut leaves, mut enters) = (0, 0);
            for flip in flips {
                let slots = &slots[flip.word as usize];
                for bit in Bits(flip.flipped) {
                    // Each target goes to both lists, and stays in one.
                    (leave[leaves], enter[enters]) = (slots[bit], slots[bit]);
                    let is_enter = (flip.sees >> bit & 1) as usize;
                    (leaves, enters) = (leaves + 1 - is_enter, enters + is_enter);
                }
            }
            let (leave, enter) = (&leave[..leaves], &enter[..enters]);
            output.sinks.hand_out(Diff { sight, observer: flips[0].observer, leave, enter, reparented: &[] });
        }
    });
}

/// Frees the lanes of the candidates that a sector no longer reaches.
fn drop_leavers<S: Storage>(sight: &Sight<'_>, store: &mut PairStore<S>, sector: u32) {
    let key = store.sectors.table().rows[sector as usize].key;
    if let Some(word) = free_leavers(sight, key, store.sectors.get_mut(sector)) {
        store.sectors.note_free_lanes(sector, word);
    }
}

/// Returns the first word in which it freed a lane.
fn free_leavers(sight: &Sight<'_>, key: Key, sector: SectorMut<'_>) -> Option<usize> {
    let (territory, mut first) = (Territory::new(sight.index.scale, key.level()), None);
    with_lanes!(sight.machine, |simd| {
        for (word, (slots, used)) in sector.slots.as_chunks::<WORD>().0.iter().zip(sector.used).enumerate() {
            let refiled = *used & simd.flagged(&gather_marks(sight, slots), Marks::REFILED.bits());
            let stays = |bit: usize| territory.lists(key, &sight.probe(slots[bit], When::Next));
            let left = Bits(refiled).fold(0, |left, bit| left | u64::from(!stays(bit)) << bit);
            *used &= !left;
            first = first.or((left != 0).then_some(word));
        }
    });
    first
}
