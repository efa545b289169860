//! The parts of the JSON messages for players and gateways. They are joined by hand, so that `data` is shared.

use aoi_formats::Data;
use serde::Serialize;
use serde_json::json;

use super::data::Slot;
use super::entry::Item;
use super::state::WorldState;
use super::update::Update;
use crate::outbox::Rope;

impl Rope {
    pub(super) fn put_json(&mut self, value: &impl Serialize) {
        serde_json::to_writer(self, value).expect("messages are plain data");
    }

    /// Starts a field that is not the first of its object.
    pub(super) fn put_name(&mut self, name: &str) {
        [",\"", name, "\":"].iter().for_each(|part| self.put(part.as_bytes()));
    }

    pub(super) fn put_field(&mut self, name: &str, value: &impl Serialize) {
        self.put_name(name);
        self.put_json(value);
    }

    /// Adds `object`, with any `data` as its last field.
    fn put_with_data(&mut self, object: &impl Serialize, data: Option<&Data>) {
        let start = self.end();
        self.put_json(object);
        if let Some(data) = data {
            self.pop();
            self.put(if self.bytes_since(start) == b"{" { b"\"data\":" } else { b",\"data\":" });
            self.put_data(data);
            self.put(b"}");
        }
    }

    pub(super) fn put_json_item(&mut self, state: &WorldState, item: Item, key: u64) {
        let (id, data) = (|| state.names.id(key), || state.stored.data.ticked(key));
        match item {
            Item::Entry | Item::Parentless | Item::FullEntry => {
                let mut entry = state.entry_of(key, item);
                let data = entry.data.take();
                self.put_with_data(&entry, data.as_ref());
            }
            Item::Value(slot, kind) => {
                self.put_json(&json!({"id": id()}));
                self.pop();
                self.put_name(if slot == Slot::Data { "data" } else { "private" });
                match kind.value(state.stored.table(slot).ticked(key)) {
                    Some(value) => self.put_data(value),
                    None => self.put(b"null"),
                }
                self.put(b"}");
            }
            Item::Unplaced => self.put_with_data(&json!({"id": id()}), data()),
            Item::Event => {
                let event = state.history.event(key);
                self.put_with_data(&event.origin(), Some(&event.data));
            }
        }
    }

    pub(super) fn put_rare_fields(&mut self, Update { parents, missed, .. }: &Update) {
        if !parents.is_empty() {
            self.put_field("parents", parents);
        }
        missed.field().iter().for_each(|missed| self.put_field("missed", missed));
    }

    /// Makes an object of a rope that has only [fields](Self::put_field). `None` if it has none.
    pub(super) fn into_object(mut self) -> Option<Self> {
        (!self.is_empty()).then(|| {
            self.set(0, b'{');
            self.closed()
        })
    }

    pub(super) fn closed(mut self) -> Self {
        self.put(b"}");
        self
    }
}
