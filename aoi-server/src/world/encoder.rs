//! Turning updates into events. Each item is encoded once, however many clients get it.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::entry::Item;
use super::event::{ClientState, Event, Format};
use super::state::WorldState;
use super::update::Update;
use super::wire::{self, bits};
use crate::outbox::{Mark, Outbox, Rope};

impl Update {
    pub(super) fn item_that_enters(&self) -> Item {
        if self.hides_parents { Item::Parentless } else { Item::FullEntry }
    }

    /// After a snapshot, the observer's own entry is no longer in full.
    pub(super) fn own_item(&self) -> Option<(Item, u64)> {
        let item = match (self.is_snapshot, self.names_own_parent) {
            (false, _) => Item::Entry,
            (true, false) => Item::Parentless,
            (true, true) => Item::FullEntry,
        };
        Some((item, self.observer?.id))
    }
}

/// For the events of one tick.
pub struct Encoder<'a> {
    pub(super) state: &'a WorldState,
    outbox: &'a Arc<Outbox>,
    /// By format and by kind of item, where each is in `items`.
    places: [[HashMap<u64, Range<Mark>>; 6]; 2],
    items: Rope,
}

impl<'a> Encoder<'a> {
    pub fn new(state: &'a WorldState, outbox: &'a Arc<Outbox>) -> Self {
        Self { state, outbox, places: Default::default(), items: Rope::default() }
    }

    pub fn encode(&mut self, update: &Update, format: Format) -> Event {
        let name = if update.is_snapshot { "snapshot" } else { "diff" };
        let client = if update.is_whole { ClientState::Whole } else { ClientState::Partial };
        let body = match format {
            Format::Json => self.json_event(update),
            Format::Binary => self.binary_event(update),
        };
        Event { client, observer: update.observer, ..self.event(name, format, body) }
    }

    /// It is JSON in either format.
    pub fn closed(&self) -> Event {
        let event = self.event("closed", Format::Json, self.open_json(0).closed());
        Event { client: ClientState::Closed, ..event }
    }

    pub(super) fn event(&self, name: &'static str, format: Format, body: Rope) -> Event {
        let (body, cursor) = (self.outbox.pack(body), self.state.cursor());
        Event { name, format, body, cursor, client: ClientState::Whole, observer: None }
    }

    /// Starts a message with its tick.
    pub(super) fn open_json(&self, items: usize) -> Rope {
        let mut to = Rope::with_capacity(128 + 40 * items);
        to.put(b"\"tick\":");
        to.put_json(&self.state.core.last_tick());
        to
    }

    fn json_event(&mut self, update: &Update) -> Rope {
        let Update { parents, leave, gone, enter, moved, changed, events, missed, .. } = update;
        let mut to = self.open_json(enter.len() + moved.len());
        let mut list = |to: &mut Rope, name, item, keys: &[u64]| {
            self.put_json_list(to, name, keys.iter().map(|&key| (item, key)))
        };
        if update.is_snapshot {
            list(&mut to, "entities", update.item_that_enters(), enter);
        } else {
            to.put_field("leave", leave);
            to.put_field("gone", gone);
            list(&mut to, "enter", update.item_that_enters(), enter);
            list(&mut to, "moved", Item::Entry, moved);
        }
        for (name, item, keys) in
            [("changed", Item::Change, changed), ("events", Item::Event, events)]
        {
            if !keys.is_empty() {
                list(&mut to, name, item, keys);
            }
        }
        if !parents.is_empty() {
            to.put_field("parents", parents);
        }
        missed.field().iter().for_each(|missed| to.put_field("missed", missed));
        if let Some((item, key)) = update.own_item() {
            to.put_name("observer");
            self.put_item(&mut to, Format::Json, item, key);
        }
        to.closed()
    }

    pub(super) fn put_json_list(
        &mut self,
        to: &mut Rope,
        name: &str,
        items: impl Iterator<Item = (Item, u64)>,
    ) {
        to.put_name(name);
        to.put(b"[");
        for (index, (item, key)) in items.enumerate() {
            to.put(if index == 0 { b"" } else { b"," });
            self.put_item(to, Format::Json, item, key);
        }
        to.put(b"]");
    }

    fn binary_event(&mut self, update: &Update) -> Rope {
        let Update { leave, gone, enter, moved, changed, events, observer, .. } = update;
        let mut to = Rope::with_capacity(64 + 17 * (leave.len() + enter.len() + moved.len()));
        let kind = if update.is_snapshot { wire::SNAPSHOT } else { wire::DIFF };
        let flags = bits([!update.is_whole, observer.is_some(), update.has_postscript()]);
        to.put_header(kind, flags, self.state);
        if let Some((item, key)) = update.own_item() {
            self.put_item(&mut to, Format::Binary, item, key);
        }
        to.put_leaves(leave, gone);
        for (item, keys) in [
            (update.item_that_enters(), enter),
            (Item::Entry, moved),
            (Item::Change, changed),
            (Item::Event, events),
        ] {
            to.put_list(keys, |to, &key| self.put_item(to, Format::Binary, item, key));
        }
        if update.has_postscript() {
            to.put_postscript(update);
        }
        to
    }

    #[inline]
    pub(super) fn put_item(&mut self, to: &mut Rope, format: Format, item: Item, key: u64) {
        let Self { state, places, items, .. } = self;
        let place = places[format as usize][item as usize].entry(key).or_insert_with(|| {
            let start = items.end();
            match format {
                Format::Json => items.put_json_item(state, item, key),
                Format::Binary => items.put_binary_item(state, item, key),
            }
            start..items.end()
        });
        to.put_part(items, place.clone());
    }
}
