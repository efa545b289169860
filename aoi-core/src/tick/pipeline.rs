//! The steps that every observer goes through, in their order.

use super::caps::Cap;
use super::gates::Gates;
use super::output::Output;
use super::recall::Aside;
use super::row::Row;
use super::seating::range_of;
use crate::geometry::smaller;
use crate::kernel::{Lanes, SCALAR, WORD, all_if, with_lanes};
use crate::sectors::Home;
use crate::sight::{Candidates, Sight, Viewer, Zones, visible};
use crate::storage::Storage;
use crate::store::{PairStore, Sets, Status};
use crate::tables::When;
use crate::tuning::FEW_REDEFINED;

pub(crate) struct Pipeline<'a, S: Storage> {
    pub(super) sight: &'a Sight<'a>,
    pub(super) store: &'a mut PairStore<S>,
    /// It has the lanes of the sector that is being visited.
    pub(super) row: Row<'a>,
    pub(super) output: Output<'a>,
    /// The entities with a staged change other than a move.
    pub(super) queue: &'a [u32],
    pub(super) max_pairs: usize,
}

impl<'a, S: Storage> Pipeline<'a, S> {
    /// Takes one observer from its `zones` to its diff. `home` is its seat, if it has one, and
    /// `candidates` has the shared lanes if they are gathered.
    pub(super) fn refresh(
        &mut self,
        observer: u32,
        home: Option<Home>,
        zones: &[Zones],
        candidates: &Candidates<'_>,
    ) {
        with_lanes!(self.sight.machine, |simd| self
            .refresh_with(simd, observer, home, zones, candidates));
    }

    #[inline(always)]
    fn refresh_with<L: Lanes>(
        &mut self,
        simd: L,
        observer: u32,
        home: Option<Home>,
        zones: &[Zones],
        candidates: &Candidates<'_>,
    ) {
        let sight = self.sight;
        let (before, viewer) =
            (Viewer::new(sight, observer, When::Last), Viewer::new(sight, observer, When::Next));
        // Caps need nothing but the two sides of the row. The other rules have rows of their own.
        let has_rules = S::HAS_RULES
            && sight.has_rules
            && (sight.has_gates()
                || before.traits.rules.counts_ticks()
                || viewer.traits.rules.counts_ticks()
                || viewer.is_picky());
        // A new observer under an old id tells of the old one's leaves in its own first diff.
        if !viewer.record.exists(When::Last)
            && let Some(old) = sight.entities.find(sight.id(observer), When::Last)
        {
            self.leave_all(old);
        }
        let which = self.aside_of(&viewer);
        self.store.set_status(observer, Status::DIRTY | Status::RELINKED, false);
        let has_aside = which.has_any(sight);
        self.recall(&before, home, which, has_rules);

        let range = range_of(viewer.archetype);
        let last_range =
            home.map(|it| self.store.sectors.seat_mut(it).range).filter(|&it| it < range);
        let mut outcome = Outcome { range, last_range, is_pending: false, is_noted: false };
        self.row.apply_band(zones);
        if has_rules {
            self.row.apply_rules(simd, &viewer, candidates, which, &mut outcome);
        } else if S::HAS_RULES && viewer.archetype.limited {
            self.row.apply_caps(&viewer, candidates, &mut outcome);
        }
        self.remember(simd, &viewer, home, zones, &outcome);
        if has_rules && has_aside && self.row.derive_children(&before, &viewer, which) {
            self.store.set_status(observer, Status::CATCHING_UP, true);
            (self.store.recency.is_catching_up, outcome.is_pending) = (true, true);
        }
        if outcome.is_pending || outcome.is_noted {
            self.store.mark_pending(observer);
        }
        self.output.add_flips(simd, &self.row);
        if has_rules && sight.has_families {
            self.output.order_by_family(&self.row, &viewer);
        }
        self.output.emit(observer);
    }

    /// The same for an observer to which the row's lanes were given one by one.
    pub(super) fn refresh_alone(&mut self, observer: u32, home: Option<Home>, zones: &[Zones]) {
        self.row.share();
        self.refresh(observer, home, &zones[..self.row.words()], &Candidates::default());
    }

    /// Starts the row with just the targets that an observer will recall, and fills in their zones.
    pub(super) fn look_at_last_set(&mut self, viewer: &Viewer<'_>, zones: &mut [Zones]) {
        self.row.clear();
        self.recall(
            &Viewer::new(self.sight, viewer.slot, When::Last),
            None,
            self.aside_of(viewer),
            true,
        );
        for (zones, slots) in zones.iter_mut().zip(self.row.slots[self.row.private()].chunks(WORD))
        {
            *zones = viewer.eye().look_at(slots);
        }
    }

