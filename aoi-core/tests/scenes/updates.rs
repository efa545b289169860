use aoi_core::Rules;

use super::*;

/// How often each of `xs`, all changing at every tick, is due over 120 ticks.
fn due_counts<const N: usize>(rules: Rules, xs: [f32; N]) -> [u32; N] {
    let mut world = World::new();
    world
        .insert(99, Entity::at(0.0, 0.0).with_view(View::circle(100.0)).with_rules(rules))
        .unwrap();
    (0..).zip(xs).for_each(|(id, x)| world.insert(id, Entity::at(x, 0.0)).unwrap());
    due_for(&mut world, 99, std::array::from_fn(|id| id as u64))
}

fn due_for<const N: usize>(world: &mut World, observer: u64, ids: [u64; N]) -> [u32; N] {
    tick(world);
    let mut counts = [0; N];
    for _ in 0..120 {
        ids.into_iter().for_each(|id| world.touch(id).unwrap());
        tick(world);
        world.for_each_due(observer, |seen| counts[(seen.id - ids[0]) as usize] += 1);
    }
    counts
}

#[test]
fn far_targets_are_due_less_often() {
    let rules = Rules::new().with_tier(20.0, 2).with_tier(50.0, 8);
    assert_eq!(due_counts(rules, [20.0, 30.0, 90.0]), [120, 60, 15]);
}

#[test]
fn the_longer_of_a_targets_own_period_and_its_tier_holds() {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_tier(5.0, 4))).unwrap();
    for (id, x, every) in [(10, 1.0, 3), (11, 9.0, 3), (12, 9.0, 6), (13, 1.0, 1)] {
        world.insert(id, Entity::at(x, 0.0).with_update_every(every)).unwrap();
    }
    assert_eq!(due_for(&mut world, O, [10, 11, 12, 13]), [40, 30, 20, 120]);
    assert_eq!([10, 11, 12, 13].map(|id| world.explain(O, id).unwrap().update_every), [3, 4, 6, 1]);
    let why = world.explain(O, 12).unwrap().to_string();
    assert!(why.ends_with("its changes are due once in 6 ticks"), "{why}");
}

#[test]
fn a_target_with_a_period_enters_and_leaves_without_delay() {
    let mut world = scene();
    put(&mut world, E, Entity::at(50.0, 0.0).with_update_every(1_000));
    assert_eq!([5.0, 50.0].map(|x| walk(&mut world, E, x, 0.0)), ["1:+2", "1:-2"]);
}

#[test]
fn a_budget_favours_the_near_and_starves_nobody() {
    let counts =
        due_counts(Rules::new().with_max_updates(Some(2)), [1.0, 2.0, 30.0, 40.0, 80.0, 90.0]);
    assert_eq!(counts.iter().sum::<u32>(), 240);
    assert!(counts[0] > counts[2] && counts[2] > counts[5] && counts[5] > 10, "{counts:?}");
}

#[test]
fn with_five_times_the_budget_waiting_the_farthest_waits_about_five_times_as_long() {
    let counts = due_counts(Rules::new().with_max_updates(Some(1)), [10.0, 30.0, 50.0, 70.0, 90.0]);
    assert!((3..=6).contains(&(counts[0] / counts[4])), "{counts:?}");
}

#[test]
fn a_budget_favours_the_near_even_beside_a_far_owned_target() {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_max_updates(Some(1)))).unwrap();
    world.insert(10, Entity::at(1.0, 0.0)).unwrap();
    world.insert(11, Entity::at(9.0, 0.0)).unwrap();
    world.insert(12, Entity::at(1e6, 0.0).with_owner(Some(O))).unwrap();
    let counts = due_for(&mut world, O, [10, 11, 12]);
    assert!(counts[0] > counts[1] && counts[1] >= counts[2] && counts[2] > 10, "{counts:?}");
}

#[test]
fn a_budget_goes_by_priority_before_distance() {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_max_updates(Some(1)))).unwrap();
    world.insert(10, Entity::at(9.0, 0.0).with_priority(1_000)).unwrap();
    world.insert(11, Entity::at(1.0, 0.0).with_priority(1)).unwrap();
    world.insert(12, Entity::at(2.0, 0.0).with_priority(1)).unwrap();
    world.insert(13, Entity::at(0.5, 0.0)).unwrap();
    let counts = due_for(&mut world, O, [10, 11, 12, 13]);
    assert!(counts[0] > counts[1] && counts[1] > counts[3] && counts[3] > 10, "{counts:?}");
}

#[test]
fn a_budget_goes_round_targets_that_stand_on_one_spot_by_id() {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_max_updates(Some(1)))).unwrap();
    (10..50).rev().for_each(|id| world.insert(id, Entity::at(1.0, 0.0)).unwrap());
    tick(&mut world);
    (10..50).for_each(|id| world.touch(id).unwrap());
    let mut order = Vec::new();
    for _ in 0..45 {
        tick(&mut world);
        world.for_each_due(O, |seen| order.push(seen.id));
    }
    assert_eq!(order, Vec::from_iter(10..50));
}

