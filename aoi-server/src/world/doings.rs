//! What a tick tells the game's logic of its players, and what a world remembers of them.

use std::collections::{BTreeMap, BTreeSet};

use aoi_formats::{Data, Id};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::emit::weight_of;

/// A player's message to the game's logic.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub from: Id,
    pub seq: u64,
    #[schema(value_type = Value)]
    pub data: Data,
}

/// What the players did since the tick before. Take the lists in this order. Empty ones are left out.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Doings {
    /// The entities that gained the socket that may act for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub connected: Vec<Id>,
    /// Those of whose inputs some may have been lost on their way here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missed_inputs: Vec<Id>,
    /// In each player's order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Input>,
    /// Those that lost their socket, or were removed while they had one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disconnected: Vec<Id>,
}

impl Doings {
    /// How many items its lists have.
    pub fn len(&self) -> usize {
        let Self { connected, missed_inputs, inputs, disconnected } = self;
        connected.len() + missed_inputs.len() + inputs.len() + disconnected.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// About how many enters would take the same memory.
    pub(super) fn weight(&self) -> usize {
        self.len() + self.inputs.iter().map(|it| weight_of(&it.data)).sum::<usize>() / 24
    }
}

/// Numbers are the core's ids.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Players {
    /// Those that have a socket that may act, as staged.
    pub connected: BTreeSet<u64>,
    /// The `seq` of each one's last move.
    pub last_moves: BTreeMap<u64, u64>,
    /// The `seq` of each one's last input.
    pub last_inputs: BTreeMap<u64, u64>,
    /// What the next tick will tell.
    pub staged: Doings,
}

impl Players {
    pub fn is_empty(&self) -> bool {
        let Self { connected, last_moves, last_inputs, staged } = self;
        connected.len() + last_moves.len() + last_inputs.len() + staged.len() == 0
    }

    pub fn last_move(&self, number: u64) -> Option<u64> {
        self.last_moves.get(&number).copied()
    }

    /// `number` gives the core's id.
    pub fn stage(&mut self, doings: &Doings, number: impl Fn(&Id) -> Option<u64>) {
        let Doings { connected, missed_inputs, inputs, disconnected } = doings.clone();
        self.connected.extend(connected.iter().filter_map(&number));
        self.last_inputs.extend(inputs.iter().filter_map(|it| Some((number(&it.from)?, it.seq))));
        disconnected.iter().filter_map(&number).for_each(|it| _ = self.connected.remove(&it));
        self.staged.connected.extend(connected);
        self.staged.missed_inputs.extend(missed_inputs);
        self.staged.inputs.extend(inputs);
        self.staged.disconnected.extend(disconnected);
    }

    /// For an entity that is removed.
    pub fn forget(&mut self, number: u64, id: Id) {
        self.last_moves.remove(&number);
        self.last_inputs.remove(&number);
        self.staged.disconnected.extend(self.connected.remove(&number).then_some(id));
    }

    pub fn commit(&mut self) -> Doings {
        let mut doings = std::mem::take(&mut self.staged);
        for ids in [&mut doings.connected, &mut doings.missed_inputs, &mut doings.disconnected] {
            ids.sort_unstable();
            ids.dedup();
        }
        doings
    }
}
