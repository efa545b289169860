use std::collections::BTreeMap;
use std::iter::successors;

use aoi_core::{Batch, Error, Forecast};
use fastrand::Rng;

use super::*;

const TRIANGLE: [(f32, f32); 3] = [(0.0, -5.0), (9.0, 0.0), (0.0, 5.0)];

fn under(parent: Option<u64>) -> Entity {
    Entity::at(1.0, 0.0).with_parent(parent)
}

fn batch_of(links: impl IntoIterator<Item = (u64, Option<u64>)>) -> Batch {
    let mut batch = Batch::new();
    links.into_iter().for_each(|(id, parent)| batch.insert(id, under(parent)).unwrap());
    batch
}

#[test]
fn a_parent_and_its_child_swap_in_either_order() {
    for swap in [[(E, Some(F)), (F, None)], [(F, None), (E, Some(F))]] {
        let mut world = scene();
        world.apply(&batch_of([(F, Some(E)), (E, None)])).unwrap();
        assert_eq!(tick(&mut world), "1:+2+3");
        world.apply(&batch_of(swap)).unwrap();
        tick(&mut world);
        assert_eq!([E, F].map(|id| world.family_depth(id)), [1, 0]);
    }
}

#[test]
fn a_refusal_names_the_item_that_makes_the_fault() {
    let mut world = scene();
    // The last item only hangs from the loop.
    let mut batch = batch_of([(4, Some(5)), (5, Some(4)), (6, Some(5))]);
    let error = world.apply(&batch).unwrap_err();
    assert_eq!(error.to_string(), "item 1: the `parent` of entity 5 would close a loop");
    assert_eq!((error.chain, world.len()), (vec![5, 4, 5], 1));
    batch.remove(error.id);
    world.apply(&batch).unwrap();
    assert_eq!([4, 5, 6].map(|id| world.contains(id)), [true, false, true]);

    let error = world.apply(&batch_of((10..40).map(|id| (id, Some(id - 1))))).unwrap_err();
    assert!(matches!(error.cause, Error::FamilyTooDeep { id: 27, .. }));
    assert_eq!((error.item, error.chain), (17, Vec::from_iter((10..=27).rev())));
}

#[test]
fn points_and_lists_last_as_they_do_for_single_calls() {
    let (mut world, mut batch) = (scene(), batch_of([(E, None), (F, None)]));
    let zone = Entity::at(0.0, 0.0).with_view(View::polygon());
    assert!(batch.insert(O, Entity::at(f32::NAN, 0.0)).is_err());
    assert!(batch.insert_with_points(O, under(None), &TRIANGLE).is_err());
    assert!(batch.set_hidden(O, &[E]).is_err());
    batch.insert_with_points(O, zone, &TRIANGLE).unwrap();
    batch.set_hidden(O, &[E]).unwrap();
    batch.set_shown(O, &[7]).unwrap();
    batch.insert(O, zone.with_tag(1)).unwrap();
    world.apply(&batch).unwrap();
    assert_eq!(tick(&mut world), "1:+3");

    batch.clear();
    batch.insert(O, zone).unwrap();
    world.apply(&batch).unwrap();
    assert_eq!((world.points(O).len(), world.hidden(O).count(), world.shown(O).count()), (3, 1, 1));

    // A new entity has no points to keep.
    batch.remove(O);
    batch.insert(O, zone).unwrap();
    let error = world.apply(&batch).unwrap_err();
    assert!(matches!(error.cause, Error::Invalid { field: "view.points", .. }) && error.item == 2);
    assert_eq!(tick(&mut world), NOTHING);
}

#[test]
fn many_long_chains_are_added_and_reversed_quickly() {
    let (mut world, start) = (World::new(), std::time::Instant::now());
    let ids = 0..17 * 1_200;
    world
        .apply(&batch_of(ids.clone().rev().map(|id| (id, (id % 17 > 0).then(|| id - 1)))))
        .unwrap();
    world.apply(&batch_of(ids.map(|id| (id, (id % 17 < 16).then_some(id + 1))))).unwrap();
    assert!(start.elapsed().as_secs() < 5, "{:?}", start.elapsed());
    tick(&mut world);
    assert_eq!(world.family_depth(17), 16);
}

const IDS: u64 = 24;
const LIMIT: usize = 22;

/// By entity, the parent that it names.
type Model = BTreeMap<u64, Option<u64>>;

fn is_sound(model: &Model) -> bool {
    let parent = |id: &u64| model[id].filter(|parent| model.contains_key(parent));
    model.len() <= LIMIT && model.keys().all(|&id| successors(Some(id), parent).nth(17).is_none())
}

/// Makes a random batch, and does the same to `model`.
fn random_batch(rng: &mut Rng, model: &mut Model) -> Batch {
    let mut batch = Batch::new();
    for _ in 0..rng.usize(..7) {
        let id = rng.u64(..IDS);
        let parent = match rng.u8(..30) {
            0 => {
                batch.remove(id);
                model.remove(&id);
                continue;
            }
            1 => None,
            2 | 3 => Some(rng.u64(..IDS)),
            _ => Some(id + 1),
        };
        batch.insert(id, under(parent).with_group(Some(rng.u64(..3)))).unwrap();
        batch.set_shown(id, &[rng.u64(..IDS)]).unwrap();
        model.insert(id, parent);
    }
    batch
}

#[test]
fn stacked_checks_and_batches_agree_with_a_model_of_the_net_result() {
    let mut rng = Rng::with_seed(1);
    let mut world = World::with_config(Config::new().with_max_entities(LIMIT)).unwrap();
    let (mut model, mut causes) = (Model::new(), [0; 3]);
    for round in 0..2_000 {
        let (mut forecast, mut group) = (Forecast::new(&world), Vec::new());
        for _ in 0..rng.usize(1..5) {
            let mut next = model.clone();
            let batch = random_batch(&mut rng, &mut next);
            assert_eq!(forecast.len_after(&batch), next.len());
            let verdict = forecast.push(&batch);
            assert_eq!(verdict.is_ok(), is_sound(&next), "round {round}");
            match &verdict {
                Ok(()) => model = next,
                Err(error) => {
                    assert!(error.chain.windows(2).all(|pair| next[&pair[0]] == Some(pair[1])));
                    causes[match error.cause {
                        Error::ParentLoop { .. } => 0,
                        Error::FamilyTooDeep { .. } => 1,
                        _ => 2,
                    }] += 1;
                }
            }
            group.push((batch, verdict));
        }
        for (batch, verdict) in group {
            let before = world.snapshot();
            let outcome = world.apply(&batch);
            assert_eq!(outcome.is_ok(), verdict.is_ok(), "round {round}");
            assert!(outcome.is_ok() || world.snapshot() == before);
        }
        assert_eq!(
            Model::from_iter(world.ids().map(|id| (id, world.get(id).unwrap().parent()))),
            model
        );
        if rng.bool() {
            tick(&mut world);
            world.validate();
        }
    }
    assert!(causes.iter().all(|&count| count > 20), "{causes:?}");
}
