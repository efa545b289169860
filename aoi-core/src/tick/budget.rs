//! The step of the pipeline that spends `max_updates`.
//!
//! If `n` budgetfuls of updates wait, the worst ranked must wait `n` times as long as the best, and the
//! others in proportion. So each one's time comes. Among targets of one priority, the square of the
//! distance stands in for the rank, which spares a sort.

use super::caps::Cap;
use super::row::Row;
use super::timers::for_each_plane;
use crate::geometry::{Point, larger};
use crate::kernel::{Bits, Lanes, Slots, WORD, Words, all_if, count_bits, set_bit};
use crate::sight::{Candidates, Eye, Schedule};
use crate::tables::When;

impl Row<'_> {
    /// Notes which visible targets are owed an update, and makes up to `budget` of them due. Leaves in
    /// `spare` those that go on waiting.
    #[inline(always)]
    pub fn spend<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, budget: usize) {
        let words = self.words();
        let [before, now] = When::BOTH.map(|when| &eye.sight.traits(eye.slot, when).rules);
        // Tiers and lingering keep no account of what they put off.
        let owes_all = all_if(before.max_updates.is_none() && before.delays_updates());
        let (saw, sees, marked) = (&self.saw[..words], &self.sees[..words], &self.marked[..words]);
        for (word, (notes, waiting)) in
            self.notes[..words].iter_mut().zip(&mut *self.spare).enumerate()
        {
            let kept = saw[word] & sees[word];
            notes.owed |= (marked[word].changed | owes_all) & kept;
            (notes.due, *waiting) = (0, notes.owed & kept & !notes.lingering);
        }
        if !now.tiers().is_empty() {
            self.keep_those_with_a_turn(simd, eye);
        }
        if count_bits(&self.spare[..words]) > budget {
            self.choose_most_urgent(simd, eye, budget);
        } else {
            self.notes
                .iter_mut()
                .zip(&self.spare[..words])
                .for_each(|(notes, &all)| notes.due = all);
        }
        for (notes, waiting) in self.notes.iter_mut().zip(&mut self.spare[..words]) {
            (notes.owed, *waiting) = (notes.owed & !notes.due, *waiting & !notes.due);
        }
    }

    /// An update starts to wait only when its tier gives it a turn.
    #[inline(always)]
    fn keep_those_with_a_turn<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>) {
        let mut schedule = Schedule::new();
        schedule.follow(eye);
        for word in 0..self.words() {
            let notes = &self.notes[word];
            let fresh = Bits(self.spare[word] & (notes.lingered | !notes.at_least(self.depth, 1)));
            let targets: heapless::Vec<u32, WORD> =
                fresh.map(|bit| self.slots_of(word)[bit]).collect();
            let [have_turn, _] = schedule.turns(simd, eye, &targets);
            fresh.zip(0..).for_each(|(bit, at)| self.spare[word] ^= (!have_turn >> at & 1) << bit);
        }
    }

    /// Makes `budget` of those that wait due.
    #[inline(always)]
    fn choose_most_urgent<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, budget: usize) {
        let (words, depth, room) = (self.words(), self.depth, self.ranked.len());
        let (lanes, rest) = bytemuck::cast_slice_mut::<_, u32>(self.ranked).split_at_mut(room);
        let (waits, ranks) = rest.split_at_mut(room);
        let (mut lanes, mut waits) = (Slots::new(lanes), Slots::new(waits));
        for (word, (notes, &waiting)) in self.notes.iter().zip(&self.spare[..words]).enumerate() {
            let mut waited = [0; WORD];
            for at in (0..WORD).step_by(L::WIDTH) {
                let mut sum = simd.word(1);
                for_each_plane(
                    depth,
                    #[inline(always)]
                    |plane| {
                        let has_bit = simd.mask((notes.ticks[plane] & !notes.lingered) >> at);
                        sum = sum.plus(simd.word(1 << plane)).or_else(has_bit, sum);
                    },
                );
                sum.store(&mut waited, at);
            }
            waits.push_chosen(simd, &waited, waiting);
            lanes.push_chosen(
                simd,
                &core::array::from_fn::<u32, WORD, _>(|bit| (word * WORD + bit) as u32),
                waiting,
            );
        }
        let (len, lanes, waits, entities) =
            (lanes.len, lanes.as_slice(), waits.as_slice(), eye.sight.entities);
        let (ranks, keys) =
            (bytemuck::cast_slice_mut::<_, f32>(&mut ranks[..len]), &mut self.keys[..len]);
        let (eye, slots) = (&{ *eye }, &*self.slots);
        for (rank, &lane) in ranks.iter_mut().zip(lanes) {
            let Point { x, y } = entities.position(slots[lane as usize], eye.when);
            *rank = eye.distance_squared(x, y, entities.z(slots[lane as usize], eye.when));
        }
        if eye.sight.in_use.priorities > 0 {
            let precedence = |at: usize| eye.sight.precedence(slots[lanes[at] as usize], eye.when);
            if (1..len).any(|at| precedence(at) != precedence(0)) {
                keys.iter_mut().zip(0..).for_each(|(key, at)| *key = at);
                keys.sort_unstable_by_key(|&at| {
                    let (at, id) =
                        (at as usize, entities.id(self.slots[lanes[at as usize] as usize]));
                    (precedence(at), ranks[at].to_bits(), id)
                });
                keys.iter().zip(0..).for_each(|(&at, rank)| ranks[at as usize] = rank as f32);
            }
        }
        // Numbers that are not negative compare as their bits do.
        let worst = f32::from_bits(ranks.iter().map(|rank| rank.to_bits()).max().unwrap_or(0));
        let per_rank = (len.div_ceil(budget) - 1) as f32 / larger(worst, 1e-20);
        for ((key, &rank), &wait) in keys.iter_mut().zip(&*ranks).zip(waits) {
            *key = ((1.0 + per_rank * rank) / wait as i32 as f32).to_bits();
        }

        let (cutoff, within) = threshold(keys, budget);
        let (mut winners, winning) = (0, bytemuck::cast_slice_mut::<_, u32>(ranks));
        for (&lane, &key) in lanes.iter().zip(&*keys) {
            winning[winners] = lane;
            winners += usize::from(key < cutoff + u32::from(within == budget));
        }
        for &lane in &winning[..winners] {
            self.notes[lane as usize / WORD].due |= 1 << (lane as usize % WORD);
        }
        if winners < budget {
            // Those at the cut-off go by rank. The caps choose from `sees`, so they take its place for that.
            self.notes
                .iter_mut()
                .zip(&mut self.sees[..words])
                .for_each(|(notes, sees)| notes.noted = core::mem::take(sees));
            let tied = lanes.iter().zip(&*keys).filter(|(_, key)| **key == cutoff);
            tied.for_each(|(&lane, _)| set_bit(self.sees, lane as usize, true));
            self.keep_best(eye, &Candidates::default(), budget - winners, Cap::Visible(None));
            for (notes, sees) in self.notes.iter_mut().zip(&mut self.sees[..words]) {
                notes.due |= core::mem::replace(sees, notes.noted);
            }
        }
    }
}

/// A number that `count` of `keys` are at most, by halving, with how many are. Only ties make it more.
#[inline(always)]
fn threshold(keys: &[u32], count: usize) -> (u32, usize) {
    let (mut low, mut high) =
        keys.iter().fold((u32::MAX, 0), |(low, high), &key| (low.min(key), high.max(key)));
    let mut within_high = keys.len();
    while low < high && within_high != count {
        let middle = low.midpoint(high);
        let within = keys.iter().map(|&key| u32::from(key <= middle)).sum::<u32>() as usize;
        (low, high, within_high) = core::hint::select_unpredictable(
            within < count,
            (middle + 1, high, within_high),
            (low, middle, within),
        );
    }
    (high, within_high)
}
