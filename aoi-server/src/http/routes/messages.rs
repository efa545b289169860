//! The messages of a world's WebSocket.

use std::sync::Arc;

use aoi_formats::{EntitySpec, Id};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::binary;
use super::sight::VisibleSet;
use super::websocket::Refusal;
use crate::error::{Error, Result};
use crate::outbox::{Outbox, Parcel};
use crate::world::{Emit, Format, GatewayFrame, TickReply};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestType {
    Batch,
    Tick,
    Observe,
}

/// What a client sends on a socket: a batch to stage, one to stage and tick, or a change of the
/// observers that it is told of.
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
    #[serde(default)]
    pub update: Vec<EntitySpec>,
    #[serde(default)]
    pub emit: Vec<Emit>,
    /// For a tick only: the number that it is to have.
    pub tick: Option<u64>,
    /// For `observe` only: observers to add, after those in `drop` have gone.
    #[serde(default)]
    pub add: Vec<Id>,
    #[serde(default)]
    pub drop: Vec<Id>,
}

aoi_formats::objects!(Incoming);

/// What the game's logic needs in order to start over.
#[derive(Serialize, ToSchema)]
pub struct Roll {
    /// The entities that have a socket that may act for them. Left out if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub connected: Vec<Id>,
    /// `null` if the client has missed ticks that may have had inputs. Otherwise it is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u64>)]
    pub missed: Option<()>,
}

/// What the server sends on a socket.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schema(as = SocketMessage)]
pub enum Outgoing<'a> {
    /// Comes first, and whenever the client has fallen out of the world's history.
    #[schema(title = "SnapshotMessage")]
    Snapshot {
        tick: u64,
        epoch: u32,
        visible: Vec<VisibleSet>,
        #[serde(flatten)]
        #[schema(inline)]
        players: Roll,
    },
    /// Comes for every tick, whoever ran it.
    #[schema(title = "DiffsMessage")]
    Diffs(#[schema(inline)] TickReply<'a>),
    /// The sets of the observers that `observe` has added.
    #[schema(title = "AddedMessage")]
    Added { tick: u64, visible: Vec<VisibleSet> },
    /// With `frames=true`, in place of all of those: first, for every tick, and for each `add`.
    #[schema(title = "FrameMessage")]
    #[expect(dead_code, reason = "frames come encoded, and are here for their schema")]
    Frame(#[schema(inline)] GatewayFrame),
    /// In place of a snapshot that would pass the limit.
    #[schema(title = "ResyncMessage")]
    Resync {
        tick: u64,
        #[serde(flatten)]
        #[schema(inline)]
        players: Roll,
    },
    /// Answers a request, after the diffs of its tick.
    #[schema(title = "AckMessage")]
    Ack { tick: u64 },
    /// Answers a request that was refused.
    #[schema(title = "ErrorMessage")]
    Error(#[schema(inline)] Refusal),
}

impl Outgoing<'_> {
    /// Not all have a binary form, so it tells which form the message has.
    pub fn encode(&self, format: Format, outbox: &Arc<Outbox>) -> Result<(Format, Parcel)> {
        let (format, bytes) = match (format, self) {
            (Format::Binary, Self::Snapshot { tick, epoch, visible, players }) => {
                (format, binary::with_notes(binary::snapshot(*tick, *epoch, visible), players))
            }
            (Format::Binary, Self::Diffs(reply)) => {
                let diffs = binary::diffs(reply.tick, reply.diffs.as_deref().unwrap_or_default());
                (format, binary::with_notes(diffs, reply.doings))
            }
            _ => (Format::Json, serde_json::to_vec(self).map_err(Error::internal)?),
        };
        Ok((format, outbox.pack(bytes.into())))
    }
}
