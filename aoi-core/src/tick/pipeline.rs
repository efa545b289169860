//! The steps that every observer goes through, in their order.

use super::caps::Cap;
use super::gates::Gates;
use super::output::Output;
use super::recall::Aside;
use super::row::Row;
use super::seating::range_of;
use super::timers::Notes;
use crate::geometry::smaller;
use crate::kernel::{Lanes, SCALAR, WORD, all_if, with_lanes};
use crate::rules::Rules;
use crate::sectors::Home;
use crate::sight::{Candidates, Sight, Viewer, Zones, visible};
use crate::storage::Storage;
use crate::store::{PairStore, Sets, Status};
use crate::tables::When;
use crate::tuning::FEW_REDEFINED;

pub(super) struct Pipeline<'a, S: Storage> {
    pub(super) sight: &'a Sight<'a>,
    pub(super) store: &'a mut PairStore<S>,
    /// It has the lanes of the sector that is being visited.
    pub(super) row: Row<'a>,
    pub(super) output: Output<'a>,
    /// The entities with a staged change other than a move.
    pub(super) queue: &'a [u32],
    pub(super) max_pairs: usize,
}

/// One observer on its way through the steps.
pub(super) struct Refresh<'a> {
    /// The observer at the last tick, and at this one.
    pub before: Viewer<'a>,
    pub viewer: Viewer<'a>,
    /// Its seat, if it has one.
    pub home: Option<Home>,
    pub zones: &'a [Zones],
    /// The shared lanes, if they are gathered.
    pub candidates: &'a Candidates<'a>,
    /// `None` if no target that it sees whatever the place can enter or leave.
    pub aside: Option<Aside<'a>>,
    /// No point that is farther than this along an axis can matter to it.
    pub range: f32,
    /// The same for the last tick, if a cap shortened it.
    pub last_range: Option<f32>,
    /// The next tick may give another set even if nothing changes.
    pub is_pending: bool,
    /// Some pair has a state.
    pub is_noted: bool,
}

impl<'a, S: Storage> Pipeline<'a, S> {
    /// Takes one observer from its `zones` to its diff.
    pub(super) fn refresh(
        &mut self,
        observer: u32,
        home: Option<Home>,
        zones: &[Zones],
        candidates: &Candidates<'_>,
    ) {
        let sight = self.sight;
        let (before, viewer) =
            (Viewer::new(sight, observer, When::Last), Viewer::new(sight, observer, When::Next));
        // A new observer under an old id tells of the old one's leaves in its own first diff.
        if !viewer.record.exists(When::Last)
            && let Some(old) = sight.entities.find(sight.id(observer), When::Last)
        {
            self.leave_all(old);
        }
        let (aside, range) = (self.aside_of(&viewer), range_of(viewer.archetype));
        let last_range = home
            .filter(|_| S::HAS_SPARE)
            .map(|it| self.store.sectors.seat_mut(it).range)
            .filter(|&it| it < range);
        self.store.set_status(observer, Status::DIRTY | Status::RELINKED, false);
        let (is_pending, is_noted) = (false, false);
        let refresh = &mut Refresh {
            before,
            viewer,
            home,
            zones,
            candidates,
            aside,
            range,
            last_range,
            is_pending,
            is_noted,
        };
        if S::HAS_SPARE {
            with_lanes!(sight.machine, |simd| self.run(simd, refresh));
        } else {
            // Rows of private lanes are short, and each size of inline world has its own copy of this code.
            self.run(SCALAR, refresh);
        }
        self.output.emit(observer);
    }

