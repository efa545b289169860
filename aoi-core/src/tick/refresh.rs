//! The middle of a tick: every observer that needs it gets its new set, and its diff.

use super::batch::Batch;
use super::retest::{Cursor, FastPath};
use super::scan::Team;
use super::{Output, Plan, Scratch, Work, work};
use crate::kernel::{Bits, EntryList, prefetch};
use crate::sight::{Sets, Sight, Viewer};
use crate::storage::Storage;
use crate::tables::{Ledger, Tie, When, mark};

pub(crate) struct Refresh<'a, S: Storage> {
    pub sight: &'a Sight<'a>,
    pub plan: &'a Plan,
    pub ledger: &'a mut Ledger<S>,
    pub scratch: &'a mut Scratch<S>,
    pub work: Work<'a>,
    pub output: Output<'a>,
    pub max_pairs: usize,
    /// Set if some observer must be refreshed at the next tick even if nothing changes.
    pub has_work: &'a mut bool,
}

impl<S: Storage> Refresh<'_, S> {
    /// Gives a last diff to those among the `queue` of slots that no longer observe.
    pub fn dismiss(&mut self, queue: &[u32]) {
        let Sight { roster, archetypes, .. } = self.sight;
        let observes = |slot, when| archetypes.get(roster.get(slot).archetype(when)).observes;
        for &slot in queue.iter().filter(|&&slot| observes(slot, When::Last)) {
            // A new observer under the same id takes these leaves into its own first diff.
            if !roster
                .find(roster.get(slot).id, When::Next)
                .is_some_and(|it| observes(it, When::Next))
            {
                let len = self.forget(slot);
                self.output.emit(
                    self.sight.entry(slot),
                    &mut self.scratch.lists[0][..len],
                    &mut [],
                );
            }
        }
    }

    /// Writes all that `slot` saw to the first list, and returns how many that is.
    pub(super) fn forget(&mut self, slot: u32) -> usize {
        let (entry, mut saw) = (self.sight.entry(slot), EntryList::new(&mut self.scratch.lists[0]));
        Sets::new(self.sight, self.ledger).for_each_target(entry, &mut |target| saw.push(target));
        self.ledger.forget(entry);
        saw.len
    }

    /// Takes the fast path for all that can, on this thread.
    pub fn retest_all(&mut self) {
        let mut cursor = Cursor::new(0..self.work.len());
        while S::HAS_SPARE && !cursor.is_done() {
            let Scratch { batch, targets, lists: [leave, enter], .. } = &mut *self.scratch;
            FastPath::new(self.sight, self.plan, self.ledger, &self.work).fill(
                batch,
                &mut cursor,
                &mut targets.open(),
            );
            batch.store(self.ledger, &mut self.work, self.max_pairs);
            batch.hand_out([leave, enter], &mut self.output);
        }
    }

    /// Judges all that are left.
    pub fn judge_all(&mut self) {
        let sight = self.sight;
        self.work.for_each(|block, lanes| {
            let dirty = core::mem::take(&mut lanes[work::DIRTY]);
            lanes[work::JUDGE] =
                (lanes[work::JUDGE] | dirty) & sight.blocks.marks[block][mark::OBSERVER];
        });
        let mut team = Team::NONE;
        for position in 0..self.work.len() {
            let (block, ahead) = (
                self.work.block(position),
                self.work.block((position + 2).min(self.work.len() - 1)),
            );
            for observer in
                Bits::of(ahead, self.work.lanes[ahead][work::JUDGE]).filter(|_| S::HAS_SPARE)
            {
                prefetch(sight.roster.records, sight.blocks.slot(observer));
                prefetch(&self.ledger.cache.rows, observer);
            }
            while let Some(observer) = Bits::of(block, self.work.lanes[block][work::JUDGE]).next() {
                self.judge(observer, &mut team);
                if !(S::HAS_SPARE && sight.has_rules) {
                    continue;
                }
                // Its team-mates come next, while what their eyes see is at hand.
                let group = Viewer::new(sight, observer, When::Next).team();
                for slot in group
                    .into_iter()
                    .flat_map(|it| sight.links.slots(Tie::GroupBorrower, it, When::Next))
                {
                    if self.work.contains(work::JUDGE, sight.entry(slot)) {
                        self.judge(sight.entry(slot), &mut team);
                    }
                }
            }
        }
    }
}

impl<'a> FastPath<'a> {
    pub fn new<S: Storage>(
        sight: &'a Sight<'a>,
        plan: &'a Plan,
        ledger: &'a Ledger<S>,
        work: &'a Work<'a>,
    ) -> Self {
        let longest_row = Batch::<S>::longest_row(sight.roster.records.len());
        Self { sets: Sets::new(sight, ledger), work, longest_row, plan }
    }
}
