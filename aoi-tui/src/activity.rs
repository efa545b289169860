//! What has happened lately.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use aoi_formats::Id;

use crate::flicker::{FLICKER_TICKS, Flicker};
use crate::state::State;
use crate::tick::Tick;

/// Rates are summed over this many ticks, so that they hold still enough to read.
pub const RATE_TICKS: usize = 20;
/// After a seek, this many ticks before the goal are gone through, so that the rates are right.
pub const WARM_UP: usize = RATE_TICKS + FLICKER_TICKS as usize;

/// More than any screen shows.
const KEPT_SAMPLES: usize = 300;
/// The timeline of a scene or a live world comes from these.
const KEPT_EVENTS: usize = 10_000;

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub millis: f64,
    pub enters: u64,
    pub leaves: u64,
    pub flickers: u64,
}

pub struct Event {
    pub frame: String,
    pub observer: Id,
    pub enters: bool,
    pub target: Id,
    pub reason: String,
}

/// Both lists have the newest first.
#[derive(Default)]
pub struct Activity {
    /// Those that concern the chosen observer.
    pub events: VecDeque<Event>,
    pub samples: VecDeque<Sample>,
    flicker: Flicker,
}

impl Activity {
    /// `state` is the first known since `tick`, which took `millis`.
    pub fn add(&mut self, tick: &Tick, millis: f64, chosen: Option<&Id>, state: &State) {
        let mut sample = Sample { millis, ..Sample::default() };
        for diff in &tick.diffs {
            sample.leaves += diff.leave.len() as u64;
            sample.enters += diff.enter.len() as u64;
            let [leave, enter] = [&diff.leave, &diff.enter].map(|ids| ids.iter().map(key));
            sample.flickers += self.flicker.count(tick.tick, key(&diff.observer), leave, enter);
            let concerns =
                |target: &Id| chosen.is_some_and(|id| *id == diff.observer || id == target);
            for (target, enters) in diff.events().filter(|(target, _)| concerns(target)) {
                self.events.truncate(KEPT_EVENTS - 1);
                self.events.push_front(Event {
                    frame: tick.label(),
                    observer: diff.observer.clone(),
                    enters,
                    target: target.clone(),
                    reason: tick.reason(diff, target, enters, state),
                });
            }
        }
        self.sample(sample);
    }

    pub fn sample(&mut self, sample: Sample) {
        self.samples.truncate(KEPT_SAMPLES - 1);
        self.samples.push_front(sample);
    }
}

/// A number for an id that, unlike the core's, is the same in every image of a server's world.
fn key(id: &Id) -> u64 {
    match id {
        Id::Number(number) => *number,
        Id::Text(text) => BuildHasherDefault::<DefaultHasher>::new().hash_one(text),
    }
}
