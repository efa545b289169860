//! Following many observers at once, for a gateway that holds its own clients.

use std::collections::{BTreeMap, BTreeSet};

use aoi_formats::Id;
use foldhash::HashMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::emit::Emitted;
use super::entry::Entry;
use super::event::{ClientState, Event, EventBody, Format};
use super::follower::{Follower, Update};
use super::frame::Frame;
use super::notices::Notices;
use super::state::WorldState;
use super::wire::{self, Wire, bits};

/// What a tick means for a gateway's observers: each entity and event once, and lists for each.
#[derive(Serialize, ToSchema)]
pub struct GatewayFrame<'a> {
    tick: u64,
    /// By id, all that the lists name other than in `leave`, and their observers. One that is in
    /// any `enter` or `changed`, or gets a snapshot, comes with its `parent` and `data`.
    entities: Vec<Entry>,
    events: Vec<Emitted<'a>>,
    /// By observer, those for which there is something to say.
    observers: Vec<ObserverLists>,
}

/// One observer's part of a frame. Lists that are empty are left out.
#[derive(Serialize, ToSchema)]
struct ObserverLists {
    observer: Id,
    /// `enter` replaces all that its client holds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    snapshot: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    leave: Vec<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gone: Vec<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    enter: Vec<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    moved: Vec<Id>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changed: Vec<Id>,
    /// Indices of the frame's `events`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<usize>,
    /// The observer does not exist, and has been dropped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    closed: bool,
}

struct Part {
    observer: Id,
    update: Update,
    is_closed: bool,
}

pub struct Gateway {
    format: Format,
    followers: BTreeMap<Id, Follower>,
}

impl Gateway {
    pub fn new(format: Format) -> Self {
        Self { format, followers: BTreeMap::new() }
    }

    pub fn observers(&self) -> impl ExactSizeIterator<Item = &Id> {
        self.followers.keys()
    }

    pub fn has(&self, observer: &Id) -> bool {
        self.followers.contains_key(observer)
    }

    pub fn remove(&mut self, observer: &Id) {
        self.followers.remove(observer);
    }

    /// Gives a frame with a snapshot for each, also for those that it had already.
    pub fn add(&mut self, state: &WorldState, observers: BTreeSet<Id>) -> Event {
        let start = |observer: Id| {
            let (follower, update) = Follower::start(state, observer.clone(), None);
            let is_closed = state.known(&observer).is_err();
            if is_closed {
                self.followers.remove(&observer);
            } else {
                self.followers.insert(observer.clone(), follower);
            }
            Part { observer, update: update.unwrap_or_default(), is_closed }
        };
        let parts = observers.into_iter().map(start).collect();
        self.encode(state, parts)
    }

    /// The frame of the tick that has just run.
    pub fn advance(&mut self, state: &WorldState, frame: &Frame, notices: &Notices) -> Event {
        let mut parts = Vec::new();
        self.followers.retain(|observer, follower| {
            let update = follower.advance(state, frame, notices);
            let is_closed = !follower.has_observer();
            if update.is_some() || is_closed {
                let update = update.unwrap_or_default();
                parts.push(Part { observer: observer.clone(), update, is_closed });
            }
            !is_closed
        });
        self.encode(state, parts)
    }

    fn encode(&self, state: &WorldState, mut parts: Vec<Part>) -> Event {
        // For each entity, whether it is needed in full.
        let mut named = HashMap::<u64, bool>::default();
        let mut events = BTreeSet::<usize>::new();
        for Part { update, .. } in &parts {
            let in_full = update.enter.iter().chain(&update.changed).map(|&it| (it, true));
            let own = update.observer.map(|it| (it.id, update.is_snapshot));
            for (number, is_full) in
                in_full.chain(update.moved.iter().map(|&it| (it, false))).chain(own)
            {
                *named.entry(number).or_default() |= is_full;
            }
            events.extend(&update.events);
        }
        let mut numbers: Vec<_> = named.keys().copied().collect();
        state.sort_by_id(&mut numbers);
        let entities =
            numbers.iter().map(|number| state.entry_of(*number, named[number])).collect();
        let events = Vec::from_iter(events);
        for index in parts.iter_mut().flat_map(|part| &mut part.update.events) {
            *index = events.partition_point(|it| it < index);
        }
        let events = events.iter().map(|&index| state.events[index].emit.emitted()).collect();

        let mut frame =
            GatewayFrame { tick: state.core.last_tick(), entities, events, observers: Vec::new() };
        let body = match self.format {
            Format::Json => {
                frame.observers.extend(parts.into_iter().map(|part| part.lists(state)));
                EventBody::json(&frame)
            }
            Format::Binary => EventBody::Binary(binary(state, &frame, &numbers, &parts)),
        };
        Event {
            name: "frame",
            body,
            cursor: state.cursor(),
            client: ClientState::Whole,
            observer: None,
        }
    }
}

impl Part {
    fn lists(self, state: &WorldState) -> ObserverLists {
        let Update { is_snapshot: snapshot, leave, gone, enter, moved, changed, events, .. } =
            self.update;
        let [enter, moved, changed] = [enter, moved, changed]
            .map(|numbers| numbers.into_iter().map(|number| state.names.id(number)).collect());
        let (observer, closed) = (self.observer, self.is_closed);
        ObserverLists { observer, snapshot, leave, gone, enter, moved, changed, events, closed }
    }
}

/// `numbers` are those of the frame's entities. The lists give places among them, in place of ids.
fn binary(
    state: &WorldState,
    frame: &GatewayFrame<'_>,
    numbers: &[u64],
    parts: &[Part],
) -> Vec<u8> {
    let places: HashMap<_, _> = numbers.iter().zip(0..).collect();
    let mut to = Vec::new();
    to.put_header(wire::FRAME, 0, state);
    to.put_list(&frame.entities, Vec::put_entry);
    to.put_list(&frame.events, |to, event| {
        to.put_text(&serde_json::to_string(event).expect("events are plain data"));
    });
    to.put_list(parts, |to, Part { observer, update, is_closed }| {
        to.put_id(observer);
        to.push(bits([update.is_snapshot, *is_closed]));
        to.put_leaves(&update.leave, &update.gone);
        for list in [&update.enter, &update.moved, &update.changed] {
            to.put_list(list, |to, number| to.put_count(places[number]));
        }
        to.put_list(&update.events, |to, &index| to.put_count(index));
    });
    to
}
