//! The steps of the pipeline that keep only the best: `max_enters` and `max_visible`.

use super::rank::{Ranked, Ranking};
use super::seating::range_of;
use super::sheet::Sheet;
use crate::geometry::{Bounds, HEADROOM, larger, smaller};
use crate::kernel::{Bits, CircleTest, Lanes, Region, WORD, lanes_of, set_bit, with_lanes};
use crate::sectors::SeatFlags;
use crate::sight::{Candidates, Eye};
use crate::tuning::{CUTOFF_DRIFT, LEAST_RADIUS};

impl Sheet<'_, '_> {
    pub fn apply_caps(&mut self, row: usize) {
        let (rules, seat) = (self.rules(row), &mut self.seats[row]);
        let (eye, words) =
            (Eye::of_seat(self.sight, seat), row * self.width..row * self.width + self.words);
        let mut contest = Contest {
            ranking: Ranking { eye, slots: self.slots, saw: &self.saw[words.clone()] },
            candidates: self.candidates,
            sees: &mut self.planes.words[words],
            ranked: self.notes.ranked,
            limit: 0,
            spared: 0,
        };
        let (band, range) = (eye.archetype.view.band(), range_of(eye.archetype));
        let last_range = Some(core::mem::replace(&mut seat.range, range)).filter(|&it| it < range);
        if let Some(limit) = rules.max_enters {
            (contest.limit, contest.spared) = (limit as usize, u64::MAX);
            // Those that were put off get their turn at the next tick.
            if contest.hold(None, &mut []).is_some() {
                seat.flags |= SeatFlags::DIRTY;
            }
        }
        if let Some(limit) = rules.max_visible {
            (contest.limit, contest.spared) = (limit as usize, 0);
            let cutoff = contest.hold(last_range, self.notes.noted);
            // Nothing past the worst of the winners can matter to it.
            if let Some(it) =
                cutoff.filter(|_| rules.dwell == 0 && eye.sight.in_use.priorities == 0)
            {
                seat.range =
                    smaller(range, HEADROOM * (it.distance() + band) + Bounds::rounding(band));
            }
        }
    }
}

/// One observer's targets, of which only the best `limit` may stay in `sees`.
pub(super) struct Contest<'a> {
    pub ranking: Ranking<'a>,
    pub candidates: &'a Candidates<'a>,
    pub sees: &'a mut [u64],
    pub ranked: &'a mut [Ranked],
    pub limit: usize,
    /// Every lane, if those that were visible take no part.
    pub spared: u64,
}

