//! Refreshing a sector's seats in the sector's own rows, many at a time.
//!
//! That is enough for most observers at most ticks. It touches nothing outside the sector, so threads can
//! each take some sectors. A seat that needs more is flagged to be refreshed [alone](super::alone).

use core::ops::Range;

use super::filing::drop_leavers;
use super::output::Output;
use super::row::{Marked, Row};
use super::scratch::Columns;
use super::seating::sparse_cap;
use super::sheet::{Sheet, band};
use crate::kernel::{Bits, Lanes, Slots, WORD, all_if, low_bits, with_lanes};
use crate::sectors::{Holder, Role, Seat, SeatFlags, SectorFlags, SectorMut, SectorView, plane};
use crate::sight::{Candidates, Eye, Sight, Zones, leave_out};
use crate::storage::Storage;
use crate::tables::When;

/// What one thread needs for refreshing eyes.
pub(super) struct Worker<'a, S: Storage> {
    pub sight: &'a Sight<'a>,
    pub row: Row<'a, S>,
    pub output: Output<'a>,
    pub batch: Batch<'a>,
    /// Every seat is dirty.
    pub is_busy: bool,
    /// Whether it may allocate.
    pub may_grow: bool,
    /// How many pairs each seat may gain in place. If all did, they would still be within `max_pairs`.
    pub allowance: usize,
    /// What the seats that it refreshed in place have gained in all.
    pub gained: isize,
    /// The flags that the sector at hand will need, because of its seats.
    pub wanted: SectorFlags,
}

/// Scratch with an item for each word of the rows of up to 64 seats.
pub(super) struct Batch<'a> {
    pub zones: &'a mut [Zones],
    /// What was visible, and then what left or entered.
    pub flips: &'a mut [u64],
    /// The pairs that count, and then the numbers of the words that have flips.
    pub counts: &'a mut [u32],
}

