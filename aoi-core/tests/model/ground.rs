//! Worlds large enough for what happens only at scale: sectors of several sizes, long rows, and
//! many sectors that open and close. The model here is the basic rule, over all pairs.

use std::collections::BTreeSet;

use aoi_core::{DiffBuffer, Entity, View, World};
use fastrand::Rng;

const ENTITIES: usize = 2_000;
const BAND: f32 = 3.0;

fn walk(place: fn(&mut Rng) -> [f32; 2]) {
    for seed in crate::seeds().take(3) {
        let (mut rng, mut world) = (Rng::with_seed(seed), World::new());
        let mut places: Vec<_> = (0..ENTITIES).map(|_| place(&mut rng)).collect();
        // Enough views are huge for their level to have many sectors.
        let least = |index: usize| if index.is_multiple_of(16) { 200.0 } else { 10.0 };
        let radii: Vec<_> = (0..ENTITIES)
            .map(|index| rng.bool().then(|| least(index) + 20.0 * rng.f32()))
            .collect();
        for (id, (&[x, y], radius)) in (0..).zip(places.iter().zip(&radii)) {
            let view = radius.map(|radius| View::circle(radius).with_band(BAND));
            world.insert(id, view.into_iter().fold(Entity::at(x, y), Entity::with_view)).unwrap();
        }

        let (mut told, mut pairs) = (BTreeSet::new(), BTreeSet::new());
        let phases = [0.0, 1.0, 1.0, 0.02, 0.3, 1.0, 0.02, 0.02, 0.002, 1.0, 1.0, 1.0];
        for (movers, jump_odds) in phases.into_iter().zip([1, 50, 2_000].into_iter().cycle()) {
            for (id, at) in (0..).zip(&mut places) {
                if rng.f32() < movers {
                    let jumps = rng.u16(..jump_odds) == 0;
                    *at = if jumps {
                        place(&mut rng)
                    } else {
                        at.map(|at| at + 4.0 * rng.f32() - 2.0)
                    };
                    world.move_to(id, *at).unwrap();
                }
            }
            world.tick(|diff| {
                assert!(diff.leave().all(|id| told.remove(&(diff.observer(), id))));
                assert!(diff.enter().all(|seen| told.insert((diff.observer(), seen.id))));
            });

            let before = std::mem::take(&mut pairs);
            for (id, (from, radius)) in (0..).zip(places.iter().zip(&radii)) {
                for (target, to) in (0..).zip(&places).filter(|&(target, _)| target != id) {
                    let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
                    let within = |band| {
                        radius.is_some_and(|it| dx * dx + dy * dy <= (it + band) * (it + band))
                    };
                    if within(0.0) || (within(BAND) && before.contains(&(id, target))) {
                        pairs.insert((id, target));
                    }
                }
            }
            let (mut listed, mut watching) = (Vec::new(), Vec::new());
            world.for_each_pair(|id, seen| listed.push((id, seen.id)));
            (0..ENTITIES as u64).for_each(|target| {
                world.for_each_watcher(target, |id| watching.push((id, target)))
            });
            listed.sort_unstable();
            watching.sort_unstable();
            assert!(pairs.len() > ENTITIES / 4 && told == pairs);
            assert!(pairs.iter().eq(&listed) && listed == watching);
        }
    }
}

#[test]
fn a_long_ribbon() {
    walk(|rng| [9_000.0 * rng.f32(), 200.0 * rng.f32()]);
}

#[test]
fn towns_in_a_wilderness() {
    walk(|rng| {
        let (corner, side) =
            [(0.0, 8_000.0), (0.0, 8_000.0), (500.0, 100.0), (6_000.0, 300.0)][rng.usize(..4)];
        [corner + side * rng.f32(), corner + side * rng.f32()]
    });
}

#[test]
fn a_crowd() {
    walk(|rng| [80.0 * rng.f32(), 80.0 * rng.f32()]);
}

#[test]
fn several_waves_of_threads_give_the_same_diffs_in_the_same_order() {
    let (mut rng, threads) = (Rng::with_seed(1), crate::threads(2));
    let mut places: Vec<_> = (0..40_000).map(|_| [0; 2].map(|_| 2_000.0 * rng.f32())).collect();
    let [mut plain, mut parallel] = [World::new(), World::new()];
    for _ in 0..12 {
        for (id, at) in (0..).zip(&mut places) {
            *at = at.map(|at| at + 4.0 * rng.f32() - 2.0);
            let entity = Entity::at(at[0], at[1]).with_view(View::circle(15.0).with_band(BAND));
            plain.insert(id, entity).and(parallel.insert(id, entity)).unwrap();
        }
        let (mut expected, mut diffs) = (DiffBuffer::new(), DiffBuffer::new());
        let stats = threads.install(|| parallel.tick_parallel(|diff| diffs.push(&diff)));
        assert_eq!(stats, plain.tick_into(&mut expected));
        assert!(stats.enters > 1_000 && diffs.iter().eq(expected.iter()));
    }
}
