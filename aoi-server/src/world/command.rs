//! The changes that a world takes, as requests give them and as the store keeps them.

use anyhow::{Context, Result};
use aoi_formats::{CellSpec, EntitySpec, Id, IdKind, ViewSpec, WallsSpec, nullable};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::doings::Doings;
use super::emit::Emit;
use super::hash::{hash, hash_json};

/// A world's settings. Those left out stay as they are.
#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"tick_hz": 0}))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Settings {
    /// Fixed when the world is made; 16 by 16 by default.
    pub cell: Option<CellSpec>,
    /// How often it ticks by itself, from 0.01 to 1000. With 0, the default, the caller ticks.
    pub tick_hz: Option<f64>,
    /// The view of new entities that name none; `null` clears it.
    #[serde(default, deserialize_with = "nullable")]
    pub default_view: Option<Option<ViewSpec>>,
    /// Fixed when the world is made; `integer` by default.
    pub ids: Option<IdKind>,
    /// 1,000,000 by default.
    pub max_entities: Option<usize>,
    /// The step to which the compact form rounds positions, from 0.000001 to 1024. With `null`, the default,
    /// they are exact.
    #[serde(default, deserialize_with = "nullable")]
    pub precision: Option<Option<f64>>,
    /// Whether a player's move is refused if its path touches a wall; `false` by default.
    pub solid_walls: Option<bool>,
}

/// Changes that are staged all together or not at all.
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"upsert": [{"id": 2, "x": 6, "y": 8}]}))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Batch {
    /// Applied first. Unknown ids are ignored.
    #[serde(default)]
    pub remove: Vec<Id>,
    /// Applied in order.
    #[serde(default)]
    pub upsert: Vec<EntitySpec>,
    /// As `upsert`, and after it, but an id that does not exist is skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub update: Vec<EntitySpec>,
    /// One-off events, which the next tick sends to those who see them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub emit: Vec<Emit>,
    /// For a tick only: the number that it is to have. Sent again with the same lists, it gets the
    /// same reply and changes nothing.
    pub tick: Option<u64>,
}

impl Batch {
    /// How many items its lists have.
    pub fn len(&self) -> usize {
        let Self { remove, upsert, update, emit, tick: _ } = self;
        remove.len() + upsert.len() + update.len() + emit.len()
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Tile {
    pub column: u32,
    pub row: u32,
    pub wall: bool,
}

aoi_formats::objects!(Settings, Batch, Tile);

/// Its JSON is the stored format, so a variant or a field is never renamed, and a new field has a
/// default. One from a later release is refused, where ignoring it would lose it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    Configure(Settings),
    Batch {
        batch: Batch,
        tick: bool,
    },
    /// An entity whose unnamed fields go back to their defaults.
    Replace(EntitySpec),
    Move {
        /// For [`read_moves`](aoi_formats::read_moves).
        #[serde(skip)]
        moves: Bytes,
        tick: bool,
    },
    Walls(WallsSpec),
    Tiles(Vec<Tile>),
    /// Gives an entity the [mark](super::lives::Life::mark) that its tickets name, unless it has one.
    Mark {
        id: Id,
        mark: u64,
    },
    /// Takes that mark away, and closes the entity's connections.
    Dismiss {
        id: Id,
        redirect: Option<String>,
    },
    Turn(Turn),
}

/// All that the players sent for one tick, as far as it was allowed.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    pub(super) update: Vec<EntitySpec>,
    /// Of those moves that have one.
    pub(super) seqs: Vec<(Id, u64)>,
    pub(super) emit: Vec<Emit>,
    pub(super) doings: Doings,
}

/// A command, and what its sender takes for granted.
pub struct Write {
    pub command: Command,
    pub condition: Condition,
}

pub enum Condition {
    None,
    /// The entity exists.
    Exists(Id),
    /// The world waits for a caller to tick it, and the next tick has this number. If that tick has
    /// run, the write is a retry and changes nothing.
    CallerTicks(Option<u64>),
    /// The world ticks by itself.
    ClockTicks,
}

impl From<Command> for Write {
    fn from(command: Command) -> Self {
        Self { command, condition: Condition::None }
    }
}

impl Command {
    pub fn when(self, condition: Condition) -> Write {
        Write { command: self, condition }
    }

    pub fn tick() -> Self {
        Self::Batch { batch: Batch::default(), tick: true }
    }

    pub fn ticks(&self) -> bool {
        match self {
            Self::Batch { tick, .. } | Self::Move { tick, .. } => *tick,
            _ => false,
        }
    }

    /// Tells a tick's retry from another tick of the same number. It is 0 if the command changes nothing. A
    /// batch that has no number cannot be retried, and is spared the cost.
    pub(super) fn fingerprint(&self) -> Option<u64> {
        match self {
            Self::Batch { batch, .. } if batch.len() > 0 => batch.tick.map(|_| hash_json(batch)),
            Self::Move { moves, .. } if !moves.is_empty() => Some(hash(moves)),
            _ => Some(0),
        }
    }

    /// A line of JSON, and then any moves.
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        if let Self::Move { moves, .. } = self {
            bytes.extend_from_slice(moves);
        }
        Ok(bytes)
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self> {
        let line =
            bytes.iter().position(|&byte| byte == b'\n').context("a command is cut short")?;
        let mut command = serde_json::from_slice(&bytes[..line])?;
        if let Self::Move { moves, .. } = &mut command {
            *moves = Bytes::copy_from_slice(&bytes[line + 1..]);
        }
        Ok(command)
    }
}
