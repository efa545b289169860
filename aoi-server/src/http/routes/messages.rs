//! The messages of a world's WebSocket.

use aoi_formats::{EntitySpec, Id};
use axum::extract::ws::Message;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::binary;
use super::sight::VisibleSet;
use crate::error::{Error, Result};
use crate::world::TickReply;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Binary,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestType {
    Batch,
    Tick,
}

/// What a client sends on a socket: a batch to stage, or one to stage and tick.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schema(as = SocketRequest)]
pub struct Incoming {
    #[schema(inline)]
    pub r#type: RequestType,
    #[serde(default)]
    pub remove: Vec<Id>,
    #[serde(default)]
    pub upsert: Vec<EntitySpec>,
    /// For a tick only: the number that it is to have.
    pub tick: Option<u64>,
}

aoi_formats::objects!(Incoming);

/// What the server sends on a socket.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schema(as = SocketMessage)]
pub enum Outgoing<'a> {
    /// Comes first, and whenever the client has fallen out of the world's history.
    #[schema(title = "SnapshotMessage")]
    Snapshot { tick: u64, epoch: u32, visible: Vec<VisibleSet> },
    /// Comes for every tick, whoever ran it.
    #[schema(title = "DiffsMessage")]
    Diffs(#[schema(inline)] TickReply<'a>),
    /// In place of a snapshot that would pass the limit.
    #[schema(title = "ResyncMessage")]
    Resync { tick: u64 },
    /// Answers a request, after the diffs of its tick.
    #[schema(title = "AckMessage")]
    Ack { tick: u64 },
    /// Answers a request that was refused.
    #[schema(title = "ErrorMessage")]
    Error { status: u16, detail: String },
}

impl Outgoing<'_> {
    pub fn encode(&self, format: Format) -> Result<Message> {
        Ok(match (format, self) {
            (Format::Binary, Self::Snapshot { tick, epoch, visible }) => {
                Message::binary(binary::snapshot(*tick, *epoch, visible))
            }
            (Format::Binary, Self::Diffs(reply)) => Message::binary(binary::diffs(
                reply.tick,
                reply.diffs.as_deref().unwrap_or_default(),
            )),
            _ => Message::text(serde_json::to_string(self).map_err(Error::internal)?),
        })
    }
}
