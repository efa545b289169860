//! A real server app and real client apps, beside a model that tests every pair.

use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::FRAC_PI_2;

use aoi_replicon::*;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

const RADIUS: i32 = 25;
const BAND: i32 = 5;
const SIGHT: Sight = Sight(View::circle(RADIUS as f32).with_band(BAND as f32));

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Number(u32);

/// `ChildOf` on the wire. Its own form would need all of Bevy built with serde.
#[derive(Serialize, Deserialize)]
struct Parent(u64);

impl From<ChildOf> for Parent {
    fn from(child: ChildOf) -> Self {
        Self(child.0.to_bits())
    }
}

impl From<Parent> for ChildOf {
    fn from(parent: Parent) -> Self {
        Self(Entity::from_bits(parent.0))
    }
}

/// It sends only when told to, so frames can pass with no tick.
fn new_app(plugin: Option<InterestPlugin>) -> App {
    let mut app = App::new();
    let server = ServerPlugin { tick_schedule: None, ..default() };
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(server)))
        .replicate::<Number>()
        .replicate_as::<ChildOf, Parent>();
    if let Some(plugin) = plugin {
        app.add_plugins(plugin);
    }
    app.finish();
    app
}

struct Server {
    app: App,
}

impl Server {
    fn new(up: Up) -> Self {
        let mut app = new_app(Some(InterestPlugin { up }));
        // The first frame always ticks.
        app.update();
        Self { app }
    }

    fn spawn(&mut self, number: u32, bundle: impl Bundle) -> Entity {
        self.app.world_mut().spawn((Replicated, Number(number), bundle)).id()
    }

    fn entity(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.app.world_mut().entity_mut(entity)
    }

    fn connect(&mut self, observer: Entity) -> App {
        let mut client = new_app(None);
        self.app.connect_client(&mut client);
        self.watch(&client, observer);
        client
    }

    fn watch(&mut self, client: &App, observer: Entity) {
        self.entity(**client.world().resource::<TestClientEntity>()).insert(Watching(observer));
    }

    fn tick(&mut self) {
        self.app.world_mut().resource_mut::<ServerTick>().increment();
        self.app.update();
    }

    /// The numbers that the client holds, once it has all that was sent.
    fn deliver(&mut self, client: &mut App) -> Vec<u32> {
        self.app.exchange_with_client(client);
        client.update();
        let mut numbers: Vec<_> =
            client.world_mut().query::<&Number>().iter(client.world()).map(|it| it.0).collect();
        numbers.sort_unstable();
        numbers
    }

    fn round(&mut self, client: &mut App) -> Vec<u32> {
        self.tick();
        self.deliver(client)
    }

    fn messages<M: Message>(&mut self) -> Vec<M> {
        self.app.world_mut().resource_mut::<Messages<M>>().drain().collect()
    }

    /// The entities that were rejected, which must all be for this cause.
    fn culprits(&mut self, cause: &str) -> Vec<Entity> {
        let rejected = self.messages::<Rejected>();
        assert!(rejected.iter().all(|it| it.cause.contains(cause)), "{rejected:?}");
        rejected.iter().map(|it| it.entity).collect()
    }
}

fn at(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}

struct Unit {
    entity: Entity,
    place: IVec2,
    layers: u32,
    /// The model's answer, for a player.
    sees: Option<BTreeSet<u32>>,
}

