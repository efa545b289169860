//! One look at a server's world. The live view shows these, and a recording is a list of them.

use aoi_formats::Id;
use serde::{Deserialize, Serialize};

use crate::activity::{Activity, Sample};
use crate::state::State;
use crate::tick::Tick;

/// How a capture follows the one before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Sequel {
    /// The diffs of all ticks between them are known.
    WithDiffs,
    WithoutDiffs,
    /// It is the first of its world.
    NewWorld,
}

impl Sequel {
    /// What is missing between captures of the ticks `before` and `tick`, if anything.
    pub fn gap(self, before: u64, tick: u64) -> Option<String> {
        let skipped = match tick.saturating_sub(before) {
            0 | 1 => None,
            2 => Some(format!("tick {}", tick - 1)),
            _ => Some(format!("ticks {} to {}", before + 1, tick - 1)),
        };
        match (self, skipped) {
            (Self::NewWorld, _) => Some(format!(
                "after tick {before} the world was replaced, and goes on at tick {tick}"
            )),
            (Self::WithDiffs, None) => None,
            (Self::WithDiffs, Some(ticks)) => {
                Some(format!("missed the positions at {ticks}, but not the enters and leaves"))
            }
            (Self::WithoutDiffs, None) => Some(format!("missed the diffs of tick {tick}")),
            (Self::WithoutDiffs, Some(ticks)) => Some(format!("missed {ticks}")),
        }
    }
}

/// What happened since the capture before.
#[derive(Default, Serialize, Deserialize)]
pub struct Changes {
    /// Empty unless the diffs are known.
    pub ticks: Vec<Tick>,
    /// Of the last tick.
    pub tick_ms: f64,
    pub enters: u64,
    pub leaves: u64,
}

impl Changes {
    pub fn add_to(&self, activity: &mut Activity, chosen: Option<&Id>, state: &State) {
        let Self { tick_ms: millis, enters, leaves, .. } = *self;
        if self.ticks.is_empty() {
            activity.sample(Sample { millis, enters, leaves, flickers: 0 });
        }
        self.ticks.iter().for_each(|tick| activity.add(tick, millis, chosen, state));
    }
}

pub struct Capture {
    pub sequel: Sequel,
    pub changes: Changes,
    pub state: State,
    /// What `state` was read from.
    pub image: Vec<u8>,
}
