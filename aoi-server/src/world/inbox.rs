//! What players have sent since the last tick. It becomes one batch, which is stored with the tick.

use std::collections::HashMap;

use aoi_core::Entity;
use aoi_formats::{Data, EntitySpec, Id};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::command::{Batch, Command};
use super::data::check_data;
use super::emit::{Emit, MAX_STAGED_EVENT_BYTES};
use crate::error::{Error, ErrorKind, Result};

/// Where a player goes. `z` and `facing` stay as they are unless given.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct Move {
    pub x: f32,
    pub y: f32,
    pub z: Option<f32>,
    pub facing: Option<f32>,
}

impl Move {
    pub fn check(&self) -> Result<()> {
        let entity = Entity::at(self.x, self.y).with_z(self.z.unwrap_or(0.0));
        entity.with_facing(self.facing.unwrap_or(0.0)).check().map_err(Error::invalid)
    }

    pub fn distance_from(&self, entity: &Entity) -> f32 {
        let (from, dz) = (entity.position(), self.z.map_or(0.0, |z| z - entity.z()));
        (self.x - from.x).hypot(self.y - from.y).hypot(dz)
    }
}

/// It has its own lock, so that no player waits for a tick.
#[derive(Default)]
pub struct Inbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    movers: HashMap<Id, Mover>,
    events: Vec<Emit>,
    event_bytes: usize,
}

#[derive(Default)]
struct Mover {
    sockets: usize,
    to: Option<Move>,
}

/// What the world knows of a player's entity.
pub(super) struct Standing {
    /// Whether a write has moved it since the last tick. That overrides the player, so that a move
    /// which was on its way cannot undo a teleport.
    pub is_moved: bool,
    pub has_ttl: bool,
}

impl Inbox {
    /// Counts a socket that may move `id`. While there is one, the entity does not expire.
    pub fn join(&self, id: &Id) {
        self.0.lock().movers.entry(id.clone()).or_default().sockets += 1;
    }

    pub fn leave(&self, id: &Id) {
        let movers = &mut self.0.lock().movers;
        let Some(mover) = movers.get_mut(id) else { return };
        mover.sockets -= 1;
        if mover.sockets == 0 && mover.to.is_none() {
            movers.remove(id);
        }
    }

    /// Only the last move before a tick counts. It must have passed its check.
    pub fn move_to(&self, id: &Id, to: Move) {
        if let Some(mover) = self.0.lock().movers.get_mut(id) {
            let (z, facing) = mover.to.map_or((None, None), |it| (it.z, it.facing));
            mover.to = Some(Move { z: to.z.or(z), facing: to.facing.or(facing), ..to });
        }
    }

    pub fn emit(&self, id: &Id, data: Data) -> Result<()> {
        check_data(&data)?;
        let (event, mut contents) = (Emit::from(id.clone(), data), self.0.lock());
        if contents.event_bytes + event.weight() > MAX_STAGED_EVENT_BYTES {
            let detail = "the players' events for the next tick have reached the limit of 32 MiB";
            return Err(Error::new(ErrorKind::TooMany, detail));
        }
        contents.event_bytes += event.weight();
        contents.events.push(event);
        Ok(())
    }

    pub(super) fn has_movers(&self) -> bool {
        !self.0.lock().movers.is_empty()
    }

    /// Empties it into a command that needs no check.
    pub(super) fn take(&self, standing: impl Fn(&Id) -> Option<Standing>) -> Option<Command> {
        let mut movers = Vec::new();
        let emit = {
            let mut contents = self.0.lock();
            contents.movers.retain(|id, mover| {
                movers.push((id.clone(), mover.to.take()));
                mover.sockets > 0
            });
            contents.event_bytes = 0;
            std::mem::take(&mut contents.events)
        };
        let mut update = Vec::with_capacity(movers.len());
        update.extend(movers.into_iter().filter_map(|(id, to)| {
            let Standing { is_moved, has_ttl } = standing(&id)?;
            let to = to.filter(|_| !is_moved);
            // An update that names no field renews the time to live.
            (to.is_some() || has_ttl).then(|| EntitySpec {
                id: Some(id),
                x: to.map(|to| to.x),
                y: to.map(|to| to.y),
                z: to.and_then(|to| to.z).map(Some),
                facing: to.and_then(|to| to.facing).map(Some),
                ..EntitySpec::default()
            })
        }));
        let batch = Batch { update, emit, ..Batch::default() };
        (batch.len() > 0).then_some(Command::Batch { batch, tick: false })
    }
}
