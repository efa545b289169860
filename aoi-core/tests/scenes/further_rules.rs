use aoi_core::{Rules, Stress, WallLayout};

use super::*;

#[test]
fn a_large_body_enters_by_its_edge() {
    let mut world = scene();
    assert_eq!(put(&mut world, E, Entity::at(61.0, 0.0).with_radius(50.0)), NOTHING);
    assert_eq!(walk(&mut world, E, 59.0, 0.0), "1:+2");
    assert_eq!(walk(&mut world, E, 63.0, 0.0), "1:-2");
}

#[test]
fn a_landmark_that_walks_off_leaves_a_still_observer() {
    let mut world = scene();
    assert_eq!(put(&mut world, E, Entity::at(240.0, 0.0).with_seen_from(Some(250.0))), "1:+2");
    assert_eq!(walk(&mut world, E, 253.0, 0.0), "1:-2");
}

#[test]
fn a_far_member_leaves_only_when_it_quits_the_group() {
    let mut world = scene();
    world.update(O, |it| it.with_group(Some(9))).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(3.0, 0.0).with_group(Some(9))), "1:+2");
    assert_eq!(walk(&mut world, E, 5000.0, 0.0), NOTHING);
    assert_eq!(change(&mut world, E, |it| it.with_group(None)), "1:-2");
}

#[test]
fn neither_a_jump_nor_a_zoom_undoes_a_hide() {
    let mut world = scene();
    world.set_hidden(O, &[E]).unwrap();
    put(&mut world, E, Entity::at(500.0, 0.0));
    assert_eq!(walk(&mut world, E, 1.0, 0.0), NOTHING);
    assert_eq!(change(&mut world, O, |it| it.with_view(View::circle(30.0))), NOTHING);
}

#[test]
fn stealth_hides_from_strangers_and_not_from_the_group() {
    let mut world = scene();
    world.update(O, |it| it.with_group(Some(9))).unwrap();
    world.insert(F, observer(4.0, 0.0)).unwrap();
    put(&mut world, E, Entity::at(3.0, 0.0).with_group(Some(9)));
    assert_eq!(change(&mut world, E, |it| it.with_stealth(1)), "3:-2");
}

#[test]
fn an_enter_budget_admits_the_nearest_first_and_causes_no_leave() {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_max_enters(Some(1)))).unwrap();
    put(&mut world, E, Entity::at(9.0, 0.0));
    (3..8).for_each(|id| world.insert(id, Entity::at(8.0 - id as f32, 0.0)).unwrap());
    assert_eq!(
        [(); 6].map(|()| tick(&mut world)),
        ["1:+7", "1:+6", "1:+5", "1:+4", "1:+3", NOTHING]
    );
}

#[test]
fn sight_never_slips_between_diagonal_walls() {
    let mut world = scene();
    world.set_walls(WallLayout::new(2, 2, 1.0), |column, row| column != row).unwrap();
    world.insert(O, Entity::at(0.5, 0.5).with_view(VIEW.with_line_of_sight(true))).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(1.5, 1.5)), NOTHING);
    world.set_wall(0, 1, false).unwrap();
    assert_eq!(tick(&mut world), NOTHING);
    world.set_wall(1, 0, false).unwrap();
    assert_eq!(tick(&mut world), "1:+2");
}

#[test]
fn a_door_far_past_the_view_hides_a_large_body() {
    let mut world = scene();
    world.set_walls(WallLayout::new(1, 1, 2.0).with_origin(45.0, -1.0), |_, _| false).unwrap();
    world.update(O, |it| it.with_view(VIEW.with_line_of_sight(true))).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(55.0, 0.0).with_radius(50.0)), "1:+2");
    for (closed, expected) in [(true, "1:-2"), (false, "1:+2")] {
        world.set_wall(0, 0, closed).unwrap();
        assert_eq!(tick(&mut world), expected);
    }
}

/// A world of walls with tiles of 1, and `O` with a circle of 20 that they block.
fn walled(at: (f32, f32), is_wall: fn(u32, u32) -> bool) -> World {
    let mut world = World::new();
    world.set_walls(WallLayout::new(8, 8, 1.0), is_wall).unwrap();
    let view = View::circle(20.0).with_line_of_sight(true);
    world.insert(O, Entity::at(at.0, at.1).with_view(view)).unwrap();
    world
}

