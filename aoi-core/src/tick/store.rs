//! Remembering what the judge found, and making the diff agree with what fitted.

use super::scratch::{TargetLanes, set};
use super::{Refresh, Scratch};
use crate::diff::TickStats;
use crate::kernel::{Bits, block_of, lane_of};
use crate::sight::Viewer;
use crate::storage::Storage;
use crate::tables::{Item, Pairs, When};

/// The targets that count as pairs: all of a whole set and those that dwell, or else those that the band holds.
#[inline(always)]
fn remembered(lanes: &TargetLanes, whole: bool) -> u16 {
    if whole {
        lanes[set::SEES] | lanes[set::MEMO]
    } else {
        lanes[set::SEES] & !(lanes[set::INSIDE] | lanes[set::ALWAYS])
    }
}

impl<S: Storage> Refresh<'_, S> {
    /// Stores the set of an observer that has none stored. Returns whether all of it fitted.
    pub(super) fn store(&mut self, viewer: &Viewer<'_>, whole: bool) -> bool {
        let (targets, machine) = (self.scratch.targets.open(), self.sight.machine);
        let mut pairs = targets.count(machine, |lanes| remembered(lanes, whole));
        let memos_in_set = if whole { targets.count(machine, |lanes| lanes[set::MEMO]) } else { 0 };
        let words = Pairs::<S>::words(1, pairs - memos_in_set, memos_in_set);
        let over_limit = (self.ledger.len() + pairs).saturating_sub(self.max_pairs);
        let excess =
            over_limit.max(words.saturating_sub(self.ledger.pairs.make_room(words))).min(pairs);
        if excess > 0 {
            self.shed(excess, whole);
            if S::HAS_RULES && viewer.sees_families() && !viewer.derives_children() {
                self.shed_orphans(viewer);
            }
            pairs = self.scratch.targets.open().count(machine, |lanes| remembered(lanes, whole));
        }

        let ledger = &mut *self.ledger;
        let Scratch { targets, lists: [_, listed], noted, memos, row, .. } = &mut *self.scratch;
        let (mut targets, mut memo_count) = (targets.open(), 0);
        if memos_in_set > 0 {
            let list = targets.list(machine, listed, |lanes| lanes[set::MEMO]);
            noted
                .iter_mut()
                .zip(list)
                .for_each(|(noted, &target)| *noted = [target, memos[target as usize]]);
            memo_count = list.len();
        }
        let mut plain = &[][..];
        let mut len = 0;
        if S::HAS_SPARE {
            targets.for_each(|block, lanes| {
                let visible =
                    lanes[set::SEES] & !if whole { lanes[set::MEMO] } else { lanes[set::ALWAYS] };
                row[len] = Item { block: block as u32, near: 0, visible };
                len += usize::from(visible != 0);
            });
        }
        if S::HAS_SPARE
            && ledger.cache.put(viewer.entry, &row[..len], len, ledger.cache_limit(self.max_pairs))
        {
            ledger.cache.set_pairs(viewer.entry, (pairs - memo_count) as u32);
        } else {
            plain =
                targets.list(machine, listed, |lanes| remembered(lanes, whole) & !lanes[set::MEMO]);
        }
        ledger.pairs.put(viewer.entry, plain, &noted[..memo_count]);
        excess == 0
    }

    /// Gives up `excess` pairs: enters are put off first, and then pairs leave early. In each
    /// round, those that are always seen go last.
    #[cold]
    fn shed(&mut self, mut excess: usize, whole: bool) {
        let (mut targets, stats) = (self.scratch.targets.open(), &mut *self.output.stats);
        for round in 0..4 {
            targets.for_each(|block, lanes| {
                let age = if round < 2 { !lanes[set::SAW] } else { u16::MAX };
                let kind = if round % 2 == 0 { !lanes[set::ALWAYS] } else { u16::MAX };
                for target in Bits::of(block, remembered(lanes, whole) & age & kind).take(excess) {
                    give_up(lanes, target, stats);
                    excess -= 1;
                }
            });
        }
    }

    /// A child goes with an ancestor that was given up.
    #[cold]
    fn shed_orphans(&mut self, viewer: &Viewer<'_>) {
        let (sight, mut targets) = (self.sight, self.scratch.targets.open());
        for &target in targets.list(sight.machine, &mut self.scratch.lists[1], |it| it[set::SEES]) {
            let mut above =
                sight.ancestors(target, When::Next).take_while(|&it| it != viewer.entry);
            if above.any(|it| !targets.contains(set::SEES, it)) {
                give_up(targets.enlist(block_of(target)), target, self.output.stats);
            }
        }
    }
}

fn give_up(lanes: &mut TargetLanes, target: u32, stats: &mut TickStats) {
    lanes[set::SEES] &= !lane_of(target);
    lanes[set::MEMO] &= !lane_of(target);
    let was_seen = lanes[set::SAW] & lane_of(target) != 0;
    *if was_seen { &mut stats.early_leaves } else { &mut stats.deferred_enters } += 1;
}
