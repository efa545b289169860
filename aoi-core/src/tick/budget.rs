//! The step of the pipeline that spends `max_updates`.
//!
//! If `n` budgetfuls of updates wait, the worst ranked must wait `n` times as long as the best, and the
//! others in proportion. So each one's time comes. Among targets of one priority, the square of the
//! distance stands in for the rank, which spares a sort.

use core::hint::select_unpredictable;

use super::caps::Cap;
use super::row::Row;
use super::timers::{Notes, for_each_plane};
use crate::geometry::{Point, larger, smaller};
use crate::kernel::{Bits, Lanes, Slots, WORD, Words, all_if, count_bits, set_bit};
use crate::sight::{Candidates, Eye, Schedule};
use crate::tables::When;

impl Row<'_> {
    /// Notes which visible targets are owed an update, and makes up to `budget` of them due. Leaves in
    /// `spare` those that go on waiting.
    #[inline(always)]
    pub fn spend<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, budget: usize) {
        let (words, [before, now]) =
            (self.words(), When::BOTH.map(|when| &eye.sight.traits(eye.slot, when).rules));
        // Tiers and lingering keep no account of what they put off.
        let owes_all = all_if(before.max_updates.is_none() && before.delays_updates());
        let (saw, sees, marked) = (&self.saw[..words], &self.sees[..words], &self.marked[..words]);
        for (word, notes) in self.notes[..words].iter_mut().enumerate() {
            let kept = saw[word] & sees[word];
            notes.owed |= (marked[word].changed | owes_all) & kept;
            (notes.due, self.spare[word]) = (0, notes.owed & kept & !notes.lingering);
        }
        if !now.tiers().is_empty() {
            self.keep_those_with_a_turn(simd, eye);
        }
        let is_over = count_bits(&self.spare[..words]) > budget;
        if is_over {
            simd.outlined(
                #[inline(always)]
                || self.choose_most_urgent(simd, eye, budget),
            );
        }
        for (notes, waiting) in self.notes.iter_mut().zip(&mut self.spare[..words]) {
            notes.due |= *waiting & all_if(!is_over);
            (notes.owed, *waiting) = (notes.owed & !notes.due, *waiting & !notes.due);
        }
    }

    /// An update starts to wait only when its tier gives it a turn.
    #[inline(always)]
    fn keep_those_with_a_turn<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>) {
        let mut schedule = Schedule::new();
        schedule.follow(eye);
        for word in 0..self.words() {
            let (notes, slots) = (&self.notes[word], self.slots_of(word));
            let fresh = Bits(self.spare[word] & (notes.lingered | !notes.at_least(self.depth, 1)));
            let targets: heapless::Vec<u32, WORD> = fresh.map(|bit| slots[bit]).collect();
            let [have_turn, _] = schedule.turns(simd, eye, &targets);
            fresh.zip(0..).for_each(|(bit, at)| self.spare[word] ^= (!have_turn >> at & 1) << bit);
        }
    }

    /// Makes `budget` of those that wait due.
    #[inline(always)]
    fn choose_most_urgent<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, budget: usize) {
        // The room for ranking serves as three columns.
        let (words, room) = (self.words(), self.ranked.len());
        let (lanes, rest) = bytemuck::cast_slice_mut::<_, u32>(self.ranked).split_at_mut(room);
        let (waits, ranks) = rest.split_at_mut(room);
        let (mut lanes, mut waits) = (Slots::new(lanes), Slots::new(waits));
        for (word, (notes, &waiting)) in self.notes.iter().zip(&self.spare[..words]).enumerate() {
            lanes.push_numbers(simd, word * WORD, waiting);
            waits.push_chosen(simd, &notes.waits(simd, self.depth), waiting);
        }
        let (lanes, keys) = (lanes.as_slice(), &mut self.keys[..waits.len]);
        let ranks = bytemuck::cast_slice_mut::<_, f32>(&mut ranks[..waits.len]);
        rank(*eye, self.slots, lanes, ranks, keys);

        // The lower its key, the more urgent an update is. Numbers that are not negative compare as their bits do.
        let worst = f32::from_bits(ranks.iter().map(|rank| rank.to_bits()).max().unwrap_or(0));
        let per_rank = (keys.len().div_ceil(budget) - 1) as f32 / larger(worst, 1e-20);
        for ((key, &rank), &waited) in keys.iter_mut().zip(&*ranks).zip(waits.as_slice()) {
            let is_overdue = waited == u16::MAX.into();
            *key = if is_overdue {
                0
            } else {
                ((1.0 + per_rank * rank) / (waited as i32 + 1) as f32).to_bits()
            };
        }

        let (cutoff, within) = threshold(keys, budget);
        let mut winners = Slots::new(waits.room);
        for (&lane, &key) in lanes.iter().zip(&*keys) {
            winners.room[winners.len] = lane;
            winners.len += usize::from(key < cutoff + u32::from(within == budget));
        }
        for &lane in winners.as_slice() {
            self.notes[lane as usize / WORD].due |= 1 << (lane as usize % WORD);
        }
        if within > budget {
            // Those at the cut-off go by rank. A cap chooses from `sees`, so they take its place for that.
            let open = budget - winners.len;
            (0..words)
                .for_each(|word| self.notes[word].noted = core::mem::take(&mut self.sees[word]));
            let tied = lanes.iter().zip(&*keys).filter(|(_, key)| **key == cutoff);
            tied.for_each(|(&lane, _)| set_bit(self.sees, lane as usize, true));
            self.keep_best(eye, &Candidates::default(), open, Cap::Visible(None));
            for (notes, sees) in self.notes.iter_mut().zip(&mut self.sees[..words]) {
                notes.due |= core::mem::replace(sees, notes.noted);
            }
        }
    }
}

