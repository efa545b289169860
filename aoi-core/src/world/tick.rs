//! A tick from end to end.

use super::World;
#[cfg(feature = "alloc")]
use crate::buffer::DiffBuffer;
use crate::diff::{Diff, TickStats};
use crate::sight::Sets;
use crate::storage::Storage;
use crate::tables::{Flags, WallEdits};
use crate::tick::{Output, Refresh, commit, prepare};

impl<S: Storage> World<S> {
    /// Commits all staged changes, and calls `visit` with the diff of each observer whose visible
    /// set changed.
    ///
    /// It cannot fail, and needs no buffer that could overflow. If `visit` panics, the tick is left
    /// half done and the world should be dropped.
    pub fn tick(&mut self, mut visit: impl FnMut(Diff<'_>)) -> TickStats {
        self.tick_with(&mut visit, |refresh| refresh.retest_all())
    }

    /// [`tick`](Self::tick) on rayon's current thread pool, with the same diffs in the same order.
    /// `visit` runs on the calling thread. It pays from some thousands of moving observers.
    #[cfg(feature = "parallel")]
    pub fn tick_parallel(&mut self, mut visit: impl FnMut(Diff<'_>)) -> TickStats {
        let mut workers = core::mem::replace(&mut self.workers, crate::tick::Workers::EMPTY);
        let stats = self.tick_with(&mut visit, |refresh| refresh.retest_all_with(&mut workers));
        self.workers = workers;
        stats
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

    fn tick_with(
        &mut self,
        visit: &mut dyn FnMut(Diff<'_>),
        retest: impl FnOnce(&mut Refresh<'_, S>),
    ) -> TickStats {
        let Self { tables, ledger, worklist, scratch, watch, census, .. } = self;
        tables.tick += 1;
        watch.len = 0;
        let mut stats =
            TickStats { tick: tables.tick, entities: census.entities, ..TickStats::default() };
        if worklist.has_work
            || tables.entities.queued > 0
            || !matches!(tables.walls.edits, WallEdits::None)
        {
            let plan = prepare(tables, ledger, worklist, scratch, census.observers);
            stats.changed = plan.changed;
            let sight = &tables.sight();
            let mut refresh = Refresh {
                sight,
                plan: &plan,
                ledger,
                scratch,
                work: worklist.masks.open(),
                output: Output {
                    sight,
                    stats: &mut stats,
                    watch: &mut |slot, reason| watch.add(slot, reason),
                    visit,
                },
                max_pairs: tables.config.max_pairs(),
                has_work: &mut worklist.has_work,
            };
            refresh.dismiss(tables.entities.queue());
            retest(&mut refresh);
            refresh.judge_all();
            self.commit();
        }
        TickStats { stored_pairs: self.ledger.len(), ..stats }
    }

    pub(crate) fn commit(&mut self) {
        let Self { tables, ledger, worklist, watch, census, .. } = self;
        commit(tables, ledger, worklist, watch);
        census.committed = census.entities;
        // Now rather than at the next rebuild, so that a world that is warm stays so.
        ledger.make_room_for_rows(census.observers);
        if tables.has_rules() {
            // No count of watchers is stored: after a leave, the index is asked.
            watch.retain(|slot, mut watched| {
                if !watched {
                    let sight = tables.sight();
                    Sets::new(&sight, ledger)
                        .for_each_watcher(sight.entry(slot), &mut |_| watched = true);
                }
                let flags = &mut tables.entities.records[slot as usize].flags;
                let was_watched = flags.contains(Flags::WATCHED);
                flags.set(Flags::WATCHED, watched);
                watched != was_watched
            });
        }
    }
}
