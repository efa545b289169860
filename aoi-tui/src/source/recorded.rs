//! A recording, or an image, on the screen.

use std::time::Duration;

use anyhow::Result;
use aoi_formats::Id;

use crate::activity::{Activity, WARM_UP};
use crate::recording::{Cursor, Recording};
use crate::state::State;

/// It plays at the recorded pace, but within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(500));

pub struct Recorded {
    pub cursor: Cursor,
    pub state: State,
}

impl Recorded {
    pub fn new(recording: Recording) -> Result<Self> {
        let mut cursor = Cursor::new(recording);
        Ok(Self { state: cursor.read_state(0)?, cursor })
    }

    /// Shows the record before `played`.
    pub fn go_to(
        &mut self,
        played: usize,
        activity: &mut Activity,
        observer: Option<&Id>,
    ) -> Result<()> {
        self.state = self.cursor.read_state(played - 1)?;
        let mut from = std::mem::replace(&mut self.cursor.played, played);
        if from + 1 != played {
            (from, *activity) = (played.saturating_sub(WARM_UP), Activity::default());
        }
        (from..played).try_for_each(|record| {
            self.cursor
                .changes(record)
                .map(|changes| changes.add_to(activity, observer, &self.state))
        })
    }

    /// The time until the next record.
    pub fn pause(&self) -> Duration {
        let time = |record| self.cursor.recording.time(record);
        let times = time(self.cursor.played.saturating_sub(1)).zip(time(self.cursor.played));
        let pause = times.map(|(now, next)| next.duration_since(now).unsigned_abs());
        pause.unwrap_or_default().clamp(PAUSES.0, PAUSES.1)
    }
}
