//! Keeping one client's messages within `max_bytes`, by letting moves wait.

use std::cmp::Reverse;

use aoi_core::Seen;
use foldhash::HashMap;

use super::follower::Follower;
use super::moves::Place;
use super::state::WorldState;
use super::update::Update;

pub(super) struct Budget {
    bytes: usize,
    /// By the core's id: for how many ticks its move has waited.
    waiting: HashMap<u64, u32>,
    /// How many moves the last full message held.
    room: usize,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, waiting: HashMap::default(), room: 1 }
    }

    pub fn is_owing(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Adds the moves that wait to `update`, and keeps the most urgent that fit. `size` gives a message's bytes.
    pub fn spend(
        &mut self,
        (state, follower): (&WorldState, &Follower),
        update: &mut Update,
        mut size: impl FnMut(&Update) -> usize,
    ) {
        if update.is_snapshot {
            self.waiting.clear();
        }
        for number in update.leave.iter().filter_map(|id| state.names.find(id)) {
            self.waiting.remove(&number);
        }
        for seen in update.moved.drain(..) {
            self.waiting.entry(seen.id).or_default();
        }
        // One that has begun to linger waits until it is back in sight.
        let ready = follower.in_sight(state, self.waiting.keys().copied());
        update.moved.extend(ready.filter_map(|number| state.core.seen(number)));
        if !update.moved.is_empty() && size(update) > self.bytes {
            let mut ranked = std::mem::take(&mut update.moved);
            self.rank(state, update.observer, &mut ranked);
            // With nothing else to say, even a budget that is too small lets one through.
            let least = usize::from(update.is_empty());
            let fits = |&count: &usize| {
                update.moved.splice(.., ranked[..count].iter().copied());
                size(update) <= self.bytes
            };
            self.room = Vec::from_iter(1..ranked.len()).partition_point(fits).max(least);
            ranked.truncate(self.room);
            update.moved = ranked;
        }
        update.moved.iter().for_each(|seen| _ = self.waiting.remove(&seen.id));
        self.waiting.values_mut().for_each(|ticks| *ticks = ticks.saturating_add(1));
        // A client that resumed from here would never get the moves that wait.
        update.is_whole &= self.waiting.is_empty();
    }

    /// As for `max_updates`: by priority and then by distance, and if n messagefuls wait, the worst ranked waits
    /// n times as long as the best.
    fn rank(&self, state: &WorldState, observer: Option<Seen>, moves: &mut Vec<Seen>) {
        let place = |seen: &Seen| Place::new(seen.position, seen.z);
        moves.sort_by_cached_key(|seen| {
            let priority = state.core.get_ticked(seen.id).map_or(0, |it| it.priority());
            let distance = observer.map_or(0.0, |own| place(&own).distance(place(seen)));
            (Reverse(priority), distance.to_bits(), seen.id)
        });
        let mut ranked = Vec::from_iter(moves.drain(..).enumerate());
        ranked.sort_by_cached_key(|(rank, seen)| {
            let turn = 1.0 + *rank as f32 / self.room.max(1) as f32;
            (turn / (1.0 + self.waiting[&seen.id] as f32)).to_bits()
        });
        moves.extend(ranked.into_iter().map(|it| it.1));
    }
}
