//! A counting allocator shows when a world allocates.

use aoi_core::{DiffBuffer, Entity, InlineWorld, Rules, Storage, View, World};

const ENTITIES: u64 = 500;

/// Everyone circles with a period of 16 ticks, and one is replaced at each.
fn play<S: Storage>(
    world: &mut World<S>,
    rules: Rules,
    ticks: u64,
    mut tick: impl FnMut(&mut World<S>) -> u64,
) -> u64 {
    let mut enters = 0;
    for step in 0..ticks {
        let _ = world.remove(step % 16);
        for id in 0..ENTITIES {
            let (sin, cos) = (((step + id) % 16) as f32 * std::f32::consts::TAU / 16.0).sin_cos();
            let entity =
                Entity::at((id % 25 * 6) as f32 + 5.0 * cos, (id / 25 * 6) as f32 + 5.0 * sin);
            world
                .insert(id, entity.with_view(View::circle(12.0).with_band(3.0)).with_rules(rules))
                .unwrap();
        }
        enters += tick(world);
        world.for_each_visible(7, |_| {});
        world.for_each_watcher(7, |_| {});
    }
    enters
}

fn assert_no_allocation(work: impl FnOnce() -> u64) {
    let mut enters = 0;
    assert_eq!(allocation_counter::measure(|| enters = work()).count_total, 0);
    assert!(enters > 10_000);
}

#[test]
fn a_warm_tick_allocates_nothing() {
    for rules in [Rules::new(), Rules::new().with_linger(2).with_max_visible(Some(9))] {
        let (mut world, mut buffer) = (World::new(), DiffBuffer::new());
        play(&mut world, rules, 48, |world| world.tick_into(&mut buffer).enters);
        assert_no_allocation(|| {
            play(&mut world, rules, 48, |world| world.tick_into(&mut buffer).enters)
        });
    }
}

#[test]
fn a_reserved_world_allocates_nothing_from_its_first_tick() {
    let mut world = World::new();
    world.reserve(ENTITIES as usize + 1, 5_000).unwrap();
    world.insert(0, Entity::at(0.0, 0.0).with_view(View::circle(1.0))).unwrap();
    assert_no_allocation(|| play(&mut world, Rules::new(), 48, |world| world.tick(|_| {}).enters));
}

#[test]
fn a_reserved_world_allocates_nothing_even_if_its_cache_is_too_small() {
    let (mut world, entity) = (World::new(), Entity::at(0.0, 0.0).with_view(View::circle(10.0)));
    world.reserve(1_000, 0).unwrap();
    (0..1_000).for_each(|id| world.insert(id, entity).unwrap());
    assert_no_allocation(|| world.tick(|_| {}).enters);
}

#[test]
fn a_reserved_world_allocates_nothing_even_if_each_pair_needs_a_sector() {
    let mut world = World::new();
    world.reserve(12_000, 0).unwrap();
    for id in 0..12_000 {
        let entity = Entity::at((id / 2 * 1_000) as f32, 0.0);
        world.insert(id, entity.with_view(View::circle(10.0))).unwrap();
    }
    assert_no_allocation(|| world.tick(|_| {}).enters);
}

#[test]
fn an_inline_world_never_allocates() {
    let mut world = Box::new(InlineWorld::<512, 5_000>::inline());
    assert_no_allocation(|| play(&mut world, Rules::new(), 48, |world| world.tick(|_| {}).enters));
}

#[test]
fn a_world_takes_little_more_than_it_holds() {
    let mut world = World::new();
    let grown = allocation_counter::measure(|| {
        (0..70_000).for_each(|id| world.insert(id, Entity::at(0.0, 0.0)).unwrap())
    });
    assert!(grown.bytes_current < 70_000 * 165, "{grown:?}");

    let mut world = World::new();
    world.reserve(1_000, 0).unwrap();
    let pairs = allocation_counter::measure(|| world.reserve(1_000, 30_000).unwrap());
    assert!((30_000 * 5..30_000 * 7).contains(&pairs.bytes_current), "{pairs:?}");
}

#[test]
fn shrinking_gives_back_the_memory_of_a_spike() {
    let held_after = |spike: u64| {
        let (mut world, view) = (World::new(), View::circle(12.0).with_band(3.0));
        let held = allocation_counter::measure(|| {
            for id in 0..spike {
                let entity = Entity::at((id % 25 * 6) as f32, (id / 25 * 6) as f32);
                world.insert(id, entity.with_view(view)).unwrap();
            }
            world.tick(|_| {});
            (ENTITIES..spike).for_each(|id| world.remove(id).unwrap());
            world.tick(|_| {});
            if spike > ENTITIES {
                world.shrink_to_fit().unwrap();
            }
            // What the next tick takes again was not really given back.
            world.move_to(0, (1.0, 1.0)).unwrap();
            world.tick(|_| {});
        });
        held.bytes_current
    };
    let (shrunk, never_grown) = (held_after(100 * ENTITIES), held_after(ENTITIES));
    assert!(shrunk < never_grown * 5 / 4, "{shrunk} bytes, against {never_grown}");
}