#[test]
fn one_who_stands_on_a_walls_face_sees_its_own_side() {
    let mut world = walled((3.0, 1.5), |column, _| column == 3);
    world.insert(E, Entity::at(0.5, 1.5)).unwrap();
    assert_eq!(put(&mut world, F, Entity::at(6.5, 1.5)), "1:+2");
    assert_eq!(walk(&mut world, O, 4.0, 1.5), "1:-2+3");

    // This wall is two tiles thick, and runs the other way. `E` stands on the same face.
    let mut world = walled((1.5, 3.0), |_, row| row == 3 || row == 4);
    world.insert(E, Entity::at(6.5, 3.0)).unwrap();
    assert_eq!(put(&mut world, F, Entity::at(1.5, 6.5)), "1:+2");
    assert_eq!(walk(&mut world, O, 1.5, 5.0), "1:-2+3");
}

#[test]
fn whole_numbers_in_a_room_see_each_other() {
    let mut world = walled((1.0, 1.0), |x, y| !(1..4).contains(&x) || !(1..4).contains(&y));
    for (id, (x, y)) in (2..).zip([(3.0, 1.0), (1.0, 3.0), (3.0, 3.0)]) {
        world.insert(id, Entity::at(x, y)).unwrap();
    }
    assert_eq!(tick(&mut world), "1:+2+3+4");
}

#[test]
fn line_of_sight_needs_no_walls_and_reaches_far_past_small_ones() {
    for layout in [None, Some(WallLayout::new(0, 0, 1.0)), Some(WallLayout::new(1, 1, 1.0 / 64.0))]
    {
        for far in [-12.0, -8e6, 8e6] {
            let mut world = scene();
            layout.into_iter().for_each(|layout| world.set_walls(layout, |_, _| true).unwrap());
            let view = View::circle(16e6).with_line_of_sight(true).with_peek(Some(1.0));
            world.insert(O, Entity::at(far, 9.0).with_view(view)).unwrap();
            assert_eq!(put(&mut world, E, Entity::at(-far, 1.0)), "1:+2");
        }
    }
}

/// Tenths are not exact in `f32`, so many lines pass within rounding of a tile's corner or edge.
#[test]
fn vectors_and_scalars_agree_on_lines_that_graze_walls() {
    let [scalar, vector] = [aoi_core::Simd::Scalar, aoi_core::Simd::Best].map(|simd| {
        let mut world = World::with_config(Config::new().with_simd(simd)).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        world.set_walls(WallLayout::new(24, 24, 0.3), |_, _| rng.u8(..12) == 0).unwrap();
        for id in 0..600 {
            let [x, y] = [(); 2].map(|()| f32::from(rng.u8(..72)) / 10.0);
            world.insert(id, Entity::at(x, y).with_view(VIEW.with_line_of_sight(true))).unwrap();
        }
        tick(&mut world)
    });
    assert!(scalar == vector && scalar.len() > 100_000);
}

#[test]
fn the_longest_linger_and_dwell_are_exact_even_across_a_restore() {
    let mut world = scene();
    let rules = aoi_core::Rules::new().with_dwell(u16::MAX).with_linger(u16::MAX);
    world.update(O, |it| it.with_rules(rules)).unwrap();
    world.insert(E, Entity::at(5.0, 0.0)).unwrap();
    let ticks_until_a_diff = |world: &mut World| {
        (1..70_000).find(|ticks| {
            if ticks % 30_000 == 0 {
                let snapshot = std::mem::take(world).snapshot();
                world.restore(&snapshot).unwrap();
            }
            world.tick(|_| {}).diffs > 0
        })
    };
    assert_eq!(ticks_until_a_diff(&mut world), Some(65_536));
    world.move_to(E, (13.0, 0.0)).unwrap();
    assert_eq!(ticks_until_a_diff(&mut world), Some(65_536));
}

