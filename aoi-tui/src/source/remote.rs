//! A world on a running server, on the screen.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use aoi_formats::Id;

use crate::activity::Activity;
use crate::replay::{Replay, Sequel};
use crate::server::Feed;

/// Catching up stops this often, to answer keys.
const SLICE: Duration = Duration::from_millis(50);

pub struct Remote {
    pub name: String,
    pub replay: Replay,
    /// Why the server cannot be reached.
    pub failure: Option<String>,
    /// The last thing that went wrong with the recording.
    pub recording_fault: Option<String>,
    pub feed: Feed,
}

impl Remote {
    pub fn new(name: &str, feed: Feed) -> Self {
        Self {
            name: name.into(),
            replay: Replay::default(),
            failure: None,
            recording_fault: None,
            feed,
        }
    }

    /// Plays what the feed has fetched, and returns whether anything changed.
    pub fn update(&mut self, activity: &mut Activity, observer: Option<&Id>) -> Result<bool> {
        let mut inbox = self.feed.inbox();
        let mut is_new = self.failure != inbox.failure;
        self.failure.clone_from(&inbox.failure);
        let gap = inbox.gaps.drain(..).next_back();
        self.recording_fault = inbox.write_failure.clone().or(gap).or(self.recording_fault.take());
        drop(inbox);

        let start = Instant::now();
        let next = || (start.elapsed() < SLICE).then(|| self.feed.inbox().records.pop_front())?;
        for (sequel, record) in std::iter::from_fn(next) {
            let changes = self
                .replay
                .play(sequel, &record, false)
                .with_context(|| format!("cannot replay tick {}", record.tick))?;
            if sequel == Sequel::NewWorld {
                *activity = Activity::default();
            }
            changes.add_to(activity, observer, &self.replay.state);
            is_new = true;
        }
        Ok(is_new)
    }
}
