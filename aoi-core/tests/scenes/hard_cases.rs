//! Ordinary calls that reach the engine's rarest paths.

use std::collections::BTreeSet;

use aoi_core::{DecidingRule, Error, InlineWorld, Rules, WallLayout};

use super::*;

const KNIGHT: u64 = 9;

#[test]
fn a_mass_teleport_to_one_who_just_moved_gives_every_enter() {
    const SIDE: u64 = 300;
    const HOST: u64 = SIDE * SIDE / 2 + SIDE / 2 + 1;
    let home = |id: u64| ((id % SIDE * 100) as f32, (id / SIDE * 100) as f32);
    let mut world = World::new();
    for id in 0..SIDE * SIDE {
        let (x, y) = home(id);
        world.insert(id, Entity::at(x, y).with_view(View::circle(10.0))).unwrap();
    }
    assert_eq!(tick(&mut world), NOTHING);
    let (x, y) = home(HOST);
    assert_eq!(walk(&mut world, HOST, x + 0.1, y), NOTHING);

    // No two of these are so near to 10 apart that rounding could decide the pair. All stay within
    // 40 of the host's place, and so out of sight of the rest of the lattice.
    let mut crowd = vec![(HOST, (x + 0.1, y))];
    for (nth, id) in (0..SIDE * SIDE).step_by(16).enumerate() {
        let position = (x + 0.75 * (nth % 75) as f32 - 27.0, y + 0.75 * (nth / 75) as f32 - 27.0);
        world.move_to(id, position).unwrap();
        crowd.push((id, position));
    }
    let mut expected = Vec::new();
    for &(observer, from) in &crowd {
        for &(target, to) in &crowd {
            let (dx, dy) = (to.0 - from.0, to.1 - from.1);
            if observer != target && dx * dx + dy * dy <= 100.0 {
                expected.push((observer, target));
            }
        }
    }
    let mut entered = Vec::new();
    let stats = world.tick(|diff| entered.extend(diff.enter().map(|it| (diff.observer(), it.id))));
    assert_eq!((stats.enters, stats.leaves), (expected.len() as u64, 0));
    entered.sort_unstable();
    expected.sort_unstable();
    assert!(entered == expected);
}

#[test]
fn a_cap_of_about_a_word_in_a_vast_crowd_keeps_the_nearest() {
    let mut rng = fastrand::Rng::with_seed(1);
    let places = Vec::from_iter((0..9_000).map(|_| (rng.f32() * 50.0, rng.f32() * 50.0)));
    let (mut world, cap) = (World::new(), |id: usize| 30 + id / 4);
    for (id, &(x, y)) in places.iter().enumerate() {
        let (entity, rules) =
            (Entity::at(x, y), Rules::new().with_max_visible(Some(cap(id) as u32)));
        let observer = entity.with_view(View::circle(1_000.0)).with_rules(rules);
        world.insert(id as u64, if id < 200 { observer } else { entity }).unwrap();
    }
    world.tick(|_| {});
    for (id, &(x, y)) in places.iter().enumerate().take(200) {
        let mut others = Vec::from_iter((0..places.len() as u64).filter(|&it| it != id as u64));
        let apart =
            |&it: &u64| (places[it as usize].0 - x).hypot(places[it as usize].1 - y).to_bits();
        let nearest = others.select_nth_unstable_by_key(cap(id), apart).0;
        nearest.sort_unstable();
        assert_eq!(world.visible(id as u64), nearest, "observer {id}");
    }
}

#[test]
fn a_view_a_little_wider_than_most_still_finds_a_small_body_at_its_edge() {
    let mut world = World::new();
    // Each observer has a row to itself, and stands at another place within its cell. The wider views
    // come later, when space has been cut for the usual ones.
    for (rows, step) in [(0..2_000, 0.0), (2_000..2_500, 0.2)] {
        for row in rows.clone() {
            let (x, y, reach) =
                (row as f32 * 1.37, row as f32 * 500.0, 100.0 + (row % 100) as f32 * step);
            world
                .insert(2 * row, Entity::at(x, y).with_view(View::rect(2.0 * reach, 200.0)))
                .unwrap();
            world.insert(2 * row + 1, Entity::at(x + reach + 9.9, y).with_radius(10.0)).unwrap();
        }
        assert_eq!(world.tick(|_| {}).enters, rows.count() as u64);
    }
}

#[test]
fn tiny_views_far_from_the_origin_follow_their_targets() {
    for far in [-16e6, 16e6] {
        let mut world = World::new();
        for id in 0..200 {
            let entity = Entity::at(far + (id / 2 * 1_000) as f32, far);
            world.insert(id, entity.with_view(View::circle(0.01))).unwrap();
        }
        assert_eq!(world.tick(|_| {}).enters, 200);
        assert_eq!(walk(&mut world, 0, far - 1_000.0, far), "0:-1 1:-0");
    }
}

