//! The seeded entities of a load, and their movement. None of this is timed.

use std::f32::consts::TAU;

use fastrand::Rng;

use crate::load::{Ground, Load, Motion};

pub type Xy = [f32; 2];

pub const BAND: f32 = 10.0;

#[derive(Clone, Copy)]
pub struct Sight {
    pub id: u32,
    /// Half the side of a square, or the radius of a circle.
    pub reach: f32,
    pub round: bool,
}

impl Sight {
    #[inline(always)]
    pub fn covers(self, from: Xy, to: Xy, staying: bool) -> bool {
        let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
        let reach = self.reach + f32::from(staying) * BAND;
        if self.round {
            dx * dx + dy * dy <= reach * reach
        } else {
            (dx.abs() <= reach) & (dy.abs() <= reach)
        }
    }
}

/// The box that an entity stays in.
#[derive(Clone, Copy)]
struct Pen {
    corner: Xy,
    size: Xy,
}

pub struct Herd {
    pub load: Load,
    pub positions: Vec<Xy>,
    pub sights: Vec<Sight>,
    /// Those that move at every tick, ascending.
    pub movers: Vec<u32>,
    /// By mover.
    walks: Vec<(Xy, Pen)>,
    rng: Rng,
}

impl Herd {
    pub fn new(load: Load) -> Self {
        let mut rng = Rng::with_seed(1);
        let square = |corner, side| Pen { corner, size: [side; 2] };
        let map = square([0.0; 2], 200_000.0);
        let towns: Vec<_> = (0..20).map(|_| square(map.spot(&mut rng), 600.0)).collect();
        let pen = |id: usize| match load.ground {
            Ground::Square(side) => square([0.0; 2], side),
            Ground::Towns if id.is_multiple_of(2) => map,
            Ground::Towns => towns[id / 2 % towns.len()],
            Ground::TwoSquares(side) => {
                square([if id.is_multiple_of(2) { -5e6 } else { 5e6 }, 0.0], side)
            }
            Ground::Line(length) => Pen { corner: [0.0; 2], size: [0.0, length] },
        };
        let positions = (0..load.entities).map(|id| pen(id).spot(&mut rng)).collect();

        let observers = sample(&mut rng, load.entities, load.observers);
        let sight = |(index, &id): (usize, &u32)| match load.ground {
            Ground::Towns if index % 2_000 == 0 => Sight { id, reach: 2_000.0, round: true },
            Ground::Towns => Sight { id, reach: 30.0 + 120.0 * rng.f32(), round: true },
            _ => Sight { id, reach: 100.0, round: false },
        };
        let sights = observers.iter().enumerate().map(sight).collect();

        let share = if let Motion::Walk(share) = load.motion { share } else { 1.0 };
        let movers = sample(&mut rng, load.entities, (load.entities as f32 * share) as usize);
        let walks = movers.iter().map(|&id| (velocity(&mut rng), pen(id as usize))).collect();
        Self { load, positions, sights, movers, walks, rng }
    }

    pub fn advance(&mut self) {
        for (&id, (step, pen)) in self.movers.iter().zip(&mut self.walks) {
            let at = &mut self.positions[id as usize];
            if self.load.motion == Motion::Teleport {
                *at = pen.spot(&mut self.rng);
                continue;
            }
            if self.rng.f32() < 0.02 {
                *step = velocity(&mut self.rng);
            }
            for axis in 0..2 {
                let wanted = at[axis] + step[axis];
                at[axis] = wanted.clamp(pen.corner[axis], pen.corner[axis] + pen.size[axis]);
                if at[axis] != wanted {
                    step[axis] = -step[axis];
                }
            }
        }
    }
}

impl Pen {
    fn spot(self, rng: &mut Rng) -> Xy {
        [0, 1].map(|axis| self.corner[axis] + self.size[axis] * rng.f32())
    }
}

fn velocity(rng: &mut Rng) -> Xy {
    let (speed, (sin, cos)) = (0.5 + 1.5 * rng.f32(), (TAU * rng.f32()).sin_cos());
    [speed * cos, speed * sin]
}

fn sample(rng: &mut Rng, of: usize, count: usize) -> Vec<u32> {
    let mut ids = rng.choose_multiple(0..of as u32, count);
    ids.sort_unstable();
    ids
}
