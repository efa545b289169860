//! The step of the pipeline that stores an observer's set, and makes the diff agree with what fitted.

use super::notes::{FIRST_PLANES, copy_stack};
use super::pipeline::{Outcome, Pipeline};
use super::row::Row;
use crate::diff::TickStats;
use crate::kernel::{Slots, WORD, all_if, has_bit, lanes_of, set_bit, with_lanes};
use crate::sectors::{Home, Role, SeatFlags};
use crate::sight::{Viewer, Zones};
use crate::storage::Storage;
use crate::tables::{PairState, Pairs, When};

/// Which of an observer's pairs count, and where they go.
#[derive(Clone, Copy)]
struct Plan<'a> {
    /// Empty if the targets inside its view count too.
    derived: &'a [Zones],
    /// Every lane, if it remembers the targets that it sees whatever their place.
    with_aside: u64,
    /// The lanes that its row can hold.
    in_row: &'a [u64],
}

/// One word of an observer's pairs.
#[derive(Clone, Copy)]
struct Parts {
    visible: u64,
    noted: u64,
    /// Those that count toward `max_pairs`, and those of them that go in its list.
    counted: u64,
    listed: u64,
}

impl Plan<'_> {
    #[inline(always)]
    fn parts(&self, row: &Row<'_>, word: usize) -> Parts {
        let notes = row.notes.get(word).filter(|_| row.has_rules);
        let (aside, noted) = notes.map_or((0, 0), |it| (it.aside, it.noted));
        let visible = row.sees[word] & (!aside | self.with_aside);
        let counted = (visible | noted) & !self.derived.get(word).map_or(0, |zones| zones[0]);
        Parts { visible, noted, counted, listed: counted & !self.in_row.get(word).unwrap_or(&0) }
    }

    /// The pairs that count, those in the list, and those there that are noted.
    #[inline(always)]
    fn count(&self, row: &Row<'_>) -> [usize; 3] {
        let mut counts = [0; 3];
        for Parts { noted, counted, listed, .. } in
            (0..row.words()).map(|word| self.parts(row, word))
        {
            counts[0] += counted.count_ones() as usize;
            counts[1] += listed.count_ones() as usize;
            counts[2] += (listed & noted).count_ones() as usize;
        }
        counts
    }

    #[inline(always)]
    fn write_row(
        &self,
        row: &mut Row<'_>,
        mut stored: &mut [u64],
        planes: usize,
        with_notes: bool,
    ) {
        let mut word = 0;
        while let Some(stack) = stored.split_off_mut(..planes.max(1)) {
            let lanes = self.in_row.get(word).copied().unwrap_or(0);
            if with_notes {
                copy_stack(stack, row.notes[word].stack(), lanes);
            }
            stack[0] = self.parts(row, word).visible & lanes;
            word += 1;
        }
    }

    fn write_list(&self, row: &mut Row<'_>, (targets, states): (&mut [u32], &mut [[u32; 2]])) {
        let (mut targets, mut states) = (targets.iter_mut(), states.iter_mut());
        for word in 0..row.words() {
            let Parts { visible, noted, listed, .. } = self.parts(row, word);
            let plain = lanes_of(word, listed & !noted);
            plain.zip(&mut targets).for_each(|(lane, stored)| *stored = row.slots[lane]);
            for (lane, stored) in lanes_of(word, listed & noted).zip(&mut states) {
                let mut state = row.state(lane);
                state.set(PairState::VISIBLE, visible >> (lane % WORD) & 1 != 0);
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

    /// Stores the set in the seat at `home`, if there is one, and in the observer's list.
    #[inline]
    pub(super) fn remember(
        &mut self,
        viewer: &Viewer<'_>,
        home: Option<Home>,
        zones: &[Zones],
        outcome: &Outcome,
    ) {
        self.forget_pairs(viewer.slot);
        let Self { sight, store, row, output, .. } = self;
        let (home, is_noted) = (home.filter(|_| S::HAS_SPARE), S::HAS_RULES && outcome.is_noted);
        let is_whole =
            S::HAS_RULES && sight.has_rules && sight.remembers_whole_set(viewer.slot, When::Next);

        let (in_row, mut words) = (core::mem::take(&mut row.spare), 0);
        if let Some(Home { sector, .. }) = home.filter(|_| row.is_loaded)
            && store
                .sectors
                .has_planes(sector, if is_noted { PairState::FLAGS + row.depth } else { 1 })
        {
            let used = store.sectors.table().get(sector).used;
            words = used.len();
            in_row[..words].copy_from_slice(used);
        }
        let plan = Plan {
            derived: if is_whole { &[] } else { zones },
            with_aside: all_if(S::HAS_RULES && viewer.remembers_all()),
            in_row: &in_row[..words],
        };
        let count = |row: &Row<'_>| with_lanes!(sight.machine, |_simd| plan.count(row));
        let [mut counted, mut listed, mut noted] = count(row);
        let words = Pairs::<S>::words(1, listed - noted, noted);
        let over_limit = (store.len() + counted).saturating_sub(self.max_pairs);
        let unlisted =
            if words > 0 { words.saturating_sub(store.lists.make_room(words)) } else { 0 };
        if over_limit + unlisted > 0 {
            let stats = &mut *output.sinks.stats;
            shed(row, &plan, stats, unlisted, |parts| parts.listed);
            shed(row, &plan, stats, over_limit.saturating_sub(unlisted), |parts| parts.counted);
            if S::HAS_RULES && viewer.remembers_all() && viewer.sees_families() {
                shed_orphans(row, viewer, stats);
            }
            [counted, listed, noted] = count(row);
            if is_whole {
                store.mark_pending(viewer.slot);
            }
        }

        if let Some(home) = home {
            let mut sector = store.sectors.get_mut(home.sector);
            let (seat, planes) = (&mut sector.seats[home.seat as usize], sector.planes);
            let with_notes =
                (is_noted || seat.flags.contains(SeatFlags::NOTED)) && planes >= FIRST_PLANES;
            let position = sight.entities.position(viewer.slot, When::Next);
            (seat.pairs, seat.position, seat.range) =
                ((counted - listed) as u32, [position.x, position.y], outcome.range);
            seat.flags -= SeatFlags::DIRTY | SeatFlags::ARRIVED | SeatFlags::RELINKED;
            seat.flags.set(SeatFlags::HAS_LIST, listed > 0);
            seat.flags.set(SeatFlags::NOTED, is_noted);
            let stored = sector.row(home.seat as usize);
            with_lanes!(sight.machine, |_simd| plan.write_row(row, stored, planes, with_notes));
            store.sectors.totals.pairs += counted - listed;
            store.sectors.set_home(Role::Observer, viewer.slot, Some(home));
        }
        if listed > 0 {
            plan.write_list(row, store.lists.add(viewer.slot, listed - noted, noted));
        }
        if is_noted {
            store.note_lingering(viewer);
            let mut due = Slots::new(row.keys);
            with_lanes!(sight.machine, |simd| {
                for (word, notes) in row.notes[..row.len.div_ceil(WORD)].iter().enumerate() {
                    if notes.due != 0 {
                        due.push_chosen(simd, &row.slots[word * WORD..], notes.due);
                    }
                }
            });
            store.note_due(sight, due.as_slice(), When::Next);
        }
        row.spare = in_row;
    }
}

/// Gives up `excess` pairs of those that `part` picks. Enters are put off first, and then pairs leave
/// early. In each round, those that are seen whatever their place go last.
#[cold]
fn shed(
    row: &mut Row<'_>,
    plan: &Plan<'_>,
    stats: &mut TickStats,
    mut excess: usize,
    part: fn(Parts) -> u64,
) {
    for round in 0..4 {
        for word in 0..row.words() {
            let age = if round < 2 { !row.saw[word] } else { u64::MAX };
            let kind =
                if round % 2 == 0 && row.has_rules { !row.notes[word].aside } else { u64::MAX };
            for lane in lanes_of(word, part(plan.parts(row, word)) & age & kind).take(excess) {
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
