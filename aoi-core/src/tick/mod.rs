//! A tick: from what was staged to a diff for each observer whose visible set changed.
//!
//! # The idea
//!
//! Space is cut into [sectors](crate::sectors), which exist only where there are eyes. A sector lists
//! its *candidates*: everyone that an eye in it could see. Each candidate has a *lane*, and each eye
//! has a *seat* with a *row* of one bit for each lane. For 64 candidates at a time, vectors tell which
//! are `inside` an eye's view and which are `within_band`, and then
//!
//! ```text
//! sees = inside | (saw & within_band)        diff = sees ^ saw        updates = sees & changed
//! ```
//!
//! Nothing is sorted or rebuilt from tick to tick. An entity that comes into a sector's reach takes a
//! free lane, one that leaves frees its lane, and an eye that changes sector carries its bits across.
//! A spawn, a jump and a step are the same case.
//!
//! # The steps
//!
//! 1. **Find the changes** ([`changes`], [`regroup`]). Each entity that moved, changed cell or was
//!    *redefined* gets a mark. To redefine is to add or remove it, or to change its view, rules or
//!    family. A change may have to wait for its turn ([`throttle`]).
//! 2. **File them** ([`filing`]). Those that changed cell move in the index, take lanes in the sectors
//!    that they have come near, and flag the sectors that they have left.
//! 3. **Seat the eyes** ([`seating`]) that are new or have changed sector. Their rows follow
//!    ([`arrivals`]).
//! 4. **Find who is concerned** ([`dirty`]). A *busy* tick refreshes every eye. In a *quiet* one, each
//!    change marks as *dirty* only the eyes whose edge it crosses.
//! 5. **Refresh** them, a sector at a time ([`visit`]), through the pipeline below.
//! 6. **Commit** ([`commit`]). The next version becomes the last, and the sectors tidy up.
//!
//! # The pipeline
//!
//! Every observer goes through the same steps ([`sheet`]). Each takes rows and gives rows, and a rule
//! that is off is a step that is skipped.
//!
//! | Step | Does | Where |
//! |---|---|---|
//! | Place | Tests shape, height, walls and landmarks, and gives the two *zones* | [`Eye::look`](crate::sight::Eye::look) |
//! | Band | The formula above | [`band`](sheet::band) |
//! | Gates | Layers, stealth, hidden ids, and those that it always sees | [`gates`] |
//! | Limits | `linger` and `dwell`, then `max_enters` and `max_visible` | [`timers`], [`caps`] |
//! | Budget | `max_updates` | [`budget`] |
//! | Diff | Adds children, and hands out what flipped | [`output`] |
//!
//! A pair that lingers, dwells or is owed an update has a *state*: a few flags and a count of ticks.
//! A row holds each bit of those states as a further *plane*, so these rules too take 64 pairs at a time.
//!
//! # In place, or alone
//!
//! Most observers are refreshed *in place* ([`in_place`]): the steps run over the sector's own rows, many
//! at a time. That touches nothing outside the sector, so threads can each own some sectors.
//!
//! A target can also be visible from outside the sector: it is owned, or a child, or it lingers. When such
//! a pair may change, its observer is refreshed [`alone`], after the others. Its row is copied to scratch
//! ([`row`], [`recall`]), where any target can get a *private lane*, and goes through the same steps. What
//! the sector cannot hold then goes in the observer's *list* ([`remember`]). That is also where pairs are
//! given up, if `max_pairs` is reached. Links cost nothing until they change, since only the redefined ones
//! are brought in.
//!
//! An observer with a small cap in a vast crowd has only private lanes ([`crowd`]).
//!
//! # Borrowed eyes
//!
//! Observers that look through the same eyes are a *team*, and have a sector of their own
//! ([`teams`]). Each eye keeps its two zones where it stands. The team's zones are their union, and
//! from there on its members go through the pipeline as anyone does.
//!
//! # Without sectors
//!
//! An inline world has no sectors, and a heap world may lack room for some. An eye with no seat is
//! [`loose`], and is refreshed alone. The index finds its candidates, and what it saw is worked out from the
//! last positions and the pairs that the band held. The same steps then give the same events.

