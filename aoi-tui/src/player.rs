//! A trace or scene with the world that it plays into.

use anyhow::Result;
use aoi_formats::Playback;

use crate::state::State;
use crate::tick::{Diff, Frames, Tick};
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

    /// Commits what is staged. Ids are in the source's own order.
    pub fn tick(&mut self) -> Tick {
        let State { world, names, .. } = &mut self.state;
        let (mut diffs, mut numbers) = (Vec::new(), Vec::new());
        let stats = world.tick_parallel(|diff| {
            let mut sorted = |ids: &mut dyn Iterator<Item = u64>| {
                numbers.extend(ids);
                numbers.sort_unstable();
                numbers.drain(..).map(|number| names.id(number)).collect()
            };
            let named = Diff {
                observer: names.id(diff.observer()),
                leave: sorted(&mut diff.leave()),
                gone: sorted(&mut diff.gone()),
                enter: sorted(&mut diff.enter().map(|seen| seen.id)),
            };
            diffs.push((diff.observer(), named));
        });
        diffs.sort_by_cached_key(|&(observer, _)| observer);
        let mut diffs: Vec<_> = diffs.into_iter().map(|(_, diff)| diff).collect();
        // Only a scene has families, and they never change.
        if self.playback.frames().is_none() {
            diffs.iter_mut().for_each(|diff| diff.sort_by_depth(&self.state, &self.state));
        }
        Tick { tick: stats.tick, diffs, frame: Some(self.playback.label()), is_net_change: false }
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

    fn state(&mut self) -> Result<&State> {
        Ok(&self.state)
    }
}