    #[inline(always)]
    fn run<L: Lanes>(&mut self, simd: L, refresh: &mut Refresh<'_>) {
        let (sight, Refresh { before, viewer, .. }) = (self.sight, &*refresh);
        let has_timers = before.traits.rules.counts_ticks() || viewer.traits.rules.counts_ticks();
        // Caps need nothing but the two sides of the row. The other rules need its notes too.
        let has_rules = S::HAS_RULES
            && sight.has_rules
            && (has_timers || sight.has_gates() || viewer.is_picky());
        self.recall(before, refresh.home, refresh.aside, has_rules);
        for ((sees, &saw), &zones) in
            self.row.sees.iter_mut().zip(&*self.row.saw).zip(refresh.zones)
        {
            *sees = visible(zones, saw);
        }
        if has_rules {
            self.row.apply_rules(simd, refresh);
        } else if S::HAS_RULES && viewer.archetype.limited {
            self.row.apply_caps(refresh);
        }
        self.remember(simd, refresh);
        if has_rules && refresh.aside.is_some_and(|aside| self.row.derive_children(refresh, aside))
        {
            self.store.set_status(refresh.viewer.slot, Status::CATCHING_UP, true);
            (self.store.recency.is_catching_up, refresh.is_pending) = (true, true);
        }
        if refresh.is_pending || refresh.is_noted {
            self.store.mark_pending(refresh.viewer.slot);
        }
        self.output.add_flips(simd, &self.row);
        if has_rules && sight.has_families {
            self.output.order_by_family(&self.row, &refresh.viewer);
        }
    }

    /// [`refresh`](Self::refresh) for an observer to which the row's lanes were given one by one.
    pub(super) fn refresh_alone(&mut self, observer: u32, home: Option<Home>, zones: &[Zones]) {
        self.row.share();
        self.refresh(observer, home, &zones[..self.row.words()], &Candidates::default());
    }

    /// Starts the row with just the targets that an observer will recall, and fills in their zones.
    pub(super) fn look_at_last_set(&mut self, viewer: &Viewer<'_>, zones: &mut [Zones]) {
        let before = Viewer::new(self.sight, viewer.slot, When::Last);
        self.row.clear();
        self.recall(&before, None, self.aside_of(viewer), true);
        let pages = self.row.slots[self.row.private()].chunks(WORD);
        zones.iter_mut().zip(pages).for_each(|(zones, slots)| *zones = viewer.eye().look_at(slots));
    }

