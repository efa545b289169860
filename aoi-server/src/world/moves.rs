//! A player's move, and the limits that its ticket sets.

use aoi_core::{Entity, Point};
use aoi_formats::{EntitySpec, Id};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::error::{Error, Result};

/// Where a player goes. `z` and `facing` stay as they are unless given.
#[skip_serializing_none]
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Move {
    pub x: f32,
    pub y: f32,
    pub z: Option<f32>,
    pub facing: Option<f32>,
    pub seq: Option<u64>,
    /// Those of its sender's ticket.
    pub pace: Pace,
    pub mark: Option<u64>,
}

/// How fast a player may go.
#[skip_serializing_none]
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// The farthest in one tick.
    pub max_step: Option<f32>,
    /// The farthest in a tick on average. There is then a `max_step` too.
    pub max_speed: Option<f32>,
}

/// A position with its elevation.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// Why a player's message was refused.
#[derive(Clone, Serialize, Deserialize)]
pub struct Refused {
    pub cause: Error,
    pub seq: Option<u64>,
    /// For a move: where the entity really is.
    pub at: Option<Place>,
}

impl From<Error> for Refused {
    fn from(cause: Error) -> Self {
        Self { cause, seq: None, at: None }
    }
}

impl Place {
    pub fn new(Point { x, y }: Point, z: f32) -> Self {
        Self { x, y, z }
    }

    pub(super) fn point(self) -> Point {
        Point::new(self.x, self.y)
    }

    pub(super) fn distance(self, to: Self) -> f32 {
        let [dx, dy, dz] = [to.x - self.x, to.y - self.y, to.z - self.z];
        (dx * dx + dy * dy + dz * dz).sqrt()
    }
}

impl Move {
    pub fn check(&self) -> Result<()> {
        let entity = Entity::at(self.x, self.y).with_z(self.z.unwrap_or(0.0));
        entity.with_facing(self.facing.unwrap_or(0.0)).check().map_err(Error::invalid)
    }

    pub(super) fn place(&self, from: Place) -> Place {
        Place { x: self.x, y: self.y, z: self.z.unwrap_or(from.z) }
    }

    /// With what it leaves as `earlier` set it.
    pub(super) fn after(self, earlier: Option<Self>) -> Self {
        let Self { z, facing, seq, .. } = earlier.unwrap_or_default();
        Self { z: self.z.or(z), facing: self.facing.or(facing), seq: self.seq.or(seq), ..self }
    }

    /// Whether a straight step from `from` is within `max_step`.
    pub fn is_short_from(&self, from: Place) -> bool {
        self.pace.max_step.is_none_or(|most| self.is_within(from.distance(self.place(from)), most))
    }

    pub(super) fn is_within(&self, length: f32, limit: f32) -> bool {
        // A step of just that length may come out longer by the rounding of its two ends.
        length <= limit + 2.0 * f32::EPSILON * (self.x.abs().max(self.y.abs()) + limit)
    }

    pub fn refused(&self, cause: Error, at: Option<Place>) -> Refused {
        Refused { cause, seq: self.seq, at }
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
