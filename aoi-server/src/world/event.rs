//! The events of one observer's stream. The [encoder](super::encoder) writes them, and these types describe them.

use std::sync::Arc;

use aoi_core::Seen;
use aoi_formats::{Data, Id};
use serde::Serialize;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::cursor::Cursor;
use super::emit::Emitted;
use super::entry::Entry;
use super::frame::ParentChange;
use crate::outbox::{Outbox, Parcel};

/// Replaces all that the client holds.
#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct SnapshotEvent {
    pub tick: u64,
    /// Parents first: by depth, and then by id.
    pub entities: Vec<Entry>,
    /// For a client that resumes: the events since it left off.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Emitted>,
    /// Of the observer itself, and of those that it owns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<PrivateValue>,
    /// How many events for this client were dropped; `null` if that is not known.
    pub missed: Option<u64>,
    /// The observer itself, once it has been ticked.
    pub observer: Option<Entry>,
}

/// What changed for the observer. Detach those in `parents`, then apply `leave`, and then `enter`.
#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct DiffEvent {
    pub tick: u64,
    /// Children first: by falling depth, and then by id.
    pub leave: Vec<Id>,
    /// Those of `leave` that were removed from the world.
    pub gone: Vec<Id>,
    /// Parents first: by depth, and then by id.
    pub enter: Vec<Entry>,
    /// Those that are due an update.
    pub moved: Vec<Entry>,
    /// The new `data` of those that stay visible, and of the observer itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<Change>,
    /// Of the observer itself and those that it owns, when they enter and when it changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<PrivateValue>,
    /// In the order in which they were emitted. They arrive at most once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Emitted>,
    /// Those that stay, and the observer itself, whose parent changed, left, or was removed and added again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<ParentChange>,
    /// How many events for this client were dropped; `null` if that is not known.
    pub missed: Option<u64>,
    /// The observer itself, unless it was removed.
    pub observer: Option<Entry>,
}

/// An entity's new `data`, which is `null` if it was cleared.
#[derive(Serialize, ToSchema)]
pub struct Change {
    pub id: Id,
    #[schema(value_type = Value, required)]
    pub data: Option<Data>,
}

/// An entity's `private`, which is `null` if it was cleared, or the observer no longer owns the entity.
#[derive(Serialize, ToSchema)]
pub struct PrivateValue {
    pub id: Id,
    #[schema(value_type = Value, required)]
    pub private: Option<Data>,
}

/// Comes before `closed`, if the game has sent the client elsewhere.
#[derive(Serialize, ToSchema)]
pub struct RedirectEvent {
    pub tick: u64,
    /// Where to join.
    pub url: String,
}

/// The last event, when the id or the world no longer exists, or the game has closed the entity's sessions.
#[derive(Serialize, ToSchema)]
pub struct ClosedEvent {
    pub tick: u64,
}

/// The data of a server-sent event, whose name is `snapshot`, `diff`, `redirect` or `closed`.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = StreamEvent)]
#[expect(dead_code, reason = "it is here for its schema")]
pub enum EventData {
    Snapshot(SnapshotEvent),
    Diff(DiffEvent),
    Redirect(RedirectEvent),
    Closed(ClosedEvent),
}

/// An event that is ready to send.
pub struct Event {
    pub name: &'static str,
    pub format: Format,
    /// In JSON it is an object without its opening brace, so that a connection can put fields in front.
    pub body: Parcel,
    pub cursor: Cursor,
    pub client: ClientState,
    /// Where it says that its observer is.
    pub observer: Option<Seen>,
    /// How many events it says were dropped.
    pub missed: u64,
}

impl Event {
    /// The last events of a connection, which are JSON in any format.
    pub fn farewell(outbox: &Arc<Outbox>, cursor: Cursor, redirect: Option<String>) -> Vec<Self> {
        let event = |name, client, json: serde_json::Result<Vec<u8>>| {
            let body = outbox.pack(json.expect("it is plain data").split_off(1).into());
            Self { name, format: Format::Json, body, cursor, client, observer: None, missed: 0 }
        };
        let tick = cursor.tick;
        let redirect = redirect.map(|url| serde_json::to_vec(&RedirectEvent { tick, url }));
        let redirect = redirect.map(|json| event("redirect", ClientState::Partial, json));
        let closed =
            event("closed", ClientState::Closed, serde_json::to_vec(&ClosedEvent { tick }));
        redirect.into_iter().chain([closed]).collect()
    }
}

/// What a client holds after an event, which decides how it can resume from there.
#[derive(Clone, Copy, PartialEq)]
pub enum ClientState {
    /// The whole visible set.
    Whole,
    /// All but some lingering targets, or some moves that wait. Only a snapshot can follow that on a new connection.
    Partial,
    Closed,
}

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Binary,
    /// Only for a player's socket.
    Compact,
}