/// What decides whether an eye at (33, -8) sees `target`, across a solid wall from y=0 to y=4.
fn across_a_wall(peek: f32, target: Entity) -> (String, DecidingRule) {
    let mut world = World::new();
    world.set_walls(WallLayout::new(32, 1, 4.0), |_, _| true).unwrap();
    let view = View::circle(50.0).with_line_of_sight(true).with_peek(Some(peek));
    world.insert(O, Entity::at(33.0, -8.0).with_view(view)).unwrap();
    (put(&mut world, E, target), world.explain(O, E).unwrap().rule)
}

#[test]
fn a_shoulder_inside_a_wall_is_not_seen() {
    let (target, hidden) = (Entity::at(42.0, 5.0), (NOTHING.into(), DecidingRule::Wall));
    assert_eq!(across_a_wall(2.0, target), hidden);
    assert_eq!(across_a_wall(0.0, target.with_radius(2.0)), hidden);
    assert_eq!(across_a_wall(1.0, target.with_radius(1.0)), hidden);
}

/// `O` sees the knight, its child `E`, and `F`. Each is within the view by itself.
fn knight_and_child() -> World {
    let mut world = scene();
    world.insert(KNIGHT, Entity::at(5.0, 0.0)).unwrap();
    world.insert(F, Entity::at(0.0, 5.0)).unwrap();
    put(&mut world, E, Entity::at(5.0, 0.0).with_parent(Some(KNIGHT)));
    assert_eq!(BTreeSet::from_iter(world.visible(O)), [E, F, KNIGHT].into());
    world
}

type Parents = Vec<(u64, Option<u64>)>;

/// Ticks, and gives the leaves, the enters and the changes of parent of the one diff.
fn tick_with_parents(world: &mut World) -> (Vec<u64>, Vec<u64>, Parents) {
    let mut diffs = Vec::new();
    world.tick(|diff| {
        let parents = diff.parents().map(|it| (it.id, it.parent)).collect();
        diffs.push((diff.leave().collect(), diff.enter().map(|it| it.id).collect(), parents));
    });
    assert_eq!((diffs.len(), tick(world).as_str()), (1, NOTHING));
    diffs.remove(0)
}

#[test]
fn a_child_is_named_when_its_parent_is_removed_and_added_in_one_tick() {
    let mut world = knight_and_child();
    world.remove(KNIGHT).unwrap();
    world.insert(KNIGHT, Entity::at(5.0, 0.0)).unwrap();
    assert_eq!(
        tick_with_parents(&mut world),
        (vec![KNIGHT], vec![KNIGHT], vec![(E, Some(KNIGHT))])
    );
}

#[test]
fn a_child_is_named_when_it_changes_parent() {
    let mut world = knight_and_child();
    for parent in [Some(F), None, Some(KNIGHT)] {
        world.update(E, |it| it.with_parent(parent)).unwrap();
        assert_eq!(tick_with_parents(&mut world), (vec![], vec![], vec![(E, parent)]));
    }
}

#[test]
fn a_child_is_named_when_its_parent_is_removed() {
    let mut world = knight_and_child();
    world.remove(KNIGHT).unwrap();
    assert_eq!(tick_with_parents(&mut world), (vec![KNIGHT], vec![], vec![(E, None)]));
}

#[test]
fn too_many_points_are_told_as_a_count() {
    let zone = Entity::at(0.0, 0.0).with_view(View::polygon());
    let error = World::new().insert_with_points(O, zone, &[(0.0, 0.0); 1_025]).unwrap_err();
    assert_eq!(error.to_string(), "`view.points` must be from 3 to 1024 in number, not 1025");
}

#[test]
fn a_restore_with_too_many_pairs_gives_the_limit() {
    // The band holds nine pairs for each of ten observers. Nothing like that many fit in the room
    // for 20, but some do, so the usage at the failure is neither 0 nor the limit.
    let mut world = World::new();
    (0..10).for_each(|id| world.insert(id, observer(0.0, 0.0)).unwrap());
    (10..19).for_each(|id| world.insert(id, Entity::at(5.0, 0.0)).unwrap());
    tick(&mut world);
    (10..19).for_each(|id| world.move_to(id, (11.0, 0.0)).unwrap());
    assert_eq!(world.tick(|_| {}).stored_pairs, 90);

    let error = InlineWorld::<32, 20>::inline().restore(&world.snapshot()).unwrap_err();
    assert!(matches!(error, Error::Full { table: "pairs", limit: 20, .. }), "{error}");
    assert_eq!(InlineWorld::<32, 90>::inline().restore(&world.snapshot()), Ok(()));
}
