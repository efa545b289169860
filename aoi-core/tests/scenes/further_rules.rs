use aoi_core::{Rules, WallLayout};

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
