//! What to tell a client that follows one observer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aoi_core::DecidingRule;
use aoi_formats::Id;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::cursor::Cursor;
use super::entry::Entry;
use super::frame::Frame;
use super::state::WorldState;

#[skip_serializing_none]
#[derive(Serialize)]
struct SnapshotEvent {
    tick: u64,
    entities: Vec<Entry>,
    observer: Option<Entry>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct DiffEvent {
    tick: u64,
    leave: Vec<Id>,
    gone: Vec<Id>,
    enter: Vec<Entry>,
    moved: Vec<Entry>,
    observer: Option<Entry>,
}

#[derive(Serialize)]
struct ClosedEvent {
    tick: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EventKind {
    Snapshot,
    Diff,
    Closed,
}

impl EventKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Snapshot => "snapshot",
            Self::Diff => "diff",
            Self::Closed => "closed",
        }
    }
}

pub struct Event {
    pub kind: EventKind,
    /// Where a client that has it can resume.
    pub cursor: Cursor,
    pub json: Vec<u8>,
}

/// What one client has been told.
pub struct Follower {
    observer: Id,
    /// Where the client believes its observer to be.
    told: Option<Entry>,
}

impl Follower {
    /// Starts with a snapshot, or with one diff for all since `cursor` if that is still known.
    pub fn start(
        state: &WorldState,
        observer: Id,
        cursor: Option<Cursor>,
    ) -> (Self, Option<Event>) {
        let follower = Self { told: state.entry_of(&observer), observer };
        let event = match cursor.and_then(|cursor| state.frames_after(cursor)) {
            Some(frames) if frames.is_empty() => None,
            Some(frames) => Some(follower.catch_up(state, &frames)),
            None => Some(follower.snapshot(state)),
        };
        (follower, event)
    }

    /// Its part of the tick that has just run, if there is anything to say.
    pub fn advance(&mut self, state: &WorldState, frame: &Frame) -> Option<Event> {
        let [leave, gone, entered] = frame
            .diff(&self.observer)
            .map_or([&[][..]; 3], |diff| [diff.leave, diff.gone, diff.enter]);
        let number = state.names.find(&self.observer);
        let mut moved = state.entries(|visit| {
            number.into_iter().for_each(|number| state.core.for_each_due(number, &mut *visit))
        });
        moved.retain(|entry| entered.binary_search(&entry.id).is_err());
        let enter: Vec<_> = entered.iter().filter_map(|id| state.entry_of(id)).collect();

        let observer = state.entry_of(&self.observer);
        let has_moved = observer.is_some() && observer != self.told;
        self.told.clone_from(&observer);
        (has_moved || leave.len() + enter.len() + moved.len() > 0).then(|| {
            let [leave, gone] = [leave, gone].map(<[Id]>::to_vec);
            let diff = DiffEvent { tick: frame.tick, leave, gone, enter, moved, observer };
            self.event(state, EventKind::Diff, &diff)
        })
    }

    /// Whether its observer was there at the last tick.
    pub fn has_observer(&self) -> bool {
        self.told.is_some()
    }

    pub fn close(&self, state: &WorldState) -> Event {
        self.event(state, EventKind::Closed, &ClosedEvent { tick: state.core.last_tick() })
    }

    fn snapshot(&self, state: &WorldState) -> Event {
        let snapshot = SnapshotEvent {
            tick: state.core.last_tick(),
            entities: self.visible(state),
            observer: self.told.clone(),
        };
        self.event(state, EventKind::Snapshot, &snapshot)
    }

    /// The net effect of `frames`. Moves are not kept, so all who stayed count as moved.
    fn catch_up(&self, state: &WorldState, frames: &[Arc<Frame>]) -> Event {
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
        let (enter, mut moved): (Vec<_>, Vec<_>) =
            self.visible(state).into_iter().partition(|entry| entered.contains(&entry.id));
        moved.retain(|entry| !self.lingers(state, &entry.id));
        let tick = state.core.last_tick();
        let diff = DiffEvent { tick, leave, gone, enter, moved, observer: self.told.clone() };
        self.event(state, EventKind::Diff, &diff)
    }

    fn visible(&self, state: &WorldState) -> Vec<Entry> {
        let number = state.names.find(&self.observer);
        state.entries(|visit| {
            number.into_iter().for_each(|number| state.core.for_each_visible(number, &mut *visit))
        })
    }

    fn lingers(&self, state: &WorldState, target: &Id) -> bool {
        let pair = state.names.find(&self.observer).zip(state.names.find(target));
        pair.and_then(|(observer, target)| state.core.explain(observer, target).ok())
            .is_some_and(|why| why.rule == DecidingRule::Lingering)
    }

    fn event(&self, state: &WorldState, kind: EventKind, data: &impl Serialize) -> Event {
        let mut json = serde_json::to_vec(data).expect("events are plain data");
        json.shrink_to_fit();
        Event { kind, cursor: state.cursor(), json }
    }
}