impl Contest<'_> {
    /// Returns the worst of the winners, if any target lost. `last_range` is a distance that none of the
    /// last tick's winners was past. With it, `room` must hold a row.
    pub fn hold(&mut self, last_range: Option<f32>, room: &mut [u64]) -> Option<Ranked> {
        with_lanes!(self.ranking.eye.sight.machine, |simd| {
            if let Some(range) = last_range
                && let Some(cutoff) = self.near_last_cutoff(simd, range, room)
            {
                return Some(cutoff);
            }
            self.among_all(simd)
        })
    }

    /// The cut-off moves little from tick to tick. So this ranks only the targets near the last one,
    /// and changes nothing if the new one turns out not to be among them. `kept` is scratch.
    #[inline(always)]
    fn near_last_cutoff<L: Lanes>(
        &mut self,
        simd: L,
        range: f32,
        kept: &mut [u64],
    ) -> Option<Ranked> {
        let (Ranking { eye, saw, .. }, places) = (self.ranking, self.candidates.places);
        let band = eye.archetype.view.band();
        let (last, drift) =
            (range / HEADROOM - band, CUTOFF_DRIFT * larger(range, larger(band, LEAST_RADIUS)));
        let circle = |radius: f32| CircleTest { centre: eye.position, radius };
        let (safe, hopeful) = (circle(last + band - drift), circle(last + drift));
        if places.is_empty()
            || safe.radius < 0.0
            || eye.archetype.view.is_sphere()
            || eye.sight.in_use.priorities > 0
        {
            return None;
        }
        let (mut len, mut winners, mut losers) = (0, 0, 0);
        for first in (0..self.sees.len()).step_by(WORD) {
            // A private lane has no gathered place, and so is neither safe nor hopeless.
            let mut circles = [[0, u64::MAX]; WORD];
            for (circles, places) in circles.iter_mut().zip(places.get(first..).unwrap_or_default())
            {
                simd.filter_into(
                    u64::MAX,
                    circles,
                    #[inline(always)]
                    |at| {
                        let (x, y) = (simd.load(&places.x, at), simd.load(&places.y, at));
                        [safe.covers(x, y, None), hopeful.covers(x, y, None)]
                    },
                );
            }
            let sides = self.sees[first..].iter().zip(&saw[first..]).zip(&mut kept[first..]);
            let mut contested = [0; WORD];
            for ((((&sees, &saw), kept), [safe, hopeful]), contested) in
                sides.zip(&circles).zip(&mut contested)
            {
                *kept = sees & (saw | hopeful);
                (winners, losers) =
                    (winners + (sees & saw & safe).count_ones() as usize, losers | sees & !*kept);
                *contested = *kept & !(saw & safe);
            }
            // Most words have one such lane or none, so this goes round them all until each is empty.
            let mut words =
                contested.iter().rev().fold(0, |words, &lanes| words << 1 | u64::from(lanes != 0));
            while words != 0 {
                for word in Bits(words) {
                    self.ranked[len].lane =
                        ((first + word) * WORD) as u32 + contested[word].trailing_zeros();
                    contested[word] &= contested[word] - 1;
                    (len, words) = (len + 1, words ^ u64::from(contested[word] == 0) << word);
                }
            }
        }
        let open = self
            .limit
            .checked_sub(winners)
            .filter(|&open| 0 < open && open < len + usize::from(losers != 0))?;
        self.ranking.rank(&mut self.ranked[..len]);
        let cutoff = self.ranking.select(&mut self.ranked[..len], open);
        // A tenth to spare covers all rounding.
        ((cutoff.distance() - last).abs() <= 0.9 * drift).then(|| {
            self.sees.copy_from_slice(&kept[..self.sees.len()]);
            self.ranked[open..len]
                .iter()
                .for_each(|loser| set_bit(self.sees, loser.lane as usize, false));
            cutoff
        })
    }

    #[inline(always)]
    fn among_all<L: Lanes>(&mut self, simd: L) -> Option<Ranked> {
        let (saw, words, limit, spared) =
            (self.ranking.saw, self.sees.len(), self.limit, self.spared);
        let count: u32 = self
            .sees
            .iter()
            .zip(saw)
            .map(|(sees, saw)| (sees & !(saw & spared)).count_ones())
            .sum();
        if count as usize <= limit {
            return None;
        } else if limit == 0 {
            self.sees.iter_mut().zip(saw).for_each(|(sees, saw)| *sees &= saw & spared);
            return None;
        }
        // Those that were visible nearly always stay, so they give the first cut-off.
        let mut len = (0..words).fold(0, |len, word| {
            list(self.ranked, len, word, self.sees[word] & saw[word] & !spared)
        });
        let mut cutoff = None;
        // Words go in a scattered order, so that no order of the lanes makes each beat the last.
        let mask = words.next_power_of_two() - 1;
        for word in (0..=mask)
            .map(|step| step.wrapping_mul(0x9e37_79b9) & mask)
            .filter(|&word| word < words)
        {
            if len >= if cutoff.is_some() { 2 * limit + 16 } else { limit } {
                (cutoff, len) = (Some(self.cut(len, cutoff.is_some())), limit);
            }
            let mut newcomers = self.sees[word] & !saw[word];
            if let Some(cutoff) = cutoff.as_ref().filter(|_| newcomers != 0) {
                newcomers = self.ranking.rivals(simd, self.candidates, word, newcomers, cutoff);
            }
            len = list(self.ranked, len, word, newcomers);
            self.sees[word] &= saw[word] | newcomers;
        }
        cutoff.filter(|_| len == limit).or_else(|| Some(self.cut(len, cutoff.is_some())))
    }

    /// Drops all but the best of the first `len`. The winners of an earlier cut have their keys.
    fn cut(&mut self, len: usize, has_winners: bool) -> Ranked {
        self.ranking.rank(&mut self.ranked[if has_winners { self.limit } else { 0 }..len]);
        let cutoff = self.ranking.select(&mut self.ranked[..len], self.limit);
        self.ranked[self.limit..len]
            .iter()
            .for_each(|loser| set_bit(self.sees, loser.lane as usize, false));
        cutoff
    }
}

/// Adds some `lanes` of one word to the first `len` of `ranked`, and returns the new length.
#[inline(always)]
fn list(ranked: &mut [Ranked], len: usize, word: usize, lanes: u64) -> usize {
    lanes_of(word, lanes).zip(len..).for_each(|(lane, at)| ranked[at].lane = lane as u32);
    len + lanes.count_ones() as usize
}
