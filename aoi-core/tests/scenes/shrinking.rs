use aoi_core::Rules;

use super::*;

/// A world after a spike, whose entities come after the spike's and so must move when it shrinks.
fn after_a_spike() -> World {
    let mut world = World::new();
    (100..1_100).for_each(|id| world.insert(id, Entity::at(500.0, id as f32)).unwrap());
    world.insert(O, observer(0.0, 0.0)).unwrap();
    world.insert(F, Entity::at(5.0, 0.0).with_watch_events(true)).unwrap();
    put(&mut world, E, Entity::at(50.0, 0.0).with_watch_events(true));
    (100..1_100).for_each(|id| world.remove(id).unwrap());
    tick(&mut world);
    world
}

fn watch_events(world: &World) -> Vec<(u64, bool)> {
    let mut events: Vec<_> = world.watch_events().map(|it| (it.id, it.watched)).collect();
    events.sort_unstable();
    events
}

#[test]
fn shrinking_keeps_what_the_band_and_the_timers_hold() {
    let [shrunk, untouched] = [true, false].map(|shrinks| {
        let mut world = after_a_spike();
        change(&mut world, O, |it| it.with_rules(Rules::new().with_linger(2)));
        walk(&mut world, E, 5.0, 0.0);
        world.move_to(F, (11.0, 0.0)).unwrap();
        walk(&mut world, E, 50.0, 0.0);
        [(); 4].map(|()| {
            if shrinks {
                world.shrink_to_fit().unwrap();
            }
            tick(&mut world)
        })
    });
    assert_eq!(shrunk, untouched);
    assert_eq!(shrunk.concat(), "1:-2");
}

#[test]
fn shrinking_keeps_staged_changes() {
    let mut world = after_a_spike();
    world.move_to(E, (5.0, 0.0)).unwrap();
    world.remove(F).unwrap();
    world.insert(4, Entity::at(0.0, 5.0)).unwrap();
    world.shrink_to_fit().unwrap();
    assert_eq!((world.last_tick(), world.visible(O)), (2, vec![F]));
    assert_eq!(tick(&mut world), "1:-3x+2+4");
}

#[test]
fn shrinking_keeps_the_last_ticks_watch_events_and_repeats_none() {
    let mut world = after_a_spike();
    world.move_to(F, (50.0, 0.0)).unwrap();
    walk(&mut world, E, 5.0, 0.0);
    world.shrink_to_fit().unwrap();
    assert_eq!(watch_events(&world), [(E, true), (F, false)]);
    assert_eq!((tick(&mut world).as_str(), watch_events(&world)), (NOTHING, vec![]));
    walk(&mut world, E, 50.0, 0.0);
    assert_eq!(watch_events(&world), [(E, false)]);
}
