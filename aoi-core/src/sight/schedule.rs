//! Which visible entities' changes an observer is due at a tick.
//!
//! Tiers need no memory for the pair: an entity has its turn once in each period, at a phase taken
//! from its id, and is due then if it changed within the period. Budgets and lingering are settled
//! at the tick, and noted in memos.

use super::Sight;
use crate::geometry::Point;
use crate::kernel::{Lanes, Words};
use crate::rules::Rules;
use crate::tables::{Flags, When};

/// What is remembered beside a target of a whole set.
pub(crate) mod memo {
    /// The target is kept only by `linger`.
    pub const LINGERING: u32 = 1 << 28;
    /// An update of the target is due at this tick.
    pub const DUE: u32 = 1 << 30;
    /// The target has changed since its last update.
    pub const OWED: u32 = 1 << 29;
    /// The target is in view but not yet seen, because the observer dwells.
    pub const DWELLING: u32 = 1 << 27;
    /// The ticks for which it has lingered or dwelt, or else for which its update has waited.
    pub const COUNT: u32 = (1 << 27) - 1;
}

/// A period, prepared so that lanes can tell whose turn it is without dividing.
#[derive(Clone, Copy, Default)]
struct Period {
    ticks: u32,
    /// The tick's number, modulo the period.
    now: u32,
    /// A multiple has these low bits clear, and times `inverse` it is below `bound`.
    even_bits: u32,
    inverse: u32,
    bound: u32,
}

impl Period {
    fn new(ticks: u16, tick: u64) -> Self {
        let ticks = u32::from(ticks);
        let odd = ticks >> ticks.trailing_zeros();
        // Newton's method doubles the correct bits at each step, from three.
        let inverse =
            (0..4).fold(odd, |it, _| it.wrapping_mul(2_u32.wrapping_sub(odd.wrapping_mul(it))));
        let now = (tick % u64::from(ticks)) as u32;
        Self {
            ticks,
            now,
            even_bits: (1 << ticks.trailing_zeros()) - 1,
            inverse,
            bound: u32::MAX / odd,
        }
    }

    /// The lanes for which the tick plus the phase is a multiple of the period.
    #[inline(always)]
    fn has_turn<L: Lanes>(&self, like: L, phase: L::Words) -> L::Mask {
        // Taking one period off a large phase keeps the sum from wrapping.
        let sum = phase.least(phase.minus(like.word(self.ticks))).plus(like.word(self.now));
        (sum & like.word(self.even_bits)).equals(like.word(0))
            & !like.word(self.bound).less(sum.times(like.word(self.inverse)))
    }
}

/// One observer's tiers at one tick.
pub(crate) struct Schedule<'a> {
    sight: &'a Sight<'a>,
    when: When,
    position: Point,
    /// Present if its view is a sphere.
    z: Option<f32>,
    /// The square of each tier's distance, with its period.
    tiers: heapless::Vec<(f32, Period), { Rules::MAX_TIERS }>,
    longest: Period,
    /// A change older than this may have missed the turn of each tier in which it has been.
    settled_for: u32,
    /// Every change younger than this is due.
    flushed: u32,
}

impl<'a> Schedule<'a> {
    pub fn new(sight: &'a Sight<'a>, observer: u32, when: When) -> Self {
        let record = sight.record(observer);
        let rules = &sight.archetypes.traits(record.archetype(when)).rules;
        let view = &sight.archetypes.get(record.archetype(when)).view;
        let tiers = rules.tiers().iter();
        let tiers: heapless::Vec<_, _> = tiers
            .map(|tier| (tier.beyond * tier.beyond, Period::new(tier.every, sight.tick)))
            .collect();
        let ticks = rules.longest_period().max(record.longest_period);
        let known = tiers.iter().map(|tier| tier.1).find(|period| period.ticks == ticks.into());
        Self {
            sight,
            when,
            position: sight.blocks.at(when).get(observer),
            z: view.is_sphere().then(|| sight.blocks.at(when).z(observer)),
            longest: known.unwrap_or_else(|| Period::new(ticks, sight.tick)),
            tiers,
            settled_for: if record.longest_period > 0 { 0 } else { sight.age(observer) },
            flushed: if record.flags.contains(Flags::RETIMED) { ticks.into() } else { 0 },
        }
    }

    /// The lanes' periods, and whose turn it is.
    #[inline(always)]
    fn turns<L: Lanes>(&self, like: L, at: usize) -> (L::Words, L::Mask) {
        let targets = self.sight.blocks.at(self.when);
        let dx = like.load(targets.x, at) - like.splat(self.position.x);
        let dy = like.load(targets.y, at) - like.splat(self.position.y);
        let mut squared = dx * dx + dy * dy;
        if let Some(z) = self.z {
            let dz = like.load(targets.z, at) - like.splat(z);
            squared = squared + dz * dz;
        }
        let phase = like.load_words(self.sight.blocks.phases, at);
        let (mut ticks, mut has_turn) = (like.word(1), !like.none());
        for (beyond, period) in &self.tiers {
            let in_tier = like.splat(*beyond).below(squared);
            ticks = like.word(period.ticks).or_else(in_tier, ticks);
            has_turn = has_turn & !in_tier | period.has_turn(like, phase) & in_tier;
        }
        (ticks, has_turn)
    }

    /// Those of `lanes` whose turn it is.
    #[inline(always)]
    pub fn have_turn<L: Lanes>(&self, like: L, block: usize, lanes: u16) -> u16 {
        like.filter(
            block,
            lanes,
            #[inline(always)]
            |at| [self.turns(like, at).1],
        )[0]
    }

    /// Those of `lanes` that are due, for an observer with no budget.
    #[inline(always)]
    pub fn due<L: Lanes>(&self, like: L, block: usize, lanes: u16) -> u16 {
        let blocks = &self.sight.blocks;
        like.filter(
            block,
            lanes,
            #[inline(always)]
            |at| {
                let age =
                    like.word(self.sight.tick as u32).minus(like.load_words(blocks.changed_at, at));
                let (ticks, has_turn) = self.turns(like, at);
                let recent = age.less(ticks);
                // An observer that has moved since may have changed tiers and missed each tier's
                // turn. The longest period's turn makes up for that, at the price of one repeat.
                let unsure = recent | like.word(self.settled_for).less(age);
                let last_chance = age.less(like.word(self.longest.ticks))
                    & self.longest.has_turn(like, like.load_words(blocks.phases, at));
                [recent & has_turn | unsure & last_chance | age.less(like.word(self.flushed))]
            },
        )[0]
    }
}
