//! The order of an observer's targets, by which caps and budgets choose.

use bytemuck::{Pod, Zeroable};

use crate::geometry::{Point, ordered};
use crate::kernel::{Lanes, WORD, Words, has_bit, lanes_of, with_lanes};
use crate::sight::{Candidates, Eye, Places, precedence};
use crate::storage::Zero;

/// A target in the running.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Ranked {
    /// The two halves of its [`key`](Self::key), the low one first.
    pub halves: [u32; 2],
    pub lane: u32,
}

impl Ranked {
    /// The lesser goes first, by precedence and then by distance.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        u64::from(self.halves[1]) << 32 | u64::from(self.halves[0])
    }

    /// Less the band if it was visible.
    #[inline(always)]
    pub fn distance(&self) -> f32 {
        // `ordered` undoes itself.
        f32::from_bits(ordered(f32::from_bits(self.halves[0] ^ SIGN)) as u32)
    }
}

const SIGN: u32 = 1 << 31;

/// How one observer ranks its targets.
#[derive(Clone, Copy)]
pub(super) struct Ranking<'a> {
    pub eye: Eye<'a>,
    pub slots: &'a [u32],
    pub saw: &'a [u64],
}

impl Ranking<'_> {
    /// Works out the keys of `all` from their lanes.
    pub fn rank(&self, all: &mut [Ranked]) {
        let Self { eye, slots, saw } = *self;
        let Eye { sight, when, archetype, .. } = eye;
        let (positions, bonuses) =
            (sight.entities.positions[when as usize], [0.0, archetype.view.band()]);
        with_lanes!(sight.machine, |simd| {
            let (mut places, mut z, mut distances) = (Places::ZERO, [0.0; WORD], [0.0; WORD]);
            for page in all.chunks_mut(WORD) {
                let targets = || page.iter().map(|it| slots[it.lane as usize]).zip(0..WORD);
                targets().for_each(|(slot, at)| {
                    Point { x: places.x[at], y: places.y[at] } = positions[slot as usize]
                });
                if archetype.view.is_sphere() {
                    targets().for_each(|(slot, at)| z[at] = sight.entities.z(slot, when));
                }
                for at in (0..page.len()).step_by(simd.width()) {
                    let squared = eye.distance_squared(
                        simd.load(&places.x, at),
                        simd.load(&places.y, at),
                        simd.load(&z, at),
                    );
                    Lanes::sqrt(squared).store(&mut distances, at);
                }
                for (it, &distance) in page.iter_mut().zip(&distances) {
                    let bonus = bonuses[usize::from(has_bit(saw, it.lane as usize))];
                    it.halves = [
                        ordered(distance - bonus) as u32 ^ SIGN,
                        sight.precedence(slots[it.lane as usize], when),
                    ];
                }
            }
        });
    }

    /// Among equal keys the visible go first, and then the lesser id.
    #[inline(always)]
    pub fn tie_break(&self, it: &Ranked) -> (bool, u64) {
        (!has_bit(self.saw, it.lane as usize), self.eye.sight.id(self.slots[it.lane as usize]))
    }

    /// Puts the best `count` first, and returns the worst of those. `count` is at least 1.
    #[inline]
    pub fn select(&self, all: &mut [Ranked], count: usize) -> Ranked {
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
    pub fn rivals<L: Lanes>(
        &self,
        simd: L,
        candidates: &Candidates<'_>,
        word: usize,
        lanes: u64,
        cutoff: &Ranked,
    ) -> u64 {
        let Some(places) = candidates.places.get(word) else { return lanes };
        let (details, [_, least]) = (candidates.details.get(word), cutoff.halves);
        let [better, tied] = simd.filter(
            lanes,
            #[inline(always)]
            |at| {
                let z = details.map_or(
                    simd,
                    #[inline(always)]
                    |it| simd.load(&it.z, at),
                );
                let squared = self.eye.distance_squared(
                    simd.load(&places.x, at),
                    simd.load(&places.y, at),
                    z,
                );
                let (distance, limit) = (squared.sqrt(), simd.splat(cutoff.distance()));
                let own = match details {
                    Some(details) if details.unusual != 0 => {
                        simd.load_words(&details.precedence, at)
                    }
                    _ => simd.word(precedence(0)),
                };
                let is_equal = own.equals(simd.word(least));
                [
                    own.less(simd.word(least)) | is_equal & distance.below(limit),
                    is_equal & distance.at_most(limit),
                ]
            },
        );
        let (cutoff_is_new, least_id) = self.tie_break(cutoff);
        let ids = self.eye.sight.entities.ids;
        let wins_tie = |lane: &usize| ids[self.slots[*lane] as usize] < least_id;
        let ties = if cutoff_is_new { tied & !better } else { 0 };
        better | lanes_of(word, ties).filter(wins_tie).map(|lane| 1 << (lane % WORD)).sum::<u64>()
    }
}
