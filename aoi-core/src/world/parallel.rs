//! The tick on several threads.
//!
//! Observers are refreshed in batches, which only read the world. The batches are then delivered
//! in order on the calling thread, so the diffs are those of the plain tick, shortages included.

use alloc::vec::Vec;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::delivery::Delivery;
use super::plan::Prepared;
use super::{Workbench, World};
use crate::diff::{Diff, TickStats};
use crate::error::Error;
use crate::scene::{Outcome, Plan, Round, Scene, Scratch};
use crate::storage::{Heap, Storage};
use crate::tables::PairTable;

const OBSERVERS_PER_BATCH: usize = 512;
/// Bounds what is buffered between refreshing and delivering.
const BATCHES_PER_THREAD: usize = 32;

/// The threads' memory, kept from tick to tick.
pub(super) struct Crew {
    benches: Vec<Workbench<Heap>>,
    batches: Vec<Batch>,
}

/// Refreshed observers that wait for delivery.
#[derive(Default)]
struct Batch {
    /// Each with the lengths of its lists.
    observers: Vec<(u32, Outcome, [u32; 3])>,
    /// For each observer: keep, leave, enter, and memos if it has them.
    words: Vec<u32>,
}

impl Crew {
    pub const EMPTY: Self = Self { benches: Vec::new(), batches: Vec::new() };

    fn equip(&mut self, threads: usize, slots: usize, rules: bool) -> Result<(), Error> {
        self.benches.resize_with(threads, || Workbench::EMPTY);
        self.batches.resize_with(threads * BATCHES_PER_THREAD, Batch::default);
        self.benches.iter_mut().try_for_each(|bench| {
            bench.grow(slots)?;
            bench.grow_rule_columns(if rules { slots } else { 0 })
        })
    }
}

impl Batch {
    fn fill(
        &mut self,
        scene: &Scene<'_>,
        plan: &Plan<'_>,
        pairs: PairTable<'_>,
        round: &Round,
        scratch: &mut Scratch<'_>,
    ) {
        self.observers.clear();
        self.words.clear();
        for slot in round.range.clone().filter_map(|index| scene.observer_at(plan, round, index)) {
            let outcome = scene.refresh(slot, plan, pairs, scratch);
            let lists = [&scratch.keep, &scratch.leave, &scratch.enter];
            self.observers.push((slot, outcome, lists.map(|list| list.len as u32)));
            lists.iter().for_each(|list| self.words.extend_from_slice(list.as_slice()));
            if outcome.whole {
                self.words.extend_from_slice(&scratch.memos[..scratch.keep.len]);
            }
        }
    }

    fn deliver<S: Storage>(&self, delivery: &mut Delivery<'_, '_, S>, scratch: &mut Scratch<'_>) {
        let mut words = self.words.as_slice();
        let mut take = |len: usize| words.split_off(..len).unwrap_or_default();
        for &(slot, outcome, lens) in &self.observers {
            for (list, len) in
                [&mut scratch.keep, &mut scratch.leave, &mut scratch.enter].into_iter().zip(lens)
            {
                list.len = len as usize;
                list.room[..list.len].copy_from_slice(take(list.len));
            }
            if outcome.whole {
                scratch.memos[..scratch.keep.len].copy_from_slice(take(scratch.keep.len));
            }
            delivery.deliver(slot, outcome, scratch);
        }
    }
}

impl<S: Storage> World<S> {
    /// [`tick`](Self::tick) on rayon's current thread pool, with the same diffs in the same order.
    /// `visit` runs on the calling thread. It pays from some thousands of moving observers.
    pub fn tick_parallel(&mut self, mut visit: impl FnMut(Diff<'_>)) -> TickStats {
        self.tick_with(|world, prepared, stats| {
            let (threads, tables) = (rayon::current_num_threads(), &world.tables);
            match world.crew.equip(threads, tables.entities.records.len(), tables.has_rule_columns)
            {
                Ok(()) if threads > 1 => world.refresh_in_batches(prepared, stats, &mut visit),
                _ => world.refresh_in_turn(prepared, stats, &mut visit),
            }
        })
    }

    fn refresh_in_batches(
        &mut self,
        prepared: &Prepared,
        stats: &mut TickStats,
        visit: &mut dyn FnMut(Diff<'_>),
    ) {
        let scene = self.tables.scene();
        let plan = prepared.plan(self.tables.entities.queue(), &self.notes);
        let mut scratch = self.bench.scratch();
        let max_pairs = self.tables.config.max_pairs();
        let mut delivery =
            Delivery { scene: &scene, ledger: &mut self.ledger, max_pairs, stats, visit };
        let Crew { benches, batches } = &mut self.crew;

        for round in scene.rounds(&plan) {
            for wave in round.split(OBSERVERS_PER_BATCH * batches.len()) {
                let batches = &mut batches[..wave.range.len().div_ceil(OBSERVERS_PER_BATCH)];
                let work = Mutex::new(batches.iter_mut().zip(wave.split(OBSERVERS_PER_BATCH)));
                let next = || work.lock().unwrap_or_else(PoisonError::into_inner).next();
                let pairs = delivery.ledger.pairs.table();
                benches.par_iter_mut().for_each(|bench| {
                    let mut scratch = bench.scratch();
                    while let Some((batch, part)) = next() {
                        batch.fill(&scene, &plan, pairs, &part, &mut scratch);
                    }
                });
                batches.iter().for_each(|batch| batch.deliver(&mut delivery, &mut scratch));
            }
        }
    }
}
