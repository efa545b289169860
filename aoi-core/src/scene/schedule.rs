//! Which visible entities' changes an observer is due at this tick.
//!
//! Tiers need no memory for the pair: an entity has its turn once in each period, at a phase taken
//! from its id, and is due then if it changed within the period. A budget is spent at the tick and
//! noted in the memos.

use super::Scene;
use super::judge::Viewer;
use super::whole::{Ranked, memo};
use crate::rules::Rules;
use crate::tables::{Flags, PairTable, Record, When, mix};

impl Scene<'_> {
    /// Ticks since `record` was last updated.
    fn age(&self, record: &Record) -> u32 {
        (self.tick as u32).wrapping_sub(record.changed_at)
    }

    fn has_turn(&self, target: u32, period: u16) -> bool {
        period == 1
            || self
                .tick
                .wrapping_add(mix(self.roster.id(target)) >> 32)
                .is_multiple_of(u64::from(period))
    }

    fn period(rules: &Rules, observer: &Record, target: &Record, when: When) -> u16 {
        let squared = observer.state(when).position.distance_squared(target.state(when).position);
        let tier = rules.tiers().iter().rfind(|tier| squared > tier.beyond * tier.beyond);
        tier.map_or(1, |tier| tier.every)
    }

    fn is_due_by_tier(&self, rules: &Rules, observer: &Record, slot: u32) -> bool {
        let target = self.roster.get(slot);
        let (age, slowest) =
            (self.age(target), rules.tiers().iter().map(|tier| tier.every).max().unwrap_or(1));
        if age >= slowest.into() {
            return false;
        }
        let period = Self::period(rules, observer, target, When::Last);
        // An observer that has moved since may have changed tiers and missed each tier's turn. The
        // slowest turn makes up for that, at the price of one repeat.
        let recent = age < period.into();
        (recent && self.has_turn(slot, period))
            || ((recent || self.age(observer) < age) && self.has_turn(slot, slowest))
    }

    /// The visible targets that do not linger, each with its memo.
    fn for_each_tracked(&self, slot: u32, pairs: PairTable<'_>, visit: &mut dyn FnMut(u32, u32)) {
        if self.stores_all(self.roster.get(slot), When::Last) {
            let tracked = pairs.list(slot).items().filter(|(_, memo)| memo & memo::LINGERING == 0);
            tracked.for_each(|(target, memo)| visit(target, memo));
        } else {
            self.for_each_visible(slot, pairs, &mut |hits| {
                hits.iter().for_each(|&target| visit(target, 0));
            });
        }
    }

    pub fn for_each_moved(&self, slot: u32, pairs: PairTable<'_>, visit: &mut dyn FnMut(u32)) {
        self.for_each_tracked(slot, pairs, &mut |target, _| {
            let record = self.roster.get(target);
            if record.flags.contains(Flags::MOVED) && self.age(record) == 0 {
                visit(target);
            }
        });
    }

    pub fn for_each_due(&self, slot: u32, pairs: PairTable<'_>, visit: &mut dyn FnMut(u32)) {
        let observer = self.roster.get(slot);
        let rules = &self.traits(observer, When::Last).rules;
        let all = observer.flags.contains(Flags::RESCHEDULED);
        self.for_each_tracked(slot, pairs, &mut |target, memo| {
            let by_tier = || all || self.is_due_by_tier(rules, observer, target);
            if memo & memo::DUE != 0 || (rules.max_updates.is_none() && by_tier()) {
                visit(target);
            }
        });
    }

    /// Whether the next tick drops what the observer's old schedule still owed it.
    pub fn is_rescheduled(&self, observer: &Record) -> bool {
        let [last, next] = When::BOTH.map(|when| &self.traits(observer, when).rules);
        let deferred = !last.tiers().is_empty() || last.max_updates.is_some() || last.linger > 0;
        let same = (last.tiers(), last.max_updates, last.linger)
            == (next.tiers(), next.max_updates, next.linger);
        deferred && !same
    }

    /// Makes up to `budget` of the owed updates due.
    pub(super) fn spend_budget(
        &self,
        observer: &Viewer<'_>,
        visible: &mut [Ranked],
        budget: usize,
    ) {
        let (rules, owe_all) = (&observer.traits.rules, self.is_rescheduled(observer.record));
        let mut waiting = 0;
        for index in 0..visible.len() {
            let item = &mut visible[index];
            let target = self.roster.get(item.slot);
            if item.memo & memo::NEW == 0 && (owe_all || target.flags.contains(Flags::UPDATED)) {
                item.memo |= memo::OWED;
            }
            let had_turn = item.memo & memo::COUNT > 0;
            if item.memo & (memo::OWED | memo::LINGERING) == memo::OWED
                && (had_turn
                    || self.has_turn(
                        item.slot,
                        Self::period(rules, observer.record, target, When::Next),
                    ))
            {
                item.memo += u32::from(item.memo & memo::COUNT < memo::COUNT);
                item.key = self.rank(observer, item.slot, item.memo);
                visible.swap(waiting, index);
                waiting += 1;
            }
        }

        let waiting = &mut visible[..waiting];
        if waiting.len() > budget {
            // The n-th budgetful by rank must wait n times as long, so each one's time comes.
            waiting.sort_unstable_by(|a, b| self.compare(a, b));
            for (place, item) in waiting.iter_mut().enumerate() {
                let urgency = (item.memo & memo::COUNT) as f32 / (1 + place / budget) as f32;
                item.key = u64::from(!urgency.to_bits()) << 32 | place as u64;
            }
            waiting.sort_unstable_by(|a, b| self.compare(a, b));
        }
        for item in waiting.iter_mut().take(budget) {
            item.memo = item.memo & memo::EXEMPT | memo::DUE;
        }
    }
}
