//! The tick on several threads.
//!
//! Observers go in waves. All threads refresh a wave's batches, which only reads the world. The
//! calling thread then stores their pairs in order, so the diffs are those of the plain tick,
//! shortages included. It hands those out while the others start on the next wave.

use alloc::vec::Vec;
use core::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::delivery::Delivery;
use super::plan::Prepared;
use super::{Workbench, World};
use crate::diff::{Diff, TickStats};
use crate::error::Error;
use crate::scene::{Outcome, Plan, Round, Scene, Scratch};
use crate::storage::{Heap, Storage};
use crate::tables::{PairTable, Source};

const OBSERVERS_PER_BATCH: usize = 256;
/// Bounds what is buffered between refreshing and handing out.
const BATCHES_PER_THREAD: usize = 32;

/// The threads' memory, kept from tick to tick.
pub(super) struct Crew {
    /// For each thread but the caller's.
    benches: Vec<Workbench<Heap>>,
    /// The observers of each batch of a wave.
    wave: Vec<Round>,
    /// The wave being refreshed, and the one being handed out.
    waves: [Vec<Batch>; 2],
}

/// Refreshed observers that wait for delivery.
#[derive(Default)]
struct Batch {
    observers: Vec<Refreshed>,
    words: Vec<u32>,
}

/// The ranges are of the batch's words. Memos follow `keep`, if there are any.
struct Refreshed {
    slot: u32,
    outcome: Outcome,
    keep: Range<usize>,
    leave: Range<usize>,
    enter: Range<usize>,
}

impl Crew {
    pub const EMPTY: Self =
        Self { benches: Vec::new(), wave: Vec::new(), waves: [Vec::new(), Vec::new()] };

    fn equip(&mut self, threads: usize, slots: usize, rules: bool) -> Result<(), Error> {
        self.benches.resize_with(threads - 1, || Workbench::EMPTY);
        for wave in &mut self.waves {
            wave.resize_with(threads * BATCHES_PER_THREAD, Batch::default);
        }
        self.benches.iter_mut().try_for_each(|bench| {
            bench.grow(slots)?;
            bench.grow_rule_columns(if rules { slots } else { 0 })
        })
    }
}

/// Appends `list` to `words`, and returns where.
#[inline(always)]
fn append(words: &mut Vec<u32>, list: Source<'_>) -> Range<usize> {
    let start = words.len();
    match list.words.first_chunk::<8>() {
        // A copy of fixed length beats a call to `memcpy`.
        Some(chunk) if list.len <= 8 => words.extend_from_slice(chunk),
        _ => words.extend_from_slice(&list.words[..list.len]),
    }
    words.truncate(start + list.len);
    start..start + list.len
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
        // Neighbouring batches share cache lines, so the lists grow away from `self`.
        let Self { mut observers, mut words } = core::mem::take(self);
        observers.clear();
        words.clear();
        for index in round.range.clone() {
            let Some(slot) = scene.observer_at(plan, round, index, pairs) else { continue };
            let outcome = scene.refresh(slot, plan, pairs, scratch);
            let keep = append(&mut words, scratch.keep.source());
            if outcome.whole {
                words.extend_from_slice(&scratch.memos[..keep.len()]);
            }
            let leave = append(&mut words, scratch.leave.source());
            let enter = append(&mut words, scratch.enter.source());
            observers.push(Refreshed { slot, outcome, keep, leave, enter });
        }
        *self = Self { observers, words };
    }

    fn store<S: Storage>(&mut self, delivery: &mut Delivery<'_, S>, scratch: &mut Scratch<'_>) {
        let words = &mut self.words;
        // Another core read these last, or so long ago that they have left the cache.
        let pairs = delivery.ledger.pairs.table();
        self.observers.iter().for_each(|observer| pairs.prefetch_start(observer.slot));
        self.observers.iter().for_each(|observer| pairs.prefetch_list(observer.slot));
        for Refreshed { slot, outcome, keep, leave, enter } in &mut self.observers {
            let list = Source { words: &words[keep.start..], len: keep.len() };
            let stored = delivery.store(*slot, outcome, list, &words[keep.end..]);
            if stored < keep.len() {
                scratch.clear();
                scratch.keep.append(&words[keep.clone()]);
                scratch.leave.append(&words[leave.clone()]);
                scratch.enter.append(&words[enter.clone()]);
                delivery.shed(stored, outcome.whole, scratch);
                *leave = append(words, scratch.leave.source());
                enter.end = enter.start + scratch.enter.len;
            }
            delivery.count(&words[leave.clone()], &words[enter.clone()]);
        }
    }

    fn hand_out(&self, scene: &Scene<'_>, visit: &mut dyn FnMut(Diff<'_>)) {
        for Refreshed { slot, leave, enter, .. } in &self.observers {
            let (leave, enter) = (&self.words[leave.clone()], &self.words[enter.clone()]);
            if leave.len() + enter.len() > 0 {
                visit(Diff { roster: &scene.roster, observer: *slot, leave, enter });
            }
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
        let (scene, mut scratch) = (self.tables.scene(), self.bench.scratch());
        let plan = prepared.plan(self.tables.entities.queue(), &self.notes);
        let mut delivery = Delivery::new(&scene, &self.tables.config, &mut self.ledger, stats);
        let Crew { benches, wave, waves: [current, previous] } = &mut self.crew;
        let mut parts = scene.rounds(&plan).flat_map(|round| round.split(OBSERVERS_PER_BATCH));
        let mut waiting = 0;
        loop {
            wave.clear();
            wave.extend(parts.by_ref().take(current.len()));
            let batches = wave.len();
            if batches == 0 {
                break;
            }
            let queue = Mutex::new(current.iter_mut().zip(&*wave));
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            let pairs = delivery.ledger.pairs.table();
            let work = |scratch: &mut Scratch<'_>| {
                while let Some((batch, part)) = next() {
                    batch.fill(&scene, &plan, pairs, part, scratch);
                }
            };
            rayon::in_place_scope(|scope| {
                for bench in benches.iter_mut().take(batches - 1) {
                    scope.spawn(|_| work(&mut bench.scratch()));
                }
                previous[..waiting].iter().for_each(|batch| batch.hand_out(&scene, visit));
                work(&mut scratch);
            });
            current[..batches]
                .iter_mut()
                .for_each(|batch| batch.store(&mut delivery, &mut scratch));
            core::mem::swap(current, previous);
            waiting = batches;
        }
        previous[..waiting].iter().for_each(|batch| batch.hand_out(&scene, visit));
    }
}
