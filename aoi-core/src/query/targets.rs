//! One observer's targets: all that it sees, those that moved, or those that it is due.

use crate::kernel::{Bits, Lanes, SCALAR, Slots, WORD, with_lanes};
use crate::sectors::Seated;
use crate::sectors::plane::{DUE, LINGERING, VISIBLE};
use crate::sight::{Schedule, Viewer};
use crate::store::{Sets, Status};
use crate::tables::{Flags, Marks, PairState, When};
use crate::tuning::QUERY_PAGE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Select {
    Visible,
    Moved,
    Due,
}

/// Which of an observer's targets count, unless their state decides.
#[derive(Clone, Copy)]
enum Filter {
    Nothing,
    All,
    Marked(Marks),
    Tiers,
}

/// Takes the slots of a list that is full.
pub(super) type Flush<'a> = &'a mut dyn FnMut(&[u32]);

/// What is known of a sector's lanes, when all of its observers' updates are read together.
#[derive(Clone, Copy)]
pub(super) struct Hints<'a> {
    /// By word: the lanes that changed within the longest period of any tier.
    pub recent: &'a [u64],
    /// By word: the lanes that have children. It means nothing if there are no families.
    pub parents: &'a [u64],
}

/// Gathers the selected targets of one observer after another.
pub(super) struct Collector<'a> {
    pub sets: &'a Sets<'a>,
    pub list: Slots<'a>,
    select: Select,
    /// The targets at the front of the list that are known to count.
    sifted: usize,
    /// Made when an observer first has tiers.
    schedule: Option<Schedule>,
}

impl Sets<'_> {
    /// Gives the selected targets to `found`, some at a time.
    #[inline]
    pub fn for_each_selected(&self, observer: u32, select: Select, found: Flush<'_>) {
        let found = &mut |_, targets: &[u32]| found(targets);
        self.for_each_selected_in(&mut [0; QUERY_PAGE], [observer].into_iter(), select, found);
    }

    /// The same for one observer after another, as many targets at a time as `room` holds, and never none.
    #[inline]
    pub fn for_each_selected_in(
        &self,
        room: &mut [u32],
        observers: impl Iterator<Item = u32>,
        select: Select,
        found: &mut dyn FnMut(u32, &[u32]),
    ) {
        let mut collector = Collector::new(self, select, room);
        observers.for_each(|observer| {
            let mut flush =
                |targets: &[u32]| _ = (!targets.is_empty()).then(|| found(observer, targets));
            collector.collect(observer, self.sectors.seated(observer), None, &mut flush);
            flush(collector.list.as_slice());
        });
    }

    /// Whether some change that an observer may yet be due was made at that tick or before.
    #[inline(always)]
    pub(super) fn is_recent(&self, tick: u32) -> bool {
        (self.sight.tick as u32).wrapping_sub(tick) < self.recency.longest_period.max(1).into()
    }
}

impl<'a> Collector<'a> {
    /// `room` holds a word's worth of targets, or else all that there can be.
    #[inline(always)]
    pub fn new(sets: &'a Sets<'a>, select: Select, room: &'a mut [u32]) -> Self {
        Self { sets, list: Slots::new(room), select, sifted: 0, schedule: None }
    }

    /// Leaves the observer's targets in the list, less those that it had to `flush`.
    pub fn collect(
        &mut self,
        observer: u32,
        seated: Option<Seated<'_>>,
        hints: Option<Hints<'_>>,
        flush: Flush<'_>,
    ) {
        with_lanes!(self.sets.sight.machine, |simd| self
            .collect_with(simd, observer, seated, hints, flush));
    }

    #[inline(always)]
    pub fn collect_with<L: Lanes>(
        &mut self,
        simd: L,
        observer: u32,
        seated: Option<Seated<'_>>,
        hints: Option<Hints<'_>>,
        flush: Flush<'_>,
    ) {
        let (sets, viewer) = (self.sets, Viewer::new(self.sets.sight, observer, When::Last));
        (self.list.len, self.sifted) = (0, 0);
        if !viewer.archetype.observes {
            return;
        }
        let filter = self.filter_of(&viewer);
        let mut run =
            Run { collector: self, viewer, filter, flush, derives: !viewer.remembers_all() };
        let hints = hints.filter(|_| !matches!(filter, Filter::All));
        match seated {
            Some(Seated { sector, seat }) => {
                let row = sector.row(seat);
                for (word, slots) in sector.slots.iter().enumerate() {
                    run.add_word(
                        simd,
                        slots,
                        [row.word(VISIBLE, word), row.word(DUE, word), row.word(LINGERING, word)],
                        hints.map(|it| [it.recent[word], it.parents[word]]),
                    );
                }
                // Without tiers, the hints are exactly the changes of this tick.
                if hints.is_some()
                    && sets.recency.longest_period <= 1
                    && matches!(filter, Filter::Marked(_))
                {
                    run.collector.sifted = run.collector.list.len;
                }
            }
            None => sets.for_each_unlisted(observer, &mut |slots, states| {
                run.add_word(SCALAR, slots, states, None)
            }),
        }
        run.add_others();
        run.sift_with(simd);
    }

    #[inline(always)]
    fn filter_of(&self, viewer: &Viewer<'_>) -> Filter {
        let rules = &viewer.traits.rules;
        let is_catching_up = || {
            viewer.record.flags.contains(Flags::RESCHEDULED)
                || self.sets.status(viewer.slot).contains(Status::CATCHING_UP)
        };
        match self.select {
            Select::Visible => Filter::All,
            Select::Moved => Filter::Marked(Marks::MOVED),
            Select::Due if rules.max_updates.is_some() => Filter::Nothing,
            Select::Due if self.sets.recency.is_catching_up && is_catching_up() => Filter::All,
            Select::Due if !rules.tiers().is_empty() => Filter::Tiers,
            Select::Due => Filter::Marked(Marks::CHANGED),
        }
    }
}

