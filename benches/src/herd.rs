//! The seeded entities of a load, and their movement. None of this is timed.

use std::f32::consts::TAU;

use fastrand::Rng;

use crate::load::{Ground, Load, Motion, Variation, Views};

pub type Xy = [f32; 2];

pub const BAND: f32 = 10.0;
/// The first that walks in `Motion::Few`. It is a pet, a unit, and in a party and a team.
const FIRST_WALKER: usize = 21;
/// The chance at each tick that an entity picks a new direction, or rests.
const TURN_CHANCE: f32 = 0.02;
/// The chance at each tick of `Motion::Churn` that an entity jumps, and that it respawns.
const CHURN_CHANCE: f32 = 0.005;

/// An observer's view.
#[derive(Clone, Copy)]
pub struct Sight {
    /// The observer's index among the entities.
    pub id: u32,
    /// Half the side of a square, or the radius of a circle.
    pub reach: f32,
    pub round: bool,
}

impl Sight {
    #[inline(always)]
    pub fn covers<const D: usize>(self, from: [f32; D], to: [f32; D], staying: bool) -> bool {
        let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
        let reach = self.reach + f32::from(staying) * BAND;
        if self.round {
            let rest = (2..D).map(|axis| to[axis] - from[axis]);
            rest.fold(dx * dx + dy * dy, |sum, dz| sum + dz * dz) <= reach * reach
        } else {
            (dx.abs() <= reach) & (dy.abs() <= reach)
        }
    }
}

/// The box that an entity stays in.
#[derive(Clone, Copy)]
struct Bounds {
    corner: Xy,
    size: Xy,
}

impl Bounds {
    fn square(corner: Xy, side: f32) -> Self {
        Self { corner, size: [side; 2] }
    }

    fn random_point(self, rng: &mut Rng) -> Xy {
        [0, 1].map(|axis| self.corner[axis] + self.size[axis] * rng.f32())
    }

    fn clamp(self, at: Xy) -> Xy {
        [0, 1].map(|axis| at[axis].clamp(self.corner[axis], self.corner[axis] + self.size[axis]))
    }
}

/// Entities by index. The peers work on those; `aoi-core` is given `ids`.
pub struct Herd {
    pub load: Load,
    pub ids: Vec<u64>,
    pub positions: Vec<Xy>,
    /// The same with z, if the load is in space.
    pub in_space: Vec<[f32; 3]>,
    pub sights: Vec<Sight>,
    /// Those that moved in the last `advance`, ascending.
    pub movers: Vec<u32>,
    /// Those that it removed and added again.
    pub respawned: Vec<u32>,
    bounds: Vec<Bounds>,
    steps: Vec<Xy>,
    climbs: Vec<f32>,
    rng: Rng,
}

impl Herd {
    pub fn new(load: Load) -> Self {
        let mut rng = Rng::with_seed(1);
        let (bounds, positions) = place(load, &mut rng);
        let id = |index: u64| match load.variation {
            Variation::IdStride(stride) => index * stride,
            // As an entity system makes them: a generation above an index, with gaps.
            _ => (1 + index % 3) << 32 | (100 + 7 * index),
        };
        let sight = |id: u32| {
            let reach = match load.views {
                Views::Squares | Views::Circles => 100.0,
                Views::MixedCircles => 80.0 + 10.0 * (id % 5) as f32,
                Views::WildCircles if id.is_multiple_of(2_000) => 2_000.0,
                Views::WildCircles => 30.0 + 120.0 * rng.f32(),
            };
            Sight { id, reach, round: load.views != Views::Squares }
        };
        let side = if let Ground::Cube(side) = load.ground { Some(side) } else { None };
        let mut heights = Rng::with_seed(2);
        let in_space = positions.iter().filter_map(|&[x, y]| Some([x, y, side? * heights.f32()]));
        Self {
            load,
            in_space: in_space.collect(),
            climbs: vec![0.0; load.entities],
            ids: (0..load.entities as u64).map(id).collect(),
            positions,
            sights: (0..load.observers as u32).map(sight).collect(),
            movers: Vec::new(),
            respawned: Vec::new(),
            bounds,
            steps: (0..load.entities).map(|index| step(load, index, &mut rng)).collect(),
            rng,
        }
    }

