//! Turning updates into events. Each item is encoded once, however many clients get it.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::data::Slot;
use super::entry::{ChangeKind, Item};
use super::event::{ClientState, Event, Format};
use super::state::WorldState;
use super::steps::Moves;
use super::update::Update;
use super::wire::{self, bits};
use crate::outbox::{Mark, Outbox, Rope};

const NEW_DATA: Item = Item::Value(Slot::Data, ChangeKind::Whole);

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
    pub(super) outbox: &'a Arc<Outbox>,
    /// By format and by kind of item, where each is in `items`.
    places: [[HashMap<u64, Range<Mark>>; Item::KINDS]; 3],
    items: Rope,
    pub(super) moves: Moves,
}

impl<'a> Encoder<'a> {
    pub fn new(state: &'a WorldState, outbox: &'a Arc<Outbox>) -> Self {
        let (places, items, moves) = Default::default();
        Self { state, outbox, places, items, moves }
    }

    pub(super) fn event_of(&self, update: &Update, format: Format, body: Rope) -> Event {
        let name = if update.is_snapshot { "snapshot" } else { "diff" };
        let client = if update.is_whole { ClientState::Whole } else { ClientState::Partial };
        let (observer, missed) = (update.observer, update.missed_events());
        Event { client, observer, missed, ..self.event(name, format, body) }
    }

    pub(super) fn event(&self, name: &'static str, format: Format, body: Rope) -> Event {
        let (body, cursor) = (self.outbox.pack(body), self.state.cursor());
        Event { name, format, body, cursor, client: ClientState::Whole, observer: None, missed: 0 }
    }

    /// Starts a message with its tick.
    pub(super) fn open_json(&self, items: usize) -> Rope {
        let mut to = Rope::with_capacity(128 + 40 * items);
        to.put(b"\"tick\":");
        to.put_json(&self.state.core.last_tick());
        to
    }

    pub(super) fn json_event(&mut self, update: &Update) -> Rope {
        let Update { leave, gone, enter, changed, events, .. } = update;
        let moved = &update.moved_by_id(self.state);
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
        for (name, item, keys) in [("changed", NEW_DATA, changed), ("events", Item::Event, events)]
        {
            if !keys.is_empty() {
                list(&mut to, name, item, keys);
            }
        }
        self.put_private(&mut to, update);
        to.put_rare_fields(update);
        if let Some((item, key)) = update.own_item() {
            to.put_name("observer");
            self.put_item(&mut to, Format::Json, item, key);
            if let Some(seq) = update.seq {
                to.pop();
                to.put_field("seq", &seq);
                to.put(b"}");
            }
        }
        to.closed()
    }

    /// Adds a JSON field, unless it would be empty.
    pub(super) fn put_private(&mut self, to: &mut Rope, update: &Update) {
        if !update.private.is_empty() {
            let items =
                update.private.iter().map(|it| (Item::Value(Slot::Private, it.kind), it.entity));
            self.put_json_list(to, "private", items);
        }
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

    pub(super) fn binary_event(&mut self, update: &Update) -> Rope {
        let Update { leave, gone, enter, changed, events, observer, .. } = update;
        let (moved, mut notes) = (&update.moved_by_id(self.state), Rope::default());
        self.put_private(&mut notes, update);
        update.seq.iter().for_each(|seq| notes.put_field("seq", seq));
        let notes = notes.into_object();
        let mut to = Rope::with_capacity(64 + 17 * (leave.len() + enter.len() + moved.len()));
        let kind = if update.is_snapshot { wire::SNAPSHOT } else { wire::DIFF };
        let flags =
            bits([!update.is_whole, observer.is_some(), update.has_postscript(), notes.is_some()]);
        to.put_header(kind, flags, self.state);
        if let Some((item, key)) = update.own_item() {
            self.put_item(&mut to, Format::Binary, item, key);
        }
        to.put_leaves(leave, gone);
        for (item, keys) in [
            (update.item_that_enters(), enter),
            (Item::Entry, moved),
            (NEW_DATA, changed),
            (Item::Event, events),
        ] {
            to.put_list(keys, |to, &key| self.put_item(to, Format::Binary, item, key));
        }
        if update.has_postscript() {
            to.put_postscript(update);
        }
        notes.iter().for_each(|notes| to.put_rope_as_text(notes));
        to
    }

    #[inline]
    pub(super) fn put_item(&mut self, to: &mut Rope, format: Format, item: Item, key: u64) {
        let Self { state, places, items, .. } = self;
        let place = places[format as usize][item.kind()].entry(key).or_insert_with(|| {
            let start = items.end();
            match format {
                Format::Json => items.put_json_item(state, item, key),
                Format::Binary => items.put_binary_item(state, item, key),
                Format::Compact => items.put_compact_item(state, item, key),
            }
            start..items.end()
        });
        to.put_part(items, place.clone());
    }
}
