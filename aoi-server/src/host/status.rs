//! What can be known of a world without its lock.

use serde::Serialize;

use crate::world::WorldState;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Serving,
    Deleted,
    /// It lives on, but this copy of it is out of date.
    Moved,
}

/// A world's counts.
#[derive(Clone, Copy, PartialEq, Serialize, utoipa::ToSchema)]
#[schema(as = WorldCounts)]
pub struct Status {
    /// The number of the last tick.
    pub tick: u64,
    /// How many entities it holds, as staged.
    pub entities: usize,
    pub tick_hz: f64,
    #[serde(skip)]
    pub phase: Phase,
    #[serde(skip)]
    pub has_solid_walls: bool,
}

impl Status {
    pub fn of(state: &WorldState) -> Self {
        Self {
            tick: state.core.last_tick(),
            entities: state.core.len(),
            tick_hz: state.tick_hz(),
            phase: Phase::Serving,
            has_solid_walls: state.has_solid_walls(),
        }
    }
}
