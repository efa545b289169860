//! Random play, beside a model that tests every pair.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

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