/// Gives how many entities the clients held, over all rounds.
fn play(seed: u64, up: Up) -> usize {
    let mut rng = Rng::with_seed(seed);
    let transform = |IVec2 { x, y }, height: f32| match up {
        Up::Y => Transform::from_xyz(x as f32, height, y as f32),
        Up::Z => Transform::from_xyz(x as f32, y as f32, height),
    };
    let mut server = Server::new(up);
    let mut units = BTreeMap::<u32, Unit>::new();
    let mut clients = Vec::<(App, u32)>::new();
    let mut heard = BTreeSet::new();
    let (mut numbers, mut held) = (0.., 0);

    for round in 0..150 {
        for _ in 0..rng.u32(0..3).min(units.len() as u32) {
            let number = *rng.choice(units.keys()).unwrap();
            server.entity(units.remove(&number).unwrap().entity).despawn();
        }
        while units.len() < 60 {
            let (number, place) =
                (numbers.next().unwrap(), IVec2::new(rng.i32(0..100), rng.i32(0..100)));
            let entity = server.spawn(number, transform(place, 0.0));
            let sees = (number % 5 == 0).then(BTreeSet::new);
            if sees.is_some() {
                server.entity(entity).insert(SIGHT);
            }
            units.insert(number, Unit { entity, place, layers: 1, sees });
        }
        if rng.bool() {
            server.app.update();
        }
        for unit in units.values_mut() {
            let mut entity = server.entity(unit.entity);
            match rng.u32(0..40) {
                0 => unit.place = IVec2::new(rng.i32(0..100), rng.i32(0..100)),
                1 => unit.layers = entity.insert(Layers(2)).get::<Layers>().unwrap().0,
                2..6 => (unit.layers, _) = (1, entity.remove::<Layers>()),
                6..25 => unit.place += IVec2::new(rng.i32(-4..=4), rng.i32(-4..=4)),
                _ => continue,
            }
            *entity.get_mut::<Transform>().unwrap() = transform(unit.place, 500.0 * rng.f32());
        }

        let players: Vec<_> =
            units.iter().filter(|it| it.1.sees.is_some()).map(|it| *it.0).collect();
        let player = *rng.choice(&players).unwrap();
        match rng.u32(0..6) {
            _ if clients.len() < 4 => clients.push((server.connect(units[&player].entity), player)),
            0 => {
                let (mut client, player) = clients.swap_remove(rng.usize(..4));
                server.app.disconnect_client(&mut client);
                if let Some(unit) = units.get(&player) {
                    clients.push((server.connect(unit.entity), player));
                }
            }
            1 => {
                let (client, watched) = &mut clients[rng.usize(..4)];
                server.watch(client, units[&player].entity);
                *watched = player;
            }
            _ => {}
        }
        server.tick();

        let mut pairs = BTreeSet::new();
        for number in players {
            let me = &units[&number];
            let is_seen = |(other, unit): &(&u32, &Unit)| {
                let reach = RADIUS + BAND * i32::from(me.sees.as_ref().unwrap().contains(other));
                **other != number
                    && unit.layers == 1
                    && unit.place.distance_squared(me.place) <= reach * reach
            };
            let sees: BTreeSet<_> = units.iter().filter(is_seen).map(|it| *it.0).collect();
            pairs.extend(sees.iter().map(|other| (me.entity, units[other].entity)));
            units.get_mut(&number).unwrap().sees = Some(sees);
        }
        for Left { observer, target, gone, .. } in server.messages() {
            assert!(heard.remove(&(observer, target)));
            assert_eq!(gone, server.app.world().get_entity(target).is_err());
        }
        for Entered { observer, target, .. } in server.messages() {
            assert!(heard.insert((observer, target)));
        }
        assert_eq!(heard, pairs, "seed {seed}, round {round}");

        for (client, player) in &mut clients {
            let mut expected = BTreeSet::new();
            if let Some(unit) = units.get(player) {
                expected.extend(unit.sees.iter().flatten().chain([&*player]));
            }
            assert_eq!(
                server.deliver(client),
                Vec::from_iter(expected.iter().copied()),
                "seed {seed}, round {round}"
            );
            held += expected.len();
        }
    }
    held
}

#[test]
fn clients_and_messages_agree_with_the_model() {
    for (seed, up) in [(1, Up::Y), (2, Up::Z), (3, Up::Y)] {
        assert!(play(seed, up) > 1_000);
    }
}

