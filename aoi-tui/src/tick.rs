//! What a tick changed, in the user's ids, whichever source it comes from.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use aoi_formats::{Id, Names};
use serde::Deserialize;

use crate::state::State;

#[derive(Clone, Deserialize)]
pub struct Diff {
    pub observer: Id,
    pub leave: Vec<Id>,
    /// Those of `leave` that were removed from the world.
    pub gone: Vec<Id>,
    pub enter: Vec<Id>,
}

impl Diff {
    /// Each target, and whether it enters. Leaves come first.
    pub fn events(&self) -> impl Iterator<Item = (&Id, bool)> {
        self.leave.iter().map(|id| (id, false)).chain(self.enter.iter().map(|id| (id, true)))
    }
}

/// Its JSON is that of a server's tick.
#[derive(Clone, Default, Deserialize)]
pub struct Tick {
    pub tick: u64,
    /// By observer.
    pub diffs: Vec<Diff>,
    /// Its name in a trace or a scene.
    #[serde(skip)]
    pub frame: Option<String>,
    /// It stands for several ticks whose own diffs are unknown.
    #[serde(skip)]
    pub is_net_change: bool,
}

impl Tick {
    /// Commits what is staged. Ids go by depth in the family, and then by `key`.
    pub fn run<K: Ord>(
        State { world, names, .. }: &mut State,
        key: impl Fn(&Names, u64) -> K,
    ) -> Self {
        let (mut diffs, mut ranked) = (Vec::new(), Vec::new());
        let stats = world.tick_parallel(|diff| {
            // The live view does not show changes of parent, so a diff with only those would be empty.
            if diff.leave().len() + diff.enter().len() == 0 {
                return;
            }
            let mut sorted = |list: &mut dyn Iterator<Item = (isize, u64)>| {
                ranked.extend(list.map(|(depth, number)| (depth, key(names, number), number)));
                ranked.sort_unstable();
                ranked.drain(..).map(|(.., number)| names.id(number)).collect()
            };
            let named = Diff {
                observer: names.id(diff.observer()),
                leave: sorted(&mut diff.leaves().map(|it| (-(it.depth as isize), it.id))),
                gone: sorted(&mut diff.gone().map(|id| (0, id))),
                enter: sorted(&mut diff.enters().map(|it| (it.depth as isize, it.entity.id))),
            };
            diffs.push((diff.observer(), named));
        });
        diffs.sort_by_cached_key(|&(observer, _)| key(names, observer));
        Self {
            tick: stats.tick,
            diffs: diffs.into_iter().map(|(_, diff)| diff).collect(),
            ..Self::default()
        }
    }

    /// All that differs between two states.
    pub fn between(before: &State, after: &State) -> Self {
        let [old, new] = [before, after].map(|State { world, names, .. }| {
            let mut pairs = BTreeSet::new();
            world.for_each_pair(|observer, seen| {
                _ = pairs.insert((names.id(observer), names.id(seen.id)))
            });
            pairs
        });
        let mut diffs = BTreeMap::new();
        for pair @ (observer, target) in old.symmetric_difference(&new) {
            let diff = diffs.entry(observer).or_insert_with(|| Diff {
                observer: observer.clone(),
                leave: Vec::new(),
                gone: Vec::new(),
                enter: Vec::new(),
            });
            if new.contains(pair) { &mut diff.enter } else { &mut diff.leave }.push(target.clone());
            diff.gone.extend(after.find(target).is_none().then(|| target.clone()));
        }
        let mut diffs: Vec<_> = diffs.into_values().collect();
        // No diff of the core's gives these depths, since the states may be many ticks apart.
        for diff in &mut diffs {
            diff.leave.sort_by_cached_key(|id| Reverse(before.depth(id)));
            diff.enter.sort_by_cached_key(|id| after.depth(id));
        }
        Self { tick: after.world.last_tick(), diffs, frame: None, is_net_change: true }
    }

    pub fn label(&self) -> String {
        self.frame.clone().unwrap_or_else(|| self.tick.to_string())
    }

    /// Why `target` entered or left in `diff`. `state` is of this tick, or else of the next one known.
    pub fn reason(&self, diff: &Diff, target: &Id, enters: bool, state: &State) -> String {
        let known_at = state.world.last_tick();
        let reason = match state.explain(&diff.observer, target) {
            _ if !enters && diff.gone.contains(target) => "it was removed from the world".into(),
            Some((visible, why)) if visible == enters && known_at == self.tick => why,
            Some((visible, why)) if visible == enters => {
                format!("its tick was missed; at tick {known_at}, {why}")
            }
            _ if known_at != self.tick => "its tick was missed".into(),
            Some(_) => "the observer was replaced".into(),
            None => "the observer was removed".into(),
        };
        if self.is_net_change { format!("at or before this tick; {reason}") } else { reason }
    }
}

/// A source that can be read from its beginning. A frame is a tick whose state is known.
pub trait Frames: Send {
    /// Goes to the next frame, if there is one, and gives the ticks up to it.
    fn advance(&mut self) -> Result<Option<Vec<Tick>>>;

    /// Goes on until so many frames have been played.
    fn skip_to(&mut self, played: usize) -> Result<()> {
        while self.played() < played && self.advance()?.is_some() {}
        Ok(())
    }

    /// How many frames it has gone through.
    fn played(&self) -> usize;

    fn label(&self) -> String;

    fn state(&self) -> &State;

    /// The frame that a user means by `text`, counted from 0.
    fn find(&self, text: &str) -> Result<usize>;
}
