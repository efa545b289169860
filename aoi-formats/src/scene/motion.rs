//! How a scene's entities move by themselves.

use std::sync::Arc;

use anyhow::{Result, ensure};
use aoi_core::{Point, Rect, World};
use fastrand::Rng;
use serde::Deserialize;

use crate::geometry::is_in_wall;

/// Speeds are in units a tick.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Motion {
    /// Without a `patrol`, it wanders at this speed.
    #[serde(default)]
    speed: f32,
    /// The points that it walks between, round and round.
    #[serde(default)]
    patrol: Arc<[[f32; 2]]>,
    /// While it sees the player, it runs at the player at this speed.
    chase: Option<f32>,
}

impl Motion {
    pub fn check(&self) -> Result<()> {
        let valid = |value: f32| value.abs() <= aoi_core::MAX_COORDINATE;
        let mut speeds = [self.speed].into_iter().chain(self.chase);
        ensure!(
            speeds.all(|speed| speed >= 0.0 && valid(speed)),
            "a speed in `motion` must be from 0 to 16777216"
        );
        ensure!(
            self.patrol.as_flattened().iter().all(|&at| valid(at)),
            "a point in `motion.patrol` must be within 16777216 of 0"
        );
        Ok(())
    }
}

#[derive(Clone)]
pub(super) struct Mover {
    id: u64,
    motion: Motion,
    /// A wanderer heads back once it is outside.
    area: Option<Rect>,
    /// In degrees.
    heading: f32,
    next_stop: usize,
}

/// All who move.
#[derive(Clone)]
pub(crate) struct Movers {
    pub(super) all: Vec<Mover>,
    pub(super) rng: Rng,
}

impl Movers {
    pub fn is_still(&self) -> bool {
        self.all.is_empty()
    }

    pub fn stage(&mut self, world: &mut World, player: Option<u64>) {
        let (watchers, player) =
            player.map_or_else(Default::default, |id| (world.watchers(id), world.seen(id)));
        for mover in &mut self.all {
            let Some(at) = world.seen(mover.id).map(|it| it.position) else { continue };
            let chase = mover
                .motion
                .chase
                .zip(player)
                .filter(|_| watchers.binary_search(&mover.id).is_ok());
            let distance = match chase {
                Some((speed, player)) => mover.aim(at, player.position, speed),
                None => mover.roam(at, &mut self.rng),
            };
            if distance > 0.0
                && !Self::walk(world, mover.id, at, mover.heading, distance)
                && chase.is_none()
            {
                mover.heading = 360.0 * self.rng.f32();
            }
        }
    }

    /// Turns `id` and steps it forward. Returns false if a wall or the end of space is in the way.
    pub fn walk(world: &mut World, id: u64, from: Point, heading: f32, distance: f32) -> bool {
        let (sin, cos) = heading.to_radians().sin_cos();
        let to = Point::new(from.x + distance * cos, from.y + distance * sin);
        let clear = !is_in_wall(world, to) || is_in_wall(world, from);
        world.turn_to(id, heading).is_ok() && clear && world.move_to(id, to).is_ok()
    }
}

impl Mover {
    pub fn new(id: u64, motion: Motion, area: Option<[f32; 4]>, rng: &mut Rng) -> Self {
        let area = area.map(|[x, y, w, h]| Rect::new(x, y, w, h));
        Self { id, motion, area, heading: 360.0 * rng.f32(), next_stop: 0 }
    }

    /// Heads for `goal`, and returns how far to go.
    fn aim(&mut self, at: Point, goal: Point, speed: f32) -> f32 {
        self.heading = (goal.y - at.y).atan2(goal.x - at.x).to_degrees();
        speed.min(at.distance(goal))
    }

    fn roam(&mut self, at: Point, rng: &mut Rng) -> f32 {
        let speed = self.motion.speed;
        if let Some(&stop) = self.motion.patrol.get(self.next_stop) {
            if at.distance(stop.into()) <= speed {
                self.next_stop = (self.next_stop + 1) % self.motion.patrol.len();
            }
            return self.aim(at, stop.into(), speed);
        }
        if let Some(area) = self.area.filter(|area| !area.contains(at)) {
            return self.aim(
                at,
                Point::new(area.x + area.w * rng.f32(), area.y + area.h * rng.f32()),
                speed,
            );
        }
        if rng.f32() < 0.03 {
            self.heading = 360.0 * rng.f32();
        }
        speed
    }
}
