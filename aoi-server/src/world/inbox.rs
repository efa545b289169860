//! What players have sent since the last tick. It becomes one batch, which is stored with the tick.

use std::time::{Duration, Instant};

use aoi_core::{Entity, Point};
use aoi_formats::{Data, EntitySpec, Id, IdKind};
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::data::check_data;
use super::emit::{MAX_STAGED_EVENT_BYTES, weight_of};
use crate::error::{Error, ErrorKind, Result};

/// How long another node's word that a player is connected holds.
pub const PRESENCE: Duration = Duration::from_millis(1_500);

/// Where a player goes. `z` and `facing` stay as they are unless given.
#[skip_serializing_none]
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Move {
    pub x: f32,
    pub y: f32,
    pub z: Option<f32>,
    pub facing: Option<f32>,
    /// Those of its sender's ticket.
    pub max_step: Option<f32>,
    pub mark: Option<u64>,
}

impl Move {
    pub fn check(&self) -> Result<()> {
        let entity = Entity::at(self.x, self.y).with_z(self.z.unwrap_or(0.0));
        entity.with_facing(self.facing.unwrap_or(0.0)).check().map_err(Error::invalid)
    }

    /// Players' moves are staged only with a tick, so several in one tick do not add up.
    pub fn check_step(&self, from: Point, from_z: f32) -> Result<()> {
        let Some(max_step) = self.max_step else { return Ok(()) };
        let dz = self.z.map_or(0.0, |z| z - from_z);
        let step = (self.x - from.x).hypot(self.y - from.y).hypot(dz);
        // A step of just that length may come out longer by the rounding of its two ends.
        let rounding = 2.0 * f32::EPSILON * (self.x.abs().max(self.y.abs()) + max_step);
        if step > max_step + rounding {
            return Err(Error::forbidden(format!(
                "the move is {step} from where the last tick left it, and `max_step` is {max_step}"
            )));
        }
        Ok(())
    }

    pub(super) fn update(self, id: Id) -> EntitySpec {
        let (z, facing) = (self.z.map(Some), self.facing.map(Some));
        EntitySpec {
            id: Some(id),
            x: Some(self.x),
            y: Some(self.y),
            z,
            facing,
            ..Default::default()
        }
    }
}

/// An event from a player.
#[derive(Serialize, Deserialize)]
pub struct Said {
    pub from: Id,
    /// That of its sender's ticket.
    pub mark: Option<u64>,
    pub data: Data,
}

/// What an inbox held.
#[derive(Default, Serialize, Deserialize)]
pub struct Inputs {
    /// Those with a socket that may move them.
    pub present: Vec<Id>,
    pub moves: Vec<(Id, Move)>,
    pub events: Vec<Said>,
}

impl Inputs {
    pub fn has_messages(&self) -> bool {
        self.moves.len() + self.events.len() > 0
    }

    pub fn append(&mut self, other: Self) {
        self.present.extend(other.present);
        self.moves.extend(other.moves);
        self.events.extend(other.events);
    }

    /// `None` if it is a single item.
    pub fn halves(mut self) -> Option<[Self; 2]> {
        fn share<T>(list: &mut Vec<T>, wanted: &mut usize) -> Vec<T> {
            let count = list.len().min(*wanted);
            *wanted -= count;
            list.drain(..count).collect()
        }
        let half = &mut ((self.present.len() + self.moves.len() + self.events.len()) / 2);
        (*half > 0).then(|| {
            let (present, moves) = (share(&mut self.present, half), share(&mut self.moves, half));
            [Self { present, moves, events: share(&mut self.events, half) }, self]
        })
    }
}

/// It has its own lock, so that no player waits for a tick.
#[derive(Default)]
pub struct Inbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    movers: HashMap<Id, Mover>,
    events: Vec<Said>,
    event_bytes: usize,
    /// The players who are yet to be told that a message of theirs was dropped, and why.
    refusals: HashMap<Id, Error>,
}

