//! A trace or scene that plays in this process.

use std::time::{Duration, Instant};

use anyhow::Result;
use aoi_core::World;
use aoi_formats::Show;

use crate::app::{Ledger, Sample};

/// A long seek stops this often, to answer keys.
const SEEK_SLICE: Duration = Duration::from_millis(15);

pub struct Local {
    pub show: Show,
    pub world: Box<World>,
    /// How many frames a seek that is under way will have played.
    pub seeking: Option<usize>,
}

impl Local {
    pub fn new(mut show: Show) -> Result<Self> {
        Ok(Self { world: Box::new(show.start()?), show, seeking: None })
    }

    /// Plays the next frame, if there is one.
    pub fn step(&mut self, ledger: &mut Ledger, observer: Option<u64>) -> Result<bool> {
        let more = self.show.stage(&mut self.world)?;
        if more {
            self.tick(ledger, observer);
        }
        Ok(more)
    }

    pub fn tick(&mut self, ledger: &mut Ledger, observer: Option<u64>) {
        let (start, tick, label, names) =
            (Instant::now(), self.world.last_tick() + 1, self.show.label(), self.show.names());
        let mut flickers = 0;
        let stats = self.world.tick_parallel(|diff| {
            let entered = || diff.enter().map(|seen| seen.id);
            flickers += ledger.flicker.count(tick, diff.observer(), diff.leave(), entered());
            for (enters, target) in
                diff.leave().map(|id| (false, id)).chain(entered().map(|id| (true, id)))
            {
                if observer.is_some_and(|id| id == diff.observer() || id == target) {
                    ledger.log(&label, names.id(diff.observer()), enters, names.id(target));
                }
            }
        });
        ledger.sample(Sample {
            millis: start.elapsed().as_secs_f64() * 1e3,
            enters: stats.enters,
            leaves: stats.leaves,
            flickers,
        });
    }

    /// Heads for the moment when `frames` have been played. What a band holds depends on all that
    /// came before, so the way back is from the start.
    pub fn seek(&mut self, frames: usize, ledger: &mut Ledger) -> Result<()> {
        let goal = frames.clamp(1, self.show.frames().unwrap_or(usize::MAX));
        if goal < self.show.played() {
            (*self.world, *ledger) = (self.show.start()?, Ledger::default());
        }
        self.seeking = Some(goal);
        Ok(())
    }

    pub fn continue_seek(&mut self, ledger: &mut Ledger, observer: Option<u64>) -> Result<()> {
        let start = Instant::now();
        while self.seeking.take_if(|goal| *goal <= self.show.played()).is_none()
            && self.seeking.is_some()
            && start.elapsed() < SEEK_SLICE
        {
            self.step(ledger, observer).inspect_err(|_| self.seeking = None)?;
        }
        Ok(())
    }
}