mod alone;
mod arrivals;
mod budget;
mod caps;
mod changes;
mod commit;
mod crowd;
mod dirty;
mod filing;
mod gates;
mod in_place;
mod loose;
mod output;
#[cfg(feature = "parallel")]
mod parallel;
mod rank;
mod recall;
mod regroup;
mod remember;
mod row;
mod scratch;
mod seating;
mod sheet;
mod teams;
mod throttle;
mod timers;
mod visit;
mod watch;

pub(crate) use commit::commit;
pub(crate) use filing::Drift;
pub(crate) use scratch::Scratch;
pub(crate) use seating::loosen_all;
use visit::Visit;
pub(crate) use watch::WatchList;

use crate::diff::{Diff, TickStats};
use crate::sight::Tables;
use crate::storage::Storage;
use crate::store::PairStore;
use crate::tables::Marks;

/// The memory of other threads, kept from tick to tick.
pub(crate) struct Workers {
    #[cfg(feature = "parallel")]
    desks: Option<alloc::boxed::Box<[parallel::Desk]>>,
}

impl Workers {
    pub const EMPTY: Self = Self {
        #[cfg(feature = "parallel")]
        desks: None,
    };
}

/// All that a tick works on.
pub(crate) struct Tick<'a, S: Storage> {
    pub tables: &'a mut Tables<S>,
    pub store: &'a mut PairStore<S>,
    pub scratch: &'a mut Scratch<S>,
    pub watch: &'a mut WatchList<S>,
    pub drift: &'a mut Drift,
    /// The entities and the observers of the next version.
    pub population: [usize; 2],
}

impl<S: Storage> Tick<'_, S> {
    /// Steps 1 to 5. With `workers`, other threads may help.
    pub fn refresh(
        &mut self,
        stats: &mut TickStats,
        visit: &mut dyn FnMut(Diff<'_>),
        workers: Option<&mut Workers>,
    ) {
        let refiled;
        (stats.changed, refiled) = self.find_and_file_changes();
        let Self { tables, store, scratch, watch, .. } = self;
        let sight = &tables.sight();
        let lists = scratch.lists.each_mut().map(|list| &mut **list);
        seating::seat_changed(tables, sight, store, &scratch.lane_of[..refiled], lists);
        let is_busy = dirty::mark(tables, sight, store, scratch, stats.changed);

        let mut noting = |diff: Diff<'_>| {
            watch.note(&diff);
            visit(diff)
        };
        let visit: &mut dyn FnMut(Diff<'_>) =
            if S::HAS_RULES && sight.in_use.watch_events > 0 { &mut noting } else { visit };
        let (mut worker, columns) = scratch.worker(sight, output::Sinks::new(stats, visit));
        (worker.is_busy, worker.may_grow) = (is_busy, store.sectors.limit > 0);
        let (queue, max_pairs) = (tables.entities.queue(), tables.config.max_pairs());
        let mut visit = Visit { worker, store, queue, max_pairs };
        visit.dismiss();
        if S::HAS_SPARE {
            visit.store.sectors.finish_worklist(is_busy);
            visit.in_place(visit.store.sectors.totals.seats, |visit| match workers {
                #[cfg(feature = "parallel")]
                Some(workers) => visit.sectors_with(workers, columns),
                _ => visit.sectors(columns),
            });
            visit.seats_alone(columns);
            if sight.has_rules {
                visit.teams();
            }
        }
        visit.loose_observers();
    }

    /// Steps 1 and 2. Returns how many entities changed, and how many of them it refiled.
    pub fn find_and_file_changes(&mut self) -> (usize, usize) {
        let Self { tables, store, scratch, drift, population, .. } = self;
        if tables.has_rules() {
            changes::find_borrowers(tables);
            if tables.has_families() {
                regroup::regroup(tables, &mut scratch.lists[0]);
            }
        }
        seating::set_limit(tables, store);
        filing::recut_if_due(tables, store, drift, *population);
        let changed = changes::mark(tables);
        if tables.has_rules() {
            if tables.archetypes.in_use.throttled > 0 {
                throttle::throttle(tables, &mut scratch.lists[0]);
            }
            changes::date_changes(tables);
        }
        let refiled = changes::list_marked(tables, Marks::REFILED, &mut scratch.lane_of);
        filing::file(tables, store, refiled, &mut scratch.slots, drift);
        (changed, refiled.len())
    }
}