#[test]
fn each_rule_is_a_component() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT, Group(7)));
    let hidden = server.spawn(1, at(1.0));
    server.spawn(2, (at(1.0), Stealth(1)));
    let shown = server.spawn(3, at(900.0));
    server.spawn(4, (at(900.0), Global));
    server.spawn(5, (at(500.0), Owner(player), SIGHT));
    server.spawn(6, at(510.0));
    server.spawn(7, (at(900.0), Group(7)));
    server.spawn(8, (at(34.0), BodyRadius(10.0)));
    server.spawn(9, (at(200.0), SeenFrom(200.0), Priority(1)));
    server.spawn(10, (at(4.0), SeenWithin(3.0)));
    server.entity(player).insert((Hide(vec![hidden]), Show(vec![shown])));
    let mut client = server.connect(player);
    assert_eq!(server.round(&mut client), [0, 3, 4, 5, 6, 7, 8, 9]);

    server
        .entity(player)
        .remove::<(Hide, Show, Group)>()
        .insert(SightRules(Rules::new().with_detects(1)));
    assert_eq!(server.round(&mut client), [0, 1, 2, 4, 5, 6, 8, 9]);
    server.entity(player).insert(SightRules(Rules::new().with_max_visible(Some(1))));
    assert_eq!(server.round(&mut client), [0, 4, 5, 9]);
}

#[test]
fn a_cone_follows_the_rotation_and_height_is_the_axis_that_is_up() {
    let sight = Sight(View::cone(10.0, 60.0).with_height(Some(2.0)));
    for (up, axis, ahead) in [(Up::Y, Vec3::Y, Vec3::NEG_Z), (Up::Z, Vec3::Z, Vec3::X)] {
        let mut server = Server::new(up);
        let turn = Quat::from_axis_angle(axis, FRAC_PI_2);
        let player = server.spawn(0, (at(0.0), sight));
        for (number, place) in (1..).zip([ahead, turn * ahead, ahead + axis]) {
            server.spawn(number, Transform::from_translation(5.0 * place));
        }
        let mut client = server.connect(player);
        assert_eq!(server.round(&mut client), [0, 1]);
        server.entity(player).get_mut::<Transform>().unwrap().rotate(turn);
        assert_eq!(server.round(&mut client), [0, 2]);
    }
}

#[test]
fn a_polygon_is_in_the_observers_own_plane() {
    // A triangle in the quarter where both local axes are positive, and longer along the first.
    let corners = SightPolygon(vec![Vec2::ZERO, Vec2::new(20.0, 0.0), Vec2::new(0.0, 4.0)]);
    for (up, axis, second) in [(Up::Y, Vec3::Y, Vec3::Z), (Up::Z, Vec3::Z, Vec3::Y)] {
        let mut server = Server::new(up);
        let (turn, inside) = (Quat::from_axis_angle(axis, FRAC_PI_2), 10.0 * Vec3::X + second);
        let player = server.spawn(0, (at(0.0), Sight(View::polygon())));
        for (number, place) in (1..).zip([inside, turn * inside, inside - 2.0 * second]) {
            server.spawn(number, Transform::from_translation(place));
        }
        server.tick();
        assert_eq!(server.culprits("`view.points"), [player]);

        server.entity(player).insert(corners.clone());
        let mut client = server.connect(player);
        assert_eq!(server.round(&mut client), [0, 1]);
        server.entity(player).get_mut::<Transform>().unwrap().rotate(turn);
        assert_eq!(server.round(&mut client), [0, 2]);
    }
}

#[test]
fn a_child_is_seen_with_its_nearest_ancestor_in_the_world() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    let knight = server.spawn(1, at(100.0));
    let hand = server.app.world_mut().spawn((at(-99.0), ChildOf(knight))).id();
    let sword = server.spawn(2, (at(0.0), ChildOf(hand)));
    let mut client = server.connect(player);
    assert_eq!(server.round(&mut client), [0]);
    *server.entity(knight).get_mut().unwrap() = at(10.0);
    assert_eq!(server.round(&mut client), [0, 1, 2]);
    let entered: Vec<_> = server.messages::<Entered>().iter().map(|it| it.target).collect();
    assert_eq!(entered, [knight, sword]);

    // Neither change touches the sword itself.
    server.entity(hand).remove::<ChildOf>();
    assert_eq!(server.round(&mut client), [0, 1]);
    *server.entity(hand).get_mut().unwrap() = at(5.0);
    assert_eq!(server.round(&mut client), [0, 1, 2]);
}

