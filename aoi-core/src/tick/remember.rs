//! The step of the pipeline that stores an observer's set, and makes the diff agree with what fitted.

use super::pipeline::Pipeline;
use super::row::Row;
use crate::diff::TickStats;
use crate::kernel::{WORD, all_if, has_bit, lanes_of, with_lanes};
use crate::sectors::{Home, Role, SeatFlags, SectorMut};
use crate::sight::{Viewer, Zones};
use crate::storage::Storage;
use crate::tables::{PairState, Pairs, When};

/// Which of an observer's pairs count, and where they go.
#[derive(Clone, Copy)]
struct Plan<'a> {
    zones: &'a [Zones],
    /// Each of these is all ones or all zeros.
    is_whole: u64,
    with_aside: u64,
    has_row: u64,
    has_planes: u64,
    has_rules: bool,
}

/// One word of an observer's pairs.
#[derive(Clone, Copy, Default)]
struct Parts {
    /// Those that count toward `max_pairs`.
    counted: u64,
    in_row: u64,
    /// The two parts of its list.
    plain: u64,
    noted: u64,
}

impl Plan<'_> {
    #[inline(always)]
    fn parts(&self, row: &Row<'_>, word: usize) -> Parts {
        let (sees, inside) = (row.sees[word], self.zones.get(word).map_or(0, |zones| zones[0]));
        let (aside, noted, dwelling) = if self.has_rules {
            (row.aside[word], row.noted[word], row.dwelt.counted(word))
        } else {
            (0, 0, 0)
        };
        let visible = sees & (!aside | self.with_aside) & (!inside | self.is_whole);
        let in_row = sees & !aside & !noted & self.has_row;
        Parts {
            counted: visible | dwelling,
            in_row,
            plain: visible & !in_row & !noted,
            noted: visible & noted | dwelling & !self.has_planes,
        }
    }

    /// The pairs that count, and the two parts of the list.
    fn count(&self, row: &Row<'_>) -> [usize; 3] {
        let mut counts = [0; 3];
        with_lanes!(row.sight.machine, |_simd| {
            for Parts { counted, plain, noted, .. } in
                (0..row.words()).map(|word| self.parts(row, word))
            {
                counts = [
                    counts[0] + counted.count_ones(),
                    counts[1] + plain.count_ones(),
                    counts[2] + noted.count_ones(),
                ];
            }
        });
        counts.map(|count| count as usize)
    }

    fn write_rows(
        &self,
        row: &mut Row<'_>,
        sector: &mut SectorMut<'_>,
        seat: usize,
        has_dwell: bool,
    ) {
        sector
            .row(0, seat)
            .iter_mut()
            .enumerate()
            .for_each(|(word, lanes)| *lanes = self.parts(row, word).in_row);
        for plane in 1..if has_dwell { sector.planes() } else { 0 } {
            let stored = sector.row(plane, seat);
            match plane <= row.dwelt.planes && self.has_planes != 0 {
                true => {
                    stored.copy_from_slice(&row.dwelt.plane(plane - 1, row.words())[..stored.len()])
                }
                false => stored.fill(0),
            }
        }
    }

    fn write_list(&self, row: &Row<'_>, (targets, states): (&mut [u32], &mut [[u32; 2]])) {
        let (mut targets, mut states) = (targets.iter_mut(), states.iter_mut());
        for word in 0..row.words() {
            let parts = self.parts(row, word);
            lanes_of(word, parts.plain)
                .zip(&mut targets)
                .for_each(|(lane, stored)| *stored = row.slots[lane]);
            for (lane, stored) in lanes_of(word, parts.noted).zip(&mut states) {
                let state = match has_bit(row.sees, lane) {
                    true => row.states[lane],
                    false => PairState::DWELLING.with_ticks(row.dwelt.get(lane)),
                };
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
        if let Some(Home { sector, seat }) =
            sectors.table().home(Role::Observer, observer).filter(|_| S::HAS_SPARE)
        {
            sectors.totals.pairs -= sectors.table().get(sector).seat(seat as usize).pairs as usize;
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
        range: f32,
    ) {
        self.forget_pairs(viewer.slot);
        let (has_rules, store, row) =
            (S::HAS_RULES && self.row.has_rules, &mut *self.store, &mut self.row);
        let plan = Plan {
            zones,
            is_whole: all_if(
                S::HAS_RULES
                    && self.sight.has_rules
                    && self.sight.remembers_whole_set(viewer.slot, When::Next),
            ),
            with_aside: all_if(has_rules && viewer.remembers_all()),
            has_planes: all_if(
                row.dwelt.planes > 0
                    && home.is_some_and(|it| {
                        store.sectors.ensure_planes(it.sector, 1 + row.dwelt.planes)
                    }),
            ),
            has_row: all_if(
                row.is_loaded
                    && home.is_some_and(|it| store.sectors.table().get(it.sector).planes() > 0),
            ),
            has_rules,
        };
        let [mut counted, mut plain, mut noted] = plan.count(row);
        let words = Pairs::<S>::words(1, plain, noted);
        let over_limit = (store.len() + counted).saturating_sub(self.max_pairs);
        let unlisted =
            if words > 0 { words.saturating_sub(store.lists.make_room(words)) } else { 0 };
        if over_limit + unlisted > 0 {
            shed(row, &plan, self.output.sinks.stats, unlisted, |parts| parts.plain | parts.noted);
            shed(
                row,
                &plan,
                self.output.sinks.stats,
                over_limit.saturating_sub(unlisted),
                |parts| parts.counted,
            );
            if has_rules && viewer.remembers_all() && viewer.sees_families() {
                shed_orphans(row, viewer, self.output.sinks.stats);
            }
            [counted, plain, noted] = plan.count(row);
            if plan.is_whole != 0 {
                store.mark_pending(viewer.slot);
            }
        }

        if let Some(home) = home.filter(|_| S::HAS_SPARE) {
            let (mut sector, seat, pairs) =
                (store.sectors.get_mut(home.sector), home.seat as usize, counted - plain - noted);
            plan.write_rows(row, &mut sector, seat, has_rules && viewer.traits.rules.dwell > 0);
            sector.change_seat(seat, |seat| {
                (seat.pairs, seat.range) = (pairs as u32, range);
                seat.position = self.sight.entities.position(viewer.slot, When::Next);
                seat.flags -= SeatFlags::DIRTY | SeatFlags::ARRIVED | SeatFlags::RELINKED;
                seat.flags.set(SeatFlags::HAS_LIST, plain + noted > 0);
            });
            store.sectors.totals.pairs += pairs;
            store.sectors.set_home(Role::Observer, viewer.slot, Some(home));
        }
        if noted > 0
            || row.dwelt.planes > 0 && (0..row.words()).any(|word| row.dwelt.counted(word) != 0)
        {
            store.mark_pending(viewer.slot);
        }
        if plain + noted > 0 {
            plan.write_list(row, store.lists.add(viewer.slot, plain, noted));
        }
        if S::HAS_RULES && noted > 0 {
            store.note_states(self.sight, viewer);
        }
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
            let kind = if round % 2 == 0 && plan.has_rules { !row.aside[word] } else { u64::MAX };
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
    let kept = !(1 << (lane % WORD));
    row.sees[lane / WORD] &= kept;
    row.dwelt.keep_in_word(lane / WORD, kept);
    *if has_bit(row.saw, lane) { &mut stats.early_leaves } else { &mut stats.deferred_enters } += 1;
}
