//! A trace or scene with the world that it plays into.

use anyhow::{Context, Result};
use aoi_formats::Playback;

use crate::state::State;
use crate::tick::{Frames, Tick};
use crate::timeline::Pair;

pub struct Player {
    pub playback: Playback,
    pub state: State,
}

impl Player {
    pub fn new(mut playback: Playback) -> Result<Self> {
        let state = State::new(playback.start()?, playback.names().clone());
        Ok(Self { playback, state })
    }

    /// It may leave out all that has no bearing on `pair`.
    pub fn for_pair(mut playback: Playback, pair: &Pair) -> Result<Self> {
        let numbers = [&pair.observer, &pair.target].map(|id| playback.names().find(id));
        playback.keep_only(numbers.map(|number| number.unwrap_or(u64::MAX)));
        Self::new(playback)
    }

    /// Commits what is staged. Ids go by depth in the family, and then in the source's own order.
    pub fn tick(&mut self) -> Tick {
        Tick {
            frame: Some(self.playback.label()),
            ..Tick::run(&mut self.state, |_, number| number)
        }
    }
}

impl Frames for Player {
    fn advance(&mut self) -> Result<Option<Vec<Tick>>> {
        Ok(self.playback.stage(&mut self.state.world)?.then(|| vec![self.tick()]))
    }

    fn played(&self) -> usize {
        self.playback.played()
    }

    fn label(&self) -> String {
        self.playback.label()
    }

    fn state(&self) -> &State {
        &self.state
    }

    /// The frame with this label, or else the first with a greater number or with `text` in it.
    fn find(&self, text: &str) -> Result<usize> {
        let is_near = |label: &String| match (label.parse::<f64>(), text.parse::<f64>()) {
            (Ok(label), Ok(wanted)) => label >= wanted,
            _ => label.contains(text),
        };
        let found = match self.playback.labels() {
            Some(labels) => {
                labels.iter().position(|it| it == text).or_else(|| labels.iter().position(is_near))
            }
            None => text.parse::<u32>().ok().map(|frame| frame as usize),
        };
        found.with_context(|| format!("there is no frame {text}"))
    }
}
