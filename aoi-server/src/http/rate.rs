//! A limit on how fast one client may send.

use std::time::Duration;

use tokio::time::Instant;

/// How much unused allowance is kept, for the messages that a network held up.
const BURST: Duration = Duration::from_secs(2);

pub struct RateLimit {
    /// What one message uses of the allowance.
    cost: Duration,
    /// The time up to which the allowance is used.
    used_until: Instant,
}

impl RateLimit {
    pub fn new(per_second: usize) -> Self {
        Self { cost: Duration::from_secs(1) / per_second as u32, used_until: Instant::now() }
    }

    /// The last that is admitted may overdraw, so that any size passes at any rate.
    pub fn admit(&mut self, messages: usize, now: Instant) -> bool {
        let is_allowed = self.used_until < now + BURST;
        if is_allowed {
            self.used_until = self.used_until.max(now) + self.cost * messages as u32;
        }
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_then_only_the_rate() {
        let mut limit = RateLimit::new(10);
        let start = Instant::now();
        let mut admitted = |seconds, weight| {
            let now = start + Duration::from_secs(seconds);
            (0..100).filter(|_| limit.admit(weight, now)).count()
        };
        assert_eq!([admitted(1, 1), admitted(2, 1), admitted(60, 1)], [20, 10, 20]);
        assert_eq!([admitted(70, 80), admitted(76, 1), admitted(77, 1)], [1, 0, 10]);
    }
}
