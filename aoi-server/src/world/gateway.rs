//! Following many observers at once, for a gateway that holds its own clients.

use std::collections::{BTreeMap, BTreeSet};

use aoi_formats::Id;
use foldhash::HashMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::changes::Changes;
use super::doings::Doings;
use super::emit::Emitted;
use super::encoder::Encoder;
use super::entry::{Entry, Item};
use super::event::{Event, Format, PrivateValue};
use super::follower::{Follower, Resume};
use super::frame::{Frame, ParentChange};
use super::state::WorldState;
use super::update::Update;
use super::wire::{self, bits};
use crate::outbox::Rope;

/// What a tick means for a gateway's observers: each entity and event once, and lists for each.
#[derive(Serialize, ToSchema)]
pub struct GatewayFrame {
    tick: u64,
    /// By id, all that the lists name other than in `leave`, and their observers. One that is in
    /// any `enter` or `changed`, or gets a snapshot, comes with its `parent` and `data`. One that only
    /// lingers has just its `id` and `data`.
    entities: Vec<Entry>,
    events: Vec<Emitted>,
    /// By observer, those for which there is something to say.
    observers: Vec<ObserverLists>,
    /// For each observer that is told of any `private`: it is for that one alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    confided: Vec<Confided>,
    #[serde(flatten)]
    #[schema(inline)]
    doings: Doings,
}

#[derive(Serialize, ToSchema)]
struct Confided {
    observer: Id,
    private: Vec<PrivateValue>,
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
    events: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parents: Vec<ParentChange>,
    /// How many events for this observer were dropped; `null` if that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    missed: Option<Option<u64>>,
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

    /// Gives a frame with a snapshot for each, also for those that it had already. Those get the events
    /// since `resume`.
    pub fn add(
        &mut self,
        encoder: &mut Encoder<'_>,
        observers: BTreeSet<Id>,
        resume: Option<Resume>,
    ) -> Event {
        let state = encoder.state;
        let start = |observer: Id| {
            let resume = resume.filter(|_| self.has(&observer));
            let resume = resume.map(|it| Resume { is_whole: false, ..it });
            let (follower, update) = Follower::start(state, observer.clone(), None, resume);
            let is_closed = !follower.exists(state);
            if is_closed {
                self.followers.remove(&observer);
            } else {
                self.followers.insert(observer.clone(), follower);
            }
            Part { observer, update: update.unwrap_or_default(), is_closed }
        };
        let parts = observers.into_iter().map(start).collect();
        self.encode(encoder, parts, &Doings::default())
    }

    /// The frame of the tick that has just run.
    pub fn advance(
        &mut self,
        encoder: &mut Encoder<'_>,
        frame: &Frame,
        changes: &Changes,
    ) -> Event {
        let mut parts = Vec::new();
        self.followers.retain(|observer, follower| {
            let update =
                follower.advance(encoder.state, frame, changes, false).filter(Update::is_news);
            let is_closed = !follower.has_observer();
            if update.is_some() || is_closed {
                let update = update.unwrap_or_default();
                parts.push(Part { observer: observer.clone(), update, is_closed });
            }
            !is_closed
        });
        let missed = parts.iter().map(|part| part.update.missed_events()).sum();
        Event { missed, ..self.encode(encoder, parts, &frame.doings) }
    }

    fn encode(&self, encoder: &mut Encoder<'_>, mut parts: Vec<Part>, doings: &Doings) -> Event {
        let entities = entities_of(encoder.state, &parts);
        let events = BTreeSet::from_iter(parts.iter().flat_map(|part| &part.update.events));
        let events = Vec::from_iter(events.into_iter().copied());
        for serial in parts.iter_mut().flat_map(|part| &mut part.update.events) {
            *serial = events.partition_point(|it| it < serial) as u64;
        }
        let notes = notes(encoder, &parts, doings);
        let body = match self.format {
            Format::Json => json(encoder, &entities, &events, parts, notes),
            _ => binary(encoder, &entities, &events, &parts, notes),
        };
        encoder.event("frame", self.format, body)
    }
}

