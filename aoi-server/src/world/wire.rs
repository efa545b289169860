//! The parts of the binary messages for players and gateways. `docs/players.md` gives the layout.

use aoi_formats::{Id, IdKind};

use super::entry::Entry;
use super::state::WorldState;

/// The first byte of a message. A new layout gets a new number.
pub const SNAPSHOT: u8 = 5;
pub const DIFF: u8 = 6;
pub const FRAME: u8 = 7;

/// The first flag is the lowest bit.
pub fn bits<const N: usize>(flags: [bool; N]) -> u8 {
    flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u8::from(flag))
}

pub trait Wire {
    fn put(&mut self, bytes: &[u8]);

    /// `flags` follow the one that says whether ids are texts.
    fn put_header(&mut self, kind: u8, flags: u8, state: &WorldState) {
        self.put(&[kind, flags << 1 | u8::from(state.names.kind() == IdKind::String)]);
        self.put(&state.epoch().to_le_bytes());
        self.put(&state.core.last_tick().to_le_bytes());
    }

    fn put_count(&mut self, count: usize) {
        self.put(&(count as u32).to_le_bytes());
    }

    fn put_list<T>(&mut self, items: &[T], mut put: impl FnMut(&mut Self, &T)) {
        self.put_count(items.len());
        items.iter().for_each(|item| put(self, item));
    }

    fn put_text(&mut self, text: &str) {
        self.put_count(text.len());
        self.put(text.as_bytes());
    }

    fn put_id(&mut self, id: &Id) {
        match id {
            Id::Number(number) => self.put(&number.to_le_bytes()),
            Id::Text(text) => self.put_text(text),
        }
    }

    /// `gone` ascends.
    fn put_leaves(&mut self, leave: &[Id], gone: &[Id]) {
        self.put_list(leave, |to, id| {
            to.put_id(id);
            to.put(&[gone.binary_search(id).is_ok().into()]);
        });
    }

    fn put_entry(&mut self, entry: &Entry) {
        let Entry { id, x, y, tag, z, facing, parent, data, distance: _ } = entry;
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
        data.iter().for_each(|data| self.put_text(data.json()));
        parent.iter().for_each(|parent| self.put_id(parent));
    }
}

impl Wire for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}
