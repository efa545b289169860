//! Spheres, polygons, sensors and the rules that narrow or widen a view.

use aoi_core::{DecidingRule::*, InlineWorld, Point, Rules, WallLayout, WithRules};

use super::*;

const L: [(f32, f32); 6] =
    [(0.0, 0.0), (20.0, 0.0), (20.0, 5.0), (5.0, 5.0), (5.0, 20.0), (0.0, 20.0)];

fn zone() -> Entity {
    Entity::at(0.0, 0.0).with_view(View::polygon().with_band(2.0))
}

fn why(world: &World, target: u64) -> String {
    world.explain(O, target).unwrap().to_string()
}

#[test]
fn a_sphere_counts_z() {
    let mut world = scene();
    world.update(O, |it| it.with_view(View::sphere(10.0).with_band(2.0))).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(6.0, 0.0).with_z(8.0)), "1:+2");
    assert_eq!(change(&mut world, E, |it| it.with_z(11.0)), "1:-2");
    assert_eq!(why(&world, E), "it is outside the sphere (12.53 against a limit of 10)");
}

#[test]
fn a_coin_is_seen_only_up_close() {
    let mut world = scene();
    assert_eq!(put(&mut world, E, Entity::at(4.0, 0.0).with_seen_within(Some(3.0))), NOTHING);
    assert_eq!(why(&world, E), "it is farther off than its `seen_within` (4 against a limit of 3)");
    assert_eq!([3.0, 5.0, 5.5].map(|x| walk(&mut world, E, x, 0.0)), ["1:+2", NOTHING, "1:-2"]);
}

#[test]
fn a_sensor_reports_only_what_is_in_it() {
    let mut world = scene();
    world.insert_with_points(O, zone().with_rules(Rules::new().with_sensor(true)), &L).unwrap();
    world.insert(F, Entity::at(900.0, 0.0).with_global(true)).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(10.0, 8.0)), NOTHING);
    assert_eq!(why(&world, E), "it is outside the polygon (3 against a limit of 0)");
    assert_eq!(world.explain(O, F).unwrap().rule, Sensor);
    assert_eq!([5.0, 7.0, 7.5].map(|y| walk(&mut world, E, 10.0, y)), ["1:+2", NOTHING, "1:-2"]);
}

#[test]
fn a_polygon_turns_with_its_entity_and_keeps_its_points() {
    let mut world = scene();
    world.insert_with_points(O, zone(), &L).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(12.0, 14.0)), NOTHING);
    world.turn_to(O, 40.0).unwrap();
    assert_eq!(tick(&mut world), "1:+2");
    assert_eq!(change(&mut world, O, |it| it.with_facing(-140.0).with_layers(0)), "1:-2");
    assert_eq!(world.points(O), L.map(Point::from));
}

#[test]
fn bad_points_are_named_and_change_nothing() {
    let mut world = scene();
    let before = world.snapshot();
    let errors = [
        world.insert_with_points(O, zone(), &L[..2]),
        world.insert_with_points(E, zone(), &[(0.0, 0.0); View::MAX_POINTS + 1]),
        world.insert_with_points(E, zone(), &[(0.0, f32::NAN); 3]),
        world.insert_with_points(E, observer(0.0, 0.0), &L),
        world.insert(O, zone()),
    ];
    for error in errors {
        assert!(error.unwrap_err().to_string().starts_with("`view.points` must be"));
    }
    let config = world.config().clone().with_default_view(zone().view());
    assert_eq!(world.configure(config), Err(aoi_core::Error::DefaultViewIsPolygon));
    assert_eq!(world.snapshot(), before);
}

#[test]
fn equal_polygons_share_their_points_and_replaced_ones_free_theirs() {
    let mut world = InlineWorld::<8, 8, 4, WithRules<0, 0, 14>>::inline();
    (0..8).for_each(|id| world.insert_with_points(id, zone(), &L).unwrap());
    for size in 1..50 {
        let points = L.map(|(x, y)| Point::new(x, y + size as f32));
        world.tick(|_| {});
        (0..8).for_each(|id| world.insert_with_points(id, zone(), &points).unwrap());
        assert_eq!(world.points(7), points);
    }
    let error = world.insert_with_points(0, zone(), &L[..3]).unwrap_err();
    assert_eq!(error.to_string(), "full: the limit is 14 points of polygons");
}

#[test]
fn a_newcomer_dwells_for_ticks_in_a_row() {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_dwell(2))).unwrap();
    world.insert(E, Entity::at(5.0, 0.0)).unwrap();
    assert_eq!([5.0, 5.0, 11.0, 5.0].map(|x| walk(&mut world, E, x, 0.0)), [NOTHING; 4]);
    assert_eq!(world.explain(O, E).unwrap().rule, Dwelling);
    assert_eq!([(); 3].map(|()| tick(&mut world)), [NOTHING, "1:+2", NOTHING]);
}

#[test]
fn a_giant_shows_past_a_pillar() {
    let mut world = scene();
    let view = VIEW.with_line_of_sight(true);
    world.set_walls(WallLayout::new(8, 4, 1.0), |column, row| (column, row) == (3, 1)).unwrap();
    world.insert(O, Entity::at(0.5, 1.5).with_view(view)).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(6.5, 1.5).with_radius(2.0)), NOTHING);
    assert_eq!(change(&mut world, O, |it| it.with_view(view.with_peek(Some(0.0)))), "1:+2");
    assert_eq!(world.explain(O, E).unwrap().rule, Peek);
}

#[test]
fn a_point_is_watched_through_borrowed_eyes_and_with_no_band() {
    let mut world = scene();
    let ward = observer(100.0, 0.0).with_owner(Some(O)).with_rules(Rules::new().with_diffs(false));
    put(&mut world, E, ward);
    let watchers = |x, layers| world.point_watchers((x, 0.0), 0.0, layers).unwrap();
    assert_eq!([watchers(10.0, 1), watchers(95.0, 3)], [[O], [O]]);
    assert_eq!([watchers(11.0, 1), watchers(5.0, 2)], [[0; 0]; 2]);
    assert!(world.point_watchers((0.0, 0.0), f32::NAN, 1).is_err());
}
