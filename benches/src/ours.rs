//! `aoi-core`, through its public API.

use aoi_core::{CellSize, Config, Diff, Entity, Error, Rules, View, World};

use crate::engine::{Digest, Engine};
use crate::herd::{BAND, Herd, Sight};
use crate::load::{Ground, Motion, Reads, Twist};
use crate::walls::Tiles;

pub struct Ours {
    world: World,
    id_stride: u64,
    threads: Option<rayon::ThreadPool>,
}

impl Ours {
    pub fn new(herd: &Herd, threads: usize, tiles: &Tiles) -> Result<Self, Error> {
        let load = herd.load;
        let cell = if let Twist::Cell(side) = load.twist { side } else { 16.0 };
        let mut world = World::with_config(Config::new().with_cell(CellSize::new(cell, cell)?))?;
        world.reserve(load.entities, 0)?;
        if let (Twist::Walls, Ground::Square(side)) = (load.twist, load.ground) {
            tiles.stretch_over(side, &mut world)?;
        }
        let id_stride = if let Twist::IdStride(stride) = load.twist { stride } else { 1 };
        let pool =
            || rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads");
        let mut ours = Self { world, id_stride, threads: (threads > 1).then(pool) };
        ours.spawn(herd)?;
        Ok(ours)
    }

    fn spawn(&mut self, herd: &Herd) -> Result<(), Error> {
        let mut sights = herd.sights.iter().peekable();
        for (id, &[x, y]) in (0..).zip(&herd.positions) {
            let sight = sights.next_if(|sight| sight.id == id);
            let entity =
                sight.map_or(Entity::at(x, y), |&sight| Entity::at(x, y).with_view(view(sight)));
            self.world
                .insert(u64::from(id) * self.id_stride, twisted(entity, id, herd.load.twist))?;
        }
        Ok(())
    }

    fn stage(&mut self, herd: &Herd) -> Result<(), Error> {
        let churns = matches!(herd.load.motion, Motion::Spawn | Motion::Removal);
        if churns && self.world.is_empty() {
            return self.spawn(herd);
        }
        for &id in &herd.movers {
            let ([x, y], id) = (herd.positions[id as usize], u64::from(id) * self.id_stride);
            if churns { self.world.remove(id)? } else { self.world.move_to(id, (x, y))? }
        }
        Ok(())
    }
}

impl Engine for Ours {
    fn tick(&mut self, herd: &Herd, digest: &mut Digest) {
        self.stage(herd).expect("the load is valid");
        let world = &mut self.world;
        let read = |diff: Diff<'_>| {
            let (observer, mut sums) = (diff.observer(), *digest);
            diff.leave().for_each(|id| sums.leave(observer, id));
            diff.enter().for_each(|seen| sums.enter(observer, seen.id));
            *digest = sums;
        };
        match &self.threads {
            Some(pool) => pool.install(|| world.tick_parallel(read)),
            None => world.tick(read),
        };
        match herd.load.reads {
            Reads::Nothing => {}
            Reads::VisibleSets => world.for_each_pair(|id, seen| digest.read(id, seen.id)),
            Reads::WatchersOfMovers => {
                for id in herd.movers.iter().map(|&id| id.into()) {
                    world.for_each_watcher(id, |watcher| digest.read(watcher, id));
                }
            }
        }
    }
}

fn view(Sight { reach, round, .. }: Sight) -> View {
    if round { View::circle(reach) } else { View::rect(2.0 * reach, 2.0 * reach) }.with_band(BAND)
}

fn twisted(entity: Entity, id: u32, twist: Twist) -> Entity {
    match (twist, entity.view()) {
        // A quarter are on a second layer that half can see. All have bodies, and half are in
        // parties of five. Five are landmarks and five are global.
        (Twist::Rules, _) => entity
            .with_layers(if id.is_multiple_of(4) { 2 } else { 1 })
            .with_rules(Rules::new().with_layers(if id % 8 < 4 { 3 } else { 1 }))
            .with_radius([0.5, 1.0, 3.0][id as usize % 3])
            .with_group((id % 10 < 5).then_some((id / 10).into()))
            .with_seen_from((id % 2_000 == 1).then_some(800.0))
            .with_global(id % 2_000 == 2),
        (Twist::Landmark, _) => entity.with_seen_from((id == 0).then_some(5_000.0)),
        (Twist::Walls, Some(view)) => entity.with_view(view.with_line_of_sight(true)),
        (Twist::Cap(cap), _) => entity.with_rules(Rules::new().with_max_visible(Some(cap))),
        _ => entity,
    }
}
