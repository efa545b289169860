//! A player's place in a world, and what it may do there.

use std::sync::Arc;

use aoi_core::Seen;
use aoi_formats::{Data, Id};

use super::hosted::HostedWorld;
use crate::error::{Error, Result};
use crate::world::Move;

/// What a player may do besides listening.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Grant {
    pub may_move: bool,
    pub may_emit: bool,
    /// The farthest that it may move in a tick.
    pub max_step: Option<f32>,
}

impl Grant {
    pub const ALL: Self = Self { may_move: true, may_emit: true, max_step: None };
}

/// While one that may move exists, its entity does not expire.
pub struct Player {
    world: Arc<HostedWorld>,
    id: Id,
    grant: Grant,
    /// Where its last event said that it is.
    pub told: Option<Seen>,
}

fn require(is_allowed: bool, action: &str) -> Result<()> {
    let refusal = || Error::forbidden(format!("this socket's ticket or token may not `{action}`"));
    is_allowed.then_some(()).ok_or_else(refusal)
}

impl Player {
    pub fn new(world: Arc<HostedWorld>, id: Id, grant: Grant) -> Self {
        if grant.may_move {
            world.inbox.join(&id);
        }
        Self { world, id, grant, told: None }
    }

    pub async fn move_to(&self, to: Move) -> Result<()> {
        require(self.grant.may_move, "move")?;
        to.check()?;
        let to = Move { max_step: self.grant.max_step, ..to };
        // The tick checks the step again, so only one that looks too long need wait for the world:
        // the player may not yet have been told of the last tick.
        let looks_short = self.told.is_some_and(|it| to.check_step(it.position, it.z).is_ok());
        if to.max_step.is_some() && !looks_short {
            let state = self.world.lock_to_read().await?;
            let entity = state.core.get(state.staged(&self.id)?).expect("it is staged");
            to.check_step(entity.position(), entity.z())?;
        }
        self.world.inbox.move_to(&self.id, to);
        Ok(())
    }

    pub fn emit(&self, data: Data) -> Result<()> {
        require(self.grant.may_emit, "emit")?;
        self.world.inbox.emit(&self.id, data)
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        if self.grant.may_move {
            self.world.inbox.leave(&self.id);
        }
    }
}