#[test]
fn a_rider_stays_when_the_mount_that_he_has_left_goes_out_of_sight() {
    for rides in [0, 2] {
        let mut server = Server::new(Up::Y);
        let player = server.spawn(0, (at(0.0), SIGHT));
        let mount = server.spawn(1, at(5.0));
        let other = server.spawn(2, at(0.0));
        let saddle = server.spawn(3, (at(0.0), ChildOf(mount)));
        let rider = if rides == 0 { player } else { other };
        server.entity(rider).insert(ChildOf(saddle));
        let mut client = server.connect(player);
        assert_eq!(server.round(&mut client), [0, 1, 2, 3]);
        server.entity(rider).remove::<ChildOf>();
        *server.entity(mount).get_mut().unwrap() = at(100.0);
        server.entity(mount).get_mut::<Number>().unwrap().0 = 9;
        // The mount goes a tick late, and the client learns nothing new of it meanwhile.
        assert_eq!(server.round(&mut client), [0, 1, 2, 3]);
        assert_eq!(server.round(&mut client), [0, 2]);
    }
}

#[test]
fn rules_that_are_refused_hide_the_entity_and_its_children_until_they_are_mended() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    let rogue = server.spawn(1, at(1.0));
    server.spawn(2, (at(0.0), ChildOf(rogue)));
    let mut client = server.connect(player);
    assert_eq!(server.round(&mut client), [0, 1, 2]);
    server.entity(rogue).insert((Stealth(1), BodyRadius(-1.0)));
    assert_eq!(server.round(&mut client), [0]);
    server.entity(rogue).remove::<(Stealth, BodyRadius)>();
    assert_eq!(server.round(&mut client), [0, 1, 2]);
    server.entity(rogue).insert((Stealth(1), at(f32::NAN)));
    assert_eq!(server.round(&mut client), [0]);
}

#[test]
fn update_every_spaces_out_what_replicon_sends() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    let slow = server.spawn(1, (at(1.0), UpdateEvery(3)));
    let mut client = server.connect(player);
    server.round(&mut client);
    let heard = Vec::from_iter((2..8).map(|number| {
        server.entity(slow).get_mut::<Number>().unwrap().0 = number;
        let held = server.round(&mut client);
        // The server must have the acknowledgement before its next tick.
        server.deliver(&mut client);
        held[1]
    }));
    assert_eq!(heard, [1, 1, 4, 4, 4, 7]);
}

#[test]
fn a_client_that_joins_gets_no_distant_entity_that_is_disabled_just_then() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    let pooled = server.spawn(1, (at(100.0), Disabled));
    server.tick();
    let mut client = server.connect(player);
    server.entity(pooled).remove::<Disabled>();
    assert_eq!(server.round(&mut client), [0]);
}

#[test]
fn a_child_looks_from_where_its_parent_carries_it() {
    let mut server = Server::new(Up::Y);
    let ship = server.spawn(1, at(500.0));
    let lookout = server.spawn(0, (at(-100.0), SIGHT, ChildOf(ship)));
    server.spawn(2, at(0.0));
    let mut client = server.connect(lookout);
    assert_eq!(server.round(&mut client), [0, 1]);
    *server.entity(ship).get_mut().unwrap() = at(110.0);
    assert_eq!(server.round(&mut client), [0, 1, 2]);
}

#[test]
fn a_family_can_be_turned_upside_down_in_one_frame() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    let mut chain: Vec<_> = (1..=8).map(|number| server.spawn(number, at(20.0))).collect();
    let mut client = server.connect(player);
    for _ in 0..3 {
        chain.reverse();
        server.entity(chain[0]).remove::<ChildOf>();
        for pair in chain.windows(2) {
            server.entity(pair[1]).insert(ChildOf(pair[0]));
        }
        assert_eq!(server.round(&mut client), Vec::from_iter(0..=8));
        assert!(server.messages::<Rejected>().is_empty());
    }
}

