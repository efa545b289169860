//! The rules that act on a whole set: lingering, the caps and the budget of updates.

use super::scratch::{TargetLanes, Targets, set};
use crate::geometry::{larger, ordered};
use crate::kernel::{Bits, block_of, lane_of, with_lanes};
use crate::sight::{Schedule, Sight, Viewer, memo};
use crate::storage::Zero;
use crate::tables::{When, mark};

/// A target in the running.
#[derive(Clone, Copy)]
pub(super) struct Ranked {
    /// The lesser goes first.
    key: u64,
    entry: u32,
    is_new: bool,
}

impl Zero for Ranked {
    const ZERO: Self = Self { key: 0, entry: 0, is_new: false };
}

#[derive(Default)]
pub(super) struct Outcome {
    /// The next tick may give another set or other memos even if nothing changes.
    pub is_pending: bool,
    /// Its budget also covers targets that no search around it would find.
    pub follows_far_changes: bool,
    /// Along an axis, if any target lingers.
    pub farthest_lingering: Option<f32>,
    /// The age of the oldest change that a memo makes due.
    pub oldest_due: u32,
}

pub(super) struct Limits<'a, 't> {
    pub sight: &'a Sight<'a>,
    pub viewer: &'a Viewer<'a>,
    pub targets: &'a mut Targets<'t>,
    pub memos: &'a mut [u32],
    pub ranked: &'a mut [Ranked],
    /// Room for a list of entries.
    pub list: &'a mut [u32],
}

impl Limits<'_, '_> {
    pub fn apply(mut self) -> Outcome {
        let rules = &self.viewer.traits.rules;
        self.carry_memos();
        if let Some(limit) = rules.max_enters {
            self.keep_best(limit as usize, |lanes| {
                lanes[set::SEES] & !lanes[set::ALWAYS] & !lanes[set::SAW]
            });
        }
        if let Some(limit) = rules.max_visible {
            self.keep_best(limit as usize, |lanes| lanes[set::SEES] & !lanes[set::ALWAYS]);
        }
        if let Some(budget) = rules.max_updates {
            self.spend(budget as usize);
        }
        self.outcome()
    }

    /// Lets the lost linger, and brings every memo to this tick.
    fn carry_memos(&mut self) {
        let (rules, at) = (&self.viewer.traits.rules, self.sight.blocks.at(When::Next));
        let has_budget = rules.max_updates.is_some();
        self.targets.for_each(|block, lanes| {
            let (had_memo, sees) = (core::mem::take(&mut lanes[set::MEMO]), lanes[set::SEES]);
            let lost = if rules.linger > 0 { lanes[set::LOST] } else { 0 };
            for target in Bits::of(block, had_memo & sees | lost) {
                let (lane, memo) = (lane_of(target), &mut self.memos[target as usize]);
                let before = if had_memo & lane != 0 { *memo } else { 0 };
                let lingered = before & memo::LINGERING != 0;
                let owed = if has_budget { before & memo::OWED } else { 0 };
                let ticks = 1 + if lingered { before & memo::COUNT } else { 0 };
                *memo = match (sees & lane != 0, lingered, has_budget) {
                    // Whatever it did while out of sight must now arrive.
                    (true, true, false) => memo::DUE,
                    (true, false, true) => owed | before & memo::COUNT,
                    (true, ..) => owed,
                    _ if ticks <= rules.linger.into() && at.exists(target) => {
                        memo::LINGERING | owed | ticks
                    }
                    _ => 0,
                };
                let kept = if *memo == 0 { 0 } else { lane };
                lanes[set::MEMO] |= kept;
                lanes[set::SEES] |= kept;
            }
        });
    }

    /// Of those that `counted` picks, only the best `limit` are still seen.
    fn keep_best(&mut self, limit: usize, counted: impl Fn(&TargetLanes) -> u16) {
        if self.targets.count(self.sight.machine, &counted) <= limit {
            return;
        }
        let (ranking, mut len) = (Ranking::new(self.sight, self.viewer), 0);
        for is_new in [false, true] {
            let flip = if is_new { u16::MAX } else { 0 };
            let list = self.targets.list(self.sight.machine, self.list, |lanes| {
                counted(lanes) & (lanes[set::SAW] ^ flip)
            });
            self.ranked[len..]
                .iter_mut()
                .zip(list)
                .for_each(|(it, &target)| *it = ranking.rank(target, is_new));
            len += list.len();
        }
        // Keys alone compare much faster, and seldom tie.
        let (winners, first_loser, _) =
            self.ranked[..len].select_nth_unstable_by_key(limit, |it| it.key);
        if winners.iter().fold(false, |tie, it| tie | (it.key == first_loser.key)) {
            self.ranked[..len]
                .select_nth_unstable_by_key(limit, |it| (it.key, ranking.tie_break(it)));
        }
        for loser in &self.ranked[limit..len] {
            self.targets.remove(set::SEES, loser.entry);
            self.targets.remove(set::MEMO, loser.entry);
        }
    }

