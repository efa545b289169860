//! Turning updates into events. Each item is encoded once, however many clients get it.

use std::ops::Range;

use foldhash::HashMap;
use serde::Serialize;

use super::event::{
    Change, ClientState, ClosedEvent, DiffEvent, Encoded, Event, EventBody, EventData, Format,
    SnapshotEvent,
};
use super::follower::Update;
use super::state::WorldState;
use super::wire::{self, Wire, bits};

/// What an item is made from.
#[derive(Clone, Copy)]
enum Item {
    /// An entity's entry, by the core's id.
    Entry,
    FullEntry,
    /// An entity's new data.
    Change,
    /// One of the tick's events, by its index.
    Event,
}

/// For the events of one tick.
pub struct Encoder<'a> {
    state: &'a WorldState,
    /// A table for each kind of item.
    json: [HashMap<u64, Encoded>; 4],
    binary: [HashMap<u64, Range<usize>>; 4],
    /// What `binary` points into.
    items: Vec<u8>,
}

fn raw(value: &impl Serialize) -> Encoded {
    serde_json::value::to_raw_value(value).expect("items are plain data").into()
}

impl<'a> Encoder<'a> {
    pub fn new(state: &'a WorldState) -> Self {
        Self { state, json: Default::default(), binary: Default::default(), items: Vec::new() }
    }

    pub fn encode(&mut self, update: Update, format: Format) -> Event {
        let name = if update.is_snapshot { "snapshot" } else { "diff" };
        let client = if update.is_whole { ClientState::Whole } else { ClientState::Partial };
        let observer = update.observer;
        let body = match format {
            Format::Json => EventBody::json(&self.json_event(update)),
            Format::Binary => EventBody::Binary(self.binary_event(&update)),
        };
        Event { name, body, cursor: self.state.cursor(), client, observer }
    }

    /// It is JSON in either format.
    pub fn closed(&self) -> Event {
        let cursor = self.state.cursor();
        let body = EventBody::json(&EventData::Closed(ClosedEvent { tick: cursor.tick }));
        Event { name: "closed", body, cursor, client: ClientState::Closed, observer: None }
    }

    fn json_event(&mut self, update: Update) -> EventData {
        let Update { is_snapshot, leave, gone, enter, moved, changed, events, observer, .. } =
            update;
        let tick = self.state.core.last_tick();
        let observer = observer.map(|seen| self.json_item(own_item(is_snapshot), seen.id));
        let mut list = |item, keys: Vec<u64>| -> Vec<_> {
            keys.into_iter().map(|key| self.json_item(item, key)).collect()
        };
        let enter = list(Item::FullEntry, enter);
        if is_snapshot {
            return EventData::Snapshot(SnapshotEvent { tick, entities: enter, observer });
        }
        let moved = list(Item::Entry, moved);
        let changed = list(Item::Change, changed);
        let events = list(Item::Event, events.into_iter().map(|index| index as u64).collect());
        EventData::Diff(DiffEvent { tick, leave, gone, enter, moved, changed, events, observer })
    }

    fn json_item(&mut self, item: Item, key: u64) -> Encoded {
        let state = self.state;
        let encode = || match item {
            Item::Entry => raw(&state.entry_of(key, false)),
            Item::FullEntry => raw(&state.entry_of(key, true)),
            Item::Change => {
                raw(&Change { id: state.names.id(key), data: state.stored.data.ticked(key) })
            }
            Item::Event => raw(&state.events[key as usize].emit.emitted()),
        };
        self.json[item as usize].entry(key).or_insert_with(encode).clone()
    }

    fn binary_event(&mut self, update: &Update) -> Vec<u8> {
        let Update { is_snapshot, is_whole, leave, gone, enter, moved, changed, events, observer } =
            update;
        let mut to = Vec::with_capacity(64 + 17 * (leave.len() + enter.len() + moved.len()));
        let kind = if *is_snapshot { wire::SNAPSHOT } else { wire::DIFF };
        to.put_header(kind, bits([!is_whole, observer.is_some()]), self.state);
        observer.iter().for_each(|it| to.put(self.binary_item(own_item(*is_snapshot), it.id)));
        to.put_leaves(leave, gone);
        for (item, keys) in
            [(Item::FullEntry, enter), (Item::Entry, moved), (Item::Change, changed)]
        {
            to.put_list(keys, |to, &key| to.put(self.binary_item(item, key)));
        }
        to.put_list(events, |to, &index| to.put(self.binary_item(Item::Event, index as u64)));
        to
    }

    #[inline]
    fn binary_item(&mut self, item: Item, key: u64) -> &[u8] {
        let Self { state, binary, items, .. } = self;
        let range = binary[item as usize].entry(key).or_insert_with(|| {
            let start = items.len();
            match item {
                Item::Entry => items.put_entry(&state.entry_of(key, false)),
                Item::FullEntry => items.put_entry(&state.entry_of(key, true)),
                Item::Change => {
                    items.put_id(&state.names.id(key));
                    items.put_text(state.stored.data.ticked(key).map_or("null", |it| it.json()));
                }
                Item::Event => {
                    items.put_text(raw(&state.events[key as usize].emit.emitted()).get())
                }
            }
            start..items.len()
        });
        &items[range.clone()]
    }
}

/// After a snapshot, the observer's own entry is no longer in full.
fn own_item(is_snapshot: bool) -> Item {
    if is_snapshot { Item::FullEntry } else { Item::Entry }
}
