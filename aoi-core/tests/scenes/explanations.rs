use aoi_core::{DecidingRule::*, Rules, WallLayout};

use super::*;

#[test]
fn why_names_the_deciding_rule_with_its_numbers() {
    let mut world = scene();
    let cone = View::cone(10.0, 90.0).with_band(2.0).with_height(Some(3.0));
    world.update(O, |it| it.with_view(cone).with_rules(Rules::new().with_linger(1))).unwrap();
    for (target, expected) in [
        (Entity::at(15.0, 0.0), "it is outside the view (15 against a limit of 10)"),
        (Entity::at(0.0, 5.0), "it is outside the cone's angle (90 against a limit of 45)"),
        (Entity::at(5.0, 0.0).with_z(4.0), "it is too far above or below (4 against a limit of 3)"),
        (Entity::at(5.0, 0.0).with_layers(2), "they share no layer"),
        (Entity::at(5.0, 0.0).with_stealth(1), "its stealth is not detected"),
        (Entity::at(50.0, 0.0).with_owner(Some(O)), "the observer owns it"),
        (Entity::at(50.0, 0.0).with_global(true), "it is global"),
        (
            Entity::at(50.0, 0.0).with_seen_from(Some(60.0)),
            "it is a landmark in range (50 against a limit of 60)",
        ),
        (Entity::at(5.0, 0.0), "it is inside the view (5 against a limit of 10)"),
        (Entity::at(11.0, 0.0), "it is held by the band (11 against a limit of 12)"),
        (Entity::at(13.0, 0.0), "it is out of sight, but lingers (1 against a limit of 1)"),
    ] {
        put(&mut world, E, target);
        assert_eq!(world.explain(O, E).unwrap().to_string(), expected);
    }
}

#[test]
fn each_shape_is_measured_in_its_own_terms() {
    let (rect, cone) = (View::rect(20.0, 8.0).with_band(2.0), View::cone(10.0, 60.0));
    for (view, (x, y, body), expected) in [
        (rect, (9.0, -1.0, 0.0), (InView, 9.0, 10.0)),
        (rect, (-5.0, 3.0, 0.0), (InView, 3.0, 4.0)),
        (rect, (-5.0, -7.0, 1.5), (OutOfView, 7.0, 5.5)),
        (rect, (14.0, 1.0, 3.0), (OutOfView, 14.0, 13.0)),
        (rect.with_offset(30.0, -5.0), (18.0, -5.0, 0.0), (OutOfView, 12.0, 10.0)),
        (rect.with_offset(30.0, -5.0), (30.0, 2.0, 0.0), (OutOfView, 7.0, 4.0)),
        (VIEW, (-9.0, 12.0, 3.0), (OutOfView, 15.0, 13.0)),
        (View::cells(20.0), (41.0, 9.0, 0.0), (OutOfView, 4.0, 2.0)),
        (View::cells(20.0), (-1.0, -42.0, 3.0), (OutOfView, 4.0, 2.0)),
        (View::cells(20.0), (32.0, 0.0, 3.0), (InView, 2.0, 2.0)),
        (cone, (8.0, -8.0, 2.0), (OutOfAngle, 135.0, 30.0)),
        (cone, (0.0, -13.0, 2.0), (OutOfView, 13.0, 12.0)),
    ] {
        // Away from the origin, a difference cannot pass for a sum.
        let mut world = scene();
        world.insert(O, Entity::at(100.0, 50.0).with_view(view).with_facing(450.0)).unwrap();
        put(&mut world, E, Entity::at(100.0 + x, 50.0 + y).with_radius(body));
        let why = world.explain(O, E).unwrap();
        let measured = (why.measured.unwrap() * 1e3).round() / 1e3;
        assert_eq!((why.rule, measured, why.limit.unwrap()), expected, "{view:?} {x} {y}");
    }
}

#[test]
fn the_band_is_measured_where_it_holds() {
    let mut world = scene();
    world.update(O, |it| it.with_view(VIEW.with_height(Some(3.0)))).unwrap();
    let far = |x| Entity::at(x, 0.0).with_seen_from(Some(60.0));
    for (target, expected) in [
        (Entity::at(5.0, 0.0).with_z(3.0), (InView, 5.0, 10.0)),
        (Entity::at(5.0, 0.0).with_z(-4.0), (HeldByBand, 4.0, 5.0)),
        (far(61.0), (HeldByBand, 61.0, 62.0)),
        (far(63.0), (OutOfView, 63.0, 60.0)),
    ] {
        put(&mut world, E, target);
        let why = world.explain(O, E).unwrap();
        assert_eq!((why.rule, why.measured.unwrap(), why.limit.unwrap()), expected);
    }
}

#[test]
fn the_eye_that_came_nearest_speaks() {
    let mut world = scene();
    world
        .insert(F, Entity::at(100.0, 0.0).with_view(View::circle(40.0)).with_owner(Some(O)))
        .unwrap();
    for (x, rule, eye) in [
        (30.0, OutOfView, None),
        (40.0, OutOfView, Some(F)),
        (70.0, InView, Some(F)),
        (5.0, InView, None),
    ] {
        put(&mut world, E, Entity::at(x, 0.0));
        let why = world.explain(O, E).unwrap();
        assert_eq!((why.rule, why.eye), (rule, eye), "at {x}");
    }
}

#[test]
fn caps_budgets_and_walls_own_up() {
    let rule = |world: &World, observer, target| world.explain(observer, target).unwrap().rule;
    let mut world = scene();
    let rules = Rules::new().with_max_visible(Some(2)).with_max_enters(Some(1));
    world
        .insert(O, Entity::at(0.0, 0.0).with_view(VIEW.with_line_of_sight(true)).with_rules(rules))
        .unwrap();
    world.set_walls(WallLayout::new(1, 1, 2.0).with_origin(-4.0, -1.0), |_, _| true).unwrap();
    world.insert(9, Entity::at(-6.0, 0.0)).unwrap();
    world.insert(8, Entity::at(1.0, 0.0).with_global(true)).unwrap();
    (2..5).for_each(|id| world.insert(id, Entity::at(id as f32, 0.0)).unwrap());
    assert_eq!(rule(&world, O, 2), NotTicked);
    tick(&mut world);
    assert_eq!([2, 3, 9, O].map(|id| rule(&world, O, id)), [InView, Waiting, Wall, Itself]);
    assert_eq!(rule(&world, 2, O), NotObserver);
    tick(&mut world);
    let why = world.explain(O, 4).unwrap();
    assert_eq!((why.rule, why.measured, why.limit), (Outranked, Some(3.0), Some(2.0)));
}
