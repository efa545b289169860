//! The step of the pipeline that spends `max_updates`.
//!
//! If `n` budgetfuls of updates wait, the worst ranked must wait `n` times as long as the best, and the
//! others in proportion. So each one's time comes. Among targets of one priority, the square of the
//! distance stands in for the rank, which spares a sort.

use super::caps::Cap;
use super::row::Row;
use crate::geometry::{Point, larger};
use crate::kernel::{Bits, Lanes, WORD, all_if, count_bits, set_bit};
use crate::sight::{Candidates, Eye, Schedule, precedence};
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
        for (word, notes) in self.notes[..words].iter_mut().enumerate() {
            let kept = self.saw[word] & self.sees[word];
            let owed = (notes.owed | self.marked[word].changed | owes_all) & kept;
            notes.owed = notes.owed & !kept | owed;
            self.spare[word] = owed & !notes.lingering;
        }
        if !now.tiers().is_empty() {
            simd.outlined(
                #[inline(always)]
                || self.keep_those_with_a_turn(simd, eye),
            );
        }
        self.notes
            .iter_mut()
            .zip(&self.spare[..words])
            .for_each(|(notes, &waiting)| notes.due = waiting);
        if count_bits(&self.spare[..words]) > budget {
            self.keep_most_urgent(eye, budget);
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

    /// Takes all but `budget` out of those that are due.
    #[inline(always)]
    fn keep_most_urgent(&mut self, eye: &Eye<'_>, budget: usize) {
        let (words, depth, room, mut len) = (self.words(), self.depth, self.ranked.len(), 0);
        let (lanes, rest) = bytemuck::cast_slice_mut::<_, u32>(self.ranked).split_at_mut(room);
        let (ranks, waits) = bytemuck::cast_slice_mut::<_, f32>(rest).split_at_mut(room);
        let entities = &eye.sight.entities;
        for (word, notes) in self.notes[..words].iter().enumerate() {
            for bit in Bits(notes.due) {
                let (lane, ticks) = (word * WORD + bit, &notes.ticks[..depth]);
                let waited = ticks
                    .iter()
                    .rev()
                    .fold(0, |sum, bits| sum << 1 | (bits & !notes.lingered) >> bit & 1);
                let (Point { x, y }, z) = (
                    entities.position(self.slots[lane], eye.when),
                    entities.z(self.slots[lane], eye.when),
                );
                (lanes[len], ranks[len], waits[len]) =
                    (lane as u32, eye.distance_squared(x, y, z), (waited as u32 + 1) as f32);
                len += 1;
            }
        }
        let (lanes, ranks, keys) = (&lanes[..len], &mut ranks[..len], &mut self.keys[..len]);
        if eye.sight.in_use.priorities > 0 {
            let priority =
                |at: usize| eye.sight.traits(self.slots[lanes[at] as usize], eye.when).priority;
            if (1..len).any(|at| priority(at) != priority(0)) {
                keys.iter_mut().zip(0..).for_each(|(key, at)| *key = at);
                keys.sort_unstable_by_key(|&at| {
                    let (at, id) =
                        (at as usize, entities.id(self.slots[lanes[at as usize] as usize]));
                    (precedence(priority(at)), ranks[at].to_bits(), id)
                });
                keys.iter().zip(0..).for_each(|(&at, rank)| ranks[at as usize] = rank as f32);
            }
        }
        // Numbers that are not negative compare as their bits do.
        let worst = f32::from_bits(ranks.iter().map(|rank| rank.to_bits()).max().unwrap_or(0));
        let per_rank = (len.div_ceil(budget) - 1) as f32 / larger(worst, 1e-20);
        for ((key, &rank), &wait) in keys.iter_mut().zip(&*ranks).zip(&*waits) {
            *key = ((1.0 + per_rank * rank) / wait).to_bits();
        }

        let (cutoff, within) = threshold(keys, budget);
        self.notes[..words].iter_mut().for_each(|notes| notes.due = 0);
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
