//! A player's place in a world, and what it may do there.

use std::sync::Arc;

use aoi_core::Seen;
use aoi_formats::Id;
use serde::{Deserialize, Serialize};

use super::hosted::HostedWorld;
use crate::error::{Error, Result};
use crate::world::{Move, Pace, Place, Presence, Refused, Said, Words};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Move,
    Emit,
    Input,
}

impl Action {
    pub const ALL: [Self; 3] = [Self::Move, Self::Emit, Self::Input];

    pub fn name(self) -> &'static str {
        ["move", "emit", "input"][self as usize]
    }
}

/// What a player may do besides listening.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Grant {
    /// By [`Action`].
    pub may: [bool; 3],
    pub pace: Pace,
    /// The budget for each of its messages.
    pub max_bytes: Option<u32>,
    /// That of the one entity that it is for. A token has none, and is for whichever has the id.
    pub mark: Option<u64>,
}

impl Grant {
    pub fn all() -> Self {
        Self { may: [true; 3], ..Self::default() }
    }

    pub fn allows(&self, action: Action) -> bool {
        self.may[action as usize]
    }

    pub fn acts(&self) -> bool {
        self.may.contains(&true)
    }
}

/// While one that may move or send inputs exists, its entity does not expire.
pub struct Player {
    world: Arc<HostedWorld>,
    id: Id,
    grant: Grant,
    /// Where its last event said that it is.
    pub told: Option<Seen>,
    last_move: Option<Move>,
}

impl Player {
    pub fn new(world: Arc<HostedWorld>, id: Id, grant: Grant) -> Self {
        if grant.acts() {
            let sustains = grant.allows(Action::Move) || grant.allows(Action::Input);
            world.inbox.join(&id, Presence { mark: grant.mark, sustains });
            world.host.metrics.players.inc();
        }
        Self { world, id, grant, told: None, last_move: None }
    }

    fn require(&self, action: Action) -> Result<()> {
        let name = action.name();
        match self.grant.allows(action) {
            true => self.world.check_ticking(),
            false => {
                Err(Error::forbidden(format!("this socket's ticket or token may not `{name}`")))
            }
        }
    }

    /// Where it is, as far as it has been told.
    pub fn place(&self) -> Option<Place> {
        self.told.map(|it| Place::new(it.position, it.z))
    }

    pub async fn move_to(&mut self, to: Move) -> Result<(), Refused> {
        let refuse = |cause| to.refused(cause, self.place());
        self.require(Action::Move).and_then(|()| to.check()).map_err(refuse)?;
        let to = Move { pace: self.grant.pace, mark: self.grant.mark, ..to };
        // The tick judges every move. Waiting for the world is worth it only for one that looks too long, or
        // where no clock says that a tick comes soon.
        let looks_short =
            to.pace.max_step.is_none() || self.place().is_some_and(|it| to.is_short_from(it));
        let status = self.world.status();
        let has_rules = status.has_solid_walls || to.pace.max_speed.is_some();
        if !looks_short || has_rules && status.tick_hz == 0.0 {
            let state = self.world.lock_to_read().await.map_err(refuse)?;
            state.check_move(&self.id, &to, self.last_move)?;
        }
        self.last_move = Some(to);
        self.world.inbox.move_to(&self.id, to);
        Ok(())
    }

    pub fn say(&self, words: Words) -> Result<()> {
        self.require(if matches!(words, Words::Event(_)) { Action::Emit } else { Action::Input })?;
        self.world.inbox.say(Said { from: self.id.clone(), mark: self.grant.mark, words })
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        if self.grant.acts() {
            self.world.inbox.leave(&self.id);
            self.world.host.metrics.players.dec();
        }
    }
}
