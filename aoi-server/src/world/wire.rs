//! The parts of the binary messages for players and gateways. `docs/protocol.md` gives the layout.

use aoi_formats::{Data, Id, IdKind};

use super::entry::{Entry, Item};
use super::state::WorldState;
use super::update::{Missed, Update};
use crate::outbox::Rope;

/// The first byte of a message. A new layout gets a new number.
pub const SNAPSHOT: u8 = 5;
pub const DIFF: u8 = 6;
pub const FRAME: u8 = 7;

/// The first flag is the lowest bit.
pub fn bits<const N: usize>(flags: [bool; N]) -> u8 {
    flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u8::from(flag))
}

impl Update {
    /// Whether it has any of the rare parts that go at the end of a message.
    pub(super) fn has_postscript(&self) -> bool {
        !self.parents.is_empty() || self.missed.field().is_some()
    }
}

impl Rope {
    /// `flags` follow the one that says whether ids are texts.
    pub(super) fn put_header(&mut self, kind: u8, flags: u8, state: &WorldState) {
        self.put(&[kind, flags << 1 | u8::from(state.names.kind() == IdKind::String)]);
        self.put(&state.epoch().to_le_bytes());
        self.put(&state.core.last_tick().to_le_bytes());
    }

    pub(super) fn put_count(&mut self, count: usize) {
        self.put(&(count as u32).to_le_bytes());
    }

    pub(super) fn put_list<T>(&mut self, items: &[T], mut put: impl FnMut(&mut Rope, &T)) {
        self.put_count(items.len());
        items.iter().for_each(|item| put(self, item));
    }

    pub(super) fn put_text(&mut self, text: &str) {
        self.put_count(text.len());
        self.put(text.as_bytes());
    }

    pub(super) fn put_data_as_text(&mut self, data: &Data) {
        self.put_count(data.json().len());
        self.put_data(data);
    }

    pub(super) fn put_rope_as_text(&mut self, text: &Rope) {
        self.put_count(text.len());
        self.append(text);
    }

    pub(super) fn put_id(&mut self, id: &Id) {
        match id {
            Id::Number(number) => self.put(&number.to_le_bytes()),
            Id::Text(text) => self.put_text(text),
        }
    }

    /// `gone` ascends.
    pub(super) fn put_leaves(&mut self, leave: &[Id], gone: &[Id]) {
        self.put_list(leave, |to, id| {
            to.put_id(id);
            to.put(&[gone.binary_search(id).is_ok().into()]);
        });
    }

    pub(super) fn put_entry(&mut self, entry: &Entry) {
        let Entry { id, x, y, tag, z, facing, parent, data, seq: _, distance: _ } = entry;
        self.put_id(id);
        self.put(&[bits([
            z.is_some(),
            facing.is_some(),
            tag.is_some(),
            data.is_some(),
            parent.is_some(),
        ])]);
        [Some(*x), Some(*y), *z, *facing]
            .iter()
            .flatten()
            .for_each(|it| self.put(&it.to_le_bytes()));
        tag.iter().for_each(|tag| self.put(&tag.to_le_bytes()));
        data.iter().for_each(|data| self.put_data_as_text(data));
        parent.iter().for_each(|parent| self.put_id(parent));
    }

    pub(super) fn put_postscript(&mut self, update: &Update) {
        self.put_list(&update.parents, |to, it| {
            to.put_id(&it.id);
            to.put(&[it.parent.is_some().into()]);
            it.parent.iter().for_each(|parent| to.put_id(parent));
        });
        self.put_count(match update.missed {
            Missed::Count(count) => count.min((u32::MAX - 1).into()) as usize,
            Missed::Unknown => u32::MAX as usize,
        });
    }

    pub(super) fn put_binary_item(&mut self, state: &WorldState, item: Item, key: u64) {
        match item {
            Item::Entry | Item::Unplaced | Item::Parentless | Item::FullEntry => {
                self.put_entry(&state.entry_of(key, item));
            }
            Item::Value(slot, kind) => {
                self.put_id(&state.names.id(key));
                match kind.value(state.stored.table(slot).ticked(key)) {
                    Some(data) => self.put_data_as_text(data),
                    None => self.put_text("null"),
                }
            }
            Item::Event => {
                let mut json = Rope::default();
                json.put_json_item(state, item, key);
                self.put_rope_as_text(&json);
            }
        }
    }
}
