mod device;
mod families;
mod ledger;
mod random;
mod records;
mod simulation;

use serde_json::{Value, json};

use super::{Command, WorldState};
use crate::limits::Limits;

fn command(json: Value) -> Command {
    serde_json::from_value(json).unwrap()
}

#[test]
fn lists_are_counted_as_after_the_batch() {
    let limits = Limits::defaults();
    let mut world = WorldState::empty("w", &Default::default(), &limits).unwrap();
    let mut stage = |remove: &[u64], hiders: &[(u64, u64)]| {
        let hider = |&(id, len): &(u64, u64)| json!({"id": id, "x": 0, "y": 0, "rules": {"hide": Vec::from_iter(10..10 + len)}});
        let batch = json!({"remove": remove, "upsert": Vec::from_iter(hiders.iter().map(hider))});
        // As if other entities had taken all but 100 of the limit.
        world.usage.listed += super::check::MAX_LISTED - 100;
        let write = command(json!({"batch": {"batch": batch, "tick": false}})).into();
        let outcome = world.commit_one(write, &limits);
        world.usage.listed -= super::check::MAX_LISTED - 100;
        outcome.is_ok()
    };
    assert!(stage(&[], &[(1, 100)]));
    assert!(stage(&[], &[(1, 100)]), "a list replaces the old one");
    assert!(stage(&[], &[(2, 60), (1, 40)]), "one grows before the other shrinks");
    assert!(stage(&[2], &[(3, 60)]), "a removal makes room");
    assert!(!stage(&[], &[(1, 41)]));
}

#[test]
fn points_are_counted_as_after_the_batch() {
    let limits = Limits::defaults();
    let mut world = WorldState::empty("w", &Default::default(), &limits).unwrap();
    // As if other entities had taken all but 10 of the limit.
    world.usage.points += super::check::MAX_WORLD_POINTS - 10;
    let mut stage = |zones: &[(u64, usize)]| {
        let zone = |&(id, len): &(u64, usize)| json!({"id": id, "x": 0, "y": 0, "view": {"shape": "polygon", "points": vec![[0, 0]; len]}});
        let batch = json!({"upsert": Vec::from_iter(zones.iter().map(zone))});
        world
            .commit_one(command(json!({"batch": {"batch": batch, "tick": false}})).into(), &limits)
            .is_ok()
    };
    assert!(stage(&[(1, 10)]));
    assert!(stage(&[(2, 6), (1, 4)]), "one grows before the other shrinks");
    assert!(!stage(&[(1, 5)]));
}

#[test]
fn a_world_shrinks_after_a_crowd_leaves_and_tells_the_same() {
    let limits = Limits::defaults();
    let [mut crowded, mut calm] =
        [(); 2].map(|()| WorldState::empty("w", &Default::default(), &limits).unwrap());
    let tick = |world: &mut WorldState, batch: Value| {
        let write = command(json!({"batch": {"batch": batch, "tick": true}})).into();
        let tick = world.commit_one(write, &limits).unwrap().tick;
        let due = world.entries(|visit| world.core.for_each_due(1, visit));
        json!([world.history.frame(tick).reply(None), due])
    };
    let crowd = Vec::from_iter((10..5_000).map(|id| json!({"id": id, "x": id, "y": 500})));
    tick(&mut crowded, json!({"upsert": crowd}));
    tick(&mut calm, json!({}));

    let view = json!({"shape": "circle", "radius": 10, "band": 2});
    let eye = json!({"id": 1, "x": 0, "y": 0, "view": view, "rules": {"linger": 1}});
    let walker = |x| json!({"id": 2, "x": x, "y": 0, "watch_events": true});
    // The crowd leaves while the walker is in the band, which only the world's history remembers.
    for (batch, is_shrunk) in [
        (json!({"upsert": [eye, walker(5.0)]}), false),
        (json!({"remove": Vec::from_iter(10..4_000)}), false),
        (json!({"remove": Vec::from_iter(4_000..5_000), "upsert": [walker(11.0)]}), true),
        (json!({"upsert": [walker(11.5)]}), true),
        (json!({"upsert": [walker(20.0)]}), true),
        (json!({}), true),
    ] {
        assert_eq!(tick(&mut crowded, batch.clone()), tick(&mut calm, batch));
        assert_eq!(crowded.core.index_bound() == 2, is_shrunk);
    }
}
