use aoi_core::{DecidingRule, Error, InlineWorld, Rules, WithRules};

use super::*;

const KNIGHT: u64 = 9;

fn child_of(parent: u64) -> Entity {
    Entity::at(500.0, 0.0).with_parent(Some(parent))
}

/// A chain from `first` to `last`, each the parent of the next.
fn chain(world: &mut World, first: u64, last: u64) {
    world.insert(first, Entity::at(1.0, 0.0)).unwrap();
    (first..last).for_each(|id| world.insert(id + 1, child_of(id)).unwrap());
}

#[test]
fn a_sword_enters_after_its_knight_and_leaves_before() {
    let mut world = scene();
    world.insert(E, child_of(KNIGHT)).unwrap();
    assert_eq!(put(&mut world, KNIGHT, Entity::at(5.0, 0.0)), "1:+9+2");
    assert_eq!(world.explain(O, E).unwrap().rule, DecidingRule::Family);
    assert_eq!(walk(&mut world, KNIGHT, 50.0, 0.0), "1:-2-9");
    assert_eq!(world.explain(O, E).unwrap().rule, DecidingRule::ParentUnseen);
}

#[test]
fn a_party_member_brings_its_horse() {
    let mut world = scene();
    world.update(O, |it| it.with_group(Some(7))).unwrap();
    world.insert(F, Entity::at(1000.0, 0.0)).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(1000.0, 0.0).with_group(Some(7))), "1:+2");
    assert_eq!(change(&mut world, E, |it| it.with_parent(Some(F))), "1:+3");
    assert_eq!(change(&mut world, E, |it| it.with_parent(None)), "1:-3");
}

#[test]
fn a_ship_and_its_crew_count_as_one() {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_max_visible(Some(1)))).unwrap();
    world.insert(F, Entity::at(6.0, 0.0)).unwrap();
    (4..9).for_each(|id| world.insert(id, child_of(KNIGHT)).unwrap());
    assert_eq!(put(&mut world, KNIGHT, Entity::at(5.0, 0.0)), "1:+9+4+5+6+7+8");
}

#[test]
fn a_dropped_sword_is_held_by_the_band() {
    let mut world = scene();
    world.insert(E, child_of(KNIGHT).with_position((11.0, 0.0))).unwrap();
    put(&mut world, KNIGHT, Entity::at(5.0, 0.0));
    world.remove(KNIGHT).unwrap();
    assert_eq!(tick(&mut world), "1:-9x");
    assert_eq!(walk(&mut world, E, 13.0, 0.0), "1:-2");
}

#[test]
fn a_loop_is_refused_and_changes_nothing() {
    let mut world = scene();
    chain(&mut world, 10, 12);
    let before = world.snapshot();
    for (id, parent) in [(10, 12), (11, 11), (50, 50)] {
        let error = world.insert(id, child_of(parent)).unwrap_err();
        assert_eq!(error.to_string(), format!("the `parent` of entity {id} would close a loop"));
    }
    assert_eq!(world.snapshot(), before);
}

#[test]
fn a_family_cannot_grow_too_deep_at_its_foot_its_head_or_its_middle() {
    let mut world = scene();
    chain(&mut world, 10, 26);
    chain(&mut world, 30, 31);
    world.update(10, |it| it.with_parent(Some(KNIGHT))).unwrap();
    for (id, entity) in [(27, child_of(26)), (KNIGHT, Entity::at(0.0, 0.0)), (11, child_of(31))] {
        assert!(matches!(world.insert(id, entity), Err(Error::FamilyTooDeep { .. })), "{id}");
    }
    tick(&mut world);
    assert_eq!((world.family_depth(26), world.sees(O, 26)), (Entity::MAX_FAMILY_DEPTH, true));
}

#[test]
fn a_staged_swap_of_parent_and_child_survives_a_snapshot() {
    let mut world = scene();
    chain(&mut world, E, F);
    tick(&mut world);
    world.update(F, |it| it.with_parent(None)).unwrap();
    world.update(E, |it| it.with_parent(Some(F))).unwrap();
    let mut copy = World::new();
    copy.restore(&world.snapshot()).unwrap();
    assert_eq!(tick(&mut copy), "1:-3-2");
}

#[test]
fn a_parent_takes_two_links() {
    let mut world = InlineWorld::<4, 4, 2, WithRules<3>>::inline();
    world.insert(E, child_of(KNIGHT)).unwrap();
    let error = world.insert(F, child_of(KNIGHT)).unwrap_err();
    assert_eq!((error.to_string().as_str(), world.len()), ("full: the limit is 3 links", 1));
}
