//! Random changes to long chains of parents, against a model that knows only the net result.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use aoi_core::Entity;
use aoi_formats::Id;
use fastrand::Rng;
use serde_json::{Value, json};

use super::command;
use crate::error::ErrorKind;
use crate::limits::Limits;
use crate::world::{WorldState, Write};

const IDS: u8 = 24;

/// By entity, the parent that it names.
#[derive(Clone, Default)]
struct Model(BTreeMap<u8, Option<u8>>);

impl Model {
    /// `IDS` stands for a loop.
    fn depth(&self, id: u8) -> usize {
        let parent = |id: &u8| self.0[id].filter(|parent| self.0.contains_key(parent));
        successors(Some(id), parent).skip(1).take(IDS.into()).count()
    }

    fn deepest(&self) -> usize {
        self.0.keys().map(|&id| self.depth(id)).max().unwrap_or(0)
    }

    /// Applies a random batch to itself, and returns that.
    fn change(&mut self, rng: &mut Rng) -> Write {
        let remove = Vec::from_iter((rng.u8(..3) == 0).then(|| rng.u8(..IDS)));
        self.0.retain(|id, _| !remove.contains(id));
        let [upsert, update] = [true, false].map(|may_add| {
            let item = |_| {
                let id = rng.u8(..IDS);
                let mut item = json!({"id": name(id), "x": 0, "y": 0});
                let parent = match rng.u8(..20) {
                    0 => Some(None),
                    1 | 2 => Some(Some(rng.u8(..IDS))),
                    3..6 => None,
                    _ => Some(Some(id + 1)),
                };
                parent.iter().for_each(|parent| item["parent"] = json!(parent.map(name)));
                if may_add || self.0.contains_key(&id) {
                    let own = self.0.entry(id).or_default();
                    *own = parent.unwrap_or(*own);
                }
                item
            };
            Vec::from_iter((0..3).map(item))
        });
        let remove = Vec::from_iter(remove.into_iter().map(name));
        batch(json!({"remove": remove, "upsert": upsert, "update": update}), false)
    }
}

/// They sort as their numbers do, and unlike the core's numbers for them.
fn name(id: u8) -> Id {
    Id::Text(format!("{id:02}").into())
}

fn batch(batch: Value, tick: bool) -> Write {
    command(json!({"batch": {"batch": batch, "tick": tick}})).into()
}

fn world_of_texts(limits: &Limits) -> WorldState {
    let settings = serde_json::from_value(json!({"ids": "string"})).unwrap();
    WorldState::empty("w", &settings, limits).unwrap()
}

#[test]
fn a_batch_is_judged_by_its_net_result_and_diffs_go_by_depth() {
    let (limits, mut rng) = (Limits::defaults(), Rng::with_seed(1));
    let mut world = world_of_texts(&limits);
    let (mut model, mut ticked, mut met) = (Model::default(), Model::default(), BTreeSet::new());
    for round in 0..1_500 {
        let (mut writes, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..rng.usize(1..5) {
            let mut next = model.clone();
            writes.push(next.change(&mut rng));
            met.insert(next.deepest());
            let is_sound = next.deepest() <= Entity::MAX_FAMILY_DEPTH;
            expected.push(if is_sound { Ok(()) } else { Err(ErrorKind::Invalid) });
            model = if is_sound { next } else { model };
        }
        // A new observer at each tick, so that all enter one diff and leave another.
        let eye = json!({"id": "eye", "x": 0, "y": 0, "view": {"shape": "circle", "radius": 1}});
        writes.push(batch(json!({"remove": ["eye"], "upsert": [eye]}), true));
        expected.push(Ok(()));

        let mut outcomes = Vec::new();
        world.commit(&writes, &limits, |_, it| outcomes.push(it.map(drop).map_err(|it| it.kind)));
        assert_eq!(outcomes, expected, "round {round}");
        assert_eq!(world.usage.parents, model.0.values().flatten().count());
        for (&id, parent) in &model.0 {
            let entity = world.describe(world.staged(&name(id)).unwrap()).unwrap();
            assert_eq!(entity.parent.flatten(), parent.map(name), "round {round}");
        }

        let [mut leave, mut enter] =
            [&ticked, &model].map(|it| Vec::from_iter(it.0.keys().copied()));
        leave.sort_by_key(|&id| Reverse(ticked.depth(id)));
        enter.sort_by_key(|&id| model.depth(id));
        let [leave, enter] = [leave, enter].map(|ids| Vec::from_iter(ids.into_iter().map(name)));
        let frame = world.history.frame(world.core.last_tick());
        let diff = frame.diff(&Id::Text("eye".into())).unwrap();
        assert_eq!((diff.leave, diff.enter), (&leave[..], &enter[..]), "round {round}");
        ticked = model.clone();
        if round % 100 == 99 {
            world = WorldState::from_image("w", &world.image().unwrap(), &limits).unwrap();
        }
    }
    assert!([16, 17, IDS.into()].iter().all(|depth| met.contains(depth)), "{met:?}");
}

#[test]
fn the_name_of_a_parent_that_never_existed_lasts_until_the_tick() {
    let limits = Limits::defaults();
    let mut world = world_of_texts(&limits);
    let sword = json!({"id": "sword", "x": 0, "y": 0, "parent": "knight"});
    world.commit_one(batch(json!({"upsert": [sword]}), true), &limits).unwrap();
    // So many new names make the world drop those that it does not use.
    let hide = Vec::from_iter((0..2_000).map(|it| it.to_string()));
    let sword = json!({"id": "sword", "parent": null, "rules": {"hide": hide}});
    world.commit_one(batch(json!({"upsert": [sword]}), false), &limits).unwrap();
    assert_eq!(json!(world.ticked_parent(0).map(|it| world.names.id(it))), "knight");
}

#[test]
fn a_change_of_parent_alone_makes_a_diff() {
    let limits = Limits::defaults();
    let mut world = world_of_texts(&limits);
    let eye = json!({"id": "eye", "x": 0, "y": 0, "view": {"shape": "circle", "radius": 1}});
    let [knight, sword] = ["knight", "sword"].map(|id| json!({"id": id, "x": 0, "y": 0}));
    world.commit_one(batch(json!({"upsert": [eye, knight, sword]}), true), &limits).unwrap();
    assert_eq!(world.stats.diffs, 1);
    let sword = json!({"id": "sword", "parent": "knight"});
    world.commit_one(batch(json!({"upsert": [sword]}), true), &limits).unwrap();
    let parents = json!([{"id": "sword", "parent": "knight"}]);
    let diff = json!({"observer": "eye", "leave": [], "gone": [], "enter": [], "parents": parents});
    assert_eq!(json!(world.history.frame(2).reply(None)), json!({"tick": 2, "diffs": [diff]}));
}

#[test]
fn a_loop_of_new_text_ids_is_named_and_gives_none_a_number() {
    let limits = Limits::defaults();
    let mut world = world_of_texts(&limits);
    let upsert = [["a", "b"], ["b", "a"]]
        .map(|[id, parent]| json!({"id": id, "x": 0, "y": 0, "parent": parent}));
    let error = world.commit_one(batch(json!({"upsert": upsert}), false), &limits).err().unwrap();
    assert_eq!(error.detail, "upsert[1], id b: `parent` would close a loop: b -> a -> b");
    assert_eq!(world.names.count(), 0);
}
