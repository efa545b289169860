//! The order of an observer's targets, and the caps that keep only the best.

use super::row::Row;
use crate::geometry::{Bounds, HEADROOM, ordered};
use crate::kernel::{Lanes, WORD, Words, has_bit, lanes_of, set_bit, with_lanes};
use crate::sight::{Candidates, Eye, precedence};
use crate::storage::Zero;

/// A target in the running.
#[derive(Clone, Copy)]
pub(super) struct Ranked {
    /// The lesser goes first, by precedence and then by distance.
    pub precedence: u32,
    /// Less the band if it was visible.
    pub distance: f32,
    pub lane: u32,
}

impl Zero for Ranked {
    const ZERO: Self = Self { precedence: 0, distance: 0.0, lane: 0 };
}

impl Ranked {
    #[inline(always)]
    pub fn key(&self) -> u64 {
        u64::from(self.precedence) << 32 | u64::from((ordered(self.distance) ^ i32::MIN) as u32)
    }
}

/// How one observer ranks its targets.
pub(super) struct Ranking<'a> {
    pub eye: Eye<'a>,
    pub slots: &'a [u32],
    pub saw: &'a [u64],
}

impl Ranking<'_> {
    #[inline(always)]
    pub fn rank(&self, lane: usize, was_visible: bool) -> Ranked {
        let (Eye { sight, when, archetype, .. }, slot) = (self.eye, self.slots[lane]);
        let priority = if sight.in_use.priorities > 0 { sight.traits(slot, when).priority } else { 0 };
        let position = sight.entities.position(slot, when);
        let z = if archetype.view.is_sphere() { sight.entities.z(slot, when) } else { 0.0 };
        let distance = libm::sqrtf(self.eye.distance_squared(position.x, position.y, z));
        let bonus = if was_visible { archetype.view.band() } else { 0.0 };
        Ranked { precedence: precedence(priority), distance: distance - bonus, lane: lane as u32 }
    }

    /// Among equal keys the visible go first, and then the lesser id.
    #[inline(always)]
    pub fn tie_break(&self, it: &Ranked) -> (bool, u64) {
        (!has_bit(self.saw, it.lane as usize), self.eye.sight.id(self.slots[it.lane as usize]))
    }

    /// Puts the best `count` first, and returns the worst of those. `count` is at least 1.
    #[inline]
    fn select(&self, all: &mut [Ranked], count: usize) -> Ranked {
        // Keys alone compare much faster, and seldom tie.
        let cutoff = *all.select_nth_unstable_by_key(count - 1, Ranked::key).1;
        if all.iter().map(|it| usize::from(it.key() == cutoff.key())).sum::<usize>() == 1 {
            return cutoff;
        }
        *all.select_nth_unstable_by_key(count - 1, |it| (it.key(), self.tie_break(it))).1
    }

    /// Those of `lanes` that could go before `cutoff`, all of them newcomers. Vectors thus spare a
    /// capped observer most of a crowd.
    #[inline(always)]
    fn rivals<L: Lanes>(&self, simd: L, candidates: &Candidates<'_>, word: usize, lanes: u64, cutoff: &Ranked) -> u64 {
        let Some(places) = candidates.places.get(word) else { return lanes };
        let details = candidates.details.get(word);
        let [better, tied] = simd.filter(
            lanes,
            #[inline(always)]
            |at| {
                let z = details.map_or(simd, #[inline(always)] |it| simd.load(&it.z, at));
                let squared = self.eye.distance_squared(simd.load(&places.x, at), simd.load(&places.y, at), z);
                let (distance, limit) = (squared.sqrt(), simd.splat(cutoff.distance));
                let own = match details {
                    Some(details) if details.unusual != 0 => simd.load_words(&details.precedence, at),
                    _ => simd.word(precedence(0)),
                };
                let is_equal = own.equals(simd.word(cutoff.precedence));
                [own.less(simd.word(cutoff.precedence)) | is_equal & distance.below(limit), is_equal & distance.at_most(limit)]
            },
        );
        let (cutoff_is_new, least_id) = self.tie_break(cutoff);
        let ids = self.eye.sight.entities.ids;
        let wins_tie = |lane: &usize| ids[self.slots[*lane] as usize] < least_id;
        let ties = if cutoff_is_new { tied & !better } else { 0 };
        better | lanes_of(word, ties).filter(wins_tie).map(|lane| 1 << (lane % WORD)).sum::<u64>()
    }
}

impl Row<'_> {
    /// Keeps only the best `limit` of the newcomers, or of all that it sees by place if it is
    /// `with_visible`. If they fill the cap, it returns a distance that none of them is past.
    pub fn keep_best(&mut self, eye: &Eye<'_>, candidates: &Candidates<'_>, limit: usize, with_visible: bool) -> Option<f32> {
        with_lanes!(eye.sight.machine, |simd| self.keep_best_with(simd, eye, candidates, limit, with_visible))
    }

    #[inline(always)]
    fn keep_best_with<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, candidates: &Candidates<'_>, limit: usize, with_visible: bool) -> Option<f32> {
        let words = self.words();
        let (sees, saw) = (&mut self.sees[..words], &self.saw[..words]);
        let spared = if with_visible { 0 } else { u64::MAX };
        let count: usize = sees.iter().zip(saw).map(|(sees, saw)| (sees & !(saw & spared)).count_ones() as usize).sum();
        if count <= limit {
            return None;
        }
        let (ranking, ranked) = (Ranking { eye: *eye, slots: self.slots, saw }, &mut *self.ranked);
        let (mut len, mut cutoff) = (0, None);
        // Those that were visible nearly always stay, so they give the first cut-off.
        for word in 0..if with_visible && limit > 0 { words } else { 0 } {
            for lane in lanes_of(word, sees[word] & saw[word]) {
                ranked[len] = ranking.rank(lane, true);
                len += 1;
            }
        }
        // Words go in a scattered order, so that no order of the lanes makes each beat the last.
        let mask = words.next_power_of_two() - 1;
        for word in (0..=mask).map(|step| step.wrapping_mul(0x9e37_79b9) & mask).filter(|&word| word < words) {
            if limit > 0 && len >= if cutoff.is_some() { 2 * limit + 16 } else { limit } {
                (cutoff, len) = (Some(ranking.select(&mut ranked[..len], limit)), limit);
            }
            let mut newcomers = if limit > 0 { sees[word] & !saw[word] } else { 0 };
            if let Some(cutoff) = cutoff.as_ref().filter(|_| newcomers != 0) {
                newcomers = ranking.rivals(simd, candidates, word, newcomers, cutoff);
            }
            for lane in lanes_of(word, newcomers) {
                ranked[len] = ranking.rank(lane, false);
                len += 1;
            }
            sees[word] &= saw[word] & spared;
        }
        if len > limit || cutoff.is_none() && limit > 0 {
            cutoff = Some(ranking.select(&mut ranked[..len], limit));
        }
        ranked[..limit].iter().for_each(|winner| set_bit(sees, winner.lane as usize, true));
        let band = eye.archetype.view.band();
        cutoff.map(|cutoff| HEADROOM * (cutoff.distance + band) + Bounds::rounding(band))
    }
}
