//! Visiting sectors on several threads.
//!
//! The calling thread takes runs of sectors from the front of the worklist, and hands out their diffs as it
//! goes. The helpers take runs from the back, and keep the diffs in journals. Once they have met, the calling
//! thread hands those out too. So the diffs and their order are those of the plain tick.

use alloc::vec::Vec;
use core::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::in_place::Worker;
use super::output::Sinks;
use super::scratch::Columns;
use super::visit::Visit;
use super::{Scratch, Workers};
use crate::diff::{Diff, TickStats};
use crate::sectors::{Holder, Home, Shared};
use crate::sight::Sight;
use crate::storage::{Heap, Storage};
use crate::tuning::{JOURNAL_WORDS_PER_SEAT, SECTORS_PER_RUN, SHARED_WORDS, Stress};

/// What one thread keeps from tick to tick. It has cache lines of its own.
#[repr(align(128))]
pub(super) struct Desk {
    /// The calling thread leaves this empty.
    scratch: Scratch<Heap>,
    /// For each diff: the observer, how many leave, how many enter, and then their slots.
    journal: Vec<u32>,
    /// Each run's first position in the worklist, and its part of the journal.
    runs: Vec<(usize, Range<usize>)>,
    /// The observers that it carried to new seats, and the pairs that its seats gained.
    moved: Vec<(u32, Home)>,
    gained: isize,
}

/// What all threads go by.
struct Job<'a> {
    sight: &'a Sight<'a>,
    sectors: Shared<'a>,
    /// The positions of the worklist that no thread has taken.
    rest: Mutex<Range<usize>>,
    run_len: usize,
    is_busy: bool,
    allowance: usize,
    /// A helper stops once its journal is this long.
    journal_limit: usize,
}

impl Job<'_> {
    fn take(&self, from_front: bool) -> Option<Range<usize>> {
        let mut rest = self.rest.lock().unwrap_or_else(PoisonError::into_inner);
        let (Range { start, end }, len) = (rest.clone(), rest.len().min(self.run_len));
        let run;
        (run, *rest) = match from_front {
            true => (start..start + len, start + len..end),
            false => (end - len..end, start..end - len),
        };
        (len > 0).then_some(run)
    }

    /// Adds the diffs of a run to `journal`. The caller's code must not run while a sector is locked.
    fn visit<S: Storage>(
        &self,
        run: Range<usize>,
        (worker, columns): (&mut Worker<'_, S>, &mut Columns<S>),
        journal: &mut Vec<u32>,
        moved: &mut Vec<(u32, Home)>,
    ) {
        let holder = &mut self.sectors.holder(moved);
        worker.output.sinks.journal = Some(core::mem::take(journal));
        run.for_each(|position| {
            worker.visit(holder, self.sectors.prefetch_after(position), columns)
        });
        *journal = worker.output.sinks.journal.take().unwrap_or_default();
    }
}

impl<S: Storage> Visit<'_, S> {
    /// [`sectors`](Self::sectors) on rayon's current thread pool.
    pub fn sectors_with(&mut self, workers: &mut Workers, columns: &mut Columns<S>) {
        let (sight, threads) = (self.worker.sight, rayon::current_num_threads());
        let sizes = self.store.sectors.dirty_words();
        let (all, largest) =
            sizes.fold((0, 0), |(all, largest), words| (all + words, words.max(largest)));
        let is_forced = sight.stress.contains(Stress::THREADS);
        if threads == 1 || all < SHARED_WORDS && !is_forced || largest > SHARED_WORDS {
            return self.sectors(columns);
        }
        let kept = workers.desks.take().filter(|desks| desks.len() == threads);
        let desks = workers
            .desks
            .insert(kept.unwrap_or_else(|| (0..threads).map(|_| Desk::EMPTY).collect()));
        let [own, helpers @ ..] = &mut **desks else { return };

        let journal_limit = JOURNAL_WORDS_PER_SEAT * self.store.sectors.totals.seats;
        let (worker, sectors) = (&mut self.worker, self.store.sectors.share());
        let job = Job {
            sight,
            rest: Mutex::new(0..sectors.len()),
            sectors,
            run_len: if is_forced { 1 } else { SECTORS_PER_RUN },
            is_busy: worker.is_busy,
            allowance: worker.allowance,
            journal_limit,
        };
        rayon::in_place_scope(|scope| {
            for desk in &mut *helpers {
                scope.spawn(|_| desk.help(&job));
            }
            while let Some(run) = job.take(true) {
                own.journal.clear();
                job.visit(run, (worker, columns), &mut own.journal, &mut own.moved);
                hand_out(worker, &own.journal);
            }
        });
        drop(job);

        let runs = helpers
            .iter()
            .flat_map(|desk| desk.runs.iter().map(|(at, part)| (at, &desk.journal[part.clone()])));
        let mut runs: Vec<_> = runs.collect();
        runs.sort_unstable_by_key(|(position, _)| **position);
        runs.into_iter().for_each(|(_, journal)| hand_out(worker, journal));
        for desk in desks {
            worker.gained += core::mem::take(&mut desk.gained);
            desk.moved
                .drain(..)
                .for_each(|(observer, home)| self.store.sectors.move_home(observer, home));
        }
    }
}

impl Desk {
    const EMPTY: Self = Self {
        scratch: Scratch::EMPTY,
        journal: Vec::new(),
        runs: Vec::new(),
        moved: Vec::new(),
        gained: 0,
    };

    /// Without memory for its scratch, it leaves the work to the others.
    fn help(&mut self, job: &Job<'_>) {
        let Self { scratch, journal, runs, moved, gained } = self;
        journal.clear();
        runs.clear();
        if scratch.grow_for(job.sight).is_err() {
            return;
        }
        let (stats, visit) = (&mut TickStats::default(), &mut |_: Diff<'_>| {});
        let (worker, columns) = scratch.worker(job.sight, Sinks::new(stats, visit));
        let mut worker =
            Worker { is_busy: job.is_busy, allowance: job.allowance, may_grow: true, ..worker };
        while journal.len() <= job.journal_limit
            && let Some(run) = job.take(false)
        {
            let (position, start) = (run.start, journal.len());
            job.visit(run, (&mut worker, columns), journal, moved);
            runs.push((position, start..journal.len()));
        }
        *gained = worker.gained;
    }
}

fn hand_out<S: Storage>(worker: &mut Worker<'_, S>, mut journal: &[u32]) {
    while let [observer, leaves, enters, ref rest @ ..] = *journal {
        let ((leave, rest), enter) = (rest.split_at(leaves as usize), enters as usize);
        let diff =
            Diff { sight: worker.sight, observer, leave, enter: &rest[..enter], reparented: &[] };
        worker.output.sinks.hand_out(diff);
        journal = &rest[enter..];
    }
}