    #[inline(always)]
    fn aside_of(&self, viewer: &Viewer<'_>) -> Aside<'a> {
        match self.store.status(viewer.slot).contains(Status::RELINKED) {
            _ if viewer.record.is_redefined() || viewer.remembers_all() => Aside::All,
            true => Aside::Relinked(Some(self.queue).filter(|queue| queue.len() <= FEW_REDEFINED)),
            false => Aside::Unlinked,
        }
    }

    #[inline(always)]
    fn recall(
        &mut self,
        before: &Viewer<'_>,
        home: Option<Home>,
        which: Aside<'_>,
        has_rules: bool,
    ) {
        let sets = Sets::new(self.sight, self.store);
        self.row.begin(has_rules);
        self.row.recall(&sets, before.slot, home);
        if S::HAS_RULES && has_rules && which.has_any(self.sight) {
            self.row.recall_aside(before, which);
        }
    }

    /// Gives a last diff to those that no longer observe.
    pub fn dismiss(&mut self) {
        let sight = self.sight;
        let observes = |slot, when| sight.archetype(slot, when).observes;
        for &slot in self
            .queue
            .iter()
            .filter(|&&slot| observes(slot, When::Last) && !observes(slot, When::Next))
        {
            if !sight
                .entities
                .find(sight.id(slot), When::Next)
                .is_some_and(|it| observes(it, When::Next))
            {
                self.row.clear();
                self.leave_all(slot);
                if S::HAS_RULES && sight.has_families {
                    self.output.order_by_depth();
                }
                self.output.emit(slot);
            }
        }
    }

    /// Adds all that an observer saw to the leaves of the next diff, and forgets it.
    #[inline(never)]
    fn leave_all(&mut self, observer: u32) {
        self.recall(
            &Viewer::new(self.sight, observer, When::Last),
            None,
            Aside::All,
            self.sight.has_rules,
        );
        self.output.add_flips(SCALAR, &self.row);
        self.forget_pairs(observer);
    }
}

/// What the rules say besides who is visible.
pub(super) struct Outcome {
    /// No point that is farther than this along an axis can matter to the observer.
    pub range: f32,
    /// The same for the last tick, if a cap shortened it.
    last_range: Option<f32>,
    /// The next tick may give another set even if nothing changes.
    is_pending: bool,
    /// Some pair has a state.
    pub is_noted: bool,
}

impl Row<'_> {
    #[inline(always)]
    fn apply_band(&mut self, zones: &[Zones]) {
        for ((sees, &saw), &zones) in self.sees.iter_mut().zip(&*self.saw).zip(zones) {
            *sees = visible(zones, saw);
        }
    }

    /// The gates, the limits and the budget.
    #[inline(always)]
    fn apply_rules<L: Lanes>(
        &mut self,
        simd: L,
        viewer: &Viewer<'_>,
        candidates: &Candidates<'_>,
        which: Aside<'_>,
        outcome: &mut Outcome,
    ) {
        let (rules, has_aside) = (&{ viewer.traits.rules }, which.has_any(viewer.sight));
        if has_aside {
            which.for_each_always(viewer, |root| _ = self.set_aside(root));
        }
        let (words, depth, gates) = (self.words(), self.depth, Gates::new(viewer, candidates));
        let (sees, notes, marked) =
            (&mut self.sees[..words], &mut self.notes[..words], &self.marked[..words]);
        for (word, &saw) in self.saw[..words].iter().enumerate() {
            let lanes = (sees[word] | saw & all_if(rules.linger > 0)) & !notes[word].aside;
            let passing = gates.passing(simd, word, self.slots, &marked[word], [saw, lanes]);
            sees[word] = notes[word].apply_timers(
                rules,
                depth,
                [saw, passing & sees[word], passing & !sees[word]],
            );
        }
        if rules.max_enters.or(rules.max_visible).is_some() {
            self.apply_caps(viewer, candidates, outcome);
        }
        if has_aside {
            (0..words).for_each(|word| self.sees[word] |= self.notes[word].aside);
        }
        if let Some(budget) = rules.max_updates {
            if viewer.sees_families() {
                self.add_children(viewer, true, |_, _| u64::MAX);
            }
            simd.outlined(
                #[inline(always)]
                || self.spend(simd, &viewer.eye(), budget as usize),
            );
        }
        let (words, depth, mut new_depth, mut noted) = (self.words(), self.depth, self.depth, 0);
        let (saw, sees, waiting) = (&self.saw[..words], &self.sees[..words], &self.spare[..words]);
        for (word, notes) in
            self.notes[..if rules.counts_ticks() { words } else { 0 }].iter_mut().enumerate()
        {
            new_depth =
                new_depth.max(notes.settle(rules, depth, [saw[word], sees[word], waiting[word]]));
            noted |= notes.noted;
        }
        (self.depth, outcome.is_noted) = (new_depth, noted != 0);
    }

    fn apply_caps(
        &mut self,
        viewer: &Viewer<'_>,
        candidates: &Candidates<'_>,
        outcome: &mut Outcome,
    ) {
        let (sight, rules, eye) = (viewer.sight, &viewer.traits.rules, &viewer.eye());
        if let Some(limit) = rules.max_enters {
            outcome.is_pending =
                self.keep_best(eye, candidates, limit as usize, Cap::Enters).is_some();
        }
        if let Some(limit) = rules.max_visible {
            let farthest =
                self.keep_best(eye, candidates, limit as usize, Cap::Visible(outcome.last_range));
            let farthest = farthest.filter(|_| rules.dwell == 0 && sight.in_use.priorities == 0);
            outcome.range = smaller(outcome.range, farthest.unwrap_or(f32::INFINITY));
        }
    }

    /// Adds to both sides of the diff the children that may enter or leave.
    ///
    /// Returns whether a target is back from lingering and is now seen whatever its place. It is due
    /// an update, and no pair remembers that.
    fn derive_children(
        &mut self,
        before: &Viewer<'_>,
        viewer: &Viewer<'_>,
        which: Aside<'_>,
    ) -> bool {
        if viewer.remembers_all() {
            return false;
        }
        if viewer.sees_families() {
            let is_all = matches!(which, Aside::All);
            if !is_all {
                self.recall_children(before, |row, word| {
                    !row.sees[word] & !row.marked[word].redefined
                });
            }
            self.add_children(viewer, is_all, |row, word| {
                !row.saw[word] | row.marked[word].redefined | all_if(is_all)
            });
        }
        let mut notes = self.notes[..self.words()].iter();
        viewer.traits.rules.linger > 0
            && notes.any(|it| it.lingered & it.aside & !it.lingering != 0)
    }
}
