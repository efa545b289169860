//! The parts of the compact form that are the same for every client.

use aoi_formats::{Data, Id};

use super::entry::{ChangeKind, Item};
use super::state::WorldState;
use super::update::Update;
use super::wire::bits;
use crate::outbox::Rope;

impl Rope {
    /// LEB128: seven bits to a byte, the lowest first.
    #[inline]
    pub(super) fn put_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.put(&[value as u8 | 0x80]);
            value >>= 7;
        }
        self.put(&[value as u8]);
    }

    pub(super) fn put_short_id(&mut self, id: &Id) {
        match id {
            Id::Number(number) => self.put_varint(*number),
            Id::Text(text) => {
                self.put_varint(text.len() as u64);
                self.put(text.as_bytes());
            }
        }
    }

    fn put_short_text(&mut self, text: &Rope) {
        self.put_varint(text.len() as u64);
        self.append(text);
    }

    pub(super) fn put_compact_item(&mut self, state: &WorldState, item: Item, key: u64) {
        match item {
            Item::Entry | Item::Unplaced | Item::Parentless | Item::FullEntry => {
                let entry = state.entry_of(key, item);
                self.put_short_id(&entry.id);
                self.put(&[bits([entry.data.is_some(), entry.parent.is_some()])]);
                if let Some(data) = &entry.data {
                    self.put_varint(data.json().len() as u64);
                    self.put_data(data);
                }
                entry.parent.iter().for_each(|parent| self.put_short_id(parent));
            }
            Item::Value(slot, kind) => {
                let table = state.stored.table(slot);
                let patch = (kind == ChangeKind::Step).then(|| table.patch(key)).flatten();
                let value = patch.as_ref().or(kind.value(table.ticked(key)));
                let len = value.map_or("", Data::json).len() as u64;
                self.put_varint(len << 1 | u64::from(patch.is_some()));
                value.iter().for_each(|value| self.put_data(value));
            }
            Item::Event => {
                let mut json = Rope::default();
                json.put_json_item(state, item, key);
                self.put_short_text(&json);
            }
        }
    }

    /// The rare parts of a message go as JSON. Returns whether there are any.
    pub(super) fn put_notes(&mut self, state: &WorldState, update: &Update) -> bool {
        let own = update.observer.filter(|_| update.is_snapshot && update.names_own_parent);
        let own_parent = own.and_then(|own| state.ticked_parent(own.id));
        let mut notes = Rope::default();
        notes.put_rare_fields(update);
        own_parent.iter().for_each(|&it| notes.put_field("own_parent", &state.names.id(it)));
        notes.into_object().map(|notes| self.put_short_text(&notes)).is_some()
    }
}
