//! Ordinary calls that reach the engine's rarest paths.

use std::collections::BTreeSet;

use aoi_core::{DecidingRule, Error, InlineWorld, WallLayout};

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
