//! `aoi-core`, through its public API.

use aoi_core::{CellSize, Config, Diff, Entity, Error, Handle, Rules, View, World};
use rustc_hash::FxHashMap;

use crate::engine::{Digest, Engine};
use crate::herd::{BAND, Herd, Sight};
use crate::load::{Ground, Motion, Reads, Variation};
use crate::outbox::Outbox;
use crate::walls::Tiles;

/// Farther than the map of any load that jumps is wide.
const JUMP: f32 = 10_000.0;
const ZONES: usize = 1_000;
/// A U, 120 across.
const ZONE: [[f32; 2]; 8] = [
    [-60.0, -60.0],
    [60.0, -60.0],
    [60.0, 60.0],
    [20.0, 60.0],
    [20.0, -20.0],
    [-20.0, -20.0],
    [-20.0, 60.0],
    [-60.0, 60.0],
];

pub struct Ours {
    world: World,
    /// By index, unless the load moves by id.
    handles: Vec<Handle>,
    threads: Option<rayon::ThreadPool>,
    outbox: Outbox,
    /// Each observer's place in the outbox.
    clients: FxHashMap<u64, u32>,
}

impl Ours {
    pub fn new(herd: &Herd, threads: usize, tiles: &Tiles) -> Result<Self, Error> {
        let load = herd.load;
        let cell = if let Variation::Cell(side) = load.variation { side } else { 16.0 };
        let mut world = World::with_config(Config::new().with_cell(CellSize::new(cell, cell)?))?;
        if let (Variation::Walls, Ground::Square(side)) = (load.variation, load.ground) {
            tiles.stretch_over(side, &mut world)?;
        }
        let pool =
            || rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads");
        let mut ours = Self {
            world,
            handles: Vec::new(),
            threads: (threads > 1).then(pool),
            outbox: Outbox::default(),
            clients: FxHashMap::default(),
        };
        ours.add_all(herd)?;
        ours.add_others(herd)?;
        ours.play_past(herd)?;
        let by_id = matches!(
            load.variation,
            Variation::ById | Variation::IdStride(_) | Variation::Families
        );
        if !by_id && !load.is_in_space() {
            ours.handles = herd.ids.iter().filter_map(|&id| ours.world.handle(id)).collect();
        }
        if load.reads == Reads::Bytes {
            ours.outbox = Outbox::new(load.observers, ours.world.index_bound());
            ours.clients = herd.ids.iter().copied().zip(0..load.observers as u32).collect();
        }
        Ok(ours)
    }

    fn add_all(&mut self, herd: &Herd) -> Result<(), Error> {
        let mut ids = herd.ids.iter().enumerate();
        ids.try_for_each(|(index, &id)| self.world.insert(id, entity(herd, index)))
    }

