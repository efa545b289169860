//! The step of the pipeline that stores an observer's set, and makes the diff agree with what fitted.

use core::iter::zip;

use super::pipeline::{Pipeline, Refresh};
use super::row::Row;
use super::timers::{FIRST_PLANES, copy_stack};
use crate::diff::TickStats;
use crate::kernel::{Lanes, Slots, WORD, all_if, count_bits, has_bit, lanes_of, set_bit};
use crate::sectors::{Home, Role, SeatFlags, SectorMut};
use crate::sight::{Viewer, Zones};
use crate::storage::Storage;
use crate::tables::{PairState, Pairs, When};

/// Which of an observer's pairs are stored, and which count toward `max_pairs`.
#[derive(Clone, Copy)]
struct Plan<'a> {
    /// Empty if the targets inside its view count too.
    derived: &'a [Zones],
    /// Every lane, unless it remembers the targets that it sees whatever their place.
    without_aside: u64,
    has_rules: bool,
    is_noted: bool,
}

impl Plan<'_> {
    /// The pairs of one word that count.
    fn counted(&self, row: &Row<'_>, word: usize) -> u64 {
        let notes = row.notes.get(word).filter(|_| self.has_rules);
        let (aside, noted) = notes.map_or((0, 0), |it| (it.aside & self.without_aside, it.noted));
        (row.sees[word] & !aside | noted) & !self.derived.get(word).map_or(0, |zones| zones[0])
    }

    /// Writes to the observer's row, if it has one, the states of the sector's candidates. Leaves in
    /// `spare` the other pairs that count, and returns how many count in all.
    #[inline(always)]
    fn write_row(&self, row: &mut Row<'_>, seat: Option<(SectorMut<'_>, usize)>) -> usize {
        let words = row.words();
        let (pairs, notes) =
            (&mut row.spare[..words], &mut row.notes[..words * usize::from(self.has_rules)]);
        pairs.copy_from_slice(&row.sees[..words]);
        zip(&mut *pairs, &*notes)
            .for_each(|(lanes, it)| *lanes &= !(it.aside & self.without_aside));
        let mut used: &[u64] = &[];
        if let Some((sector, seat)) = seat {
            let (planes, was_noted) =
                (sector.planes, sector.seats[seat].flags.contains(SeatFlags::NOTED));
            let stored =
                &mut sector.rows[seat * sector.width * planes..][..sector.used.len() * planes];
            used = sector.used;
            if planes == 1 {
                zip(stored, zip(&*pairs, used))
                    .for_each(|(stored, (lanes, used))| *stored = lanes & used);
            } else {
                let with_notes = (self.is_noted || was_noted) && planes >= FIRST_PLANES;
                for (word, &used) in used.iter().enumerate() {
                    let stack = &mut stored[word * planes..][..planes];
                    if with_notes {
                        copy_stack(stack, notes[word].stack(), used);
                    }
                    stack[0] = pairs[word] & used;
                }
            }
        }
        zip(&mut *pairs, &*notes).for_each(|(lanes, it)| *lanes |= it.noted);
        zip(&mut *pairs, self.derived).for_each(|(lanes, [inside, _])| *lanes &= !inside);
        let count = count_bits(pairs);
        zip(pairs, used).for_each(|(lanes, used)| *lanes &= !used);
        count
    }

    /// How many pairs in `spare` are not noted, and how many are.
    #[inline(always)]
    fn count_listed(&self, row: &Row<'_>) -> [usize; 2] {
        let all = count_bits(&row.spare[..row.words()]);
        let words = 0..if all > 0 && self.is_noted { row.words() } else { 0 };
        let noted: usize = words.map(|word| self.listed(row, word)[1].count_ones() as usize).sum();
        [all - noted, noted]
    }

    /// The pairs in `spare` that are not noted, and those that are.
    #[inline(always)]
    fn listed(&self, row: &Row<'_>, word: usize) -> [u64; 2] {
        let noted = if self.has_rules { row.notes[word].noted } else { 0 };
        [row.spare[word] & !noted, row.spare[word] & noted]
    }

    fn write_list(&self, row: &mut Row<'_>, (targets, states): (&mut [u32], &mut [[u32; 2]])) {
        let (mut targets, mut states) = (targets.iter_mut(), states.iter_mut());
        for word in 0..row.words() {
            let [plain, noted] = self.listed(row, word);
            lanes_of(word, plain)
                .zip(&mut targets)
                .for_each(|(lane, stored)| *stored = row.slots[lane]);
            for (lane, stored) in lanes_of(word, noted).zip(&mut states) {
                let mut state = row.state(lane);
                state.set(PairState::VISIBLE, has_bit(row.sees, lane));
                *stored = state.with_target(row.slots[lane]);
            }
        }
    }
}

