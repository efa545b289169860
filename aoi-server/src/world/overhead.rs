//! What keeping a world's past costs beside the world's own work, and whether that is too much.

use std::time::Duration;

/// The cost is judged over this many ticks.
const WINDOW: u32 = 200;
/// It may take one part in this many of the world's time.
const PARTS: u32 = 10;
/// Less than this for a tick is never too much.
const NEGLIGIBLE: Duration = Duration::from_micros(100);
/// After a window that was too costly, so many ticks go unrecorded.
const REST: u32 = 20 * WINDOW;

#[derive(Default)]
pub(super) struct Overhead {
    /// What the world's commands and ticks have taken in this window.
    pub busy: Duration,
    /// What recording them has taken.
    pub cost: Duration,
    ticks: u32,
    resting: u32,
}

impl Overhead {
    /// Counts a tick, and returns whether to record it.
    pub fn allows_tick(&mut self) -> bool {
        self.ticks += 1;
        if self.ticks > WINDOW {
            let is_costly = self.cost > (self.busy / PARTS).max(NEGLIGIBLE * WINDOW);
            *self =
                Self { resting: if is_costly { REST } else { self.resting }, ..Self::default() };
        }
        self.resting = self.resting.saturating_sub(1);
        self.resting == 0
    }
}

#[test]
fn only_a_cost_that_is_both_large_and_over_a_tenth_stops_the_recording_for_a_while() {
    let share_recorded = |busy: u64, cost: u64| {
        let (mut overhead, mut recorded) = (Overhead::default(), 0);
        for _ in 0..10_000 {
            overhead.busy += Duration::from_micros(busy);
            if overhead.allows_tick() {
                (overhead.cost, recorded) =
                    (overhead.cost + Duration::from_micros(cost), recorded + 1);
            }
        }
        recorded / 100
    };
    assert_eq!([share_recorded(5_000, 400), share_recorded(10, 50)], [100, 100]);
    assert!((1..10).contains(&share_recorded(2_000, 400)));
}