    /// Those that are not in the herd. Their ids fall in its gaps.
    fn add_others(&mut self, herd: &Herd) -> Result<(), Error> {
        for (index, (&id, &[x, y])) in herd.ids.iter().zip(&herd.positions).enumerate() {
            match herd.load.variation {
                Variation::Families if index < herd.load.observers => {
                    let child = Entity::at(x, y).with_parent(Some(id));
                    (1..=2).try_for_each(|nth| self.world.insert(id + nth, child))?;
                }
                Variation::Zones if index >= herd.load.entities - ZONES => {
                    let zone = Entity::at(x, y).with_facing(index as f32).with_layers(0);
                    let zone = zone
                        .with_view(View::polygon().with_band(BAND))
                        .with_rules(Rules::new().with_sensor(true));
                    self.world.insert_with_points(id + 1, zone, &ZONE)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// What the world has been through before it is measured. It ends with the herd as it was.
    fn play_past(&mut self, herd: &Herd) -> Result<(), Error> {
        let world = &mut self.world;
        match herd.load.variation {
            Variation::LingerAfterJump => {
                let (id, [x, y]) = (herd.ids[0], herd.positions[0]);
                for position in [(x + JUMP, y + JUMP), (x, y)] {
                    world.tick(|_| {});
                    world.move_to(id, position)?;
                }
            }
            Variation::Spike(entities) => {
                let spike = Herd::new(herd.load.resized(entities));
                let mut visitors = herd.load.entities..entities;
                for index in visitors.clone() {
                    world.insert(spike.ids[index], entity(&spike, index))?;
                }
                world.tick(|_| {});
                visitors.try_for_each(|index| world.remove(spike.ids[index]))?;
                world.tick(|_| {});
                world.shrink_to_fit()?;
            }
            _ => {}
        }
        Ok(())
    }

    fn stage(&mut self, herd: &Herd) -> Result<(), Error> {
        if let Motion::Spawn | Motion::Removal = herd.load.motion {
            return match self.world.is_empty() {
                true => self.add_all(herd),
                false => herd.ids.iter().try_for_each(|&id| self.world.remove(id)),
            };
        }
        for index in herd.respawned.iter().map(|&index| index as usize) {
            self.world.remove(herd.ids[index])?;
            self.world.insert(herd.ids[index], entity(herd, index))?;
            self.handles[index] = self.world.handle(herd.ids[index]).expect("it was just added");
        }
        if !self.handles.is_empty() {
            let movers = herd.movers.iter().map(|&index| index as usize);
            return self.world.move_many(movers.map(|it| (self.handles[it], herd.positions[it])));
        }
        let parents =
            if herd.load.variation == Variation::Families { herd.load.observers } else { 0 };
        for index in herd.movers.iter().map(|&index| index as usize) {
            let (id, [x, y]) = (herd.ids[index], herd.positions[index]);
            match herd.in_space.get(index) {
                Some(&[.., z]) => self.world.move_to_3d(id, (x, y), z)?,
                None => self.world.move_to(id, (x, y))?,
            }
            if index < parents {
                (1..=2).try_for_each(|nth| self.world.move_to(id + nth, (x, y)))?;
            }
        }
        Ok(())
    }
}

impl Engine for Ours {
    fn tick(&mut self, herd: &Herd, digest: &mut Digest) {
        self.stage(herd).expect("the load is valid");
        let Self { world, threads, outbox, clients, .. } = self;
        outbox.clear();
        let read = |diff: Diff<'_>| {
            let observer = diff.observer();
            // A copy stays in registers.
            let mut sums = *digest;
            diff.leave().for_each(|id| sums.leave(observer, id));
            diff.enter().for_each(|seen| sums.enter(observer, seen.id));
            *digest = sums;
            if herd.load.reads == Reads::Bytes {
                let client = clients[&observer];
                diff.leave().for_each(|id| outbox.leave(client, id));
                diff.enter()
                    .for_each(|it| outbox.enter(client, it.id, [it.position.x, it.position.y]));
            }
        };
        match threads {
            Some(pool) => pool.install(|| world.tick_parallel(read)),
            None => world.tick(read),
        };
        match herd.load.reads {
            Reads::Nothing => {}
            Reads::Updates => match threads {
                Some(pool) => {
                    let parts =
                        pool.broadcast(|it| read_updates(world, it.index(), it.num_threads()));
                    parts.into_iter().for_each(|part| digest.merge(part));
                }
                None => digest.merge(read_updates(world, 0, 1)),
            },
            Reads::Bytes => {
                world.for_each_changed(|index, seen| {
                    outbox.encode_change(index, seen.id, [seen.position.x, seen.position.y]);
                });
                world.for_each_update(|updates| {
                    outbox.copy_changes(clients[&updates.observer()], updates.indices());
                });
            }
            Reads::VisibleSets => world.for_each_pair(|id, seen| digest.read(id, seen.id)),
            Reads::WatchersOfMovers => {
                for id in herd.movers.iter().map(|&index| herd.ids[index as usize]) {
                    world.for_each_watcher(id, |watcher| digest.read(watcher, id));
                }
            }
        }
    }

    fn outbox(&self) -> &Outbox {
        &self.outbox
    }
}

fn read_updates(world: &World, part: usize, parts: usize) -> Digest {
    let mut digest = Digest::default();
    world.for_each_update_in_part(part, parts, |updates| {
        let (observer, mut sums) = (updates.observer(), digest);
        updates.targets().for_each(|seen| sums.read(observer, seen.id));
        digest = sums;
    });
    digest
}

fn entity(herd: &Herd, index: usize) -> Entity {
    let [x, y] = herd.positions[index];
    let z = herd.in_space.get(index).map_or(0.0, |at| at[2]);
    let entity = as_target(Entity::at(x, y).with_z(z), herd, index);
    match herd.sights.get(index) {
        Some(&sight) => entity.with_view(view(herd, sight)).with_rules(rules(herd, index)),
        None => entity,
    }
}

fn as_target(entity: Entity, herd: &Herd, index: usize) -> Entity {
    let number = index as u64;
    match herd.load.variation {
        // A quarter are on a second layer, which half can see. All have bodies, and half are in
        // parties of five. One in 2,000 is a landmark, and one is global.
        Variation::Rules => entity
            .with_layers(if index.is_multiple_of(4) { 2 } else { 1 })
            .with_radius([0.5, 1.0, 3.0][index % 3])
            .with_group((index % 10 < 5).then_some(number / 10))
            .with_seen_from((index % 2_000 == 1).then_some(800.0))
            .with_global(index % 2_000 == 2),
        Variation::Landmark => entity.with_seen_from((index == 0).then_some(5_000.0)),
        Variation::TwoFloors => entity.with_z(40.0 * (index % 2) as f32),
        Variation::Stacked => entity.with_z(40.0 * (index / 100) as f32),
        Variation::Pets => entity.with_owner((index % 2 == 1).then(|| herd.ids[index - 1])),
        Variation::Units => entity.with_owner((index >= 8).then(|| herd.ids[index % 8])),
        Variation::Parties => entity.with_group(Some(number / 5)),
        Variation::ObserversInParties | Variation::Usual if index < herd.load.observers => {
            entity.with_group(Some(number / 5))
        }
        Variation::Owners | Variation::Usual if index >= herd.load.observers => entity
            .with_owner(index.is_multiple_of(2).then(|| herd.ids[index % herd.load.observers])),
        Variation::Teams => entity.with_group((index % 20 == 1).then_some(number / 20 % 2)),
        Variation::CapWithPriorities(_) => entity.with_priority((index % 3) as i32),
        Variation::Globals(count) => entity.with_global(index >= herd.load.entities - count),
        Variation::OneOwner => entity.with_owner((index > 0).then(|| herd.ids[0])),
        Variation::OneGroup => entity.with_group(Some(0)),
        Variation::Chains => {
            let is_root = index.is_multiple_of(Entity::MAX_FAMILY_DEPTH + 1);
            entity.with_parent((!is_root).then(|| herd.ids[index - 1]))
        }
        _ => entity,
    }
}

fn view(herd: &Herd, Sight { reach, round, .. }: Sight) -> View {
    let view = if round { View::circle(reach) } else { View::rect(2.0 * reach, 2.0 * reach) };
    let view = view.with_band(BAND);
    match (herd.load.variation, herd.load.ground) {
        (_, Ground::Cube(_)) => View::sphere(reach).with_band(BAND),
        (Variation::Walls, _) => view.with_line_of_sight(true),
        (Variation::TwoFloors | Variation::Stacked, _) => view.with_height(Some(5.0)),
        (Variation::ThinViews, Ground::Square(side)) => {
            let thickness = std::f32::consts::PI * reach * reach / side;
            View::rect(2.0 * side, thickness).with_band(thickness / 20.0)
        }
        _ => view,
    }
}

fn rules(herd: &Herd, index: usize) -> Rules {
    let rules = Rules::new();
    match herd.load.variation {
        Variation::Rules => rules.with_layers(if index % 8 < 4 { 3 } else { 1 }),
        Variation::Tiers => rules.with_tier(40.0, 2).with_tier(70.0, 4),
        Variation::Budget(most) => rules.with_max_updates(Some(most)),
        Variation::Cap(most) | Variation::CapWithPriorities(most) => {
            rules.with_max_visible(Some(most))
        }
        Variation::CapWithDwell(most) => rules.with_max_visible(Some(most)).with_dwell(3),
        Variation::Linger(ticks) => rules.with_linger(ticks),
        Variation::LingerAfterJump => rules.with_linger(5),
        Variation::Usual => rules.with_linger(10).with_max_updates(Some(20)),
        Variation::Parties | Variation::ObserversInParties => rules.with_group_sight(true),
        Variation::Teams => rules.with_group_sight(index % 20 == 1),
        _ => rules,
    }
}
