//! The step of the pipeline that stores an observer's set, and makes the diff agree with what fitted.

use super::pipeline::{Pipeline, Refresh};
use super::row::Row;
use super::timers::{FIRST_PLANES, copy_stack};
use crate::diff::TickStats;
use crate::kernel::{Lanes, Slots, WORD, all_if, count_bits, has_bit, lanes_of, set_bit};
use crate::sectors::{Home, Role, SeatFlags};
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
}

impl Plan<'_> {
    /// The pairs of one word that count.
    fn counted(&self, row: &Row<'_>, word: usize) -> u64 {
        let notes = row.notes.get(word).filter(|_| self.has_rules);
        let (aside, noted) = notes.map_or((0, 0), |it| (it.aside & self.without_aside, it.noted));
        (row.sees[word] & !aside | noted) & !self.derived.get(word).map_or(0, |zones| zones[0])
    }

    /// Writes to `stored` the states of the lanes in `used`, and leaves in `spare` the other pairs that
    /// count. Returns how many pairs count, and whether there are any such others.
    #[inline(always)]
    fn write_row(
        &self,
        row: &mut Row<'_>,
        used: &[u64],
        stored: &mut [u64],
        planes: usize,
        with_notes: bool,
    ) -> (usize, bool) {
        let words = row.words();
        let (sees, listed) = (&row.sees[..words], &mut row.spare[..words]);
        listed.copy_from_slice(sees);
        if self.has_rules {
            listed
                .iter_mut()
                .zip(&*row.notes)
                .for_each(|(lanes, notes)| *lanes &= !(notes.aside & self.without_aside));
        }
        if planes == 1 {
            stored
                .iter_mut()
                .zip(listed.iter().zip(used))
                .for_each(|(stored, (visible, used))| *stored = visible & used);
        }
        for (word, &used) in used.iter().enumerate().filter(|_| planes > 1) {
            let stack = &mut stored[word * planes..][..planes];
            if with_notes {
                copy_stack(stack, row.notes[word].stack(), used);
            }
            stack[0] = listed[word] & used;
        }
        if self.has_rules {
            listed.iter_mut().zip(&*row.notes).for_each(|(lanes, notes)| *lanes |= notes.noted);
        }
        listed.iter_mut().zip(self.derived).for_each(|(lanes, [inside, _])| *lanes &= !inside);
        let count = count_bits(listed);
        listed.iter_mut().zip(used).for_each(|(lanes, used)| *lanes &= !used);
        (count, listed.iter().fold(0, |any, lanes| any | lanes) != 0)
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
        };
        let planes = if is_noted { PairState::FLAGS + row.depth } else { 1 };
        let has_row =
            row.is_loaded && home.is_some_and(|it| store.sectors.has_planes(it.sector, planes));

        let (counted, [plain, noted]) = loop {
            let (counted, has_list) = match home {
                Some(Home { sector, seat }) => {
                    let (sector, seat) = (store.sectors.get_mut(sector), seat as usize);
                    let was_noted = sector.seats[seat].flags.contains(SeatFlags::NOTED);
                    let with_notes = (is_noted || was_noted) && sector.planes >= FIRST_PLANES;
                    let stored = &mut sector.rows[seat * sector.width * sector.planes..]
                        [..sector.used.len() * sector.planes];
                    if !has_row {
                        stored.fill(0);
                    }
                    plan.write_row(
                        row,
                        if has_row { sector.used } else { &[] },
                        stored,
                        sector.planes,
                        with_notes,
                    )
                }
                None => plan.write_row(row, &[], &mut [], 0, false),
            };
            let mut listed = [0; 2];
            for word in 0..if has_list { row.words() } else { 0 } {
                let [plain, noted] = plan.listed(row, word);
                listed = [
                    listed[0] + plain.count_ones() as usize,
                    listed[1] + noted.count_ones() as usize,
                ];
            }
            let words = Pairs::<S>::words(1, listed[0], listed[1]);
            let unlisted =
                if has_list { words.saturating_sub(store.lists.make_room(words)) } else { 0 };
            let over_limit = (store.len() + counted).saturating_sub(self.max_pairs).min(counted);
            if unlisted + over_limit == 0 {
                break (counted, listed);
            }
            let stats = &mut *output.sinks.stats;
            match unlisted {
                0 => shed(row, stats, over_limit, |row, word| plan.counted(row, word)),
                _ => shed(row, stats, unlisted, |row, word| {
                    row.spare[word] & plan.counted(row, word)
                }),
            }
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

/// Gives up `excess` pairs of those that `part` picks. Enters are put off first, and then pairs leave
/// early. In each round, those that are seen whatever their place go last.
#[cold]
fn shed(
    row: &mut Row<'_>,
    stats: &mut TickStats,
    mut excess: usize,
    part: impl Fn(&Row<'_>, usize) -> u64,
) {
    for round in 0..4 {
        for word in 0..row.words() {
            let age = if round < 2 { !row.saw[word] } else { u64::MAX };
            let kind =
                if round % 2 == 0 && row.has_rules { !row.notes[word].aside } else { u64::MAX };
            for lane in lanes_of(word, part(row, word) & age & kind).take(excess) {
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
