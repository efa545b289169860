//! A recording, or an image, on the screen.

use std::time::Duration;

use anyhow::Result;
use aoi_formats::Id;

use crate::activity::{Activity, WARM_UP};
use crate::recording::{Cursor, Recording};
use crate::tick::Frames;

/// It plays at the recorded pace, but within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(500));

pub struct Recorded {
    pub cursor: Cursor,
}

impl Recorded {
    pub fn new(recording: Recording) -> Result<Self> {
        let mut cursor = Cursor::new(recording);
        // The view's first step would only pause on a file that is damaged from the start.
        cursor.seek(1).and_then(|()| cursor.seek(0))?;
        Ok(Self { cursor })
    }

    /// Shows the record before `played`.
    pub fn go_to(
        &mut self,
        played: usize,
        activity: &mut Activity,
        observer: Option<&Id>,
    ) -> Result<()> {
        if self.cursor.played + 1 != played {
            *activity = Activity::default();
            self.cursor.seek(played.saturating_sub(WARM_UP))?;
        }
        while self.cursor.played < played {
            self.cursor.step(false)?.add_to(activity, observer, self.cursor.state());
        }
        Ok(())
    }

    /// The time until the next record.
    pub fn pause(&self) -> Duration {
        let time = |record| self.cursor.recording.time(record);
        let times = time(self.cursor.played.saturating_sub(1)).zip(time(self.cursor.played));
        let pause = times.map(|(now, next)| next.duration_since(now).unsigned_abs());
        pause.unwrap_or_default().clamp(PAUSES.0, PAUSES.1)
    }
}
