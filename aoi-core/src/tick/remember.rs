//! Storing the scratch row, and making its diff agree with what fitted.

use super::row::Row;
use super::visit::Visit;
use crate::diff::TickStats;
use crate::kernel::{all_if, count_bits, has_bit, lanes_of, set_bit};
use crate::sectors::plane::{self, VISIBLE};
use crate::sectors::{Home, Role, Seat, SeatFlags, SectorMut};
use crate::sight::Viewer;
use crate::storage::Storage;
use crate::tables::{PairState, Pairs, When};

/// Which of an observer's pairs are remembered. Each mask has every lane or none.
#[derive(Clone, Copy)]
struct Plan {
    /// Whether the targets inside its view are derived, and whether those that it sees whatever their place are.
    derives_view: u64,
    derives_aside: u64,
    is_noted: bool,
}

impl Plan {
    /// The visible pairs of one word that its row would hold.
    #[inline(always)]
    fn visible<S: Storage>(self, row: &Row<'_, S>, word: usize) -> u64 {
        row.planes.words[word] & !(row.aside_in(word) & self.derives_aside)
    }

    #[inline(always)]
    fn noted<S: Storage>(self, row: &Row<'_, S>, word: usize) -> u64 {
        if S::HAS_RULES && self.is_noted { row.notes.noted[word] } else { 0 }
    }

    /// The pairs of one word that count toward `max_pairs`.
    #[inline(always)]
    fn counted<S: Storage>(self, row: &Row<'_, S>, word: usize) -> u64 {
        (self.visible(row, word) | self.noted(row, word))
            & !(row.zones[word][0] & self.derives_view)
    }

    /// Leaves in `spare` the pairs that count and are not `in_row`. Returns how many count in all, how many
    /// of those in `spare` are not noted, and how many are.
    fn count<S: Storage>(self, row: &mut Row<'_, S>, in_row: &[u64]) -> [usize; 3] {
        let [mut all, mut listed, mut noted] = [0; 3];
        for word in 0..row.words() {
            let counted = self.counted(row, word);
            row.spare[word] = counted & !in_row.get(word).copied().unwrap_or(0);
            all += count_bits(&[counted]);
            if row.spare[word] != 0 {
                listed += count_bits(&[row.spare[word]]);
                noted += count_bits(&[row.spare[word] & self.noted(row, word)]);
            }
        }
        [all, listed - noted, noted]
    }

    /// Only the lanes of `used` are written, and the others are left empty.
    fn write_row<S: Storage>(
        self,
        row: &Row<'_, S>,
        mut sector: SectorMut<'_>,
        seat: usize,
        fits: bool,
    ) {
        let was_noted = sector.seats[seat].flags.contains(SeatFlags::NOTED);
        for plane in
            0..sector.rows.count.min(if self.is_noted || was_noted { plane::MOST } else { 1 })
        {
            let stored = &mut sector.rows.get_mut(plane)[seat * sector.width..];
            for (word, (stored, used)) in stored.iter_mut().zip(&*sector.used).enumerate() {
                *stored = match plane {
                    _ if !fits => 0,
                    VISIBLE => used & self.visible(row, word),
                    _ => used & row.planes.word(plane, word),
                };
            }
        }
    }

    /// Writes the pairs of `spare`.
    fn write_list<S: Storage>(
        self,
        row: &Row<'_, S>,
        (targets, states): (&mut [u32], &mut [[u32; 2]]),
    ) {
        let (mut targets, mut states) = (targets.iter_mut(), states.iter_mut());
        for word in 0..row.words() {
            let (listed, noted) = (row.spare[word], self.noted(row, word));
            for (lane, stored) in lanes_of(word, listed & !noted).zip(&mut targets) {
                *stored = row.slots[lane];
            }
            for (lane, stored) in
                lanes_of(word, listed & noted).zip(&mut states).filter(|_| S::HAS_RULES)
            {
                *stored = PairState::with_target(row.planes.state(lane), row.slots[lane]);
            }
        }
    }
}

