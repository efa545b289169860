//! A player's place in a world, and what it may do there.

use std::sync::Arc;

use aoi_formats::{Data, Id};

use super::hosted::HostedWorld;
use crate::error::{Error, Result};
use crate::world::{Move, WorldState};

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
        Self { world, id, grant }
    }

    pub async fn move_to(&self, to: Move) -> Result<()> {
        require(self.grant.may_move, "move")?;
        to.check()?;
        let Some(max_step) = self.grant.max_step else {
            self.world.inbox.move_to(&self.id, to);
            return Ok(());
        };
        // The lock keeps a tick from coming between the check and the move.
        let state = self.world.lock_to_read().await?;
        self.check_step(&state, to, max_step)?;
        self.world.inbox.move_to(&self.id, to);
        Ok(())
    }

    /// Players' moves are staged only with a tick, so several in one tick do not add up.
    fn check_step(&self, state: &WorldState, to: Move, max_step: f32) -> Result<()> {
        let entity = state.core.get(state.staged(&self.id)?).expect("it is staged");
        let step = to.distance_from(&entity);
        // A step of just that length may come out longer by the rounding of its two ends.
        let rounding = 2.0 * f32::EPSILON * (to.x.abs().max(to.y.abs()) + max_step);
        if step > max_step + rounding {
            return Err(Error::forbidden(format!(
                "the move is {step} from where the last tick left it, and `max_step` is {max_step}"
            )));
        }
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
