//! A tick from end to end: plan, refresh each observer that needs it, commit.

use super::World;
use super::delivery::Delivery;
use super::plan::Prepared;
#[cfg(feature = "alloc")]
use crate::buffer::DiffBuffer;
use crate::diff::{Diff, TickStats};
use crate::storage::Storage;
use crate::tables::WallEdits;

impl<S: Storage> World<S> {
    /// Commits all staged changes, and calls `visit` with the diff of each observer whose visible
    /// set changed.
    ///
    /// It cannot fail, and needs no buffer that could overflow. If `visit` panics, the tick is left
    /// half done and the world should be dropped.
    pub fn tick(&mut self, mut visit: impl FnMut(Diff<'_>)) -> TickStats {
        self.tick_with(|world, prepared, stats| world.refresh_in_turn(prepared, stats, &mut visit))
    }

    /// [`tick`](Self::tick), with the diffs replacing what `buffer` held.
    #[cfg(feature = "alloc")]
    pub fn tick_into(&mut self, buffer: &mut DiffBuffer) -> TickStats {
        buffer.clear();
        self.tick(|diff| buffer.push(&diff))
    }

    /// The number of the last tick; 0 in a new world.
    pub fn last_tick(&self) -> u64 {
        self.tables.tick
    }

    pub(super) fn tick_with(
        &mut self,
        refresh: impl FnOnce(&mut Self, &Prepared, &mut TickStats),
    ) -> TickStats {
        self.tables.tick += 1;
        self.ledger.watch_len = 0;
        let mut stats =
            TickStats { tick: self.tables.tick, entities: self.len(), ..TickStats::default() };
        if self.tables.entities.queued > 0 || !matches!(self.tables.walls.edits, WallEdits::None) {
            let prepared = self.prepare();
            stats.changed = prepared.changed;
            self.ledger.strays = [0.0; 2];
            refresh(self, &prepared, &mut stats);
            self.commit();
        }
        TickStats { stored_pairs: self.ledger.pairs.len(), ..stats }
    }

    pub(super) fn refresh_in_turn(
        &mut self,
        prepared: &Prepared,
        stats: &mut TickStats,
        visit: &mut dyn FnMut(Diff<'_>),
    ) {
        let (scene, mut scratch) = (self.tables.scene(), self.bench.scratch());
        let plan = prepared.plan(self.tables.entities.queue(), &self.notes);
        let mut delivery = Delivery::new(&scene, &self.tables.config, &mut self.ledger, stats);
        for round in scene.rounds(&plan) {
            for index in round.range.clone() {
                let pairs = delivery.ledger.pairs.table();
                let Some(observer) = scene.observer_at(&plan, &round, index, pairs) else {
                    continue;
                };
                let outcome = scene.refresh(observer, &plan, pairs, &mut scratch);
                let stored =
                    delivery.store(observer, &outcome, scratch.keep.source(), scratch.memos);
                if stored < scratch.keep.len {
                    delivery.shed(stored, outcome.whole, &mut scratch);
                }
                let (leave, enter) = (scratch.leave.as_slice(), scratch.enter.as_slice());
                if delivery.count(leave, enter) {
                    visit(Diff { roster: &scene.roster, observer, leave, enter });
                }
            }
        }
    }
}
