//! What each component does, and what a bad one does.

use std::f32::consts::FRAC_PI_2;

use bevy::ecs::entity_disabling::Disabled;

use super::*;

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
