//! Where the world on the screen comes from.

mod checkpoints;
mod local;
mod recorded;
mod remote;

use std::time::Duration;

use anyhow::{Result, bail};
use aoi_formats::{Id, Notes, Playback};

pub use local::Local;
pub use recorded::Recorded;
pub use remote::Remote;

use crate::activity::Activity;
use crate::player::Player;
use crate::recording::Cursor;
use crate::state::State;
use crate::tick::Frames;
use crate::timeline::Pair;

/// For a source that names no rate.
const USUAL_TICK_HZ: f64 = 10.0;
const REMOTE_POLL: Duration = Duration::from_millis(25);
const NO_PAST: &str = "a scene cannot be sought in, but Home starts it again";

pub enum Source {
    Local(Local),
    Recorded(Recorded),
    Remote(Remote),
}

impl Source {
    pub fn state(&self) -> &State {
        match self {
            Self::Local(local) => &local.player.state,
            Self::Recorded(recorded) => recorded.cursor.state(),
            Self::Remote(remote) => &remote.replay.state,
        }
    }

    pub fn playback(&self) -> Option<&Playback> {
        if let Self::Local(local) = self { Some(&local.player.playback) } else { None }
    }

    pub fn notes(&self) -> Option<&Notes> {
        match self {
            Self::Local(local) => Some(&local.player.playback.notes),
            Self::Recorded(recorded) => Some(&recorded.cursor.recording.notes),
            Self::Remote(_) => None,
        }
    }

    /// Of a trace or a recording: how many frames have been played, or will be after a seek, and
    /// how many there are.
    pub fn progress(&self) -> Option<(usize, usize)> {
        match self {
            Self::Local(Local { player, seeking, .. }) => {
                Some((seeking.unwrap_or(player.played()), player.playback.frames()?))
            }
            Self::Recorded(Recorded { cursor, .. }) => {
                Some((cursor.played, cursor.recording.frames()))
            }
            Self::Remote(_) => None,
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.progress().is_some_and(|(played, frames)| played == frames)
    }

    pub fn is_seeking(&self) -> bool {
        matches!(self, Self::Local(Local { seeking: Some(_), .. }))
    }

    /// The time until the next step, at `speed` times the source's own pace.
    pub fn pause(&self, speed: f64) -> Duration {
        match self {
            Self::Local(local) => {
                let rate = Some(local.player.playback.tick_hz()).filter(|&hz| hz > 0.0);
                Duration::from_secs_f64(1.0 / (rate.unwrap_or(USUAL_TICK_HZ) * speed))
            }
            Self::Recorded(recorded) => recorded.pause().div_f64(speed),
            Self::Remote(_) => REMOTE_POLL,
        }
    }

    /// Goes on by a frame, or by a part of a seek. Returns whether anything changed.
    pub fn step(&mut self, activity: &mut Activity, observer: Option<&Id>) -> Result<bool> {
        let is_at_end = self.is_at_end();
        match self {
            Self::Local(local) if local.seeking.is_some() => {
                local.continue_seek(activity, observer)?
            }
            _ if is_at_end => return Ok(false),
            Self::Local(local) => local.step(activity, observer)?,
            Self::Recorded(recorded) => {
                recorded.go_to(recorded.cursor.played + 1, activity, observer)?
            }
            Self::Remote(remote) => return remote.update(activity, observer),
        }
        Ok(true)
    }

    /// Heads for the moment when so many frames have been `played`. A scene can only go to its first.
    pub fn seek(
        &mut self,
        played: Option<usize>,
        activity: &mut Activity,
        observer: Option<&Id>,
    ) -> Result<()> {
        let frames = self.progress().map_or(1, |(_, frames)| frames);
        match (self, played.map(|played| played.clamp(1, frames))) {
            (Self::Local(local), goal @ Some(_)) => {
                local.seeking = goal;
                local.continue_seek(activity, observer)
            }
            (Self::Recorded(recorded), Some(goal)) => recorded.go_to(goal, activity, observer),
            (Self::Remote(_), _) => {
                bail!("this is the present; g, N, PgUp and Home go to the past")
            }
            _ => bail!(NO_PAST),
        }
    }

    /// How many frames have been played at the frame, tick or time that the user typed.
    pub fn find(&self, text: &str) -> Result<usize> {
        Ok(1 + match self {
            Self::Local(local) if self.progress().is_some() => local.player.find(text)?,
            Self::Recorded(recorded) => recorded.cursor.recording.find(text)?,
            _ => bail!(NO_PAST),
        })
    }

    /// A trace or a recording from its beginning, as far as it concerns `pair`.
    pub fn reopen_for(&self, pair: &Pair) -> Result<Option<Box<dyn Frames>>> {
        Ok(match self {
            Self::Local(local) if self.progress().is_some() => {
                Some(Box::new(Player::for_pair(local.player.playback.clone(), pair)?))
            }
            Self::Recorded(recorded) => {
                Some(Box::new(Cursor::new(recorded.cursor.recording.clone())))
            }
            _ => None,
        })
    }
}
