//! The order of an observer's targets, and the caps that keep only the best.

use super::row::Row;
use crate::geometry::{Bounds, HEADROOM, Point, larger, ordered};
use crate::kernel::{CircleTest, Lanes, Region, WORD, Words, has_bit, lanes_of, list_bits, set_bit, with_lanes};
use crate::sight::{Candidates, Eye, Places, precedence};
use crate::storage::Zero;
use crate::tuning::LEAST_RADIUS;

/// A target in the running.
#[derive(Clone, Copy)]
pub(super) struct Ranked {
    /// The two halves of its [`key`](Self::key), the low one first.
    pub halves: [u32; 2],
    pub lane: u32,
}

impl Zero for Ranked {
    const ZERO: Self = Self { halves: [0; 2], lane: 0 };
}

impl Ranked {
    /// The lesser goes first, by precedence and then by distance.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        u64::from(self.halves[1]) << 32 | u64::from(self.halves[0])
    }

    /// Less the band if it was visible.
    #[inline(always)]
    fn distance(&self) -> f32 {
        // `ordered` undoes itself.
        f32::from_bits(ordered(f32::from_bits(self.halves[0] ^ SIGN)) as u32)
    }
}

const SIGN: u32 = 1 << 31;

/// How one observer ranks its targets.
pub(super) struct Ranking<'a> {
    pub eye: Eye<'a>,
    pub slots: &'a [u32],
    pub saw: &'a [u64],
}

