//! How often a world may tick by itself.

/// 0 stands for a world that its caller ticks.
pub fn is_tick_rate(hz: f64) -> bool {
    hz == 0.0 || (0.01..=1_000.0).contains(&hz)
}
