//! A server's interest step, from `Transform` to `ClientVisibility`, beside what games write today.

use std::time::{Duration, Instant};

use aoi_replicon::{InterestPlugin, InterestSystems, Sight, View, Watching};
use bevy::ecs::entity::EntityHashSet;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use fastrand::Rng;

const CLIENTS: usize = 200;
const ENTITIES: usize = 10_000;
const SIDE: f32 = 2_800.0;
const RADIUS: f32 = 100.0;
const BAND: f32 = 10.0;
const TICKS_PER_TURN: u32 = 10;
const WARM_TURNS: u32 = 3;
const TIMED_TURNS: u32 = 10;

#[derive(Component)]
struct Step(Vec3);

#[derive(Resource)]
struct Walking {
    share: f32,
    rng: Rng,
}

impl Walking {
    fn step(&mut self) -> Step {
        let step = Vec3::new(3.0 * self.rng.f32() - 1.5, 0.0, 3.0 * self.rng.f32() - 1.5);
        Step(if self.rng.f32() < self.share { step } else { Vec3::ZERO })
    }
}

/// Each engine's entities are in other tables, so only a list gives them all the same order.
#[derive(Resource)]
struct Units(Vec<Entity>);

fn walk(
    units: Res<Units>,
    mut walking: ResMut<Walking>,
    mut walkers: Query<(&mut Transform, &mut Step)>,
) {
    for &unit in &units.0 {
        let (mut transform, mut step) = walkers.get_mut(unit).expect("it is spawned");
        if walking.rng.f32() < 0.02 {
            *step = walking.step();
        }
        if step.0 != Vec3::ZERO {
            transform.translation += step.0;
        }
    }
}

/// Hides an entity until a peer shows it.
#[derive(Component)]
#[component(immutable)]
struct Hidden;

impl VisibilityFilter for Hidden {
    type ClientComponent = AuthorizedClient;
    type Scope = Entity;

    fn is_visible(&self, _: Entity, _: Option<&AuthorizedClient>) -> bool {
        false
    }
}

#[derive(Component, Default)]
struct Sees(EntityHashSet);

/// It is filled anew at each tick, and keeps the positions beside the entities. With one vast
/// cell it is the loop over clients and entities.
#[derive(Resource)]
struct Grid {
    cell: f32,
    cells: HashMap<IVec2, Vec<(Entity, Vec2)>>,
}

fn peer(
    mut grid: ResMut<Grid>,
    registry: Res<FilterRegistry>,
    units: Query<(Entity, &Transform)>,
    mut clients: Query<(&Watching, &mut Sees, &mut ClientVisibility)>,
    mut now: Local<EntityHashSet>,
) {
    let Grid { cell, cells } = &mut *grid;
    let per_unit = 1.0 / *cell;
    let key = |at: Vec2| ((at + SIDE) * per_unit).as_ivec2();
    cells.values_mut().for_each(Vec::clear);
    for (unit, transform) in &units {
        let at = transform.translation.xz();
        cells.entry(key(at)).or_default().push((unit, at));
    }
    let bit = registry.get_bit::<Hidden>().expect("it is added");
    for (player, mut sees, mut visibility) in &mut clients {
        let eye = units.get(player.0).expect("it is spawned").1.translation.xz();
        let (min, max) = (key(eye - RADIUS - BAND), key(eye + RADIUS + BAND));
        now.clear();
        for near in (min.y..=max.y).flat_map(|y| (min.x..=max.x).map(move |x| IVec2::new(x, y))) {
            for &(unit, at) in cells.get(&near).into_iter().flatten() {
                let distance = at.distance_squared(eye);
                if distance > (RADIUS + BAND).powi(2) {
                    continue;
                }
                if sees.0.remove(&unit) {
                    now.insert(unit);
                } else if distance <= RADIUS * RADIUS {
                    now.insert(unit);
                    visibility.set(unit, bit, true);
                }
            }
        }
        sees.0.iter().for_each(|&unit| visibility.set(unit, bit, false));
        std::mem::swap(&mut sees.0, &mut now);
    }
}

#[derive(Resource)]
struct Clock {
    start: Instant,
    total: Duration,
}