impl<S: Storage> Pipeline<'_, S> {
    /// Drops what is stored for an observer. Its old seat stays until the end of the tick.
    #[inline(always)]
    pub(super) fn forget_pairs(&mut self, observer: u32) {
        let sectors = &mut self.store.sectors;
        if let Some(home) = sectors.table().home(Role::Observer, observer).filter(|_| S::HAS_SPARE)
        {
            sectors.totals.pairs -= sectors.seat_mut(home).pairs as usize;
            sectors.set_home(Role::Observer, observer, None);
        }
        self.store.lists.discard(observer);
    }

    /// Stores the set in the observer's seat, if it has one, and in its list.
    #[inline(always)]
    pub(super) fn remember<L: Lanes>(&mut self, simd: L, refresh: &Refresh<'_>) {
        let Refresh { ref viewer, home, zones, .. } = *refresh;
        self.forget_pairs(viewer.slot);
        let Self { sight, store, row, output, .. } = self;
        let (home, is_noted) = (home.filter(|_| S::HAS_SPARE), S::HAS_RULES && refresh.is_noted);
        let is_whole = S::HAS_RULES
            && (viewer.archetype.remembers_whole_set() || viewer.record.borrows(When::Next));
        let plan = Plan {
            derived: if is_whole { &[] } else { zones },
            without_aside: all_if(!viewer.remembers_all()),
            has_rules: S::HAS_RULES && row.has_rules,
            is_noted,
        };
        let planes = if is_noted { PairState::FLAGS + row.depth } else { 1 };
        let row_at = home.filter(|it| row.is_loaded && store.sectors.has_planes(it.sector, planes));
        if let Some(Home { sector, seat }) = home.filter(|_| row_at.is_none()) {
            store.sectors.get_mut(sector).row(seat as usize).fill(0);
        }

        // Each round that finds too little room gives up some pairs.
        let (counted, [plain, noted]) = loop {
            let seat = row_at.map(|it| (store.sectors.get_mut(it.sector), it.seat as usize));
            let (counted, listed) = (plan.write_row(row, seat), plan.count_listed(row));
            let words = Pairs::<S>::words(1, listed[0], listed[1]);
            let unlisted =
                if words > 0 { words.saturating_sub(store.lists.make_room(words)) } else { 0 };
            let over_limit = (store.len() + counted).saturating_sub(self.max_pairs).min(counted);
            if unlisted + over_limit == 0 {
                break (counted, listed);
            }
            let stats = &mut *output.sinks.stats;
            if unlisted == 0 {
                (0..row.words()).for_each(|word| row.spare[word] = u64::MAX);
            }
            shed(row, &plan, stats, if unlisted > 0 { unlisted } else { over_limit });
            if S::HAS_RULES && viewer.remembers_all() && viewer.sees_families() {
                shed_orphans(row, viewer, stats);
            }
            if is_whole {
                store.mark_pending(viewer.slot);
            }
        };

        if let Some(home) = home {
            let (seat, position) = (store.sectors.seat_mut(home), viewer.eye().position);
            (seat.pairs, seat.position, seat.range) =
                ((counted - plain - noted) as u32, position, refresh.range);
            seat.flags -= SeatFlags::DIRTY | SeatFlags::ARRIVED | SeatFlags::RELINKED;
            seat.flags.set(SeatFlags::HAS_LIST, plain + noted > 0);
            seat.flags.set(SeatFlags::NOTED, is_noted);
            store.sectors.totals.pairs += counted - plain - noted;
            store.sectors.set_home(Role::Observer, viewer.slot, Some(home));
        }
        if plain + noted > 0 {
            plan.write_list(row, store.lists.add(viewer.slot, plain, noted));
        }
        if is_noted {
            store.note_lingering(viewer);
            let mut due = Slots::new(row.keys);
            for (word, notes) in row.notes[..row.len.div_ceil(WORD)].iter().enumerate() {
                if viewer.remembers_all() || notes.due != 0 {
                    due.push_chosen(simd, &row.slots[word * WORD..], notes.due);
                }
            }
            store.note_due(sight, due.as_slice(), When::Next);
        }
    }
}

/// Gives up `excess` pairs of those in `spare`. Enters are put off first, and then pairs leave
/// early. In each round, those that are seen whatever their place go last.
#[cold]
fn shed(row: &mut Row<'_>, plan: &Plan<'_>, stats: &mut TickStats, mut excess: usize) {
    for round in 0..4 {
        for word in 0..row.words() {
            let among = row.spare[word];
            let age = if round < 2 { !row.saw[word] } else { u64::MAX };
            let kind =
                if round % 2 == 0 && row.has_rules { !row.notes[word].aside } else { u64::MAX };
            for lane in lanes_of(word, plan.counted(row, word) & among & age & kind).take(excess) {
                give_up(row, lane, stats);
                excess -= 1;
            }
        }
    }
}

/// A child goes with an ancestor that was given up.
#[cold]
fn shed_orphans(row: &mut Row<'_>, viewer: &Viewer<'_>, stats: &mut TickStats) {
    for word in 0..row.words() {
        for lane in lanes_of(word, row.sees[word]) {
            let ancestors = viewer.sight.families.ancestors(row.slots[lane], When::Next);
            let is_unseen = |ancestor| {
                let lane = row.lane(ancestor);
                !has_bit(row.sees, lane)
            };
            if ancestors.take_while(|&it| it != viewer.slot).any(is_unseen) {
                give_up(row, lane, stats);
            }
        }
    }
}

fn give_up(row: &mut Row<'_>, lane: usize, stats: &mut TickStats) {
    set_bit(row.sees, lane, false);
    if row.has_rules {
        let (notes, kept) = (&mut row.notes[lane / WORD], !(1 << (lane % WORD)));
        notes.stack().iter_mut().for_each(|lanes| *lanes &= kept);
        notes.noted &= kept;
    }
    *if has_bit(row.saw, lane) { &mut stats.early_leaves } else { &mut stats.deferred_enters } += 1;
}
