use aoi_core::{Area, Point};

use super::*;

#[test]
fn a_player_sees_a_monster_before_it_sees_the_player() {
    let mut world = scene();
    assert_eq!(put(&mut world, E, Entity::at(12.0, 0.0).with_view(View::circle(4.0))), NOTHING);
    for x in 1..=9 {
        let expected = match 12 - x {
            10 => "1:+2",
            4 => "2:+1",
            _ => NOTHING,
        };
        assert_eq!(walk(&mut world, O, x as f32, 0.0), expected);
    }
}

#[test]
fn stepping_away_gives_one_leave_each_in_every_direction() {
    let mut world = scene();
    world.insert(E, observer(0.0, 0.0)).unwrap();
    for (x, y) in [(13.0, 0.0), (-13.0, 0.0), (0.0, 13.0), (0.0, -13.0)] {
        assert_eq!(walk(&mut world, O, 0.0, 0.0), "1:+2 2:+1");
        assert_eq!(walk(&mut world, O, x, y), "1:-2 2:-1");
    }
}

#[test]
fn jitter_at_the_edge_does_not_flicker() {
    let mut world = scene();
    assert_eq!(put(&mut world, E, Entity::at(9.9, 0.0)), "1:+2");
    for x in [10.1, 9.9].repeat(50).into_iter().chain([12.0]) {
        assert_eq!(walk(&mut world, E, x, 0.0), NOTHING);
    }
    assert_eq!(walk(&mut world, E, 12.1, 0.0), "1:-2");
    assert_eq!(walk(&mut world, E, 11.0, 0.0), NOTHING);
}

#[test]
fn an_observer_that_jumps_swaps_its_set_in_one_tick() {
    let mut world = scene();
    world.insert(F, Entity::at(1005.0, 0.0)).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(5.0, 0.0)), "1:+2");
    assert_eq!(walk(&mut world, O, 1000.0, 0.0), "1:-2+3");
}

#[test]
fn a_still_observer_sees_one_who_jumps_in() {
    let mut world = scene();
    assert_eq!(put(&mut world, E, Entity::at(1000.0, 0.0)), NOTHING);
    assert_eq!(walk(&mut world, E, 3.0, 0.0), "1:+2");
}

#[test]
fn a_view_that_grows_needs_no_movement() {
    let mut world = scene();
    assert_eq!(put(&mut world, E, Entity::at(25.0, 0.0)), NOTHING);
    assert_eq!(change(&mut world, O, |it| it.with_view(View::circle(30.0))), "1:+2");
}

#[test]
fn negative_cells_round_down() {
    let cell = scene().config().cell();
    assert_eq!([-0.5, -10.0, -10.5].map(|x| cell.cell_at((x, 0.0)).unwrap().x), [-1, -1, -2]);
}

#[test]
fn shifting_a_whole_scene_changes_no_event() {
    let play = |shift: f32| {
        let mut world = scene();
        world.move_to(O, (shift, shift)).unwrap();
        world
            .insert(E, Entity::at(shift, shift).with_view(View::cells(10.0).with_band(2.0)))
            .unwrap();
        (-80..80)
            .map(|step| walk(&mut world, E, shift + step as f32 / 2.0, shift - 0.5))
            .collect::<String>()
    };
    assert_eq!([play(0.0), play(-1000.0)], ["2:+11:+21:-22:-1"; 2]);
}

#[test]
fn crossing_a_cell_border_is_no_event() {
    let mut world = scene();
    world.move_to(O, (10.0, 0.0)).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(9.0, 0.0)), "1:+2");
    assert_eq!(walk(&mut world, E, 11.0, 0.0), NOTHING);
}

#[test]
fn edges_are_inside_for_diffs_and_queries_alike() {
    let mut world = scene();
    for (id, (x, y)) in (2..).zip([(10.0, 0.0), (0.0, 10.0), (6.0, 8.0), (8.0, 8.0)]) {
        world.insert(id, Entity::at(x, y)).unwrap();
    }
    assert_eq!(tick(&mut world), "1:+2+3+4");
    let mut found = Vec::new();
    world
        .for_each_in(Area::circle(Point::new(0.0, 0.0), 10.0), |seen| found.push(seen.id))
        .unwrap();
    found.sort_unstable();
    assert_eq!(found, [O, 2, 3, 4]);
}

#[test]
fn a_removal_reaches_only_its_watchers() {
    let mut world = scene();
    world.insert(F, observer(100.0, 0.0)).unwrap();
    put(&mut world, E, Entity::at(5.0, 0.0));
    world.remove(E).unwrap();
    assert_eq!(tick(&mut world), "1:-2x");
    assert_eq!(world.remove(E).unwrap_err().to_string(), "there is no entity 2");
}

#[test]
fn an_id_that_is_reused_within_a_tick_leaves_and_enters() {
    let mut world = scene();
    put(&mut world, 7, Entity::at(5.0, 0.0));
    world.remove(7).unwrap();
    assert_eq!(put(&mut world, 7, Entity::at(6.0, 0.0)), "1:-7x+7");
}

#[test]
fn a_removed_observer_gets_a_last_diff() {
    let mut world = scene();
    put(&mut world, E, Entity::at(5.0, 0.0));
    world.remove(O).unwrap();
    assert_eq!(tick(&mut world), "1:-2");
    assert_eq!(world.watchers(E), []);
}

#[test]
fn a_full_heap_world_can_swap_one_entity_for_another() {
    let mut world = scene();
    world.configure(world.config().clone().with_max_entities(2)).unwrap();
    put(&mut world, E, Entity::at(5.0, 0.0));
    world.remove(E).unwrap();
    assert_eq!(put(&mut world, F, Entity::at(5.0, 0.0)), "1:-2x+3");
}

#[test]
fn three_thousand_on_one_point_need_no_pair_memory() {
    let mut world = World::with_config(Config::new().with_max_pairs(0)).unwrap();
    (0..3_000).for_each(|id| world.insert(id, observer(0.0, 0.0)).unwrap());
    let mut enters = 0;
    let stats = world.tick(|diff| enters += diff.enter().len());
    assert_eq!((enters, stats.stored_pairs, stats.deferred_enters), (8_997_000, 0, 0));
}

#[test]
fn the_default_view_goes_to_those_who_name_none() {
    let mut world = World::with_config(Config::new().with_default_view(Some(VIEW))).unwrap();
    world.insert(O, Entity::at(0.0, 0.0)).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(1.0, 0.0).without_view()), "1:+2");
}
