//! A server's world, rebuilt tick by tick from its records, so that every question is answered here.

use anyhow::{Result, ensure};
use aoi_core::MAX_ENTITIES;
use aoi_formats::Id;
use aoi_formats::past::{PlaceReader, Record, Step};
use serde::Deserialize;

use crate::activity::{Activity, Sample};
use crate::state::State;
use crate::tick::Tick;

/// How a record follows the one before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Sequel {
    /// The diffs of all ticks between them are known.
    WithDiffs,
    WithoutDiffs,
    /// It is the first of its world.
    NewWorld,
}

impl Sequel {
    /// What is missing between records of the ticks `before` and `tick`, if anything.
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

/// What happened since the record before. Formats 1 and 2 hold its JSON.
#[derive(Default, Deserialize)]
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

#[derive(Default)]
pub struct Replay {
    pub state: State,
    places: PlaceReader,
}

impl Replay {
    pub fn start(&mut self, image: &[u8]) -> Result<()> {
        *self = Self { state: State::from_image(image)?, places: PlaceReader::default() };
        // The server has held each change to the limit that it had then.
        let world = &mut self.state.world;
        Ok(world.configure(world.config().clone().with_max_entities(MAX_ENTITIES))?)
    }

    /// Stages a step, and gives the milliseconds that its tick took on the server.
    pub fn stage(&mut self, step: &[u8]) -> Result<f64> {
        let Step { micros, edits, places } = Step::read(step)?;
        edits.stage(&mut self.state.world, &mut self.state.names)?;
        self.places.stage(places, &mut self.state.world)?;
        self.state.take_values(edits);
        Ok(f64::from(micros) / 1e3)
    }

    /// Goes on to `record`. With `fills_gaps`, ticks that are missing before it come as their net change.
    pub fn play(&mut self, sequel: Sequel, record: &Record, fills_gaps: bool) -> Result<Changes> {
        let (follows, mut changes) = (sequel == Sequel::WithDiffs, Changes::default());
        if follows && !record.step.is_empty() {
            changes.tick_ms = self.stage(&record.step)?;
            changes.ticks.push(Tick::run(&mut self.state, |names, number| names.id(number)));
            if record.image.is_empty() {
                return Ok(changes);
            }
        }
        ensure!(!record.image.is_empty(), "a record has no image, and follows none");
        let before = std::mem::take(&mut self.state);
        self.start(&record.image)?;
        if changes.ticks.is_empty() && (follows || fills_gaps) {
            changes
                .ticks
                .push(Tick { is_net_change: !follows, ..Tick::between(&before, &self.state) });
        }
        Ok(changes)
    }
}