#[test]
fn turns_are_staggered_by_id() {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_tier(0.0, 4))).unwrap();
    (100..500).for_each(|id| world.insert(id, Entity::at(5.0, 0.0)).unwrap());
    tick(&mut world);
    (100..500).for_each(|id| world.touch(id).unwrap());
    let per_tick = [(); 5].map(|()| {
        let mut count = 0;
        tick(&mut world);
        world.for_each_due(O, |_| count += 1);
        count
    });
    assert_eq!((per_tick.iter().sum::<u32>(), per_tick[4]), (400, 0));
    assert!(per_tick[..4].iter().all(|count| (70..130).contains(count)), "{per_tick:?}");
}

#[test]
fn dropping_any_one_way_to_put_updates_off_pays_what_it_owed() {
    let plain = Rules::new();
    let puts_off =
        [plain.with_tier(0.0, 1_000), plain.with_max_updates(Some(1)), plain.with_linger(3)];
    for (rules, expected) in
        puts_off.map(|rules| (rules, [2, 0])).into_iter().chain([(plain.with_detects(1), [0, 0])])
    {
        let mut world = scene();
        world.update(O, |it| it.with_rules(rules)).unwrap();
        [E, F].into_iter().for_each(|id| world.insert(id, Entity::at(5.0, 0.0)).unwrap());
        tick(&mut world);
        [E, F].into_iter().for_each(|id| world.touch(id).unwrap());
        tick(&mut world);
        world.update(O, |it| it.with_rules(plain)).unwrap();
        let due = [(); 2].map(|()| {
            let mut count = 0;
            tick(&mut world);
            world.for_each_due(O, |_| count += 1);
            count
        });
        assert_eq!(due, expected, "{rules:?}");
    }
}

#[test]
fn adapting_a_budget_or_tiers_at_every_tick_owes_nothing() {
    let kinds: [fn(u16) -> Rules; 2] = [
        |step| Rules::new().with_max_updates(Some(10 + u32::from(step % 2))),
        |step| Rules::new().with_tier(f32::from(step % 3), 2 + step % 2),
    ];
    for rules in kinds {
        let mut world = scene();
        (100..200).for_each(|id| world.insert(id, Entity::at(5.0, 0.0)).unwrap());
        for step in 0..50 {
            change(&mut world, O, |it| it.with_rules(rules(step)));
            world.for_each_update(|updates| panic!("{updates:?} at step {step}"));
        }
    }
}

#[test]
fn a_huge_set_of_updates_comes_in_one_visit() {
    let mut world = scene();
    (100..9_100).for_each(|id| world.insert(id, Entity::at(5.0, 0.0)).unwrap());
    tick(&mut world);
    (100..9_100).for_each(|id| world.move_to(id, (6.0, 0.0)).unwrap());
    tick(&mut world);
    let mut visits = Vec::new();
    world.for_each_update(|updates| visits.push((updates.observer(), updates.targets().len())));
    assert_eq!(visits, [(O, 9_000)]);
}

#[test]
fn the_tiers_of_a_sphere_count_z() {
    let mut world = World::new();
    let ship = Entity::at(0.0, 0.0).with_z(100.0).with_view(View::sphere(90.0));
    world.insert(O, ship.with_rules(Rules::new().with_tier(50.0, 4))).unwrap();
    world.insert(E, Entity::at(30.0, 0.0).with_z(140.0)).unwrap();
    world.insert(F, Entity::at(30.0, 0.0).with_z(141.0)).unwrap();
    tick(&mut world);
    let mut counts = [0; 4];
    for _ in 0..12 {
        [E, F].into_iter().for_each(|id| world.touch(id).unwrap());
        tick(&mut world);
        world.for_each_due(O, |seen| counts[seen.id as usize] += 1);
    }
    assert_eq!(counts, [0, 0, 12, 3]);
}

#[test]
fn changing_a_period_loses_no_update_even_across_a_restore() {
    for [before, after] in [[8, 500], [8, 2], [3, 5]] {
        let mut world = scene();
        let every = |ticks| move |it: Entity| it.with_rules(Rules::new().with_tier(0.0, ticks));
        (100..200).for_each(|id| world.insert(id, Entity::at(5.0, 0.0)).unwrap());
        change(&mut world, O, every(before));
        (100..200).for_each(|id| world.touch(id).unwrap());
        let mut told = std::collections::BTreeSet::new();
        for step in 0..before {
            change(&mut world, O, every(if step < 2 { before } else { after }));
            let snapshot = std::mem::take(&mut world).snapshot();
            world.restore(&snapshot).unwrap();
            world.for_each_due(O, |seen| told.extend([seen.id]));
            world.for_each_moved(O, |seen| panic!("{seen:?} was only touched"));
        }
        assert_eq!(told.len(), 100, "from {before} to {after}");
    }
}

#[test]
fn a_tick_counts_each_changed_entity_once() {
    let mut world = scene();
    (4..9).for_each(|id| world.insert(id, Entity::at(5.0, 0.0)).unwrap());
    assert_eq!(world.tick(|_| {}).changed, 6);
    world.remove(4).unwrap();
    world.touch(5).unwrap();
    world.insert(6, observer(6.0, 0.0)).unwrap();
    world.insert(7, Entity::at(5.0, 0.0)).unwrap();
    assert_eq!(world.tick(|_| {}).changed, 3);
}
