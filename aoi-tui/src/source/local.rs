//! A trace or scene that plays in this process.

use std::time::{Duration, Instant};

use anyhow::Result;
use aoi_core::World;
use aoi_formats::Playback;

use crate::activity::{Activity, Sample};

/// A long seek stops this often, to answer keys.
const SEEK_SLICE: Duration = Duration::from_millis(15);

pub struct Local {
    pub playback: Playback,
    pub world: Box<World>,
    /// How many frames a seek that is under way will have played.
    pub seeking: Option<usize>,
}

impl Local {
    pub fn new(mut playback: Playback) -> Result<Self> {
        Ok(Self { world: Box::new(playback.start()?), playback, seeking: None })
    }

    /// Plays the next frame, if there is one.
    pub fn step(&mut self, activity: &mut Activity, observer: Option<u64>) -> Result<bool> {
        let more = self.playback.stage(&mut self.world)?;
        if more {
            self.tick(activity, observer);
        }
        Ok(more)
    }

    pub fn tick(&mut self, activity: &mut Activity, observer: Option<u64>) {
        let (start, tick, label, names) = (
            Instant::now(),
            self.world.last_tick() + 1,
            self.playback.label(),
            self.playback.names(),
        );
        let mut flickers = 0;
        let stats = self.world.tick_parallel(|diff| {
            let entered = || diff.enter().map(|seen| seen.id);
            flickers += activity.flicker.count(tick, diff.observer(), diff.leave(), entered());
            for (enters, target) in
                diff.leave().map(|id| (false, id)).chain(entered().map(|id| (true, id)))
            {
                if observer.is_some_and(|id| id == diff.observer() || id == target) {
                    activity.log(&label, names.id(diff.observer()), enters, names.id(target));
                }
            }
        });
        activity.sample(Sample {
            millis: start.elapsed().as_secs_f64() * 1e3,
            enters: stats.enters,
            leaves: stats.leaves,
            flickers,
        });
    }

    /// Heads for the moment when `frames` have been played. What a band holds depends on all that
    /// came before, so the way back is from the start.
    pub fn seek(&mut self, frames: usize, activity: &mut Activity) -> Result<()> {
        let goal = frames.clamp(1, self.playback.frames().unwrap_or(usize::MAX));
        if goal < self.playback.played() {
            (*self.world, *activity) = (self.playback.start()?, Activity::default());
        }
        self.seeking = Some(goal);
        Ok(())
    }

    pub fn continue_seek(&mut self, activity: &mut Activity, observer: Option<u64>) -> Result<()> {
        let start = Instant::now();
        while self.seeking.take_if(|goal| *goal <= self.playback.played()).is_none()
            && self.seeking.is_some()
            && start.elapsed() < SEEK_SLICE
        {
            self.step(activity, observer).inspect_err(|_| self.seeking = None)?;
        }
        Ok(())
    }
}
