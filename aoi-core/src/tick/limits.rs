//! The rules that act on a whole set: lingering, dwelling, the caps and the budget of updates.

use super::scratch::{TargetLanes, Targets, set};
use crate::geometry::{Point, larger, ordered};
use crate::kernel::{Bits, block_of, lane_of, with_lanes};
use crate::sight::{Schedule, Sight, Viewer, memo};
use crate::storage::Zero;
use crate::tables::{When, mark};

/// No observer can ask for more ticks than this.
const LONGEST_DWELL: u32 = u16::MAX as u32;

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
        self.linger();
        self.dwell();
        if let Some(limit) = rules.max_enters {
            self.keep_best(limit as usize, |lanes| {
                lanes[set::SEES] & !lanes[set::ALWAYS] & !lanes[set::SAW]
            });
        }
        if let Some(limit) = rules.max_visible {
            self.keep_best(limit as usize, |lanes| lanes[set::SEES] & !lanes[set::ALWAYS]);
        }
        if self.viewer.sees_families() {
            self.add_children();
        }
        self.carry_memos();
        if let Some(budget) = rules.max_updates {
            self.spend(budget as usize);
        }
        self.outcome()
    }

    /// Keeps the lost whose time is not up, and leaves only those in [`set::LOST`].
    fn linger(&mut self) {
        let (limit, at) = (self.viewer.traits.rules.linger, self.sight.blocks.at(When::Next));
        self.targets.for_each(|block, lanes| {
            let lost = core::mem::take(&mut lanes[set::LOST]);
            for target in Bits::of(block, if limit > 0 { lost } else { 0 }) {
                let before = memo_of(self.memos, lanes, target);
                let ticks =
                    1 + if before & memo::LINGERING != 0 { before & memo::COUNT } else { 0 };
                if ticks <= limit.into() && at.exists(target) {
                    let_linger(self.memos, lanes, target, ticks);
                }
            }
        });
    }

    /// Counts the ticks for which each newcomer has been in view, and holds back those with too few.
    fn dwell(&mut self) {
        let limit = u32::from(self.viewer.traits.rules.dwell);
        self.targets.for_each(|block, lanes| {
            lanes[set::PASSED] = lanes[set::SEES] & !lanes[set::ALWAYS] & !lanes[set::LOST];
            let newcomers = lanes[set::PASSED] & !lanes[set::SAW];
            let newcomers = if limit > 0 { newcomers } else { 0 };
            for target in Bits::of(block, newcomers) {
                let ticks = memo_of(self.memos, lanes, target) & memo::COUNT;
                self.memos[target as usize] = memo::DWELLING | (ticks + 1).min(LONGEST_DWELL);
                lanes[set::SEES] &= if ticks < limit { !lane_of(target) } else { u16::MAX };
            }
            lanes[set::MEMO] = lanes[set::MEMO] & lanes[set::SAW] | newcomers;
        });
    }

    /// Adds the descendants of what it sees. They linger with their root, and count for nothing.
    fn add_children(&mut self) {
        let Self { sight, viewer, .. } = *self;
        let roots = self.targets.list(sight.machine, self.list, |lanes| lanes[set::SEES]);
        for &root in roots.iter().chain([&viewer.entry]) {
            let lingers = self.targets.contains(set::LOST, root);
            let ticks = self.memos[root as usize] & memo::COUNT;
            viewer.for_each_seen_with(root, &mut |child| {
                let lanes = self.targets.enlist(block_of(child));
                lanes[set::SEES] |= lane_of(child);
                lanes[set::ALWAYS] |= lane_of(child);
                if lingers {
                    let_linger(self.memos, lanes, child, ticks);
                }
            });
        }
    }

    /// Brings the memos of all that it sees to this tick, and drops the others that are of no use.
    fn carry_memos(&mut self) {
        let rules = &self.viewer.traits.rules;
        let has_budget = rules.max_updates.is_some();
        self.targets.for_each(|block, lanes| {
            let (saw, sees, lingers) = (lanes[set::SAW], lanes[set::SEES], lanes[set::LOST]);
            let had_memo = lanes[set::MEMO];
            lanes[set::MEMO] &= sees & lingers | !sees & !saw;
            // One that a cap pushed out while in view need not dwell again.
            let pushed_out = if rules.dwell > 0 { lanes[set::PASSED] & saw & !sees } else { 0 };
            Bits::of(block, pushed_out)
                .for_each(|it| self.memos[it as usize] = memo::DWELLING | LONGEST_DWELL);
            lanes[set::MEMO] |= pushed_out;
            for target in Bits::of(block, had_memo & sees & saw) {
                let memo = &mut self.memos[target as usize];
                *memo &= if has_budget { u32::MAX } else { !memo::OWED };
                *memo = match (*memo & memo::LINGERING != 0, has_budget) {
                    _ if lingers & lane_of(target) != 0 => *memo,
                    // Whatever it did while out of sight must now arrive.
                    (true, false) => memo::DUE,
                    (false, true) => *memo & (memo::OWED | memo::COUNT),
                    _ => *memo & memo::OWED,
                };
                lanes[set::MEMO] |= if *memo == 0 { 0 } else { lane_of(target) };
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
        for &target in
            self.targets.list(sight.machine, self.list, |lanes| lanes[set::MEMO] & lanes[set::SEES])
        {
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

fn memo_of(memos: &[u32], lanes: &TargetLanes, target: u32) -> u32 {
    if lanes[set::MEMO] & lane_of(target) != 0 { memos[target as usize] } else { 0 }
}

fn let_linger(memos: &mut [u32], lanes: &mut TargetLanes, target: u32, ticks: u32) {
    memos[target as usize] = memo::LINGERING | memo_of(memos, lanes, target) & memo::OWED | ticks;
    [set::SEES, set::LOST, set::MEMO].into_iter().for_each(|set| lanes[set] |= lane_of(target));
}

/// The order of one observer's targets.
struct Ranking<'a> {
    sight: &'a Sight<'a>,
    position: Point,
    /// Present if its view is a sphere.
    z: Option<f32>,
    band: f32,
}

impl<'a> Ranking<'a> {
    fn new(sight: &'a Sight<'a>, viewer: &Viewer<'_>) -> Self {
        let (view, at) =
            (&sight.archetype(viewer.entry, When::Next).view, sight.blocks.at(When::Next));
        let z = view.is_sphere().then(|| at.z(viewer.entry));
        Self { sight, position: at.get(viewer.entry), z, band: view.band() }
    }

    /// Priority, highest first; then distance, less the band for one that was visible.
    #[inline(always)]
    fn rank(&self, entry: u32, is_new: bool) -> Ranked {
        let sight = self.sight;
        let priority =
            if sight.in_use.priorities > 0 { sight.traits(entry, When::Next).priority } else { 0 };
        let at = sight.blocks.at(When::Next);
        let dz = self.z.map_or(0.0, |z| at.z(entry) - z);
        let distance = libm::sqrtf(self.position.distance_squared(at.get(entry)) + dz * dz)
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