impl Ranking<'_> {
    /// Works out the keys of `all` from their lanes.
    pub fn rank(&self, all: &mut [Ranked], were_visible: bool) {
        let Self { eye, slots, .. } = *self;
        let Eye { sight, when, archetype, .. } = eye;
        let (positions, bonus) = (sight.entities.positions[when as usize], if were_visible { archetype.view.band() } else { 0.0 });
        with_lanes!(sight.machine, |simd| {
            let (mut places, mut z, mut distances) = (Places::ZERO, [0.0; WORD], [0.0; WORD]);
            for page in all.chunks_mut(WORD) {
                let targets = || page.iter().map(|it| slots[it.lane as usize]).zip(0..WORD);
                targets().for_each(|(slot, at)| Point { x: places.x[at], y: places.y[at] } = positions[slot as usize]);
                if archetype.view.is_sphere() {
                    targets().for_each(|(slot, at)| z[at] = sight.entities.z(slot, when));
                }
                for at in (0..page.len()).step_by(simd.width()) {
                    let squared = eye.distance_squared(simd.load(&places.x, at), simd.load(&places.y, at), simd.load(&z, at));
                    (Lanes::sqrt(squared) - simd.splat(bonus)).store(&mut distances, at);
                }
                for (it, &distance) in page.iter_mut().zip(&distances) {
                    it.halves = [ordered(distance) as u32 ^ SIGN, precedence(0)];
                }
            }
        });
        if sight.in_use.priorities > 0 {
            all.iter_mut().for_each(|it| it.halves[1] = precedence(sight.traits(slots[it.lane as usize], when).priority));
        }
    }

    /// Among equal keys the visible go first, and then the lesser id.
    #[inline(always)]
    pub fn tie_break(&self, it: &Ranked) -> (bool, u64) {
        (!has_bit(self.saw, it.lane as usize), self.eye.sight.id(self.slots[it.lane as usize]))
    }

    /// Puts the best `count` first, and returns the worst of those. `count` is at least 1.
    #[inline]
    fn select(&self, all: &mut [Ranked], count: usize) -> Ranked {
        if count == all.len() {
            let worst = all.iter().map(Ranked::key).fold(0, u64::max);
            let tied = all.iter().filter(|it| it.key() == worst);
            return tied.max_by_key(|it| self.tie_break(it)).copied().unwrap_or(Ranked::ZERO);
        }
        // Keys alone compare much faster, and seldom tie.
        let cutoff = *all.select_nth_unstable_by_key(count - 1, Ranked::key).1;
        if all.iter().map(|it| usize::from(it.key() == cutoff.key())).sum::<usize>() == 1 {
            return cutoff;
        }
        *all.select_nth_unstable_by_key(count - 1, |it| (it.key(), self.tie_break(it))).1
    }

    /// The same, where the first `count` were the best so far and `cutoff` was their worst.
    #[inline(always)]
    fn reselect(&self, all: &mut [Ranked], count: usize, cutoff: Ranked) -> Ranked {
        // Those that go before every rival are safe, and nearly all do.
        let (least, mut safe) = (all[count..].iter().map(Ranked::key).fold(cutoff.key(), u64::min), count);
        for index in (0..count).rev() {
            if all[index].key() >= least {
                safe -= 1;
                all.swap(index, safe);
            }
        }
        self.select(&mut all[safe..], count - safe)
    }

    /// Those of `lanes` that could go before `cutoff`, all of them newcomers. Vectors thus spare a
    /// capped observer most of a crowd.
    #[inline(always)]
    fn rivals<L: Lanes>(&self, simd: L, candidates: &Candidates<'_>, word: usize, lanes: u64, cutoff: &Ranked) -> u64 {
        let Some(places) = candidates.places.get(word) else { return lanes };
        let (details, [_, least]) = (candidates.details.get(word), cutoff.halves);
        if self.eye.sight.in_use.priorities == 0 {
            // The distance in the plane rules out nearly all, and takes no square root.
            let near = CircleTest { centre: self.eye.position, radius: HEADROOM * larger(cutoff.distance(), LEAST_RADIUS) };
            let [near] = simd.filter(lanes, #[inline(always)] |at| [near.covers(simd.load(&places.x, at), simd.load(&places.y, at), None)]);
            if near.count_ones() <= 4 {
                return near;
            }
        }
        let [better, tied] = simd.filter(
            lanes,
            #[inline(always)]
            |at| {
                let z = details.map_or(simd, #[inline(always)] |it| simd.load(&it.z, at));
                let squared = self.eye.distance_squared(simd.load(&places.x, at), simd.load(&places.y, at), z);
                let (distance, limit) = (squared.sqrt(), simd.splat(cutoff.distance()));
                let own = match details {
                    Some(details) if details.unusual != 0 => simd.load_words(&details.precedence, at),
                    _ => simd.word(precedence(0)),
                };
                let is_equal = own.equals(simd.word(least));
                [own.less(simd.word(least)) | is_equal & distance.below(limit), is_equal & distance.at_most(limit)]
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
        } else if limit == 0 {
            sees.iter_mut().zip(saw).for_each(|(sees, saw)| *sees &= saw & spared);
            return None;
        }
        let (ranking, ranked) = (Ranking { eye: *eye, slots: self.slots, saw }, &mut *self.ranked);
        let (mut len, mut cutoff) = (0, None);
        // Those that were visible nearly always stay, so they give the first cut-off.
        let (mut page, mut listed) = ([0; 2 * WORD], 0);
        for word in 0..if with_visible { words } else { 0 } {
            let out = page[listed..].first_chunk_mut()?;
            listed += list_bits(sees[word] & saw[word], out, |bit| (word * WORD + bit) as u32);
            if listed >= WORD || word + 1 == words {
                ranked[len..].iter_mut().zip(&page[..listed]).for_each(|(it, &lane)| it.lane = lane);
                (len, listed) = (len + listed, 0);
            }
        }
        ranking.rank(&mut ranked[..len], true);
        let stayers = len;
        let cut = |all: &mut [Ranked], cutoff: Option<Ranked>, sees: &mut [u64]| {
            let newcomers = &mut all[if cutoff.is_some() { limit } else { stayers }..];
            if !newcomers.is_empty() {
                ranking.rank(newcomers, false);
            }
            let cutoff = match cutoff {
                Some(cutoff) => ranking.reselect(all, limit, cutoff),
                None => ranking.select(all, limit),
            };
            all[limit..].iter().for_each(|loser| set_bit(sees, loser.lane as usize, false));
            cutoff
        };
        // Words go in a scattered order, so that no order of the lanes makes each beat the last.
        let mask = words.next_power_of_two() - 1;
        for word in (0..=mask).map(|step| step.wrapping_mul(0x9e37_79b9) & mask).filter(|&word| word < words) {
            if len >= if cutoff.is_some() { 2 * limit + 16 } else { limit } {
                (cutoff, len) = (Some(cut(&mut ranked[..len], cutoff, sees)), limit);
            }
            let mut newcomers = sees[word] & !saw[word];
            if let Some(cutoff) = cutoff.as_ref().filter(|_| newcomers != 0) {
                newcomers = ranking.rivals(simd, candidates, word, newcomers, cutoff);
            }
            for lane in lanes_of(word, newcomers) {
                ranked[len].lane = lane as u32;
                len += 1;
            }
            sees[word] &= saw[word] | newcomers;
        }
        let cutoff = cutoff.filter(|_| len == limit).unwrap_or_else(|| cut(&mut ranked[..len], cutoff, sees));
        let band = eye.archetype.view.band();
        Some(HEADROOM * (cutoff.distance() + band) + Bounds::rounding(band))
    }
}
