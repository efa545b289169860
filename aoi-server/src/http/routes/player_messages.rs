//! The messages of a player's WebSocket.

use aoi_formats::{Data, nullable};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::websocket::{Message, Refusal};
use crate::error::{Error, Result};
use crate::http::parse::parse_json;
use crate::world::{ClosedEvent, DiffEvent, Move, SnapshotEvent};

/// The first byte of a binary move.
const MOVE: u8 = 8;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Move,
    Emit,
}

/// What a player sends: a `move`, with `x` and `y` and perhaps `z` and `facing`; or an `emit`, with
/// `data`. Only a refusal is answered.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct PlayerRequest {
    r#type: Action,
    x: Option<f32>,
    y: Option<f32>,
    z: Option<f32>,
    facing: Option<f32>,
    /// Any JSON up to 16 KiB.
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Value>)]
    data: Option<Data>,
}

aoi_formats::objects!(PlayerRequest);

pub enum Input {
    Move(Move),
    Emit(Data),
}

impl Input {
    pub fn read(message: &Message) -> Result<Self> {
        let request = match message {
            Message::Binary(bytes) => return read_move(bytes).map(Self::Move),
            message => parse_json(message.to_text().unwrap_or_default().as_bytes())?,
        };
        let PlayerRequest { r#type, x, y, z, facing, data } = request;
        match (r#type, x, y, data) {
            (Action::Move, Some(x), Some(y), None) => {
                Ok(Self::Move(Move { x, y, z, facing, max_step: None, mark: None }))
            }
            (Action::Move, ..) => {
                Err(Error::invalid("a move needs `x` and `y`, and has no `data`"))
            }
            (Action::Emit, None, None, Some(data)) if z.or(facing).is_none() => {
                Ok(Self::Emit(data))
            }
            (Action::Emit, ..) => Err(Error::invalid("an emit needs `data`, and has nothing else")),
        }
    }
}

fn read_move(bytes: &[u8]) -> Result<Move> {
    let read = || {
        let &[MOVE, fields @ 0..4, ref rest @ ..] = bytes else { return None };
        let (numbers, []) = rest.as_chunks() else { return None };
        let mut numbers = numbers.iter().map(|&bytes| f32::from_le_bytes(bytes));
        let (x, y) = (numbers.next()?, numbers.next()?);
        let mut optional =
            |bit| if fields & bit == 0 { Some(None) } else { numbers.next().map(Some) };
        let (z, facing) = (optional(1)?, optional(2)?);
        numbers.next().is_none().then_some(Move { x, y, z, facing, max_step: None, mark: None })
    };
    read().ok_or_else(|| {
        Error::malformed("a binary move is the byte 8, a byte of flags, and f32 x, y, z and facing")
    })
}

/// What the server sends on a player's socket. With `resume=true`, the first three also have an `id`.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(dead_code, reason = "events come encoded, and are here for their schemas")]
pub enum PlayerMessage {
    #[schema(title = "PlayerSnapshot")]
    Snapshot(#[schema(inline)] SnapshotEvent),
    #[schema(title = "PlayerDiff")]
    Diff(#[schema(inline)] DiffEvent),
    #[schema(title = "PlayerClosed")]
    Closed(#[schema(inline)] ClosedEvent),
    /// With `resume=true`: first, after two seconds of silence, and before a large message.
    #[schema(title = "PlayerAlive")]
    Alive {
        /// On a socket that a ticket opened. Put after an id and a dot, it lets the ticket resume
        /// for five minutes.
        #[serde(skip_serializing_if = "Option::is_none")]
        extension: Option<String>,
        /// The size of the next message, which may take long to arrive.
        #[serde(skip_serializing_if = "Option::is_none")]
        next_bytes: Option<usize>,
    },
    #[schema(title = "PlayerError")]
    Error(#[schema(inline)] Refusal),
}
