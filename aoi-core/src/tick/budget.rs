//! The step of the pipeline that spends `max_updates`.

use super::rank::Ranking;
use super::row::{CHANGED, Row};
use crate::kernel::{Lanes, WORD, lanes_of, with_lanes};
use crate::sight::{Eye, Schedule};
use crate::tables::{PairState, When};

impl Row<'_> {
    /// Notes which visible targets are owed an update, and makes up to `budget` of them due.
    pub fn spend(&mut self, eye: &Eye<'_>, budget: usize) {
        with_lanes!(eye.sight.machine, |simd| self.spend_with(simd, eye, budget));
    }

    #[inline(always)]
    fn spend_with<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, budget: usize) {
        let (sight, mut len) = (eye.sight, 0);
        let (before, now) =
            (&sight.traits(eye.slot, When::Last).rules, &sight.traits(eye.slot, When::Next).rules);
        // Tiers and lingering keep no account of what they put off.
        let owes_all =
            if before.max_updates.is_none() && before.delays_updates() { u64::MAX } else { 0 };
        for word in 0..self.words() {
            let (kept, lingers) =
                (self.saw[word] & self.sees[word], self.lingers[word] & self.sees[word]);
            let changed = (self.marked[word][CHANGED] | owes_all) & kept;
            let (mut owed, noted) = (changed & !lingers, self.noted[word] & kept & !lingers);
            lanes_of(word, changed & lingers).for_each(|lane| self.states[lane] |= PairState::OWED);
            for lane in lanes_of(word, noted) {
                owed |= u64::from(self.states[lane].contains(PairState::OWED)) << (lane % WORD);
            }
            for lane in lanes_of(word, owed) {
                let state = self.state(lane);
                let waited = if state.contains(PairState::LINGERING) { 0 } else { state.ticks() };
                self.states[lane] = PairState::OWED.with_ticks(waited);
                self.ranked[len].lane = lane as u32;
                len += 1;
            }
            self.noted[word] = lingers | owed;
        }
        if !now.tiers().is_empty() {
            len = self.keep_those_with_a_turn(simd, eye, len);
        }

        let waiting = &mut self.ranked[..len];
        for state in waiting.iter().map(|it| it.lane as usize) {
            self.states[state] = self.states[state].with_ticks(self.states[state].ticks() + 1);
        }
        if len > budget {
            // The n-th budgetful by rank must wait n times as long, so each one's time comes.
            let ranking = Ranking { eye: *eye, slots: self.slots, saw: self.saw };
            ranking.rank(waiting);
            waiting.sort_unstable_by_key(|it| it.key());
            if !waiting.is_sorted_by(|a, b| a.key() < b.key()) {
                waiting.sort_unstable_by_key(|it| (it.key(), ranking.tie_break(it)));
            }
            for (round, budgetful) in waiting.chunks_mut(budget).enumerate() {
                for (it, place) in budgetful.iter_mut().zip(round * budget..) {
                    let urgency = self.states[it.lane as usize].ticks() as f32 / (1 + round) as f32;
                    it.halves = [place as u32, !urgency.to_bits()];
                }
            }
            waiting.select_nth_unstable_by_key(budget, |it| it.key());
        }
        waiting.iter().take(budget).for_each(|it| self.states[it.lane as usize] = PairState::DUE);
    }

    /// An update starts to wait only when its tier gives it a turn. Returns how many of the first
    /// `len` in `ranked` now wait.
    #[inline(always)]
    fn keep_those_with_a_turn<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, len: usize) -> usize {
        let (mut schedule, mut kept) = (Schedule::new(), 0);
        schedule.follow(eye);
        for first in (0..len).step_by(WORD) {
            let page = first..len.min(first + WORD);
            let targets: heapless::Vec<u32, WORD> =
                self.ranked[page.clone()].iter().map(|it| self.slots[it.lane as usize]).collect();
            let [have_turn, _] = schedule.turns(simd, eye, &targets);
            for index in page {
                let it = self.ranked[index];
                self.ranked[kept] = it;
                kept += usize::from(
                    have_turn >> (index - first) & 1 != 0
                        || self.states[it.lane as usize].ticks() > 0,
                );
            }
        }
        kept
    }
}