    #[inline(always)]
    fn aside_of(&self, viewer: &Viewer<'_>) -> Option<Aside<'a>> {
        let few = Some(self.queue).filter(|queue| queue.len() <= FEW_REDEFINED);
        match self.store.status(viewer.slot).contains(Status::RELINKED) {
            _ if !S::HAS_RULES || self.sight.links.is_empty() => None,
            _ if viewer.record.is_redefined() || viewer.remembers_all() => Some(Aside::All),
            true => Some(Aside::Relinked(few)),
            false => self.sight.has_families.then_some(Aside::Unlinked),
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn recall(
        &mut self,
        before: &Viewer<'_>,
        home: Option<Home>,
        aside: Option<Aside<'_>>,
        has_rules: bool,
    ) {
        self.row.begin(has_rules);
        self.row.recall::<S>(&Sets::new(self.sight, self.store), before.slot, home);
        if let Some(aside) = aside.filter(|_| S::HAS_RULES && has_rules) {
            self.row.recall_aside(before, aside);
        }
    }

    /// Gives a last diff to those that no longer observe.
    pub fn dismiss(&mut self) {
        let sight = self.sight;
        let observes = |slot, when| sight.archetype(slot, when).observes;
        let has_heir = |slot| {
            sight
                .entities
                .find(sight.id(slot), When::Next)
                .is_some_and(|it| observes(it, When::Next))
        };
        for &slot in self.queue {
            if observes(slot, When::Last) && !observes(slot, When::Next) && !has_heir(slot) {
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
        let before = Viewer::new(self.sight, observer, When::Last);
        self.recall(&before, None, Some(Aside::All), self.sight.has_rules);
        self.output.add_flips(SCALAR, &self.row);
        self.forget_pairs(observer);
    }
}

impl Row<'_> {
    /// The gates, the limits and the budget.
    #[inline(always)]
    fn apply_rules<L: Lanes>(&mut self, simd: L, refresh: &mut Refresh<'_>) {
        // These are copies, which the loops can keep in registers.
        let (viewer, rules) = (&{ refresh.viewer }, &{ refresh.viewer.traits.rules });
        if let Some(aside) = refresh.aside {
            aside.for_each_always(viewer, |root| _ = self.set_aside(root));
        }
        let (words, depth, gates) =
            (self.words(), self.depth, Gates::new(viewer, refresh.candidates));
        let (sees, marked) = (&mut self.sees[..words], &self.marked[..words]);
        for (word, (&saw, notes)) in self.saw[..words].iter().zip(&mut *self.notes).enumerate() {
            let lanes = (sees[word] | saw & all_if(rules.linger > 0)) & !notes.aside;
            let passing = gates.passing(simd, word, self.slots, &marked[word], [saw, lanes]);
            let (in_view, lost) = (passing & sees[word], passing & !sees[word]);
            sees[word] = notes.apply_timers(rules, depth, [saw, in_view, lost]);
        }
        if rules.max_enters.or(rules.max_visible).is_some() {
            self.apply_caps(refresh);
        }
        if refresh.aside.is_some() {
            (0..words).for_each(|word| self.sees[word] |= self.notes[word].aside);
        }
        if let Some(budget) = rules.max_updates {
            if viewer.sees_families() {
                self.add_children(viewer, true, |_, _| u64::MAX);
            }
            self.spend(simd, &viewer.eye(), budget as usize);
        }
        if rules.counts_ticks() {
            refresh.is_noted = self.settle(rules);
        }
    }

    /// Returns whether any lane is noted.
    #[inline(always)]
    fn settle(&mut self, rules: &Rules) -> bool {
        let (words, depth, mut new_depth, mut noted) = (self.words(), self.depth, 0, 0);
        let (saw, sees, waiting) = (&self.saw[..words], &self.sees[..words], &self.spare[..words]);
        for (word, notes) in self.notes[..words].iter_mut().enumerate() {
            new_depth =
                notes.settle(rules, depth, [saw[word], sees[word], waiting[word]]).max(new_depth);
            noted |= notes.noted;
        }
        self.depth = depth.max(new_depth);
        noted != 0
    }

    fn apply_caps(&mut self, refresh: &mut Refresh<'_>) {
        let Refresh { viewer, candidates, last_range, .. } = *refresh;
        let (rules, eye) = (&viewer.traits.rules, &viewer.eye());
        if let Some(limit) = rules.max_enters {
            refresh.is_pending =
                self.keep_best(eye, candidates, limit as usize, Cap::Enters).is_some();
        }
        if let Some(limit) = rules.max_visible {
            let farthest =
                self.keep_best(eye, candidates, limit as usize, Cap::Visible(last_range));
            let farthest =
                farthest.filter(|_| rules.dwell == 0 && self.sight.in_use.priorities == 0);
            refresh.range = smaller(refresh.range, farthest.unwrap_or(f32::INFINITY));
        }
    }

    /// Adds to both sides of the diff the children that may enter or leave.
    ///
    /// Returns whether a target is back from lingering and is now seen whatever its place. It is due
    /// an update, and no pair remembers that.
    fn derive_children(&mut self, refresh: &Refresh<'_>, aside: Aside<'_>) -> bool {
        let (Refresh { before, viewer, .. }, is_all) = (refresh, matches!(aside, Aside::All));
        if viewer.remembers_all() {
            return false;
        }
        if viewer.sees_families() {
            if !is_all {
                self.recall_children(before, |row, word| {
                    !row.sees[word] & !row.marked[word].redefined
                });
            }
            self.add_children(viewer, is_all, |row, word| {
                !row.saw[word] | row.marked[word].redefined | all_if(is_all)
            });
        }
        let is_back = |it: &Notes| it.lingered & it.aside & !it.lingering != 0;
        viewer.traits.rules.linger > 0 && self.notes[..self.words()].iter().any(is_back)
    }
}
