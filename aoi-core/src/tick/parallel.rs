//! The fast path on several threads.
//!
//! Observers go in waves. All threads fill a wave's batches, which only reads the world. The calling
//! thread then stores them in order, so the diffs are those of the plain tick, shortages included.
//! It hands those out while the others start on the next wave.

use alloc::vec::Vec;
use std::sync::{Mutex, PoisonError};

use super::Refresh;
use super::batch::Batch;
use super::retest::{Cursor, FastPath};
use super::scratch::Targets;
use crate::error::Error;
use crate::storage::{Heap, Storage};
use crate::tables::BlockMasks;
use crate::tuning::{BATCHES_PER_THREAD, BLOCKS_PER_BATCH};

/// The threads' memory, kept from tick to tick.
pub(crate) struct Workers {
    /// For each thread but the caller's.
    targets: Vec<BlockMasks<Heap, 8>>,
    /// The wave being filled, and the one being handed out.
    waves: [Vec<Batch<Heap>>; 2],
}

impl Workers {
    pub const EMPTY: Self = Self { targets: Vec::new(), waves: [Vec::new(), Vec::new()] };

    fn equip(&mut self, threads: usize, slots: usize) -> Result<(), Error> {
        self.targets.resize_with(threads - 1, || BlockMasks::EMPTY);
        for wave in &mut self.waves {
            wave.resize_with(threads * BATCHES_PER_THREAD, || Batch::EMPTY);
        }
        self.targets.iter_mut().try_for_each(|targets| targets.grow(slots))
    }
}

impl<S: Storage> Refresh<'_, S> {
    /// [`retest_all`](Self::retest_all) on rayon's current thread pool.
    pub fn retest_all_with(&mut self, workers: &mut Workers) {
        let (threads, blocks) = (rayon::current_num_threads(), self.work.len());
        let pays = S::HAS_SPARE && threads > 1 && blocks > BLOCKS_PER_BATCH;
        if !pays || workers.equip(threads, self.sight.roster.records.len()).is_err() {
            return self.retest_all();
        }
        let Workers { targets: others, waves: [current, previous] } = workers;
        let starts = (0..blocks).step_by(BLOCKS_PER_BATCH);
        let mut parts =
            starts.map(|start| Cursor::new(start..blocks.min(start + BLOCKS_PER_BATCH)));
        while parts.len() > 0 {
            let helpers = parts.len() - 1;
            let queue = Mutex::new(current.iter_mut().zip(&mut parts));
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            let path = FastPath::new(self.sight, self.plan, self.ledger, &self.work);
            let work = |targets: &mut Targets<'_>| {
                while let Some((batch, cursor)) = next() {
                    fill(&path, batch, cursor, targets);
                }
            };
            rayon::in_place_scope(|scope| {
                for targets in others.iter_mut().take(helpers) {
                    scope.spawn(|_| work(&mut targets.open()));
                }
                previous
                    .iter_mut()
                    .for_each(|batch| batch.hand_out(self.scratch.lists(), &mut self.output));
                work(&mut self.scratch.targets.open());
            });
            for batch in &mut *current {
                batch.store(self.ledger, &mut self.work, self.max_pairs);
            }
            core::mem::swap(current, previous);
        }
        previous
            .iter_mut()
            .for_each(|batch| batch.hand_out(self.scratch.lists(), &mut self.output));
    }
}

/// If the batch cannot grow, the rest stay dirty and go to the judge.
fn fill(
    path: &FastPath<'_>,
    batch: &mut Batch<Heap>,
    mut cursor: Cursor,
    targets: &mut Targets<'_>,
) {
    path.fill(batch, &mut cursor, targets);
    while !cursor.is_done() && batch.grow(2 * batch.changes.len().max(path.longest_row)).is_ok() {
        path.fill(batch, &mut cursor, targets);
    }
}
