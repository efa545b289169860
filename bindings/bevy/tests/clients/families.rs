//! Entities that are children of others.

use super::*;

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
