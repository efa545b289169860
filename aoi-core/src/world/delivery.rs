//! Storing a refreshed observer's pairs, and handing out its diff.

use super::Ledger;
use crate::diff::{Diff, TickStats};
use crate::geometry::larger;
use crate::index::{CLASSES, RESTLESS};
use crate::scene::{Outcome, Scene, Scratch};
use crate::storage::Storage;
use crate::tables::Source;

/// Watch marks: the entity entered some view at this tick, or else may have left its last.
pub(super) const ENTERED: u8 = 1;
pub(super) const IN_DOUBT: u8 = 2;

pub(super) struct Delivery<'a, 'v, S: Storage> {
    pub scene: &'a Scene<'a>,
    pub ledger: &'a mut Ledger<S>,
    pub max_pairs: usize,
    pub stats: &'a mut TickStats,
    pub visit: &'v mut dyn FnMut(Diff<'_>),
}

impl<S: Storage> Delivery<'_, '_, S> {
    #[inline(always)]
    pub fn deliver(&mut self, slot: u32, mut outcome: Outcome, scratch: &mut Scratch<'_>) {
        if let Some(predecessor) = outcome.predecessor {
            self.ledger.pairs.discard(predecessor);
        }
        let targets = Source { words: scratch.keep.room, len: scratch.keep.len };
        let memos = outcome.whole.then_some(&*scratch.memos);
        let stored = self.ledger.pairs.put(slot, targets, memos, self.max_pairs);
        if stored < scratch.keep.len {
            self.shed(stored, outcome.whole, scratch);
            outcome.pending = outcome.whole;
        }
        if outcome.whole {
            self.remember(slot, &outcome);
        }
        self.hand_out(slot, scratch.leave.as_slice(), scratch.enter.as_slice());
    }

    /// Makes the diff agree with a list of which only `stored` fitted: enters are put off first,
    /// and then pairs leave early.
    #[cold]
    fn shed(
        &mut self,
        stored: usize,
        whole: bool,
        Scratch { keep, leave, enter, .. }: &mut Scratch<'_>,
    ) {
        let deferred = if whole { enter.len.min(keep.len - stored) } else { 0 };
        enter.len -= deferred;
        let early = &keep.room[stored..keep.len - deferred];
        leave.extend(early.iter().copied());
        self.stats.deferred_enters += deferred as u64;
        self.stats.early_leaves += early.len() as u64;
    }

    fn remember(&mut self, slot: u32, outcome: &Outcome) {
        let ledger = &mut *self.ledger;
        let restless = usize::from(self.scene.roster.get(slot).shelf) % CLASSES == RESTLESS.into();
        let stray = &mut ledger.strays[usize::from(restless)];
        *stray = larger(*stray, outcome.stray);
        if outcome.pending {
            ledger.pending[ledger.pending_len] = slot;
            ledger.pending_len += 1;
        }
    }

    #[inline(always)]
    pub fn hand_out(&mut self, observer: u32, leave: &[u32], enter: &[u32]) {
        if leave.len() + enter.len() == 0 {
            return;
        }
        self.stats.diffs += 1;
        self.stats.leaves += leave.len() as u64;
        self.stats.enters += enter.len() as u64;
        if self.scene.watched {
            for (targets, mark) in [(leave, IN_DOUBT), (enter, ENTERED)] {
                let wants_events = |&&slot: &&u32| {
                    self.scene.kinds.traits(self.scene.roster.get(slot).next.kind).watch_events
                };
                targets
                    .iter()
                    .filter(wants_events)
                    .for_each(|&slot| self.ledger.mark_watch(slot, mark));
            }
        }
        (self.visit)(Diff { roster: &self.scene.roster, observer, leave, enter });
    }
}

impl<S: Storage> Ledger<S> {
    pub(super) fn mark_watch(&mut self, slot: u32, mark: u8) {
        if self.watch_marks[slot as usize] == 0 {
            self.watch[self.watch_len] = slot;
            self.watch_len += 1;
        }
        self.watch_marks[slot as usize] |= mark;
    }
}
