//! The step of the pipeline that spends `max_updates`.
//!
//! If `n` budgetfuls of updates wait, the worst ranked must wait `n` times as long as the best, and the
//! others in proportion. So each one's time comes. Among targets of one priority, the square of the
//! distance stands in for the rank, which spares a sort.

use core::hint::select_unpredictable;

use super::caps::Contest;
use super::rank::Ranking;
use super::sheet::{Notes, Sheet};
use crate::geometry::{Point, larger, smaller};
use crate::kernel::{Bits, Lanes, Slots, WORD, Words, count_bits, set_bit};
use crate::sectors::Planes;
use crate::sectors::plane::{DUE, LINGERING, OWED, TICKS, VISIBLE};
use crate::sight::{Candidates, Eye, Schedule};

impl Sheet<'_, '_> {
    /// Notes which visible targets of one row are owed an update, and makes as many of them due as the
    /// budget allows. The others are left `waiting`.
    #[inline(always)]
    pub fn spend<L: Lanes>(&mut self, simd: L, row: usize) {
        let (rules, first, words) = (self.rules(row), row * self.width, self.words);
        let (eye, budget) =
            (&Eye::of_seat(self.sight, &self.seats[row]), rules.max_updates.unwrap_or(0) as usize);
        let (planes, saw) = (&mut self.planes.from(first), &self.saw[first..][..words]);
        let mut planes = planes.words.chunks_mut(planes.stride).map(|plane| &mut plane[..words]);
        let [Some(sees), Some(due), Some(lingering), Some(owed)] =
            [VISIBLE, DUE, LINGERING, OWED].map(|_| planes.next())
        else {
            return;
        };
        let (waiting, marked) = (&mut self.notes.waiting[first..], &self.marked[..words]);
        let (waiting, padding) = waiting[..self.width].split_at_mut(words);
        padding.iter_mut().for_each(|lanes| *lanes = 0);
        for word in 0..words {
            let kept = saw[word] & sees[word];
            owed[word] |= marked[word].changed & kept;
            waiting[word] = owed[word] & kept & !lingering[word];
            due[word] = waiting[word];
        }
        if !rules.tiers().is_empty() {
            self.keep_those_with_a_turn(simd, eye, first);
        }
        if count_bits(&self.notes.waiting[first..][..words]) > budget {
            simd.outlined(
                #[inline(always)]
                || self.choose_most_urgent(simd, eye, first, budget),
            );
        }
        for word in first..first + words {
            let due = self.planes.get(DUE)[word];
            self.planes.get_mut(OWED)[word] &= !due;
            self.notes.waiting[word] &= !due;
        }
    }

    /// An update starts to wait only when its tier gives it a turn.
    #[inline(always)]
    fn keep_those_with_a_turn<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, first: usize) {
        let mut schedule = Schedule::new();
        schedule.follow(eye);
        for (word, slots) in (first..first + self.words).zip(self.slots.chunks(WORD)) {
            let [has_waited] = self.at_least(1, word).0;
            let waiting = &mut self.notes.waiting[word];
            let fresh = Bits(*waiting & (self.notes.lingered[word] | !has_waited));
            let targets: heapless::Vec<u32, WORD> = fresh.map(|bit| slots[bit]).collect();
            let [have_turn, _] = schedule.turns(simd, eye, &targets);
            fresh.zip(0..).for_each(|(bit, at)| *waiting ^= (!have_turn >> at & 1) << bit);
            self.planes.get_mut(DUE)[word] = *waiting;
        }
    }

    /// Leaves only `budget` of those that wait due.
    #[inline(always)]
    fn choose_most_urgent<L: Lanes>(
        &mut self,
        simd: L,
        eye: &Eye<'_>,
        first: usize,
        budget: usize,
    ) {
        let Notes { waiting, lingered, noted, ranked, keys, .. } = self.notes;
        let (mut planes, words, room) = (self.planes.from(first), self.words, ranked.len());
        // The room for ranking serves as three columns.
        let (lanes, rest) = bytemuck::cast_slice_mut::<_, u32>(ranked).split_at_mut(room);
        let (waits, ranks) = rest.split_at_mut(room);
        let (mut lanes, mut waits) = (Slots::new(lanes), Slots::new(waits));
        for (word, &waiting) in waiting[first..][..words].iter().enumerate() {
            lanes.push_numbers(simd, word * WORD, waiting);
            waits.push_chosen(simd, &counts(simd, &planes, word, !lingered[first + word]), waiting);
        }
        let (lanes, keys) = (lanes.as_slice(), &mut keys[..waits.len]);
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
        let (mut winners, due) = (Slots::new(waits.room), &mut planes.get_mut(DUE)[..words]);
        for (&lane, &key) in lanes.iter().zip(&*keys) {
            winners.room[winners.len] = lane;
            winners.len += usize::from(key < cutoff + u32::from(within == budget));
        }
        due.fill(0);
        winners.as_slice().iter().for_each(|&lane| set_bit(due, lane as usize, true));
        if within > budget {
            // Those at the cut-off go by rank, as under a cap.
            let (limit, tied) = (budget - winners.len, &mut noted[..words]);
            tied.fill(0);
            for (&lane, _) in lanes.iter().zip(&*keys).filter(|(_, key)| **key == cutoff) {
                set_bit(tied, lane as usize, true);
            }
            let ranking =
                Ranking { eye: *eye, slots: self.slots, saw: &self.saw[first..][..words] };
            let candidates = &Candidates::default();
            Contest { ranking, candidates, sees: tied, ranked, limit, spared: 0 }
                .hold(None, &mut []);
            due.iter_mut().zip(tied).for_each(|(due, tied)| *due |= *tied);
        }
    }
}

/// The count of ticks in each of some `lanes` of one word, and zero in the others.
#[inline(always)]
fn counts<L: Lanes>(simd: L, planes: &Planes<&mut [u64]>, word: usize, lanes: u64) -> [u32; WORD] {
    let mut counts = [0; WORD];
    for plane in TICKS..planes.count {
        let (bits, worth) = (planes.word(plane, word) & lanes, simd.word(1 << (plane - TICKS)));
        for at in (0..WORD).step_by(L::WIDTH) {
            let sum = simd.load_words(&counts, at);
            sum.plus(worth).or_else(simd.mask(bits >> at), sum).store(&mut counts, at);
        }
    }
    counts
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
