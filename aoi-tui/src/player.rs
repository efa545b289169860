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

    /// Commits what is staged. Ids go by depth in the family, and then in the source's own order.
    pub fn tick(&mut self) -> Tick {
        let State { world, names, .. } = &mut self.state;
        let (mut diffs, mut ranked) = (Vec::new(), Vec::new());
        let stats = world.tick_parallel(|diff| {
            // The live view does not show changes of parent, so a diff with only those would be empty.
            if diff.leave().len() + diff.enter().len() == 0 {
                return;
            }
            let mut sorted = |list: &mut dyn Iterator<Item = (isize, u64)>| {
                ranked.extend(list);
                ranked.sort_unstable();
                ranked.drain(..).map(|(_, number)| names.id(number)).collect()
            };
            let named = Diff {
                observer: names.id(diff.observer()),
                leave: sorted(&mut diff.leaves().map(|it| (-(it.depth as isize), it.id))),
                gone: sorted(&mut diff.gone().map(|id| (0, id))),
                enter: sorted(&mut diff.enters().map(|it| (it.depth as isize, it.entity.id))),
            };
            diffs.push((diff.observer(), named));
        });
        diffs.sort_by_cached_key(|&(observer, _)| observer);
        let diffs = diffs.into_iter().map(|(_, diff)| diff).collect();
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
