//! Each limit takes its last value, and refuses the next.

use aoi_core::{Error, InlineWorld, MAX_ENTITIES, Rules, WallLayout, WithRules};

use super::*;

#[test]
fn settings_have_limits() {
    let takes = |config: Config| World::with_config(config).is_ok();
    assert_eq!(
        [0, 1].map(|more| takes(Config::new().with_max_entities(MAX_ENTITIES + more))),
        [true, false]
    );
    assert_eq!(
        [0, 1].map(|more| takes(Config::new().with_max_pairs((1 << 29) + more))),
        [true, false]
    );
    assert_eq!((MAX_ENTITIES, Config::new().max_pairs()), (16_777_216, 67_108_864));
    assert!(!takes(Config::new().with_default_view(Some(View::circle(-1.0)))));
    assert_ne!(Config::new(), Config::new().with_max_pairs(1));
    let sides = [0.015, 0.015_625, 16_777_216.0, 16_777_218.0];
    assert_eq!(sides.map(|side| CellSize::new(side, 1.0).is_ok()), [false, true, true, false]);
    assert_eq!(sides.map(|side| CellSize::new(1.0, side).is_ok()), [false, true, true, false]);
}

#[test]
fn no_limit_goes_below_what_is_in_use() {
    let mut world = scene();
    put(&mut world, E, Entity::at(5.0, 0.0));
    walk(&mut world, E, 11.0, 0.0);
    let config = world.config().clone();
    assert_eq!(
        [1, 2].map(|most| world.configure(config.clone().with_max_entities(most)).is_ok()),
        [false, true]
    );
    assert_eq!(
        [0, 1].map(|most| world.configure(config.clone().with_max_pairs(most)).is_ok()),
        [false, true]
    );

    [O, E].into_iter().for_each(|id| world.remove(id).unwrap());
    assert_eq!(world.configure(Config::new()), Err(Error::CellSizeFixed));
    tick(&mut world);
    assert_eq!(world.configure(Config::new()), Ok(()));
}

#[test]
fn rules_have_limits() {
    let takes = |rules| Entity::at(0.0, 0.0).with_rules(rules).check().is_ok();
    let tiers =
        |count| (0..count).fold(Rules::new(), |rules, tier| rules.with_tier(tier as f32, 2));
    assert_eq!([4, 5].map(|count| takes(tiers(count))), [true, false]);
    assert!(!takes(tiers(1).with_tier(0.0, 3)));
    assert_eq!([0, 1].map(|most| takes(Rules::new().with_max_updates(Some(most)))), [false, true]);
}

#[test]
fn inline_tables_fill_exactly() {
    let mut world = InlineWorld::<4, 0, 2, WithRules<3, 2>>::inline();
    world.insert(O, observer(0.0, 0.0)).unwrap();
    assert_eq!(
        [&[5, 6, 7, 8][..], &[5, 6, 7]].map(|ids| world.set_hidden(O, ids).is_ok()),
        [false, true]
    );
    let mut walls =
        |columns, rows| world.set_walls(WallLayout::new(columns, rows, 1.0), |_, _| true).is_ok();
    assert_eq!([walls(13, 5), walls(0, 65), walls(8, 8)], [false, false, true]);
    assert_eq!(
        [(7, 7), (8, 7), (7, 8)].map(|(x, y)| world.set_wall(x, y, false).is_ok()),
        [true, false, false]
    );
    let mut add =
        |id| world.insert(id, Entity::at(0.0, 0.0).with_view(View::circle(id as f32))).is_ok();
    assert_eq!([add(E), add(F)], [true, false]);
    assert_eq!(
        [0, 1].map(|more| WallLayout::new(16_384, 16_384 + more, 1.0).check().is_ok()),
        [true, false]
    );
}