    pub fn advance(&mut self) {
        self.movers.clear();
        self.respawned.clear();
        for index in 0..self.load.entities {
            let luck = match self.load.motion {
                Motion::Churn(_) | Motion::Respawn(_) => self.rng.f32(),
                _ => 1.0,
            };
            let next = if self.load.motion == Motion::Teleport {
                self.bounds[index].random_point(&mut self.rng)
            } else if luck < 2.0 * CHURN_CHANCE {
                self.beside_another()
            } else {
                self.walk(index)
            };
            let respawns = if let Motion::Respawn(_) = self.load.motion { 2.0 } else { 1.0 };
            if luck < respawns * CHURN_CHANCE {
                self.respawned.push(index as u32);
            } else if next != self.positions[index] {
                self.movers.push(index as u32);
            }
            self.positions[index] = next;
            if let Ground::Cube(side) = self.load.ground {
                self.climb(index, side);
            }
        }
    }

    /// The positions in two dimensions or in three.
    #[inline(always)]
    pub fn points<const D: usize>(&self) -> &[[f32; D]] {
        if D == 3 { self.in_space.as_flattened() } else { self.positions.as_flattened() }
            .as_chunks()
            .0
    }

    fn climb(&mut self, index: usize, side: f32) {
        let ([x, y], climb) = (self.positions[index], &mut self.climbs[index]);
        if *climb == 0.0 || self.rng.f32() < TURN_CHANCE {
            *climb = step(self.load, index, &mut self.rng)[0];
        }
        if !(0.0..=side).contains(&(self.in_space[index][2] + *climb)) {
            *climb = -*climb;
        }
        self.in_space[index] = [x, y, self.in_space[index][2] + *climb];
        // It may be held against a wall in the plane.
        if self.movers.last() != Some(&(index as u32)) {
            self.movers.push(index as u32);
        }
    }

    /// Landing there keeps the crowds as dense as they were.
    fn beside_another(&mut self) -> Xy {
        let other = self.rng.usize(..self.load.entities);
        self.bounds[other].clamp(self.positions[other].map(|at| at + 20.0 * self.rng.f32() - 10.0))
    }

    fn walk(&mut self, index: usize) -> Xy {
        if self.rng.f32() < TURN_CHANCE {
            self.steps[index] = step(self.load, index, &mut self.rng);
        }
        let step = &mut self.steps[index];
        let wanted = [0, 1].map(|axis| self.positions[index][axis] + step[axis]);
        let reached = self.bounds[index].clamp(wanted);
        for axis in (0..2).filter(|&axis| reached[axis] != wanted[axis]) {
            step[axis] = -step[axis];
        }
        reached
    }
}

/// Each entity's bounds and first position.
fn place(load: Load, rng: &mut Rng) -> (Vec<Bounds>, Vec<Xy>) {
    let whole = match load.ground {
        Ground::Square(side) | Ground::Hubs(side) | Ground::Cube(side) => {
            Bounds::square([0.0; 2], side)
        }
        Ground::TwoSquares(side) => Bounds::square([-5e6, 0.0], side),
        Ground::Towns => Bounds::square([0.0; 2], 200_000.0),
        Ground::Line(length) => Bounds { corner: [0.0; 2], size: [0.0, length] },
    };
    let inland = Bounds::square([600.0; 2], whole.size[0] - 1_200.0);
    let centres: Vec<_> = (0..20).map(|_| inland.random_point(rng)).collect();
    let entity = |index: usize| {
        let bounds = match load.ground {
            Ground::Towns if index % 2 == 1 => Bounds::square(centres[index / 2 % 20], 600.0),
            Ground::TwoSquares(side) if index % 2 == 1 => Bounds::square([5e6, 0.0], side),
            _ => whole,
        };
        let position = match load.ground {
            // A sum of three is densest at the middle, and reaches 600 from it.
            Ground::Hubs(_) if index % 18 < 12 => {
                centres[index % 18].map(|at| at + 400.0 * (rng.f32() + rng.f32() + rng.f32() - 1.5))
            }
            _ => bounds.random_point(rng),
        };
        (bounds, position)
    };
    (0..load.entities).map(entity).unzip()
}

/// How far an entity goes at each tick until it next turns; zero if it rests.
fn step(load: Load, index: usize, rng: &mut Rng) -> Xy {
    let walks = match load.motion {
        Motion::Walk(share) | Motion::Churn(share) | Motion::Respawn(share) => rng.f32() < share,
        Motion::Few(count) => (FIRST_WALKER..FIRST_WALKER + count).contains(&index),
        Motion::Teleport | Motion::Spawn | Motion::Removal => false,
    };
    let [least, most] = load.speed;
    let speed = f32::from(walks) * (least + (most - least) * rng.f32());
    let (sin, cos) = (TAU * rng.f32()).sin_cos();
    [speed * cos, speed * sin]
}
