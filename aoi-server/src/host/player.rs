//! A player's place in a world, and what it may do there.

use std::sync::Arc;

use aoi_core::Seen;
use aoi_formats::{Data, Id};

use super::hosted::HostedWorld;
use crate::error::{Error, Result};
use crate::world::{Move, Said};

/// What a player may do besides listening.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Grant {
    pub may_move: bool,
    pub may_emit: bool,
    /// The farthest that it may move in a tick.
    pub max_step: Option<f32>,
    /// That of the one entity that it is for. A token has none, and is for whichever has the id.
    pub mark: Option<u64>,
}

impl Grant {
    pub const ALL: Self = Self { may_move: true, may_emit: true, max_step: None, mark: None };

    pub fn acts(&self) -> bool {
        self.may_move || self.may_emit
    }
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
        self.world.check_ticking()?;
        let to = Move { max_step: self.grant.max_step, mark: self.grant.mark, ..to };
        // The tick checks the step again, so only one that looks too long need wait for the world:
        // the player may not yet have been told of the last tick.
        let looks_short = self.told.is_some_and(|it| to.check_step(it.position, it.z).is_ok());
        if to.max_step.is_some() && !looks_short {
            let state = self.world.lock_to_read().await?;
            if !state.is_living(&self.id, to.mark) {
                return Err(Error::no_such_entity(&self.id));
            }
            let entity = state.core.get(state.staged(&self.id)?).expect("it is staged");
            to.check_step(entity.position(), entity.z())?;
        }
        self.world.inbox.move_to(&self.id, to);
        Ok(())
    }

    pub fn emit(&self, data: Data) -> Result<()> {
        require(self.grant.may_emit, "emit")?;
        self.world.check_ticking()?;
        self.world.inbox.emit(Said { from: self.id.clone(), mark: self.grant.mark, data })
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        if self.grant.may_move {
            self.world.inbox.leave(&self.id);
        }
    }
}
