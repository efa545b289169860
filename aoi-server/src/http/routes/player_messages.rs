//! The messages of a player's WebSocket.

use aoi_formats::{Data, nullable};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::websocket::{Message, Refusal};
use crate::error::{Error, Result};
use crate::http::parse::parse_json;
use crate::world::{ClosedEvent, DiffEvent, Move, RedirectEvent, SnapshotEvent, Words};

/// The first byte of a binary move.
const MOVE: u8 = 8;

/// JavaScript holds every whole number up to this.
const MAX_SEQ: u64 = (1 << 53) - 1;

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Move,
    Emit,
    Input,
    Sent,
}

/// What a player sends: a `move`, with `x` and `y` and perhaps `z`, `facing` and `seq`; an `emit`, with `data`; an
/// `input`, with `seq` and `data`; or, after a break, `sent` with the `seq` of its last input. Only a refusal is
/// answered.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct PlayerRequest {
    #[schema(inline)]
    r#type: Kind,
    /// The client's own number for the message, below 2^53.
    seq: Option<u64>,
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

pub enum Request {
    Move(Move),
    Say(Words),
}

impl Request {
    pub fn read(message: &Message) -> Result<Self> {
        let request = match message {
            Message::Binary(bytes) => return read_move(bytes).map(Self::Move),
            message => parse_json(message.to_text().unwrap_or_default().as_bytes())?,
        };
        let PlayerRequest { r#type, seq, x, y, z, facing, data } = request;
        let is_placed = x.or(y).or(z).or(facing).is_some();
        let fault = match (r#type, x.zip(y), seq, data) {
            _ if seq > Some(MAX_SEQ) => "`seq` must be below 2^53",
            (Kind::Move, Some((x, y)), _, None) => {
                return Ok(Self::Move(Move { x, y, z, facing, seq, ..Move::default() }));
            }
            (Kind::Emit, _, None, Some(data)) if !is_placed => {
                return Ok(Self::Say(Words::Event(data)));
            }
            (Kind::Input, _, Some(seq), Some(data)) if !is_placed => {
                return Ok(Self::Say(Words::Input(seq, data)));
            }
            (Kind::Sent, _, Some(seq), None) if !is_placed => {
                return Ok(Self::Say(Words::Sent(seq)));
            }
            (Kind::Move, ..) => "a move needs `x` and `y`, and has no `data`",
            (Kind::Emit, ..) => "an emit needs `data`, and has nothing else",
            (Kind::Input, ..) => "an input needs `seq` and `data`, and has nothing else",
            (Kind::Sent, ..) => "`sent` needs `seq`, and has nothing else",
        };
        Err(Error::invalid(fault))
    }

    pub fn seq(&self) -> Option<u64> {
        match self {
            Self::Move(to) => to.seq,
            Self::Say(Words::Input(seq, _) | Words::Sent(seq)) => Some(*seq),
            Self::Say(_) => None,
        }
    }
}

fn read_move(bytes: &[u8]) -> Result<Move> {
    let read = || {
        let &[MOVE, fields @ 0..8, ref rest @ ..] = bytes else { return None };
        let (numbers, []) = rest.as_chunks() else { return None };
        let mut numbers = numbers.iter().map(|&bytes| u32::from_le_bytes(bytes));
        let [x, y] = [numbers.next()?, numbers.next()?].map(f32::from_bits);
        let mut optional =
            |bit| if fields & bit == 0 { Some(None) } else { numbers.next().map(Some) };
        let [z, facing] = [optional(1)?, optional(2)?].map(|it| it.map(f32::from_bits));
        let seq = optional(4)?.map(u64::from);
        numbers.next().is_none().then_some(Move { x, y, z, facing, seq, ..Move::default() })
    };
    read().ok_or_else(|| {
        Error::malformed(
            "a binary move is the byte 8, a byte of flags, f32 x, y, z and facing, and u32 seq",
        )
    })
}

/// What the server sends on a player's socket. With `resume=true`, the first four also have an `id`.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(dead_code, reason = "events come encoded, and are here for their schemas")]
pub enum PlayerMessage {
    #[schema(title = "PlayerSnapshot")]
    Snapshot(#[schema(inline)] SnapshotEvent),
    #[schema(title = "PlayerDiff")]
    Diff(#[schema(inline)] DiffEvent),
    #[schema(title = "PlayerRedirect")]
    Redirect(#[schema(inline)] RedirectEvent),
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