impl Notes {
    /// By lane, the ticks for which its update has waited.
    #[inline(always)]
    fn waits<L: Lanes>(&self, simd: L, depth: usize) -> [u32; WORD] {
        let mut waits = [0; WORD];
        for at in (0..WORD).step_by(L::WIDTH) {
            let mut sum = simd.word(0);
            for_each_plane(
                depth,
                #[inline(always)]
                |plane| {
                    let has_bit = simd.mask((self.ticks[plane] & !self.lingered) >> at);
                    sum = sum.plus(simd.word(1 << plane)).or_else(has_bit, sum);
                },
            );
            sum.store(&mut waits, at);
        }
        waits
    }
}

/// Fills `ranks` with a number for each of `lanes`, which is greater for the worse ranked. `order` is scratch.
#[inline(always)]
fn rank(eye: Eye<'_>, slots: &[u32], lanes: &[u32], ranks: &mut [f32], order: &mut [u32]) {
    let (sight, entities, slot) =
        (eye.sight, eye.sight.entities, |at: usize| slots[lanes[at] as usize]);
    // One target that is seen from afar must not make all those in view look alike.
    let reach = larger(eye.archetype.reach.x, eye.archetype.reach.y);
    let limit = if eye.is_blind() { f32::MAX } else { 2.0 * reach * reach };
    for (at, rank) in ranks.iter_mut().enumerate() {
        let Point { x, y } = entities.position(slot(at), eye.when);
        *rank = smaller(eye.distance_squared(x, y, entities.z(slot(at), eye.when)), limit);
    }
    let precedence = |at: usize| sight.precedence(slot(at), eye.when);
    if sight.in_use.priorities > 0 && (1..lanes.len()).any(|at| precedence(at) != precedence(0)) {
        let key = |at: usize| (precedence(at), ranks[at].to_bits(), sight.id(slot(at)));
        order.iter_mut().zip(0..).for_each(|(place, at)| *place = at);
        order.sort_unstable_by_key(|&at| key(at as usize));
        order.iter().zip(0..).for_each(|(&at, rank)| ranks[at as usize] = rank as f32);
    }
}

/// A number that `count` of `keys` are at most, by halving, with how many are. Only ties make it more.
#[inline(always)]
fn threshold(keys: &[u32], count: usize) -> (u32, usize) {
    let span = |(low, high): (u32, u32), &key: &u32| (low.min(key), high.max(key));
    let ((mut low, mut high), mut within_high) =
        (keys.iter().fold((u32::MAX, 0), span), keys.len());
    while low < high && within_high != count {
        let middle = low.midpoint(high);
        let within = keys.iter().map(|&key| u32::from(key <= middle)).sum::<u32>() as usize;
        let (upper, lower) = ((middle + 1, high, within_high), (low, middle, within));
        (low, high, within_high) = select_unpredictable(within < count, upper, lower);
    }
    (high, within_high)
}
