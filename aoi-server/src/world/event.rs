//! The events of one observer's stream.

use aoi_formats::Id;
use serde::Serialize;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::cursor::Cursor;
use super::entry::Entry;

/// Replaces all that the client holds.
#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct SnapshotEvent {
    pub tick: u64,
    pub entities: Vec<Entry>,
    /// The observer itself, once it has been ticked.
    pub observer: Option<Entry>,
}

/// What changed for the observer. Apply `leave`, then `enter`.
#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct DiffEvent {
    pub tick: u64,
    pub leave: Vec<Id>,
    /// Those of `leave` that were removed from the world.
    pub gone: Vec<Id>,
    pub enter: Vec<Entry>,
    /// Those that are due an update.
    pub moved: Vec<Entry>,
    /// The observer itself, unless it was removed.
    pub observer: Option<Entry>,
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
    pub json: Vec<u8>,
    pub cursor: Cursor,
    pub client: ClientState,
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

impl EventData {
    pub(super) fn encode(&self, cursor: Cursor, is_whole: bool) -> Event {
        let open = if is_whole { ClientState::Whole } else { ClientState::Partial };
        let (name, client) = match self {
            Self::Snapshot(_) => ("snapshot", open),
            Self::Diff(_) => ("diff", open),
            Self::Closed(_) => ("closed", ClientState::Closed),
        };
        let mut json = serde_json::to_vec(self).expect("events are plain data");
        json.shrink_to_fit();
        Event { name, json, cursor, client }
    }
}
