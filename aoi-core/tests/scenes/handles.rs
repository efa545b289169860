use aoi_core::{Error, Handle, InlineWorld, Storage};

use super::*;

const NEAR: (f32, f32) = (5.0, 0.0);
const FAR: Entity = Entity::at(50.0, 0.0);

fn add<S: Storage>(world: &mut World<S>, id: u64) -> Handle {
    world.insert(id, FAR).unwrap();
    world.handle(id).unwrap()
}

fn is_stale<S: Storage>(world: &mut World<S>, handle: Handle) -> bool {
    matches!(world.move_many([(handle, NEAR)]), Err(Error::StaleHandle { item: 0, .. }))
}

#[test]
fn a_handle_moves_its_entity_from_its_insert_on() {
    let mut world = scene();
    assert_eq!(world.handle(E), None);
    let handle = add(&mut world, E);
    world.move_many([(handle, NEAR)]).unwrap();
    assert_eq!(tick(&mut world), "1:+2");

    // An insert that replaces an entity does not end its life, and the last of two moves counts.
    assert_eq!(add(&mut world, E), handle);
    world.move_many([(handle, NEAR), (handle, (13.0, 0.0))]).unwrap();
    assert_eq!(tick(&mut world), "1:-2");
}

#[test]
fn a_handle_is_stale_after_a_removal_even_if_the_id_is_back() {
    for ticks_between in [0, 1] {
        let mut world = scene();
        let old = add(&mut world, E);
        tick(&mut world);
        world.remove(E).unwrap();
        assert!(world.handle(E).is_none() && is_stale(&mut world, old));
        (0..ticks_between).for_each(|_| drop(tick(&mut world)));

        let new = add(&mut world, E);
        assert!(new != old && is_stale(&mut world, old));
        assert_eq!(tick(&mut world), NOTHING);
        world.move_many([(new, NEAR)]).unwrap();
        assert_eq!(tick(&mut world), "1:+2");
    }
}

#[test]
fn an_inline_world_has_handles_and_refuses_one_whose_slot_is_reused() {
    // With room for one entity besides `O`, each takes the slot of the one before.
    let mut world = InlineWorld::<2, 2>::inline();
    world.insert(O, observer(0.0, 0.0)).unwrap();
    let mut stale = Vec::new();
    for id in [E, F, E] {
        let handle = add(&mut world, id);
        assert!(stale.iter().all(|&old| is_stale(&mut world, old)));
        assert_eq!(world.tick(|_| {}).enters, 0);
        world.move_many([(handle, NEAR)]).unwrap();
        world.tick(|_| {});
        assert_eq!(world.visible(O), [id]);
        world.remove(id).unwrap();
        world.tick(|_| {});
        stale.push(handle);
    }
}

#[test]
fn moves_stop_at_a_stale_handle_and_keep_those_before() {
    let mut world = scene();
    let handles = [E, F, 4].map(|id| add(&mut world, id));
    tick(&mut world);
    world.remove(F).unwrap();
    let error = world.move_many(handles.map(|handle| (handle, NEAR))).unwrap_err();
    assert_eq!(
        error.to_string(),
        "move 1 has the handle of an entity that was removed, or of another world"
    );
    assert_eq!(tick(&mut world), "1:+2");
}

#[test]
fn moves_stop_at_the_first_bad_position_and_keep_those_before() {
    let mut world = scene();
    let handles = [E, F, 4, 5].map(|id| add(&mut world, id));
    tick(&mut world);
    let positions = [NEAR, (0.0, f32::NAN), NEAR, (1e30, 0.0)];
    assert_eq!(
        world.move_many(handles.into_iter().zip(positions)).unwrap_err().to_string(),
        "move 1, of entity 3: `y` must be a number from -16777216 to 16777216, not NaN"
    );
    assert_eq!(world.get(F).unwrap().position(), FAR.position());
    assert_eq!(tick(&mut world), "1:+2");
}

#[test]
fn handles_stay_good_or_stale_when_the_world_shrinks() {
    let mut world = scene();
    let removed: Vec<_> = (100..1_100).map(|id| add(&mut world, id)).collect();
    let kept = add(&mut world, E);
    tick(&mut world);
    (100..1_100).for_each(|id| world.remove(id).unwrap());
    tick(&mut world);
    let staged = add(&mut world, F);

    // The second time, the handles are from before the shrinking before.
    for (position, diff) in [(NEAR, "1:+2+3"), ((50.0, 0.0), "1:-2-3")] {
        world.shrink_to_fit().unwrap();
        add(&mut world, 100);
        assert!(removed.iter().all(|&old| is_stale(&mut world, old)));
        world.move_many([(kept, position), (staged, position)]).unwrap();
        assert_eq!(tick(&mut world), diff);
    }
    world.remove(E).unwrap();
    assert!(is_stale(&mut world, kept));
}

#[test]
fn a_handle_from_before_a_restore_moves_no_other_entity() {
    let mut world = World::new();
    let handles = Vec::from_iter((0..200).map(|id| add(&mut world, id)));
    world.remove(0).unwrap();
    tick(&mut world);
    let mut restored = World::new();
    restored.restore(&world.snapshot()).unwrap();
    assert!(handles.into_iter().all(|handle| is_stale(&mut restored, handle)));
    assert!((1..200).all(|id| restored.get(id).unwrap().position() == FAR.position()));
}

#[test]
fn many_handles_are_those_of_each_id_in_any_order_and_after_removals() {
    let (mut world, mut rng) = (scene(), fastrand::Rng::with_seed(1));
    let mut ids = Vec::from_iter(0..600);
    for round in 0..40 {
        for id in (0..50).map(|_| rng.u64(..600)) {
            _ = if id % 3 == round % 3 {
                world.remove(id)
            } else {
                world.insert(id, observer(0.0, 0.0))
            };
        }
        if round % 8 == 0 {
            rng.shuffle(&mut ids);
            tick(&mut world);
        }
        let each = Vec::from_iter(ids.iter().map(|&id| world.handle(id)));
        assert!(world.handles(ids.iter().copied()).eq(each));
    }
}