#[test]
fn stealth_is_detected_nearby_with_the_band_but_layers_and_hide_still_hold() {
    let mut world = scene();
    change(&mut world, O, |it| {
        it.with_rules(aoi_core::Rules::new().with_detects_within(Some(3.0)))
    });
    assert_eq!(put(&mut world, E, Entity::at(4.0, 0.0).with_stealth(1)), NOTHING);
    assert_eq!([3.0, 5.0].map(|x| walk(&mut world, E, x, 0.0)), ["1:+2", NOTHING]);
    let why = world.explain(O, E).unwrap();
    assert_eq!(
        (why.rule, why.measured, why.limit),
        (aoi_core::DecidingRule::Detected, Some(5.0), Some(5.0))
    );
    assert_eq!([5.5, 4.0].map(|x| walk(&mut world, E, x, 0.0)), ["1:-2", NOTHING]);
    assert_eq!(walk(&mut world, O, 1.0, 0.0), "1:+2");
    assert_eq!(change(&mut world, E, |it| it.with_layers(2)), "1:-2");
    world.set_hidden(O, &[F]).unwrap();
    assert_eq!(put(&mut world, F, Entity::at(1.0, 0.0).with_stealth(1)), NOTHING);
}

#[test]
fn a_detector_keeps_a_far_member_of_its_group_that_walks_away() {
    let mut world = scene();
    let rules = aoi_core::Rules::new().with_detects_within(Some(3.0));
    world.update(O, |it| it.with_rules(rules).with_group(Some(1))).unwrap();
    // Among many that rest, a tick looks only at the observers that a move concerns.
    (100..400).for_each(|id| world.insert(id, observer(9_000.0 + 50.0 * id as f32, 0.0)).unwrap());
    for direction in [1.0, -1.0] {
        assert_eq!(
            put(&mut world, E, Entity::at(15.0 * direction, 0.0).with_group(Some(1))),
            "1:+2"
        );
        for step in 2..60 {
            assert_eq!(walk(&mut world, E, 10.0 * step as f32 * direction, 0.0), NOTHING);
            world.validate();
        }
        world.remove(E).unwrap();
        assert_eq!(tick(&mut world), "1:-2x");
    }
}

#[test]
fn neighbours_each_keep_their_own_linger_and_dwell() {
    let mut world = World::new();
    for (id, linger, dwell) in [(11, 1, 0), (12, 2, 0), (13, 2, 1)] {
        let rules = Rules::new().with_linger(linger).with_dwell(dwell);
        world.insert(id, observer(0.0, 0.0).with_rules(rules)).unwrap();
    }
    world.insert(E, Entity::at(12.5, 0.0)).unwrap();
    (0..3).for_each(|_| drop(tick(&mut world)));
    assert_eq!(walk(&mut world, E, 9.0, 0.0), "11:+2 12:+2");
    assert_eq!(tick(&mut world), "13:+2");
    assert_eq!(walk(&mut world, E, 12.5, 0.0), NOTHING);
    assert_eq!([tick(&mut world), tick(&mut world)], ["11:-2", "12:-2 13:-2"]);
}

#[test]
fn a_far_target_that_gains_priority_takes_the_place_of_a_near_one_in_a_quiet_tick() {
    let (mut world, rules) = (World::new(), Rules::new().with_max_visible(Some(1)));
    world.stress(Stress::QUIET);
    world.insert(O, Entity::at(0.0, 0.0).with_view(View::circle(100.0)).with_rules(rules)).unwrap();
    world.insert(E, Entity::at(1.0, 0.0)).unwrap();
    assert_eq!(put(&mut world, F, Entity::at(90.0, 0.0)), "1:+2");
    assert_eq!(walk(&mut world, E, 2.0, 0.0), NOTHING);
    assert_eq!(change(&mut world, F, |it| it.with_priority(1)), "1:-2+3");
}

#[test]
fn a_group_with_no_shared_sight_stores_only_the_pairs_in_a_band() {
    let mut world = World::new();
    (0..2).for_each(|id| world.insert(id, observer(0.0, 0.0).with_group(Some(7))).unwrap());
    world.insert(E, Entity::at(5.0, 0.0)).unwrap();
    let stats = world.tick(|_| {});
    assert_eq!((stats.enters, stats.stored_pairs), (4, 0));
}
