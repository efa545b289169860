use aoi_core::{Error, InlineWorld, Rules};

use super::*;

#[test]
fn a_bad_coordinate_is_refused_and_changes_nothing() {
    let mut world = scene();
    put(&mut world, E, Entity::at(5.0, 0.0));
    let before = world.snapshot();
    for (x, shown) in [(f32::NAN, "NaN"), (f32::INFINITY, "inf"), (1e30, "1e30")] {
        let expected = format!("`x` must be a number from -16777216 to 16777216, not {shown}");
        assert_eq!(world.move_to(E, (x, 0.0)).unwrap_err().to_string(), expected);
        assert_eq!(world.insert(E, Entity::at(x, 0.0)).unwrap_err().to_string(), expected);
    }
    assert_eq!(world.snapshot(), before);
}

#[test]
fn each_bad_field_is_named() {
    let entity = Entity::at(0.0, 0.0);
    for (entity, name) in [
        (entity.with_position((0.0, -2e7)), "y"),
        (entity.with_z(f32::NAN), "z"),
        (entity.with_facing(f32::INFINITY), "facing"),
        (entity.with_radius(-1.0), "radius"),
        (entity.with_seen_from(Some(-1.0)), "seen_from"),
        (entity.with_seen_within(Some(f32::INFINITY)), "seen_within"),
        (entity.with_view(View::sphere(-1.0)), "view.radius"),
        (entity.with_view(View::sphere(1.0).with_height(Some(0.0))), "view.height"),
        (entity.with_view(VIEW.with_peek(Some(-1.0))), "view.peek"),
        (entity.with_view(View::rect(1.0, -1.0)), "view.h"),
        (entity.with_view(View::cone(1.0, 361.0)), "view.angle"),
        (entity.with_view(VIEW.with_band(-1.0)), "view.band"),
        (entity.with_view(VIEW.with_offset(1.0, 0.0)), "view.dx"),
        (entity.with_rules(Rules::new().with_tier(5.0, 0)), "rules.tiers.every"),
        (entity.with_rules(Rules::new().with_tier(5.0, 2).with_tier(4.0, 3)), "rules.tiers.beyond"),
    ] {
        let mut world = World::new();
        assert!(
            matches!(world.insert(E, entity), Err(Error::Invalid { field, .. }) if field == name),
            "{name}"
        );
        assert!(world.is_empty());
    }
}

#[test]
fn an_inline_world_says_why_it_has_no_room() {
    let mut world = InlineWorld::<1, 0>::inline();
    let entity = Entity::at(0.0, 0.0);
    world.insert(O, entity).unwrap();
    world.tick(|_| {});
    assert_eq!(world.insert(E, entity).unwrap_err().to_string(), "full: the limit is 1 entities");
    assert_eq!(world.insert(O, entity.with_stealth(1)), Err(Error::NoRoomForRules));
    world.remove(O).unwrap();
    assert_eq!(world.insert(E, entity), Err(Error::FullUntilTick));
    world.tick(|_| {});
    assert_eq!(world.insert(E, entity), Ok(()));
}

#[test]
fn the_cell_size_is_fixed_while_there_are_entities() {
    assert_eq!(scene().configure(Config::new()), Err(Error::CellSizeFixed));
}

#[test]
fn the_corners_of_space_work_like_its_middle() {
    let far = aoi_core::MAX_COORDINATE;
    let mut world =
        World::with_config(Config::new().with_cell(CellSize::new(1.0 / 64.0, far).unwrap()))
            .unwrap();
    world.insert(O, Entity::at(-far, -far).with_view(View::cells(far).with_band(far))).unwrap();
    world.insert(F, Entity::at(far, far).with_view(View::circle(far))).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(0.0, -far)), "1:+2");
    assert_eq!(walk(&mut world, E, far, 0.0), "3:+2");
}
