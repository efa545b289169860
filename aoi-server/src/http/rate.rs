//! Limits on how fast one entity's clients may send and connect, however many sockets they use.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aoi_formats::Id;
use governor::{DefaultKeyedRateLimiter, Quota};

/// The allowances that are whole again are forgotten after this many uses of any.
const USES_PER_TIDYING: usize = 1 << 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sender {
    /// That of its world.
    pub epoch: u32,
    pub id: Id,
    /// Those who only listen must not use up the player's allowance.
    pub acts: bool,
}

pub struct RateLimit {
    limiter: DefaultKeyedRateLimiter<Sender>,
    burst: NonZeroU32,
    uses: AtomicUsize,
}

fn at_least_one(count: usize) -> NonZeroU32 {
    NonZeroU32::new(count as u32).unwrap_or(NonZeroU32::MIN)
}

impl RateLimit {
    /// `burst` is how much unused allowance is kept, for the messages that a network held up.
    pub fn new(per_second: usize, burst: usize) -> Self {
        let burst = at_least_one(burst);
        let quota = Quota::per_second(at_least_one(per_second)).allow_burst(burst);
        Self { limiter: DefaultKeyedRateLimiter::keyed(quota), burst, uses: 0.into() }
    }

    /// More than a burst counts as a burst, so that any size passes at any rate.
    pub fn admit(&self, sender: &Sender, count: usize) -> bool {
        if self.uses.fetch_add(1, Relaxed).is_multiple_of(USES_PER_TIDYING) {
            self.limiter.retain_recent();
        }
        matches!(self.limiter.check_key_n(sender, at_least_one(count).min(self.burst)), Ok(Ok(())))
    }
}
