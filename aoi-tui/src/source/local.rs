//! A trace or scene that plays in this process.

use std::time::{Duration, Instant};

use anyhow::Result;
use aoi_formats::{FullView, Id, Playback};

use super::checkpoints::Checkpoints;
use crate::activity::{Activity, WARM_UP};
use crate::player::Player;

/// A long seek stops this often, to answer keys.
const SEEK_SLICE: Duration = Duration::from_millis(15);

pub struct Local {
    pub player: Player,
    /// How many frames a seek that is under way will have played.
    pub seeking: Option<usize>,
    pub checkpoints: Checkpoints,
}

impl Local {
    pub fn new(playback: Playback) -> Result<Self> {
        let checkpoints = Checkpoints::start(&playback);
        Ok(Self { player: Player::new(playback)?, seeking: None, checkpoints })
    }

    /// Plays the next frame, if there is one.
    pub fn step(&mut self, activity: &mut Activity, observer: Option<&Id>) -> Result<()> {
        if self.player.playback.stage(&mut self.player.state.world)? {
            self.tick(activity, observer);
        }
        Ok(())
    }

    pub fn tick(&mut self, activity: &mut Activity, observer: Option<&Id>) {
        let start = Instant::now();
        let tick = self.player.tick();
        activity.add(&tick, start.elapsed().as_secs_f64() * 1e3, observer, &self.player.state);
    }

    /// Stages `new` for all who have the view `old`.
    pub fn swap_view(&mut self, old: &FullView, new: &FullView) -> Result<()> {
        let Player { playback, state } = &mut self.player;
        playback.swap_view(&mut state.world, old, new)?;
        self.checkpoints = Checkpoints::start(playback);
        Ok(())
    }

    /// Works toward the goal in `seeking` for a moment.
    pub fn continue_seek(&mut self, activity: &mut Activity, observer: Option<&Id>) -> Result<()> {
        let (Some(goal), start) = (self.seeking.take(), Instant::now()) else { return Ok(()) };
        self.jump_toward(goal, activity)?;
        while self.player.playback.played() < goal {
            self.step(activity, observer)?;
            if start.elapsed() > SEEK_SLICE {
                self.seeking = Some(goal);
                break;
            }
        }
        Ok(())
    }

    /// Goes to a checkpoint or to the start, unless playing on is the shorter way.
    pub fn jump_toward(&mut self, goal: usize, activity: &mut Activity) -> Result<()> {
        let Player { playback, state } = &mut self.player;
        let is_past = goal < playback.played();
        *state.world = match self.checkpoints.before(goal.saturating_sub(WARM_UP)) {
            Some((played, snapshot)) if is_past || played > playback.played() => {
                playback.resume(played, &snapshot)?
            }
            None if is_past => playback.start()?,
            _ => return Ok(()),
        };
        *activity = Activity::default();
        Ok(())
    }
}