#[derive(Default)]
struct Mover {
    sockets: usize,
    /// Until when it counts as having a socket on another node.
    remote_until: Option<Instant>,
    to: Option<Move>,
}

impl Mover {
    fn move_to(&mut self, to: Move) {
        let earlier = self.to.filter(|it| it.mark == to.mark);
        let (z, facing) = earlier.map_or((None, None), |it| (it.z, it.facing));
        self.to = Some(Move { z: to.z.or(z), facing: to.facing.or(facing), ..to });
    }
}

impl Contents {
    fn push(&mut self, event: Said) -> Result<()> {
        check_data(&event.data)?;
        let bytes = self.event_bytes + weight_of(&event.data);
        if bytes > MAX_STAGED_EVENT_BYTES {
            let detail = "the players' events for the next tick have reached the limit of 32 MiB";
            return Err(Error::new(ErrorKind::TooMany, detail));
        }
        self.event_bytes = bytes;
        self.events.push(event);
        Ok(())
    }

    /// For events whose senders do not wait for an answer.
    fn push_or_refuse(&mut self, events: impl Iterator<Item = Said>) {
        for event in events {
            let from = event.from.clone();
            let refusal = self.push(event).err();
            self.refusals.extend(refusal.map(|error| (from, error)));
        }
    }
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
        if matches!(mover, Mover { sockets: 0, remote_until: None, to: None }) {
            movers.remove(id);
        }
    }

    /// Only the last move before a tick counts. It must have passed its check.
    pub fn move_to(&self, id: &Id, to: Move) {
        self.0.lock().movers.get_mut(id).into_iter().for_each(|mover| mover.move_to(to));
    }

    pub fn emit(&self, event: Said) -> Result<()> {
        self.0.lock().push(event)
    }

    pub fn refuse(&self, id: Id, cause: Error) {
        self.0.lock().refusals.insert(id, cause);
    }

    pub fn take_refusals(&self) -> HashMap<Id, Error> {
        std::mem::take(&mut self.0.lock().refusals)
    }

    /// Takes what another node's players sent.
    pub fn receive(&self, Inputs { present, moves, events }: Inputs, ids: IdKind) {
        let (until, mut contents) = (Instant::now() + PRESENCE, self.0.lock());
        for id in present.into_iter().filter(|id| ids.check(id).is_ok()) {
            contents.movers.entry(id).or_default().remote_until = Some(until);
        }
        for (id, to) in
            moves.into_iter().filter(|(id, to)| ids.check(id).is_ok() && to.check().is_ok())
        {
            contents.movers.entry(id).or_default().move_to(to);
        }
        contents.push_or_refuse(events.into_iter().filter(|it| ids.check(&it.from).is_ok()));
    }

    /// Undoes [`take`](Self::take), in front of whatever has come since.
    pub fn put_back(&self, Inputs { present: _, moves, events }: Inputs) {
        let mut contents = self.0.lock();
        for (id, to) in moves {
            let mover = contents.movers.entry(id).or_default();
            mover.to.replace(to).into_iter().for_each(|newer| mover.move_to(newer));
        }
        let newer = std::mem::take(&mut contents.events);
        contents.event_bytes = 0;
        contents.push_or_refuse(events.into_iter().chain(newer));
    }

    pub(super) fn has_movers(&self) -> bool {
        !self.0.lock().movers.is_empty()
    }

    pub(super) fn take(&self) -> Inputs {
        let (now, mut contents) = (Instant::now(), self.0.lock());
        let mut inputs =
            Inputs { events: std::mem::take(&mut contents.events), ..Inputs::default() };
        contents.event_bytes = 0;
        contents.movers.retain(|id, mover| {
            let is_present = mover.sockets > 0 || mover.remote_until > Some(now);
            inputs.present.extend(is_present.then(|| id.clone()));
            inputs.moves.extend(mover.to.take().map(|to| (id.clone(), to)));
            is_present
        });
        inputs
    }
}
