//! Storing a refreshed observer's pairs, and making its diff agree with what fitted.

use super::Ledger;
use crate::config::Config;
use crate::diff::TickStats;
use crate::geometry::larger;
use crate::index::{CLASSES, RESTLESS};
use crate::scene::{Outcome, Scene, Scratch};
use crate::storage::Storage;
use crate::tables::Source;

/// Watch marks: the entity entered some view at this tick, or else may have left its last.
pub(super) const ENTERED: u8 = 1;
pub(super) const IN_DOUBT: u8 = 2;

pub(super) struct Delivery<'a, S: Storage> {
    scene: &'a Scene<'a>,
    pub ledger: &'a mut Ledger<S>,
    max_pairs: usize,
    stats: &'a mut TickStats,
}

impl<'a, S: Storage> Delivery<'a, S> {
    pub fn new(
        scene: &'a Scene<'a>,
        config: &Config,
        ledger: &'a mut Ledger<S>,
        stats: &'a mut TickStats,
    ) -> Self {
        Self { scene, ledger, max_pairs: config.max_pairs(), stats }
    }

    /// Stores as much of `keep` as fits, and returns how much.
    #[inline(always)]
    pub fn store(
        &mut self,
        slot: u32,
        outcome: &Outcome,
        keep: Source<'_>,
        memos: &[u32],
    ) -> usize {
        let ledger = &mut *self.ledger;
        if let Some(predecessor) = outcome.predecessor {
            ledger.pairs.discard(predecessor);
        }
        let stored = ledger.pairs.put(slot, keep, outcome.whole.then_some(memos), self.max_pairs);
        if outcome.whole {
            let restless =
                usize::from(self.scene.roster.get(slot).shelf) % CLASSES == RESTLESS.into();
            let stray = &mut ledger.strays[usize::from(restless)];
            *stray = larger(*stray, outcome.stray);
            if outcome.pending || stored < keep.len {
                ledger.pending[ledger.pending_len] = slot;
                ledger.pending_len += 1;
            }
        }
        stored
    }

    /// Makes the diff agree with a list of which only `stored` fitted: enters are put off first,
    /// and then pairs leave early.
    #[cold]
    pub fn shed(&mut self, stored: usize, whole: bool, scratch: &mut Scratch<'_>) {
        let Scratch { keep, leave, enter, .. } = scratch;
        let deferred = if whole { enter.len.min(keep.len - stored) } else { 0 };
        enter.len -= deferred;
        let early = &keep.room[stored..keep.len - deferred];
        leave.append(early);
        self.stats.deferred_enters += deferred as u64;
        self.stats.early_leaves += early.len() as u64;
    }

    /// Counts a diff that is final. Returns whether there is anything in it.
    #[inline(always)]
    pub fn count(&mut self, leave: &[u32], enter: &[u32]) -> bool {
        let any = leave.len() + enter.len() > 0;
        self.stats.diffs += usize::from(any);
        self.stats.leaves += leave.len() as u64;
        self.stats.enters += enter.len() as u64;
        if self.scene.watched {
            let Scene { kinds, roster, .. } = self.scene;
            let wants_events =
                |&&slot: &&u32| kinds.traits(roster.get(slot).next.kind).watch_events;
            for (targets, mark) in [(leave, IN_DOUBT), (enter, ENTERED)] {
                targets
                    .iter()
                    .filter(wants_events)
                    .for_each(|&slot| self.ledger.mark_watch(slot, mark));
            }
        }
        any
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
