//! What to tell a client that follows one observer.
//!
//! A lingering target is out of sight, so its position is never told. A client that does not hold
//! it already hears of it only if it comes back into sight.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aoi_core::DecidingRule;
use aoi_formats::Id;

use super::cursor::Cursor;
use super::entry::Entry;
use super::event::{ClosedEvent, DiffEvent, Event, EventData, SnapshotEvent};
use super::frame::Frame;
use super::state::WorldState;

/// What one client has been told.
pub struct Follower {
    observer: Id,
    /// Where the client believes its observer to be.
    told: Option<Entry>,
    /// Targets that have lingered since the stream began, and that the client does not hold.
    withheld: BTreeSet<Id>,
    /// The same for those that it holds, perhaps at an older position than the core has reported.
    outdated: BTreeSet<Id>,
}

impl Follower {
    /// Starts with a snapshot, or with one diff for all since `cursor` if that is still known.
    pub fn start(
        state: &WorldState,
        observer: Id,
        cursor: Option<Cursor>,
    ) -> (Self, Option<Event>) {
        let mut follower = Self {
            told: state.entry_of(&observer),
            observer,
            withheld: BTreeSet::new(),
            outdated: BTreeSet::new(),
        };
        // A bare tick is no event's id, so it does not show that nothing was withheld.
        let cursor = cursor.filter(|cursor| cursor.epoch.is_some() || !follower.may_linger(state));
        let data = match cursor.and_then(|cursor| state.frames_after(cursor)) {
            Some(frames) => Some(follower.catch_up(state, &frames)).filter(|_| !frames.is_empty()),
            None => Some(follower.snapshot(state)),
        };
        let event = data.map(|data| follower.encode(state, &data));
        (follower, event)
    }

    /// Its part of the tick that has just run, if there is anything to say.
    pub fn advance(&mut self, state: &WorldState, frame: &Frame) -> Option<Event> {
        let [left, removed, entered] = frame
            .diff(&self.observer)
            .map_or([&[][..]; 3], |diff| [diff.leave, diff.gone, diff.enter]);
        let [leave, gone] = [left, removed].map(|ids| {
            Vec::from_iter(ids.iter().filter(|id| !self.withheld.contains(id)).cloned())
        });
        let mut enter: Vec<_> = entered.iter().filter_map(|id| state.entry_of(id)).collect();
        let number = state.names.find(&self.observer);
        let mut moved = state.entries(|visit| {
            number.into_iter().for_each(|number| state.core.for_each_due(number, &mut *visit))
        });

        for (ids, news) in [(&mut self.withheld, &mut enter), (&mut self.outdated, &mut moved)] {
            ids.retain(|id| left.binary_search(id).is_err());
            let in_sight = ids.extract_if(.., |id| !lingers(state, &self.observer, id));
            let known = news.len();
            news.extend(in_sight.filter_map(|id| state.entry_of(&id)));
            if news.len() > known {
                news.sort_by(|a, b| a.id.cmp(&b.id));
                news.dedup();
            }
        }
        moved.retain(|entry| enter.binary_search_by(|it| it.id.cmp(&entry.id)).is_err());

        let observer = state.entry_of(&self.observer);
        let has_moved = observer.is_some() && observer != self.told;
        self.told.clone_from(&observer);
        (has_moved || leave.len() + enter.len() + moved.len() > 0).then(|| {
            let diff = DiffEvent { tick: frame.tick, leave, gone, enter, moved, observer };
            self.encode(state, &EventData::Diff(diff))
        })
    }

    /// Whether its observer was there at the last tick.
    pub fn has_observer(&self) -> bool {
        self.told.is_some()
    }

    pub fn close(&self, state: &WorldState) -> Event {
        self.encode(state, &EventData::Closed(ClosedEvent { tick: state.core.last_tick() }))
    }

    fn snapshot(&mut self, state: &WorldState) -> EventData {
        let (lingering, entities) = self.lingering_and_in_sight(state);
        self.withheld = lingering.into_iter().map(|entry| entry.id).collect();
        let tick = state.core.last_tick();
        EventData::Snapshot(SnapshotEvent { tick, entities, observer: self.told.clone() })
    }

    /// The net effect of `frames`. Moves are not kept, so all who stayed count as moved.
    fn catch_up(&mut self, state: &WorldState, frames: &[Arc<Frame>]) -> EventData {
        // By id: whether it is gone too.
        let mut left = BTreeMap::new();
        let mut entered = BTreeSet::new();
        for diff in frames.iter().filter_map(|frame| frame.diff(&self.observer)) {
            for id in diff.leave {
                if !entered.remove(id) {
                    left.insert(id, false);
                }
            }
            diff.gone.iter().for_each(|id| _ = left.entry(id).and_modify(|gone| *gone = true));
            entered.extend(diff.enter);
        }
        let leave: Vec<_> = left.keys().map(|&id| id.clone()).collect();
        let gone = leave.iter().filter(|&id| left[id]).cloned().collect();
        let (lingering, in_sight) = self.lingering_and_in_sight(state);
        (self.withheld, self.outdated) =
            lingering.into_iter().map(|entry| entry.id).partition(|id| entered.contains(id));
        let (enter, moved) = in_sight.into_iter().partition(|entry| entered.contains(&entry.id));
        let tick = state.core.last_tick();
        EventData::Diff(DiffEvent { tick, leave, gone, enter, moved, observer: self.told.clone() })
    }

    fn lingering_and_in_sight(&self, state: &WorldState) -> (Vec<Entry>, Vec<Entry>) {
        let number = state.names.find(&self.observer);
        let visible = state.entries(|visit| {
            number.into_iter().for_each(|number| state.core.for_each_visible(number, &mut *visit))
        });
        visible.into_iter().partition(|entry| lingers(state, &self.observer, &entry.id))
    }

    fn may_linger(&self, state: &WorldState) -> bool {
        let observer = state.names.find(&self.observer).and_then(|number| state.core.get(number));
        observer.is_some_and(|observer| observer.rules().linger() > 0)
    }

    fn encode(&self, state: &WorldState, data: &EventData) -> Event {
        data.encode(state.cursor(), self.withheld.is_empty())
    }
}

fn lingers(state: &WorldState, observer: &Id, target: &Id) -> bool {
    let pair = state.names.find(observer).zip(state.names.find(target));
    pair.and_then(|(observer, target)| state.core.explain(observer, target).ok())
        .is_some_and(|why| why.rule == DecidingRule::Lingering)
}