/// A [`Collector`] at work on one observer.
struct Run<'r, 'a> {
    collector: &'r mut Collector<'a>,
    viewer: Viewer<'a>,
    filter: Filter,
    flush: Flush<'r>,
    /// Its children, and those that it always sees, are not in its list.
    derives: bool,
}

impl Run<'_, '_> {
    /// `hints` has the lanes that changed lately, and those that have children.
    #[inline(always)]
    fn add_word<L: Lanes>(
        &mut self,
        simd: L,
        slots: &[u32],
        [visible, due, lingering]: [u64; 3],
        hints: Option<[u64; 2]>,
    ) {
        let [recent, parents] = hints.unwrap_or([u64::MAX; 2]);
        let (due, lingering) = match self.collector.select {
            Select::Visible => (0, 0),
            Select::Moved => (0, lingering),
            Select::Due => (due, lingering),
        };
        let others = visible & !due & !lingering;
        if !matches!(self.filter, Filter::Nothing) {
            self.make_room((others & recent).count_ones() as usize);
            self.collector.list.push_chosen(simd, slots, others & recent);
        }
        Bits(due).for_each(|bit| self.add_family(slots[bit], PairState::DUE));
        if self.viewer.sight.has_families {
            Bits(others & parents)
                .for_each(|bit| self.add_children(slots[bit], PairState::empty()));
        }
    }

    #[inline(always)]
    fn add_family(&mut self, root: u32, state: PairState) {
        self.add(root, state);
        self.add_children(root, state);
    }

    /// The targets in its list, those that it always sees, and its own descendants.
    #[inline(always)]
    fn add_others(&mut self) {
        let (sets, viewer) = (self.collector.sets, self.viewer);
        for (target, state) in sets.lists.list(viewer.slot).all() {
            if state.contains(PairState::VISIBLE) {
                self.add_family(target, state);
            }
        }
        if self.derives && !viewer.sight.links.is_empty() {
            let entities = &viewer.sight.entities;
            // The dates tell of changes that can be due, and a move that is held is not yet one.
            let is_all =
                matches!(self.filter, Filter::All) || self.collector.select == Select::Moved;
            let may_count = |it: u32| {
                is_all
                    || entities.has(it, Marks::CHILD | Marks::PARENT)
                    || sets.is_recent(entities.changed_at[it as usize])
            };
            viewer.for_each_linked(
                is_all || sets.is_recent(sets.recency.global_changed_at),
                may_count,
                |root| self.add_family(root, PairState::empty()),
            );
            self.add_children(viewer.slot, PairState::empty());
        }
    }

    /// A child lingers with its root, and is due with it when that is back.
    #[inline(always)]
    fn add_children(&mut self, parent: u32, state: PairState) {
        let viewer = self.viewer;
        if viewer.sees_families()
            && self.derives
            && viewer.sight.entities.has(parent, Marks::PARENT)
        {
            viewer.for_each_seen_with(parent, |child| self.add(child, state));
        }
    }

    #[inline(always)]
    fn add(&mut self, target: u32, state: PairState) {
        let select = self.collector.select;
        if select != Select::Visible && state.contains(PairState::LINGERING) {
            return;
        }
        self.make_room(1);
        let Collector { list, sifted, .. } = &mut *self.collector;
        list.push(target);
        if select == Select::Due && state.contains(PairState::DUE) {
            list.room.swap(*sifted, list.len - 1);
            *sifted += 1;
        } else if let Filter::Marked(marks) = self.filter {
            list.len -= usize::from(!self.viewer.sight.entities.has(target, marks));
        }
    }

    #[inline(always)]
    fn make_room(&mut self, more: usize) {
        if self.collector.list.len + more > self.collector.list.room.len() {
            self.flush();
        }
    }

    #[cold]
    fn flush(&mut self) {
        with_lanes!(self.viewer.sight.machine, |simd| self.sift_with(simd));
        (self.flush)(self.collector.list.as_slice());
        (self.collector.list.len, self.collector.sifted) = (0, 0);
    }

    /// Takes out of the list the targets that do not pass the filter.
    #[inline(always)]
    fn sift_with<L: Lanes>(&mut self, simd: L) {
        let (Collector { list, sifted, schedule, .. }, viewer) =
            (&mut *self.collector, &self.viewer);
        let unsifted = *sifted..core::mem::replace(&mut list.len, *sifted);
        match self.filter {
            Filter::Nothing => {}
            Filter::All => list.len = unsifted.end,
            Filter::Marked(marks) => {
                for index in unsifted {
                    list.room[list.len] = list.room[index];
                    list.len += usize::from(viewer.sight.entities.has(list.room[index], marks));
                }
            }
            Filter::Tiers => {
                let eye = viewer.eye();
                let schedule = schedule.get_or_insert_with(Schedule::new);
                schedule.follow(&eye);
                for first in unsifted.clone().step_by(WORD) {
                    let [_, due] = schedule.turns(simd, &eye, &list.room[first..unsifted.end]);
                    match list.room[first..].first_chunk::<WORD>().copied() {
                        Some(page) => list.push_chosen(simd, &page, due),
                        _ => Bits(due).for_each(|bit| list.push(list.room[first + bit])),
                    }
                }
            }
        }
        *sifted = list.len;
    }
}