#[test]
fn a_family_that_is_too_deep_or_a_loop_is_reported() {
    let mut server = Server::new(Up::Y);
    let mut chain = vec![server.spawn(0, at(0.0))];
    for number in 1..=17 {
        chain.push(server.spawn(number, (at(0.0), ChildOf(chain[chain.len() - 1]))));
    }
    server.tick();
    assert_eq!(server.culprits("16"), [chain[17]]);
    server.entity(chain[2]).despawn();
    server.entity(chain[0]).insert(ChildOf(chain[1]));
    server.tick();
    assert_eq!(server.culprits("loop"), [chain[0]]);
}

#[test]
fn a_mass_of_refusals_holds_back_no_other_entity() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    let mut bad =
        Vec::from_iter((2..2_000).map(|number| server.spawn(number, (at(1.0), UpdateEvery(0)))));
    let good = server.spawn(1, (at(1.0), UpdateEvery(3)));
    server.tick();
    let mut culprits = server.culprits("`update_every`");
    [&mut bad, &mut culprits].into_iter().for_each(|all| all.sort());
    assert_eq!(culprits, bad);
    let mut client = server.connect(player);
    assert_eq!(server.round(&mut client), [0, 1]);
    let world = server.app.world().resource::<Interest>();
    assert_eq!(world.get(good.to_bits()).map(|it| it.update_every()), Some(3));
}

#[test]
fn a_client_keeps_an_observer_that_left_the_world_and_came_back() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    server.spawn(1, at(1.0));
    let mut client = server.connect(player);
    assert_eq!(server.round(&mut client), [0, 1]);
    server.entity(player).remove::<Transform>();
    server.app.update();
    server.entity(player).insert(at(2.0));
    assert_eq!(server.round(&mut client), [0, 1]);
}

#[test]
fn an_entity_with_no_transform_goes_to_every_client() {
    let mut server = Server::new(Up::Y);
    let camera = server.app.world_mut().spawn((at(0.0), SIGHT)).id();
    let score = server.spawn(1, ());
    let mut client = server.connect(camera);
    assert_eq!(server.round(&mut client), [1]);
    server.entity(score).insert(at(100.0));
    assert!(server.round(&mut client).is_empty());
    server.entity(score).remove::<Transform>();
    assert_eq!(server.round(&mut client), [1]);
}

#[test]
fn an_entity_that_was_disabled_is_seen_by_its_place() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    let mut client = server.connect(player);
    let pooled = [1, 2].map(|number| server.spawn(number, (at(100.0), Disabled)));
    server.round(&mut client);
    *server.entity(pooled[0]).get_mut().unwrap() = at(1.0);
    server.round(&mut client);
    for entity in pooled {
        server.entity(entity).remove::<Disabled>();
    }
    assert_eq!(server.round(&mut client), [0, 1]);
}

#[test]
fn bad_input_is_reported_and_holds_nothing_else_up() {
    let mut server = Server::new(Up::Y);
    let player = server.spawn(0, (at(0.0), SIGHT));
    let lost = server.spawn(1, at(1.0));
    let late = server.spawn(2, at(f32::NAN));
    let walker = server.spawn(3, at(100.0));
    server.tick();
    assert_eq!(server.culprits("`x`"), [late]);
    let mut client = server.connect(player);
    assert_eq!(server.round(&mut client), [0, 1]);
    server.messages::<Rejected>();

    *server.entity(lost).get_mut().unwrap() = at(f32::INFINITY);
    *server.entity(walker).get_mut().unwrap() = at(2.0);
    *server.entity(late).get_mut().unwrap() = at(3.0);
    assert_eq!(server.round(&mut client), [0, 1, 2, 3]);
    assert_eq!(server.culprits("`x`"), [lost]);

    let nobody = server.app.world_mut().spawn_empty().id();
    server.watch(&client, nobody);
    assert!(server.round(&mut client).is_empty());
    assert_eq!(server.culprits("needs a Transform").len(), 1);
}