impl<S: Storage> Visit<'_, S> {
    /// Drops what is stored for an observer. Its old seat stays until the end of the tick.
    #[inline(always)]
    pub fn forget_pairs(&mut self, observer: u32) {
        let sectors = &mut self.store.sectors;
        if S::HAS_SPARE
            && let Some(home) = sectors.table().home(Role::Observer, observer)
        {
            sectors.totals.pairs -= sectors.seat_mut(home).pairs as usize;
            sectors.set_home(Role::Observer, observer, None);
        }
        self.store.lists.discard(observer);
    }

    /// Stores the row in the observer's `home`, if it has one, and in its list. `seat` is as the steps left it.
    pub fn remember(&mut self, viewer: &Viewer<'_>, home: Option<Home>, seat: Option<Seat>) {
        self.forget_pairs(viewer.slot);
        let (store, row) = (&mut *self.store, &mut self.worker.row);
        let flags = seat
            .filter(|_| S::HAS_RULES && viewer.sight.has_rules)
            .map_or(SeatFlags::empty(), |it| it.flags);
        let is_whole = S::HAS_RULES && viewer.sight.remembers_whole_set(viewer.slot, When::Next);
        let plan = Plan {
            derives_view: all_if(!is_whole),
            derives_aside: all_if(!viewer.remembers_all()),
            is_noted: flags.contains(SeatFlags::NOTED),
        };
        let row_at = home.filter(|it| {
            let mut has_planes = |planes| store.sectors.grow_planes(it.sector, planes);
            row.is_loaded && (has_planes(row.planes_needed()) || !plan.is_noted && has_planes(1))
        });

        // Each round that finds too little room gives up some pairs.
        let mut is_pending = flags.contains(SeatFlags::DIRTY);
        let [counted, plain, noted] = loop {
            let in_row = row_at.map_or(&[][..], |it| store.sectors.table().get(it.sector).used);
            let counts @ [counted, plain, noted] = plan.count(row, in_row);
            let words = Pairs::<S>::words(1, plain, noted);
            let unlisted =
                if words > 0 { words.saturating_sub(store.lists.make_room(words)) } else { 0 };
            let over_limit = (store.len() + counted).saturating_sub(self.max_pairs).min(counted);
            if unlisted + over_limit == 0 {
                break counts;
            } else if unlisted == 0 {
                plan.count(row, &[]);
            }
            let stats = &mut *self.worker.output.sinks.stats;
            shed(row, stats, if unlisted > 0 { unlisted } else { over_limit });
            if S::HAS_RULES && viewer.remembers_all() && viewer.sees_families() {
                shed_orphans(row, viewer, stats);
            }
            is_pending |= is_whole;
        };

        if S::HAS_SPARE
            && let Some((home, mut seat)) = home.zip(seat)
        {
            plan.write_row(
                row,
                store.sectors.get_mut(home.sector),
                home.seat as usize,
                row_at.is_some(),
            );
            (seat.pairs, seat.position) = ((counted - plain - noted) as u32, viewer.eye().position);
            seat.flags &= SeatFlags::KIND | SeatFlags::NOTED;
            seat.flags.set(SeatFlags::HAS_LIST, plain + noted > 0);
            *store.sectors.seat_mut(home) = seat;
            store.sectors.totals.pairs += seat.pairs as usize;
            store.sectors.set_home(Role::Observer, viewer.slot, Some(home));
        }
        if plain + noted > 0 {
            plan.write_list(row, store.lists.add(viewer.slot, plain, noted));
        }
        if S::HAS_RULES && is_pending {
            store.mark_pending(viewer.slot);
            store.note_lingering(viewer);
        }
    }
}

/// Gives up `excess` pairs of those in `spare`. Enters are put off first, and then pairs leave
/// early. In each round, those that are seen whatever their place go last.
#[cold]
fn shed<S: Storage>(row: &mut Row<'_, S>, stats: &mut TickStats, mut excess: usize) {
    for round in 0..4 {
        for word in 0..row.words() {
            let spared =
                row.saw[word] & all_if(round < 2) | row.aside_in(word) & all_if(round % 2 == 0);
            for lane in lanes_of(word, row.spare[word] & !spared).take(excess) {
                set_bit(row.spare, lane, false);
                give_up(row, lane, stats);
                excess -= 1;
            }
        }
    }
}

/// A child goes with an ancestor that was given up.
#[cold]
fn shed_orphans<S: Storage>(row: &mut Row<'_, S>, viewer: &Viewer<'_>, stats: &mut TickStats) {
    for word in 0..row.words() {
        for lane in lanes_of(word, row.planes.words[word]) {
            let ancestors = viewer.sight.families.ancestors(row.slots[lane], When::Next);
            let is_unseen = |ancestor| {
                let lane = row.lane(ancestor);
                !has_bit(row.planes.words, lane)
            };
            if ancestors.take_while(|&it| it != viewer.slot).any(is_unseen) {
                give_up(row, lane, stats);
            }
        }
    }
}

fn give_up<S: Storage>(row: &mut Row<'_, S>, lane: usize, stats: &mut TickStats) {
    (0..row.planes.count).for_each(|plane| set_bit(row.planes.get_mut(plane), lane, false));
    if S::HAS_RULES && row.planes.count > 1 {
        set_bit(row.notes.noted, lane, false);
    }
    *if has_bit(row.saw, lane) { &mut stats.early_leaves } else { &mut stats.deferred_enters } += 1;
}
