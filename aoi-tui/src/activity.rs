//! What has happened lately.

use std::collections::VecDeque;

use aoi_formats::Id;

use crate::flicker::Flicker;

/// More than any screen shows.
const KEPT: usize = 300;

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
}

/// Both lists have the newest first.
#[derive(Default)]
pub struct Activity {
    pub events: VecDeque<Event>,
    pub samples: VecDeque<Sample>,
    pub flicker: Flicker,
}

impl Activity {
    pub fn log(&mut self, frame: &str, observer: Id, enters: bool, target: Id) {
        self.events.truncate(KEPT - 1);
        self.events.push_front(Event { frame: frame.into(), observer, enters, target });
    }

    pub fn sample(&mut self, sample: Sample) {
        self.samples.truncate(KEPT - 1);
        self.samples.push_front(sample);
    }
}
