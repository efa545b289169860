//! Counting flicker: a pair that enters again soon after it left.

use rustc_hash::FxHashMap;

/// An enter this many ticks after a leave still counts.
pub const FLICKER_TICKS: u64 = 5;

#[derive(Default)]
pub struct Flicker {
    /// By observer and target: the tick at which it left.
    left: FxHashMap<(u64, u64), u64>,
    swept_at: u64,
}

impl Flicker {
    /// Takes one observer's diff, and returns how many of its enters are flicker.
    pub fn count(
        &mut self,
        tick: u64,
        observer: u64,
        leave: impl Iterator<Item = u64>,
        enter: impl Iterator<Item = u64>,
    ) -> u64 {
        let is_recent = |left: u64| tick.wrapping_sub(left) <= FLICKER_TICKS;
        if !is_recent(self.swept_at) {
            self.left.retain(|_, left| is_recent(*left));
            self.swept_at = tick;
        }
        let flickers = enter
            .filter(|&target| self.left.remove(&(observer, target)).is_some_and(is_recent))
            .count();
        self.left.extend(leave.map(|target| ((observer, target), tick)));
        flickers as u64
    }
}
