//! Which visible entities' changes an observer is due at a tick.
//!
//! Tiers need no memory for the pair: an entity has its turn once in each period, at a phase taken
//! from its id, and is due then if it changed within the period. Budgets and lingering are settled
//! at the tick, and noted in the pair's state.

use super::Eye;
use super::candidates::Places;
use crate::geometry::Point;
use crate::kernel::{Lanes, WORD, Words, low_bits};
use crate::rules::Rules;
use crate::storage::Zero;
use crate::tables::{Flags, mix};

/// Turns are staggered by id.
#[inline(always)]
fn phase_of(id: u64) -> u32 {
    (mix(id) >> 32) as u32
}

/// Whether an entity has its turn at `tick`, of those that come once in `every` ticks.
pub(crate) fn has_turn(id: u64, every: u16, tick: u64) -> bool {
    (tick + u64::from(phase_of(id))).is_multiple_of(every.into())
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
    fn has_turn<L: Lanes>(&self, simd: L, phase: L::Words) -> L::Mask {
        // Taking one period off a large phase keeps the sum from wrapping.
        let sum = phase.least(phase.minus(simd.word(self.ticks))).plus(simd.word(self.now));
        (sum & simd.word(self.even_bits)).equals(simd.word(0))
            & !simd.word(self.bound).less(sum.times(simd.word(self.inverse)))
    }
}

/// An observer's tiers at one tick. Observers with the same rules can share them.
pub(crate) struct Schedule {
    /// The square of each tier's distance, with its period.
    tiers: heapless::Vec<(f32, Period), { Rules::MAX_TIERS }>,
    longest: Period,
    // The targets at hand, as columns.
    places: Places,
    z: [f32; WORD],
    dates: [u32; WORD],
    phases: [u32; WORD],
    /// Their `update_every`.
    periods: [u32; WORD],
}

impl Schedule {
    pub fn new() -> Self {
        let (places, z, dates, phases) = (Zero::ZERO, Zero::ZERO, Zero::ZERO, Zero::ZERO);
        Self {
            tiers: heapless::Vec::new(),
            longest: Period::default(),
            places,
            z,
            dates,
            phases,
            periods: [1; WORD],
        }
    }

    /// Takes the tiers of the observer that `eye` belongs to, unless they are those that it has.
    #[inline]
    pub fn follow(&mut self, eye: &Eye<'_>) {
        let sight = eye.sight;
        let rules = &sight.traits(eye.slot, eye.when).rules;
        let wanted = || rules.tiers().iter().map(|tier| (tier.beyond * tier.beyond, tier.every));
        if !self.tiers.iter().map(|(beyond, period)| (*beyond, period.ticks as u16)).eq(wanted()) {
            self.tiers =
                wanted().map(|(beyond, every)| (beyond, Period::new(every, sight.tick))).collect();
        }
        let longest = rules.longest_period().max(sight.record(eye.slot).longest_period);
        if self.longest.ticks != longest.into() {
            self.longest = Period::new(longest, sight.tick);
        }
    }

    /// For up to a word of targets: those whose turn it is, and those that are due if the observer
    /// has no budget.
    #[inline(always)]
    pub fn turns<L: Lanes>(&mut self, simd: L, eye: &Eye<'_>, targets: &[u32]) -> [u64; 2] {
        let (sight, entities) = (eye.sight, eye.sight.entities);
        // Loads come first, so that vectors can do the rest.
        let (mut points, mut ids) = ([Point::ZERO; WORD], [0; WORD]);
        let positions = entities.positions[eye.when as usize];
        for (lane, &target) in targets.iter().enumerate().take(WORD) {
            (points[lane], ids[lane]) = (positions[target as usize], entities.id(target));
            self.dates[lane] = entities.changed_at[target as usize];
        }
        for lane in 0..if L::WIDTH == 1 { targets.len().min(WORD) } else { WORD } {
            (self.places.x[lane], self.places.y[lane]) = (points[lane].x, points[lane].y);
            self.phases[lane] = phase_of(ids[lane]);
        }
        if eye.archetype.view.is_sphere() {
            self.z
                .iter_mut()
                .zip(targets)
                .for_each(|(z, &target)| *z = entities.z(target, eye.when));
        }
        let mut held = 0;
        for (lane, &target) in
            targets.iter().enumerate().take(if sight.in_use.throttled > 0 { WORD } else { 0 })
        {
            self.periods[lane] = sight.traits(target, eye.when).update_every.into();
            held |= u64::from(sight.record(target).flags.contains(Flags::HELD)) << lane;
        }
        let record = sight.record(eye.slot);
        // A change older than this may have missed the turn of each tier in which it has been.
        let settled_for = if record.longest_period > 0 || record.flags.contains(Flags::HELD) {
            0
        } else {
            sight.age(eye.slot)
        };
        // Every change younger than this is due.
        let flushed = if record.flags.contains(Flags::RETIMED) { self.longest.ticks } else { 0 };

        let mut found = [0; 2];
        for at in (0..targets.len().min(WORD)).step_by(L::WIDTH) {
            let (x, y) = (simd.load(&self.places.x, at), simd.load(&self.places.y, at));
            let squared = eye.distance_squared(x, y, simd.load(&self.z, at));
            let (age, phase) = (
                simd.word(sight.tick as u32).minus(simd.load_words(&self.dates, at)),
                simd.load_words(&self.phases, at),
            );
            let (mut ticks, mut has_turn) = (simd.word(1), !simd.none());
            for (beyond, period) in &self.tiers {
                let in_tier = simd.splat(*beyond).below(squared);
                ticks = simd.word(period.ticks).or_else(in_tier, ticks);
                has_turn = has_turn & !in_tier | period.has_turn(simd, phase) & in_tier;
            }
            // A target whose own period is no shorter has waited already, and counts as changed when its turn comes.
            let own = simd.load_words(&self.periods, at);
            let by_tier = own.less(ticks);
            (ticks, has_turn) = (ticks.or_else(by_tier, simd.word(1)), has_turn | !by_tier);
            let recent = age.less(ticks);
            // An observer that has moved since may have changed tiers and missed each tier's turn.
            // The longest period's turn makes up for that, at the price of one repeat. So does a newer
            // change that is held.
            let unsure = (recent | simd.word(settled_for).less(age))
                & own.less(simd.word(self.longest.ticks))
                & !simd.mask(held >> at);
            let last_chance =
                age.less(simd.word(self.longest.ticks)) & self.longest.has_turn(simd, phase);
            let is_due = recent & has_turn | unsure & last_chance | age.less(simd.word(flushed));
            L::note(&mut found, [has_turn, is_due], at);
        }
        found.map(|lanes| lanes & low_bits(targets.len()))
    }
}