/// Each entity that the parts name, with the most that any of them is to know of it.
fn entities_of(state: &WorldState, parts: &[Part]) -> Vec<(Item, u64)> {
    let mut items = HashMap::<u64, Item>::default();
    let mut name = |(item, number): (Item, u64)| {
        let known = items.entry(number).or_insert(item);
        *known = match [item.min(*known), item.max(*known)] {
            [Item::Entry, Item::Unplaced] => Item::Parentless,
            [_, most] => most,
        };
    };
    for Part { update, .. } in parts {
        let own = update.observer.map(|it| it.id);
        let item_of_changed = |number| match update.unplaced.binary_search(&number) {
            Ok(_) => Item::Unplaced,
            Err(_) if own == Some(number) && !update.names_own_parent => Item::Parentless,
            Err(_) => update.item_that_enters(),
        };
        update.enter.iter().for_each(|&it| name((update.item_that_enters(), it)));
        update.moved.iter().for_each(|it| name((Item::Entry, it.id)));
        update.changed.iter().for_each(|&it| name((item_of_changed(it), it)));
        update.own_item().into_iter().for_each(&mut name);
    }
    let mut numbers: Vec<_> = items.keys().copied().collect();
    state.sort_by_id(&mut numbers);
    numbers.into_iter().map(|number| (items[&number], number)).collect()
}

/// The fields that are JSON in either format.
fn notes(encoder: &mut Encoder<'_>, parts: &[Part], doings: &Doings) -> Rope {
    let mut to = Rope::default();
    for Part { observer, update, .. } in parts.iter().filter(|it| !it.update.private.is_empty()) {
        to.put(if to.is_empty() { br#","confided":["# } else { b"," });
        to.put(br#"{"observer":"#);
        to.put_json(observer);
        encoder.put_private(&mut to, update);
        to.put(b"}");
    }
    to.put(if to.is_empty() { b"" } else { b"]" });
    if !doings.is_empty() {
        let mut fields = Rope::default();
        fields.put_json(doings);
        fields.set(0, b',');
        fields.pop();
        to.append(&fields);
    }
    to
}

fn json(
    encoder: &mut Encoder<'_>,
    entities: &[(Item, u64)],
    events: &[u64],
    parts: Vec<Part>,
    notes: Rope,
) -> Rope {
    let (state, names) = (encoder.state, &encoder.state.names);
    let lists = |Part { observer, update, is_closed: closed }| {
        let moved = update.moved_by_id(state);
        let Update { is_snapshot: snapshot, parents, leave, gone, events, .. } = update;
        let [enter, moved, changed] = [update.enter, moved, update.changed]
            .map(|numbers| numbers.into_iter().map(|number| names.id(number)).collect());
        ObserverLists {
            observer,
            snapshot,
            leave,
            gone,
            enter,
            moved,
            changed,
            events,
            parents,
            missed: update.missed.field(),
            closed,
        }
    };
    let mut to = encoder.open_json(entities.len());
    encoder.put_json_list(&mut to, "entities", entities.iter().copied());
    encoder.put_json_list(&mut to, "events", events.iter().map(|&it| (Item::Event, it)));
    to.put_field("observers", &Vec::from_iter(parts.into_iter().map(lists)));
    to.append(&notes);
    to.closed()
}

/// The lists give places among `entities`, in place of ids.
fn binary(
    encoder: &mut Encoder<'_>,
    entities: &[(Item, u64)],
    events: &[u64],
    parts: &[Part],
    notes: Rope,
) -> Rope {
    let notes = notes.into_object();
    let places: HashMap<_, _> = entities.iter().map(|it| it.1).zip(0..).collect();
    let has_postscripts = parts.iter().any(|part| part.update.has_postscript());
    let mut to = Rope::default();
    to.put_header(
        wire::FRAME,
        bits([false, false, has_postscripts, notes.is_some()]),
        encoder.state,
    );
    to.put_list(entities, |to, &(item, key)| encoder.put_item(to, Format::Binary, item, key));
    to.put_list(events, |to, &key| encoder.put_item(to, Format::Binary, Item::Event, key));
    to.put_list(parts, |to, Part { observer, update, is_closed }| {
        to.put_id(observer);
        to.put(&[bits([update.is_snapshot, *is_closed])]);
        to.put_leaves(&update.leave, &update.gone);
        for list in [&update.enter, &update.moved_by_id(encoder.state), &update.changed] {
            to.put_list(list, |to, number| to.put_count(places[number]));
        }
        to.put_list(&update.events, |to, &index| to.put_count(index as usize));
    });
    parts.iter().filter(|_| has_postscripts).for_each(|part| to.put_postscript(&part.update));
    notes.iter().for_each(|notes| to.put_rope_as_text(notes));
    to
}