impl<S: Storage> Worker<'_, S> {
    /// Does all that a sector of space needs at this tick, other than refreshing seats alone.
    pub fn visit(&mut self, holder: &mut dyn Holder, sector: u32, columns: &mut Columns<S>) {
        let header = *holder.open(sector).0;
        if !header.flags.contains(SectorFlags::OPEN) || header.key.team().is_some() {
            return;
        }
        self.row.clear();
        if header.flags.contains(SectorFlags::ALONE) {
            self.carry_arrivals(holder, sector);
        }
        let ((header, mut view), mut candidates) = (holder.open(sector), Candidates::default());
        let is_dirty = header.flags.contains(SectorFlags::DIRTY);
        if is_dirty {
            candidates = columns.gather(self.sight, view.view(), self.may_grow).unwrap_or_default();
        }
        if header.flags.contains(SectorFlags::HAS_LEAVERS) {
            drop_leavers(self.sight, header, &mut view, candidates.places);
        }
        if is_dirty {
            header.flags -= SectorFlags::DIRTY | SectorFlags::ALONE;
            header.flags |= self.seats(&mut view, Some(&candidates));
            header.changed_at = self.sight.tick as u32;
        }
    }

    /// Refreshes the dirty seats, and returns the flags that the sector then needs. Without `candidates`,
    /// every seat has the zones of the scratch row.
    pub fn seats(
        &mut self,
        sector: &mut SectorMut<'_>,
        candidates: Option<&Candidates<'_>>,
    ) -> SectorFlags {
        let (machine, len) = (self.sight.machine, sector.seats.len());
        let step = (self.batch.zones.len() / sector.width.max(1)).min(WORD);
        for first in (0..len).step_by(step) {
            let seats = first..len.min(first + step);
            let chosen = self.choose(sector, seats.clone());
            if chosen != 0 {
                self.look(sector.view(), first, chosen, candidates);
                let candidates = candidates.copied().unwrap_or_default();
                let flipped = with_lanes!(machine, |simd| self.refresh(
                    simd,
                    sector,
                    first,
                    chosen,
                    &candidates
                ));
                self.output.hand_out_rows(sector.view(), first, &self.batch, flipped);
            }
        }
        core::mem::replace(&mut self.wanted, SectorFlags::empty())
    }

    /// A bit for each of some seats that is dirty, and whose row has all that it needs.
    #[inline(always)]
    fn choose(&mut self, sector: &mut SectorMut<'_>, seats: Range<usize>) -> u64 {
        const DOUBTFUL: SeatFlags = SeatFlags::ALONE
            .union(SeatFlags::HAS_LIST)
            .union(SeatFlags::TIMED)
            .union(SeatFlags::CAPPED)
            .union(SeatFlags::DETECTS);
        let (mut chosen, mut doubtful) = (0, 0);
        for seat in sector.seats[seats.clone()].iter().rev() {
            chosen = chosen << 1 | u64::from(seat.is_dirty(self.is_busy));
            doubtful = doubtful << 1 | u64::from(seat.flags.intersects(DOUBTFUL));
        }
        for bit in Bits(chosen & doubtful) {
            if sector.seats[seats.start + bit].role() == Role::Observer
                && self.outgrows_row(sector.view(), seats.start + bit)
            {
                self.set_alone(&mut sector.seats[seats.start + bit]);
                chosen ^= 1 << bit;
            }
        }
        chosen
    }

    #[inline(always)]
    fn outgrows_row(&self, sector: SectorView<'_>, index: usize) -> bool {
        let (sight, seat, row) = (self.sight, &sector.seats[index], sector.row(index));
        let (rules, words) = (&sight.archetypes.traits(seat.archetype).rules, sector.used.len());
        let any = |plane, lanes: &dyn Fn(usize) -> u64| {
            (0..words).fold(0, |any, word| any | row.get(plane)[word] & lanes(word)) != 0
        };
        seat.flags.intersects(SeatFlags::ALONE | SeatFlags::HAS_LIST)
            || row.count < if rules.counts_ticks() { plane::LEAST } else { 1 }
            || sparse_cap(sight, rules, words * WORD).is_some()
            || rules.remembers_all() && !sight.links.is_empty()
            // A count may need one more plane, and a target may linger after its lane is gone.
            || rules.counts_ticks() && row.count < plane::MOST && any(row.count - 1, &|_| u64::MAX)
            || rules.linger > 0 && any(plane::VISIBLE, &|word| !sector.used[word])
    }

    /// The place step, for the `chosen` seats from `first` on.
    fn look(
        &mut self,
        sector: SectorView<'_>,
        first: usize,
        chosen: u64,
        candidates: Option<&Candidates<'_>>,
    ) {
        let (words, width) = (sector.used.len(), sector.width);
        let zones = &mut self.batch.zones[..(chosen.ilog2() as usize + 1) * width];
        if words < width {
            zones.fill([0; 2]);
        }
        match candidates {
            Some(candidates) => look(self.sight, sector, candidates, first, chosen, zones),
            None => Bits(chosen).for_each(|bit| {
                zones[bit * width..][..words].copy_from_slice(&self.row.zones[..words])
            }),
        }
    }

    /// Takes the `chosen` seats through the pipeline. Returns how many words of their rows have flips.
    #[inline(always)]
    fn refresh<L: Lanes>(
        &mut self,
        simd: L,
        sector: &mut SectorMut<'_>,
        first: usize,
        chosen: u64,
        candidates: &Candidates<'_>,
    ) -> usize {
        let (words, width) = (sector.used.len(), sector.width);
        let span = chosen.trailing_zeros() as usize * width..(chosen.ilog2() as usize + 1) * width;
        // Neighbouring seats of one kind make a sheet, whose rows are one long row for vectors.
        let (chosen, unlike_previous) = self.sort_out(sector, first, chosen);
        if chosen.count_ones() as usize * width < span.len() {
            self.batch.flips[span.clone()].fill(0);
        }
        let mut rest = chosen;
        while let Some(start) = Bits(rest).next() {
            let len = ((rest & !unlike_previous) >> start | 1).trailing_ones() as usize;
            rest &= !low_bits(start + len);
            self.sheet(sector, first, start..start + len, candidates);
        }

        let (seats, mut gained) = (&mut sector.seats[first..], 0);
        let positions = self.sight.entities.positions[When::Next as usize];
        for bit in Bits(chosen) {
            let (seat, counts) = (&mut seats[bit], &self.batch.counts[bit * width..][..words]);
            let pairs: u32 = counts.iter().sum();
            gained += pairs as isize - seat.pairs as isize;
            (seat.pairs, seat.position) = (pairs, positions[seat.slot as usize]);
        }
        self.gained += gained;

        // Whether a word changes is hard to predict, so vectors list those that do.
        let mut flipped = Slots::new(self.batch.counts);
        for word in span.clone().step_by(WORD) {
            let (len, mut any) = ((span.end - word).min(WORD), 0);
            let eights = self.batch.flips[word..].as_chunks().0.iter().take(len.div_ceil(8));
            for (eight, at) in eights.zip((0..).step_by(8)) {
                any |= simd.nonzero(eight) << at;
            }
            if any & low_bits(len) != 0 {
                flipped.push_numbers(simd, word, any & low_bits(len));
            }
        }
        flipped.len
    }

    /// Now that their zones are known, returns those of the `chosen` that go through the pipeline in
    /// place, and those that cannot share a sheet with the one before.
    #[inline(always)]
    fn sort_out(&mut self, sector: &mut SectorMut<'_>, first: usize, chosen: u64) -> (u64, u64) {
        let (sight, words, width) = (self.sight, sector.used.len(), sector.width);
        let is_doubtful = sight.has_families || self.allowance < words * WORD;
        let (mut left_out, mut unlike_previous, mut previous) = (0, 0, 0);
        for bit in Bits(chosen) {
            let Seat { flags, own_lane, archetype, .. } = sector.seats[first + bit];
            let zones = &mut self.batch.zones[bit * width..][..words];
            if let Some(own) = zones.get_mut(own_lane as usize / WORD) {
                leave_out(own, 1 << (own_lane as usize % WORD));
            }
            sector.seats[first + bit].flags -= SeatFlags::DIRTY;
            if flags.contains(SeatFlags::LENDER) {
                self.lend(sector, first, bit);
                left_out |= 1 << bit;
            } else if is_doubtful && self.outgrows_zones(sector.view(), first, bit) {
                self.set_alone(&mut sector.seats[first + bit]);
                left_out |= 1 << bit;
            }
            let mut kind = u64::from((flags & SeatFlags::KIND).bits());
            if flags.contains(SeatFlags::TIMED) {
                let rules = &sight.archetypes.traits(archetype).rules;
                kind |= u64::from(rules.linger) << 16 | u64::from(rules.dwell) << 32;
            }
            unlike_previous |= u64::from(core::mem::replace(&mut previous, kind) != kind) << bit;
        }
        (chosen & !left_out, unlike_previous)
    }

    /// Whether a seat may gain more than its allowance, or has a family in sight that changes.
    #[inline(always)]
    fn outgrows_zones(&mut self, sector: SectorView<'_>, first: usize, bit: usize) -> bool {
        let (seat, row) = (&sector.seats[first + bit], sector.row(first + bit));
        let zones = &self.batch.zones[bit * sector.width..][..sector.used.len()];
        let words = || zones.iter().zip(row.get(plane::VISIBLE));
        let is_whole = seat.flags.contains(SeatFlags::WHOLE);
        let most: u32 = words()
            .map(
                |([inside, band], saw)| if is_whole { inside & !saw } else { band & !inside & saw },
            )
            .map(u64::count_ones)
            .sum();
        let regroups = |(([inside, _], saw), marked): ((&Zones, &u64), &Marked)| {
            (inside | saw) & marked.redefined & marked.linked != 0
        };
        most as usize > self.allowance + if is_whole { 0 } else { seat.pairs as usize }
            || self.sight.has_families && words().zip(self.row.load(sector)).any(regroups)
    }

    /// Takes a `run` of seats through the pipeline, and leaves their flips and their counts in the batch.
    #[inline(always)]
    fn sheet(
        &mut self,
        sector: &mut SectorMut<'_>,
        first: usize,
        run: Range<usize>,
        candidates: &Candidates<'_>,
    ) {
        let (sight, words, width) = (self.sight, sector.used.len(), sector.width);
        let (seats, kind) =
            (first + run.start..first + run.end, sector.seats[first + run.start].flags);
        let span = run.start * width..run.end * width;
        let (zones, flips) = (&self.batch.zones[span.clone()], &mut self.batch.flips[span.clone()]);
        band(zones, &mut sector.rows.words[seats.start * width..], flips);
        if sight.has_gates()
            || kind.intersects(SeatFlags::PICKY | SeatFlags::RANKS | SeatFlags::TIMED)
        {
            if sight.has_gates() || kind.intersects(SeatFlags::PICKY | SeatFlags::BUDGETED) {
                self.row.load(sector.view());
            }
            self.row.notes.barred[..flips.len()].fill(0);
            let mut sheet = Sheet {
                sight,
                planes: sector.rows.from(seats.start * width),
                seats: &mut sector.seats[seats.clone()],
                slots: sector.slots.as_flattened(),
                marked: self.row.marked,
                candidates,
                words,
                width,
                saw: flips,
                has_seen: None,
                notes: &mut self.row.notes,
            };
            sheet.decide();
            sheet.account();
            if sheet.seats.iter().any(|seat| seat.flags.contains(SeatFlags::DIRTY)) {
                self.wanted |= SectorFlags::DIRTY;
            }
        }

        let sees = &sector.rows.words[seats.start * width..];
        let outcomes = flips.iter_mut().zip(&mut self.batch.counts[span]).zip(sees);
        if kind.contains(SeatFlags::TIMED) {
            for (((flips, count), sees), noted) in outcomes.zip(&*self.row.notes.noted) {
                (*flips, *count) = (*flips ^ sees, (sees | noted).count_ones());
            }
        } else {
            // The targets inside a view count as pairs only if they cannot be derived.
            let derived = all_if(!kind.contains(SeatFlags::WHOLE));
            for (((flips, count), sees), [inside, _]) in outcomes.zip(zones) {
                (*flips, *count) = (*flips ^ sees, (sees & !(inside & derived)).count_ones());
            }
        }
    }

    /// Stores a lender's zones, and flags it if its teams must look again.
    fn lend(&mut self, sector: &mut SectorMut<'_>, first: usize, bit: usize) {
        let zones = &self.batch.zones[bit * sector.width..][..sector.used.len()];
        let (sight, mut news) = (self.sight, 0);
        let marked = if self.is_busy { &[] } else { self.row.load(sector.view()) };
        for zone in 0..2 {
            for (stored, zones) in sector.row(zone, first + bit).iter_mut().zip(zones) {
                news |= core::mem::replace(stored, zones[zone]) ^ zones[zone];
            }
        }
        news = zones
            .iter()
            .zip(marked)
            .fold(news, |news, (it, marked)| news | (it[0] | it[1]) & marked.redefined);
        let seat = &mut sector.seats[first + bit];
        seat.position = sight.entities.position(seat.slot, When::Next);
        let is_ranked = sight.in_use.caps | sight.in_use.budgets != 0;
        if seat.flags.contains(SeatFlags::ARRIVED) || !self.is_busy && (news != 0 || is_ranked) {
            self.set_alone(seat);
        }
    }

    fn set_alone(&mut self, seat: &mut Seat) {
        seat.flags = (seat.flags - SeatFlags::DIRTY) | SeatFlags::ALONE;
        self.wanted |= SectorFlags::ALONE;
    }
}

/// Fills in the zones of the `chosen` seats from `first` on. `zones` is laid out as their rows are.
pub(super) fn look(
    sight: &Sight<'_>,
    sector: SectorView<'_>,
    candidates: &Candidates<'_>,
    first: usize,
    chosen: u64,
    zones: &mut [Zones],
) {
    let (seats, used, width) = (&sector.seats[first..], sector.used, sector.width);
    let Some(places) = candidates.places.get(..used.len()) else {
        // The sector is too large for the columns that were reserved.
        for bit in Bits(chosen) {
            let eye = Eye::of_seat(sight, &seats[bit]);
            for ((zones, slots), used) in
                zones[bit * width..].iter_mut().zip(sector.slots).zip(used)
            {
                *zones = eye.look_at(slots).map(|lanes| lanes & used);
            }
        }
        return;
    };
    with_lanes!(sight.machine, |simd| {
        let candidates = Candidates { used, places: &places[..used.len()], ..*candidates };
        for bit in Bits(chosen) {
            let zones = &mut zones[bit * width..][..used.len()];
            Eye::of_seat(sight, &seats[bit]).look::<_, true>(simd, &candidates, zones);
        }
    });
}
