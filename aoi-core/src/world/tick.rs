//! A tick from end to end.

use super::World;
#[cfg(feature = "alloc")]
use crate::buffer::DiffBuffer;
use crate::diff::{Diff, TickStats};
use crate::storage::Storage;
use crate::store::Sets;
use crate::tables::{Flags, WallEdits};
use crate::tick::{Tick, Workers, commit};

#[cfg(feature = "alloc")]
impl World {
    #[inline(never)]
    fn tick_on_heap(&mut self, visit: &mut dyn FnMut(Diff<'_>), is_parallel: bool) -> TickStats {
        self.tick_with(visit, is_parallel)
    }
}

impl<S: Storage> World<S> {
    /// Commits all staged changes, and calls `visit` with the diff of each observer whose visible
    /// set changed.
    ///
    /// It cannot fail, and needs no buffer that could overflow. If `visit` panics, the tick is left
    /// half done and the world should be dropped.
    pub fn tick(&mut self, mut visit: impl FnMut(Diff<'_>)) -> TickStats {
        self.run_tick(&mut visit, false)
    }

    /// [`tick`](Self::tick) on rayon's current thread pool, with the same diffs in the same order.
    /// `visit` runs on the calling thread. Each thread refreshes its own part of the world. A tick with little
    /// to do uses no other thread, and neither does one in which about a thousand observers all see each other.
    #[cfg(feature = "parallel")]
    pub fn tick_parallel(&mut self, mut visit: impl FnMut(Diff<'_>)) -> TickStats {
        self.run_tick(&mut visit, true)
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

    /// Generic code is compiled in each crate that uses it, with that crate's settings. So the heap's
    /// tick goes through a function that is not generic, and is compiled here once.
    fn run_tick(&mut self, visit: &mut dyn FnMut(Diff<'_>), is_parallel: bool) -> TickStats {
        #[cfg(feature = "alloc")]
        if S::HAS_SPARE {
            let world = (self as &mut dyn core::any::Any).downcast_mut();
            return World::tick_on_heap(
                world.expect("only the heap has spare memory"),
                visit,
                is_parallel,
            );
        }
        self.tick_with(visit, is_parallel)
    }

    fn tick_with(&mut self, visit: &mut dyn FnMut(Diff<'_>), is_parallel: bool) -> TickStats {
        let Self { tables, store, watch, census, .. } = self;
        (tables.tick, watch.len) = (tables.tick + 1, 0);
        tables.entities.clear_marks();
        let mut stats =
            TickStats { tick: tables.tick, entities: census.entities, ..TickStats::default() };
        let is_still = tables.entities.movers.is_empty()
            && tables.entities.queued == 0
            && store.pending.is_empty()
            && !(S::HAS_SPARE && store.sectors.listed(0).is_some())
            && matches!(tables.walls.edits, WallEdits::None);
        if !is_still {
            let mut workers = core::mem::replace(&mut self.workers, Workers::EMPTY);
            self.begin_tick().refresh(&mut stats, visit, is_parallel.then_some(&mut workers));
            self.workers = workers;
            self.commit();
        }
        TickStats { stored_pairs: self.store.len(), ..stats }
    }

    pub(crate) fn begin_tick(&mut self) -> Tick<'_, S> {
        let Self { tables, store, scratch, watch, drift, census, .. } = self;
        Tick {
            tables,
            store,
            scratch,
            watch,
            drift,
            population: [census.entities, census.observers],
        }
    }

    pub(crate) fn commit(&mut self) {
        let Self { tables, store, watch, census, scratch, .. } = self;
        commit(tables, store, watch, &mut scratch.lists[0]);
        census.committed = census.entities;
        if tables.has_rules() {
            // No count of watchers is stored: after a leave, they are searched for.
            watch.retain(|slot, mut watched| {
                if !watched {
                    let sight = tables.sight();
                    Sets::new(&sight, store).for_each_watcher(slot, &mut |_| watched = true);
                }
                let flags = &mut tables.entities.records[slot as usize].flags;
                let was_watched = flags.contains(Flags::WATCHED);
                flags.set(Flags::WATCHED, watched);
                watched != was_watched
            });
        }
    }
}