    /// Makes up to `budget` of the owed updates due.
    fn spend(&mut self, budget: usize) {
        let Self { sight, viewer, .. } = *self;
        let before = &sight.traits(viewer.entry, When::Last).rules;
        // Tiers and lingering keep no account of what they put off.
        let owes_all = before.max_updates.is_none() && before.delays_updates();
        let schedule = (!viewer.traits.rules.tiers().is_empty())
            .then(|| Schedule::new(sight, viewer.entry, When::Next));
        let changed_in = |block: usize| {
            if owes_all { u16::MAX } else { sight.blocks.marks[block][mark::CHANGED] }
        };
        self.targets.for_each(|block, lanes| {
            let changed = changed_in(block) & lanes[set::SAW] & lanes[set::SEES];
            lanes[set::FRESH] = changed & !lanes[set::MEMO];
            lanes[set::MEMO] |= changed;
            lanes[set::HAVE_TURN] = match &schedule {
                Some(schedule) => with_lanes!(sight.machine, |like| schedule.have_turn(
                    like,
                    block,
                    lanes[set::MEMO]
                )),
                None => u16::MAX,
            };
        });
        let mut len = 0;
        for &target in self.targets.list(sight.machine, self.list, |lanes| lanes[set::MEMO]) {
            let (lanes, memo) =
                (&self.targets.lanes[block_of(target)], &mut self.memos[target as usize]);
            let has = |lanes: u16| u32::from(lanes & lane_of(target) != 0);
            let changed = has(changed_in(block_of(target)));
            *memo = (*memo * has(!lanes[set::FRESH])) | (memo::OWED * changed);
            let (is_owed, waited) =
                (*memo & (memo::OWED | memo::LINGERING) == memo::OWED, *memo & memo::COUNT);
            let waits = is_owed & (waited + has(lanes[set::HAVE_TURN]) > 0);
            *memo += u32::from(waits & (waited < memo::COUNT));
            self.ranked[len].entry = target;
            len += usize::from(waits);
        }

        let waiting = &mut self.ranked[..len];
        if len > budget {
            // The n-th budgetful by rank must wait n times as long, so each one's time comes.
            let ranking = Ranking::new(sight, viewer);
            waiting.iter_mut().for_each(|it| *it = ranking.rank(it.entry, false));
            waiting.sort_unstable_by_key(|it| it.key);
            if !waiting.is_sorted_by(|a, b| a.key < b.key) {
                waiting.sort_unstable_by_key(|it| (it.key, ranking.tie_break(it)));
            }
            for (round, budgetful) in waiting.chunks_mut(budget).enumerate() {
                for (it, place) in budgetful.iter_mut().zip(round * budget..) {
                    let urgency =
                        (self.memos[it.entry as usize] & memo::COUNT) as f32 / (1 + round) as f32;
                    it.key = u64::from(!urgency.to_bits()) << 32 | place as u64;
                }
            }
            waiting.select_nth_unstable_by_key(budget, |it| it.key);
        }
        waiting.iter().take(budget).for_each(|it| self.memos[it.entry as usize] = memo::DUE);
    }

    fn outcome(&mut self) -> Outcome {
        let Self { sight, viewer, .. } = *self;
        let (rules, at) = (&viewer.traits.rules, sight.blocks.at(When::Next));
        let ranks = rules.max_enters.or(rules.max_visible).is_some();
        let mut outcome = Outcome::default();
        self.targets.for_each(|_, lanes| {
            // With no memo and no diff, the same input would give the same set again.
            outcome.is_pending |=
                lanes[set::MEMO] != 0 || (ranks && lanes[set::SAW] != lanes[set::SEES]);
            outcome.follows_far_changes |= rules.max_updates.is_some() && lanes[set::ALWAYS] != 0;
        });
        for &target in self.targets.list(sight.machine, self.list, |lanes| lanes[set::MEMO]) {
            let memo = self.memos[target as usize];
            if memo & memo::LINGERING != 0 {
                let distance = at.get(viewer.entry).axis_distance(at.get(target));
                outcome.farthest_lingering =
                    Some(larger(distance, outcome.farthest_lingering.unwrap_or(0.0)));
            }
            outcome.oldest_due =
                outcome.oldest_due.max(sight.age(target) * u32::from(memo & memo::DUE != 0));
        }
        outcome
    }
}

/// The order of one observer's targets.
struct Ranking<'a> {
    sight: &'a Sight<'a>,
    position: crate::geometry::Point,
    band: f32,
}

impl<'a> Ranking<'a> {
    fn new(sight: &'a Sight<'a>, viewer: &Viewer<'_>) -> Self {
        let band = sight.archetype(viewer.entry, When::Next).view.band();
        Self { sight, position: sight.blocks.at(When::Next).get(viewer.entry), band }
    }

    /// Priority, highest first; then distance, less the band for one that was visible.
    #[inline(always)]
    fn rank(&self, entry: u32, is_new: bool) -> Ranked {
        let sight = self.sight;
        let priority =
            if sight.in_use.priorities > 0 { sight.traits(entry, When::Next).priority } else { 0 };
        let distance = self.position.distance(sight.blocks.at(When::Next).get(entry))
            - if is_new { 0.0 } else { self.band };
        let ascending = (ordered(distance) ^ i32::MIN) as u32;
        Ranked {
            key: u64::from((priority ^ i32::MAX) as u32) << 32 | u64::from(ascending),
            entry,
            is_new,
        }
    }

    /// Among equal keys the visible go first, and then the lesser id.
    fn tie_break(&self, it: &Ranked) -> (bool, u64) {
        (it.is_new, self.sight.id(it.entry))
    }
}
