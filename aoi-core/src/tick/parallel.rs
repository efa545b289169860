//! Visiting sectors on several threads.
//!
//! Each thread owns a run of the worklist, refreshes its seats in place, and writes their diffs to a
//! journal. The calling thread then hands the journals out in order, and visits the few sectors that were
//! passed over as their turn comes. So the diffs and their order are those of the plain tick.

use alloc::vec::Vec;

use super::in_place::Worker;
use super::output::Sinks;
use super::scratch::Columns;
use super::visit::Visit;
use super::{Scratch, Workers};
use crate::diff::{Diff, TickStats};
use crate::sectors::{Holder, Home, Share};
use crate::sight::Sight;
use crate::storage::{Heap, Storage};
use crate::tuning::{JOURNAL_WORDS_PER_SEAT, LEAST_SHARED_WORDS, Stress};

/// In a journal, this stands before the number of a sector that was passed over. Each other entry is a diff:
/// the observer, how many leave, how many enter, and then their slots.
const PASSED_OVER: u32 = u32::MAX;

/// What one thread keeps from tick to tick. It has cache lines of its own.
#[repr(align(128))]
pub(super) struct Desk {
    scratch: Scratch<Heap>,
    journal: Vec<u32>,
    /// The observers that it carried to new seats.
    moved: Vec<(u32, Home)>,
    gained: isize,
}

impl<S: Storage> Visit<'_, S> {
    /// [`sectors`](Self::sectors) on rayon's current thread pool.
    pub fn sectors_with(&mut self, workers: &mut Workers, columns: &mut Columns<S>) {
        let (sight, threads) = (self.worker.sight, rayon::current_num_threads());
        let least = if sight.stress.contains(Stress::THREADS) { 0 } else { LEAST_SHARED_WORDS };
        if threads == 1 || self.store.sectors.dirty_words() < least {
            return self.sectors(columns);
        }
        let new =
            |_| Desk { scratch: Scratch::EMPTY, journal: Vec::new(), moved: Vec::new(), gained: 0 };
        let kept = workers.desks.take().filter(|desks| desks.len() == threads);
        let desks = workers.desks.insert(kept.unwrap_or_else(|| (0..threads).map(new).collect()));
        if desks.iter_mut().any(|desk| desk.scratch.grow_for(sight).is_err()) {
            return self.sectors(columns);
        }

        let (is_busy, allowance) = (self.worker.is_busy, self.worker.allowance);
        self.store.sectors.share(threads, |shares| {
            let mut jobs = shares.into_iter().zip(desks.iter_mut());
            let own = jobs.next();
            // This thread takes a share too, and so does not sleep while the others wake.
            rayon::in_place_scope(|scope| {
                for (share, desk) in jobs {
                    scope.spawn(move |_| desk.visit(sight, share, is_busy, allowance));
                }
                own.into_iter()
                    .for_each(|(share, desk)| desk.visit(sight, share, is_busy, allowance));
            });
        });
        desks.iter().for_each(|desk| self.replay(desk, columns));
    }

    fn replay(&mut self, desk: &Desk, columns: &mut Columns<S>) {
        let (sight, sectors, mut journal) =
            (self.worker.sight, &mut self.store.sectors, &desk.journal[..]);
        desk.moved.iter().for_each(|&(observer, home)| sectors.move_home(observer, home));
        self.worker.gained += desk.gained;
        loop {
            journal = match *journal {
                [PASSED_OVER, sector, ref rest @ ..] => {
                    self.worker.visit(sectors, sector, columns);
                    rest
                }
                [observer, leaves, enters, ref rest @ ..] => {
                    let (leave, rest) = rest.split_at(leaves as usize);
                    let (enter, rest) = rest.split_at(enters as usize);
                    self.worker.output.sinks.hand_out(Diff {
                        sight,
                        observer,
                        leave,
                        enter,
                        reparented: &[],
                    });
                    rest
                }
                _ => return,
            };
        }
    }
}

impl Desk {
    fn visit(
        &mut self,
        sight: &Sight<'_>,
        mut share: Share<'_, '_>,
        is_busy: bool,
        allowance: usize,
    ) {
        self.journal.clear();
        let journal = core::cell::RefCell::new(&mut self.journal);
        let visit = &mut |Diff { observer, leave, enter, .. }: Diff<'_>| {
            let mut journal = journal.borrow_mut();
            journal.extend([observer, leave.len() as u32, enter.len() as u32]);
            journal.extend(leave.iter().chain(enter));
        };
        let sinks = Sinks { stats: &mut TickStats::default(), watch: &mut |_, _| {}, visit };
        let (worker, columns) = self.scratch.worker(sight, sinks);
        let mut worker = Worker { is_busy, allowance, may_grow: true, ..worker };
        let room = JOURNAL_WORDS_PER_SEAT * share.seats() + LEAST_SHARED_WORDS;
        for position in 0..share.len() {
            let sector = share.prefetch_after(position);
            if journal.borrow().len() < room && share.has_last_seats_of(sector) {
                worker.visit(&mut share, sector, columns);
            } else {
                journal.borrow_mut().extend([PASSED_OVER, sector]);
            }
        }
        (self.gained, self.moved) = (worker.gained, share.moved);
    }
}