/// A server with the plugin, or else with a peer that has this cell.
fn new_server(cell: Option<f32>, share: f32) -> App {
    let mut app = App::new();
    let replicon = RepliconPlugins.set(ServerPlugin::new(PostUpdate));
    app.add_plugins((MinimalPlugins, StatesPlugin, replicon));
    match cell {
        None => app.add_plugins(InterestPlugin::default()),
        Some(cell) => app
            .insert_resource(Grid { cell, cells: default() })
            .add_visibility_filter::<Hidden>()
            .add_systems(PostUpdate, peer.in_set(InterestSystems)),
    };
    let start = |mut clock: ResMut<Clock>| clock.start = Instant::now();
    let stop = |mut clock: ResMut<Clock>| clock.total = clock.total + clock.start.elapsed();
    app.insert_resource(Clock { start: Instant::now(), total: Duration::ZERO })
        .add_systems(Update, walk)
        .add_systems(PostUpdate, start.after(ServerSystems::IncrementTick).before(InterestSystems))
        .add_systems(PostUpdate, stop.after(InterestSystems).before(ServerSystems::Send))
        .finish();

    let world = app.world_mut();
    world.resource_mut::<NextState<ServerState>>().set(ServerState::Running);
    let mut walking = Walking { share, rng: Rng::with_seed(1) };
    let mut units = Vec::new();
    for _ in 0..ENTITIES {
        let place = Transform::from_xyz(SIDE * walking.rng.f32(), 0.0, SIDE * walking.rng.f32());
        let mut unit = world.spawn((Replicated, place, walking.step()));
        if cell.is_some() {
            unit.insert(Hidden);
        }
        units.push(unit.id());
    }
    for &player in &units[..CLIENTS] {
        world.entity_mut(player).insert(Sight(View::circle(RADIUS).with_band(BAND)));
        world.spawn((
            ConnectedClient { max_size: 1200 },
            AuthorizedClient,
            Watching(player),
            Sees::default(),
        ));
    }
    app.insert_resource(walking).insert_resource(Units(units));
    app
}

/// A sum over all pairs of a client and a unit that it gets.
fn digest(world: &mut World) -> usize {
    let mut clients = world.query::<(&Watching, &ClientVisibility)>();
    let units = &world.resource::<Units>().0;
    let sum = |(player, visibility): (&Watching, &ClientVisibility)| {
        let shown = (0..ENTITIES).filter(|&at| visibility.get(units[at]) == default());
        shown.map(|at| at * at).sum::<usize>()
            * (1 + units.iter().position(|&it| it == player.0).unwrap_or(0))
    };
    clients.iter(world).map(sum).sum()
}

fn main() {
    let engines = [
        ("aoi-replicon", None),
        ("loop", Some(1e9)),
        ("hash grid, cell 55", Some(55.0)),
        ("hash grid, cell 110", Some(110.0)),
        ("hash grid, cell 220", Some(220.0)),
    ];
    for share in [0.3, 1.0] {
        let mut servers = engines.map(|(_, cell)| new_server(cell, share));
        for turn in 0..WARM_TURNS + TIMED_TURNS {
            let digests = servers.each_mut().map(|server| {
                if turn == WARM_TURNS {
                    server.world_mut().resource_mut::<Clock>().total = Duration::ZERO;
                }
                for _ in 0..TICKS_PER_TURN {
                    server.update();
                    server.world_mut().resource_mut::<ServerMessages>().drain_sent().for_each(drop);
                }
                digest(server.world_mut())
            });
            assert!(
                digests.iter().all(|&it| it == digests[0] && it > 0),
                "the views differ: {digests:?}"
            );
        }
        println!(
            "\n{CLIENTS} clients, {ENTITIES} entities, {:.0}% walking: mean ms, and its ratio",
            100.0 * share
        );
        let means = servers.map(|server| {
            server.world().resource::<Clock>().total / (TIMED_TURNS * TICKS_PER_TURN)
        });
        for ((name, _), mean) in engines.into_iter().zip(means) {
            println!(
                "  {name:<22}{:>8.3}{:>8.2}",
                1e3 * mean.as_secs_f64(),
                mean.div_duration_f64(means[0])
            );
        }
    }
}
