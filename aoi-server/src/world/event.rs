//! The events of one observer's stream.

use std::rc::Rc;

use aoi_core::Seen;
use aoi_formats::{Data, Id};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::cursor::Cursor;
use super::emit::Emitted;
use super::entry::Entry;

/// An item that was encoded once, for all who get it.
pub(super) type Encoded = Rc<RawValue>;

/// Replaces all that the client holds.
#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct SnapshotEvent {
    pub tick: u64,
    /// Parents first: by depth, and then by id.
    #[schema(value_type = Vec<Entry>)]
    pub entities: Vec<Encoded>,
    /// The observer itself, once it has been ticked.
    #[schema(value_type = Option<Entry>)]
    pub observer: Option<Encoded>,
}

/// What changed for the observer. Apply `leave`, then `enter`.
#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct DiffEvent {
    pub tick: u64,
    /// Children first: by falling depth, and then by id.
    pub leave: Vec<Id>,
    /// Those of `leave` that were removed from the world.
    pub gone: Vec<Id>,
    /// Parents first: by depth, and then by id.
    #[schema(value_type = Vec<Entry>)]
    pub enter: Vec<Encoded>,
    /// Those that are due an update.
    #[schema(value_type = Vec<Entry>)]
    pub moved: Vec<Encoded>,
    /// The new `data` of those that stay visible, and of the observer itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Change>)]
    pub changed: Vec<Encoded>,
    /// In the order in which they were emitted. They arrive at most once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Emitted>)]
    pub events: Vec<Encoded>,
    /// The observer itself, unless it was removed.
    #[schema(value_type = Option<Entry>)]
    pub observer: Option<Encoded>,
}

/// An entity's new `data`, which is `null` if it was cleared.
#[derive(Serialize, ToSchema)]
pub struct Change<'a> {
    pub id: Id,
    #[schema(value_type = Value, required)]
    pub data: Option<&'a Data>,
}

/// The last event, when the id or the world no longer exists.
#[derive(Serialize, ToSchema)]
pub struct ClosedEvent {
    pub tick: u64,
}

/// The data of a server-sent event, whose name is `snapshot`, `diff` or `closed`.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = StreamEvent)]
pub enum EventData {
    Snapshot(SnapshotEvent),
    Diff(DiffEvent),
    Closed(ClosedEvent),
}

/// An event that is ready to send.
pub struct Event {
    pub name: &'static str,
    pub body: EventBody,
    pub cursor: Cursor,
    pub client: ClientState,
    /// Where it says that its observer is.
    pub observer: Option<Seen>,
}

pub enum EventBody {
    /// An object, which does not name the event.
    Json(String),
    Binary(Vec<u8>),
}

impl EventBody {
    pub(super) fn json(value: &impl Serialize) -> Self {
        let mut json = serde_json::to_string(value).expect("events are plain data");
        json.shrink_to_fit();
        Self::Json(json)
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Json(json) => json.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }
}

/// What a client holds after an event, which decides how it can resume from there.
#[derive(Clone, Copy, PartialEq)]
pub enum ClientState {
    /// The whole visible set.
    Whole,
    /// All but some lingering targets. Only a snapshot can follow that on a new connection.
    Partial,
    Closed,
}

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Binary,
}
