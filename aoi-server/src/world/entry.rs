//! An entity as streams and queries give it.

use aoi_core::Seen;
use aoi_formats::{Data, Id, parent_of};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::data::Slot;
use super::state::WorldState;

/// What an item is made from. Its key is the core's id, or an event's serial number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    /// An entity's place.
    Entry,
    /// An entity's data, as an entry with no place.
    Unplaced,
    /// Its place and its data.
    Parentless,
    FullEntry,
    /// One of an entity's values, which has changed.
    Value(Slot, ChangeKind),
    Event,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ChangeKind {
    Whole,
    /// The client holds the value of the tick before, so a patch would do.
    Step,
    /// The client may no longer have it.
    Withdrawn,
}

impl ChangeKind {
    /// What the client is told of `value`.
    pub fn value(self, value: Option<&Data>) -> Option<&Data> {
        value.filter(|_| self != Self::Withdrawn)
    }
}

impl Item {
    pub const KINDS: usize = 11;

    pub fn kind(self) -> usize {
        match self {
            Self::Entry => 0,
            Self::Unplaced => 1,
            Self::Parentless => 2,
            Self::FullEntry => 3,
            Self::Event => 4,
            Self::Value(slot, kind) => 5 + 3 * slot as usize + kind as usize,
        }
    }
}

/// An entity as of a tick. `tag`, `z` and `facing` are left out when they are 0.
#[skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Entry {
    pub id: Id,
    pub(super) x: f32,
    pub(super) y: f32,
    pub(super) tag: Option<u32>,
    pub(super) z: Option<f32>,
    pub(super) facing: Option<f32>,
    /// In a snapshot or an enter, if the client sees its parent or is it.
    pub(super) parent: Option<Id>,
    /// In a snapshot or an enter, if it has any.
    #[schema(value_type = Option<Value>)]
    pub(super) data: Option<Data>,
    /// For the observer itself: that of its last move to be applied, of those that had one.
    pub(super) seq: Option<u64>,
    /// From the point of a `nearest` query.
    pub(super) distance: Option<f32>,
}

impl Entry {
    pub fn at_distance(self, distance: f32) -> Self {
        Self { distance: Some(distance), ..self }
    }
}

impl WorldState {
    pub fn entry(&self, seen: Seen) -> Entry {
        Entry {
            id: self.names.id(seen.id),
            x: seen.position.x,
            y: seen.position.y,
            tag: (seen.tag != 0).then_some(seen.tag),
            z: (seen.z != 0.0).then_some(seen.z),
            facing: (seen.facing != 0.0).then_some(seen.facing),
            parent: None,
            data: None,
            seq: None,
            distance: None,
        }
    }

    /// What `for_each` visits, sorted by id.
    pub fn entries(&self, for_each: impl FnOnce(&mut dyn FnMut(Seen))) -> Vec<Entry> {
        let mut entries = Vec::new();
        for_each(&mut |seen| entries.push(self.entry(seen)));
        entries.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        entries
    }

    /// Of an entity that was there at the last tick.
    pub(super) fn entry_of(&self, number: u64, item: Item) -> Entry {
        let seen = self.core.seen(number).expect("updates name only entities of the last tick");
        let (entry, data) = (self.entry(seen), || self.stored.data.ticked(number).cloned());
        match item {
            Item::Unplaced => {
                let (x, y, tag, z, facing) = (f32::NAN, f32::NAN, None, None, None);
                Entry { x, y, tag, z, facing, data: data(), ..entry }
            }
            Item::Parentless => Entry { data: data(), ..entry },
            Item::FullEntry => {
                let parent = parent_of(&self.core, number).map(|parent| self.names.id(parent));
                Entry { parent, data: data(), ..entry }
            }
            _ => entry,
        }
    }
}
