//! Stored worlds under random writes, on a disk that fails or crashes at any step of a commit.
//!
//! Each must equal its model: a world that is never stored, restarted or written to in groups, and
//! that takes only the acknowledged writes. `AOI_SEEDS=1000` runs longer.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aoi_formats::{IdKind, WallsSpec};
use fastrand::Rng;
use serde_json::{Value, json};

use super::device::{Device, Failure, Trigger};
use super::ledger::Ledger;
use super::random::Writer;
use crate::error::{ErrorKind, Result};
use crate::limits::Limits;
use crate::store::{DatabaseFile, Disk, Log, initialise};
use crate::world::{Receipt, WorldState, Write};

const SEEDS: u64 = 9;
const ROUNDS: usize = 250;
/// More than a usual commit has, so that each of its steps gets to fail.
const STEPS: usize = 16;

/// All that a client can learn of a world, and what decides its future.
#[derive(Debug, PartialEq)]
struct Observation {
    entities: BTreeMap<String, Value>,
    sight: BTreeMap<u64, Value>,
    rest: Value,
}

fn observe(world: &WorldState) -> Observation {
    let WorldState { core, names, stored, usage, event_bytes, .. } = world;
    let config = core.config();
    let entity = |number| (json!(names.id(number)).to_string(), json!(world.describe(number)));
    let sight = |number| {
        let visible = world.entries(|visit| core.for_each_visible(number, visit));
        let due = world.entries(|visit| core.for_each_due(number, visit));
        (number, json!({"visible": visible, "due": due}))
    };
    Observation {
        entities: core.ids().map(entity).collect(),
        sight: core.all_seen().map(|seen| sight(seen.id)).collect(),
        rest: json!({
            "tick": core.last_tick(),
            "settings": format!("{:?}", (config.cell(), config.default_view(), config.max_entities())),
            "walls": WallsSpec::describe(core),
            "numbers": BTreeMap::from_iter(core.ids().map(|number| (number, names.id(number)))),
            "counts": [names.count(), usage.listed, usage.parents, usage.points, usage.data_bytes, *event_bytes],
            "data": stored.data,
            "events": stored.events,
            "lives": stored.lives,
            "digest": world.digest(),
            "expiry": stored.expiry,
        }),
    }
}

/// What a write's sender is told.
fn reply(world: &WorldState, outcome: Result<Receipt>) -> Result<Value, (ErrorKind, String)> {
    let Receipt { tick, added } = outcome.map_err(|error| (error.kind, error.detail))?;
    Ok(json!({"tick": tick, "added": added, "last": world.core.last_tick()}))
}

fn last_diffs(world: &WorldState) -> Value {
    json!(world.history.frame(world.core.last_tick()).reply(None))
}

fn empty(name: &str, ids: IdKind, limits: &Limits) -> WorldState {
    let view = json!({"shape": "circle", "radius": 4, "band": 1});
    let settings = json!({"ids": ids, "cell": {"w": 2, "h": 3}, "default_view": view});
    WorldState::empty(name, &serde_json::from_value(settings).unwrap(), limits).unwrap()
}

struct Model {
    world: WorldState,
    ledger: Ledger,
    history: Vec<Arc<Write>>,
}

impl Model {
    fn after(ids: IdKind, history: &[Arc<Write>], limits: &Limits) -> Self {
        let world = empty("model", ids, limits);
        let mut model = Self { world, ledger: Ledger::default(), history: Vec::new() };
        history.iter().for_each(|write| drop(model.commit(write, limits)));
        model
    }

    fn commit(
        &mut self,
        write: &Arc<Write>,
        limits: &Limits,
    ) -> Result<Value, (ErrorKind, String)> {
        let before = self.world.core.last_tick();
        let mut outcome = None;
        self.world
            .commit(slice::from_ref(write), limits, |world, it| outcome = Some(reply(world, it)));
        let outcome = outcome.unwrap();
        let is_retry = write.command.ticks() && self.world.core.last_tick() == before;
        if outcome.is_ok() && !is_retry {
            self.ledger.record(&write.command);
            self.history.push(write.clone());
        }
        outcome
    }
}

/// Counts a world's writes to the store, which tells the groups apart.
struct CountedLog(Arc<dyn Log>, Arc<AtomicUsize>);

impl Log for CountedLog {
    fn write(&self, first: u64, records: Vec<Vec<u8>>) -> Result<()> {
        self.1.fetch_add(1, Relaxed);
        self.0.write(first, records)
    }

    fn is_current(&self) -> bool {
        true
    }
}

/// A stored world, and what is known of it.
struct Subject {
    world: WorldState,
    model: Model,
    /// By group, the writes that may have been stored though they failed.
    in_doubt: BTreeMap<usize, Vec<Arc<Write>>>,
    may_be_deleted: bool,
}

struct Simulation<'a> {
    rng: Rng,
    limits: Limits,
    device: Device,
    disk: Arc<Disk>,
    groups: Arc<AtomicUsize>,
    subjects: Vec<Subject>,
    /// The kinds of thing that have happened.
    covered: &'a mut BTreeSet<String>,
}

impl Simulation<'_> {
    fn run(seed: u64, covered: &mut BTreeSet<String>) {
        let mut rng = Rng::with_seed(seed);
        let device = Device::new(rng.fork());
        initialise(device.open(&redb::Database::builder()).unwrap()).unwrap();
        let disk = Disk::open(device.clone(), &mut |_, _| Ok(())).unwrap();
        let (limits, groups) = (Limits::defaults(), Arc::default());
        let mut it =
            Simulation { rng, limits, device, disk, groups, subjects: Vec::new(), covered };
        it.subjects = vec![it.create("a", IdKind::Integer), it.create("b", IdKind::String)];
        // With few failures logs grow long, and with many, failures meet.
        let failure_rate = [0.5, 0.5, 0.03][seed as usize % 3];
        (0..ROUNDS).for_each(|_| it.round(failure_rate));
    }

    fn attach(&self, world: WorldState) -> WorldState {
        let log = CountedLog(self.disk.log(&world.name), self.groups.clone());
        world.stored_in(Some(Arc::new(log)))
    }

    fn create(&self, name: &str, ids: IdKind) -> Subject {
        let mut world = self.attach(empty(name, ids, &self.limits));
        world.save().unwrap();
        let model = Model::after(ids, &[], &self.limits);
        Subject { world, model, in_doubt: BTreeMap::new(), may_be_deleted: false }
    }

    fn random_failure(&mut self) -> (Trigger, Failure) {
        let rng = &mut self.rng;
        let triggers = [Trigger::Step(rng.usize(..STEPS)), Trigger::Sync(rng.usize(..4))];
        let failures = [Failure::Crash, Failure::Errors(1), Failure::Errors(rng.usize(2..20))];
        (triggers[rng.usize(..2)], failures[rng.usize(..3)])
    }

    fn round(&mut self, failure_rate: f32) {
        let planned = (self.rng.f32() < failure_rate).then(|| self.random_failure());
        self.device.state().planned = planned;
        let index = self.rng.usize(..self.subjects.len());
        let is_deleted = self.rng.u8(..100) == 0 && self.delete(index);
        if !is_deleted {
            self.write(index);
        }

        let failed = self.device.state().failing;
        if let Some((Trigger::Step(step), failure)) = planned.filter(|_| failed.is_some()) {
            let kind = if failure == Failure::Crash { "crash" } else { "error" };
            self.covered.insert(format!("{kind} at step {step}"));
        }
        if is_deleted {
            self.subjects[index].may_be_deleted = true;
            self.restart(Some(index));
        } else if failed == Some(Failure::Crash) || self.rng.f32() < failure_rate / 4.0 {
            self.restart(None);
        }
        self.device.state().planned = None;
        self.device.state().failing = None;

        for subject in &mut self.subjects {
            // As before any read.
            subject.world.resolve_doubt().unwrap();
            subject.in_doubt.clear();
            subject.may_be_deleted = false;
            let observed = observe(&subject.world);
            assert_eq!(observed, observe(&subject.model.world));
            assert_eq!(subject.world.core.last_tick(), subject.model.ledger.tick);
            subject.model.ledger.assert_holds(&observed.entities);
        }
    }

    /// Returns whether it was acknowledged.
    fn delete(&mut self, index: usize) -> bool {
        let outcome = self.subjects[index].world.erase();
        let is_in_doubt = outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::InDoubt);
        self.subjects[index].may_be_deleted = is_in_doubt;
        outcome.is_ok()
    }

    fn write(&mut self, index: usize) {
        let Self { rng, limits, groups, covered, .. } = self;
        let Subject { world, model, in_doubt, may_be_deleted } = &mut self.subjects[index];
        let count = rng.usize(1..8);
        let mut writer = Writer { rng, ids: world.names.kind(), last_tick: world.core.last_tick() };
        let writes: Vec<_> = (0..count).map(|_| writer.write()).collect();

        let mut outcomes = Vec::new();
        world.commit(&writes, limits, |world, outcome| {
            outcomes.push((groups.load(Relaxed), reply(world, outcome), last_diffs(world)));
        });
        assert_eq!(outcomes.len(), count);
        let mut last_group_with_tick = None;
        for (write, (group, outcome, diffs)) in writes.into_iter().map(Arc::new).zip(outcomes) {
            match outcome {
                Err((ErrorKind::NotStored, _)) => drop(covered.insert("not stored".into())),
                Err((ErrorKind::InDoubt, _)) => in_doubt.entry(group).or_default().push(write),
                // Whether an old tick's body is still known depends on the restarts.
                Err((ErrorKind::Conflict, detail)) if detail.contains("too long ago") => {}
                outcome => {
                    let (applied, tick) = (model.history.len(), model.ledger.tick);
                    assert_eq!(outcome, model.commit(&write, limits));
                    if let Err((kind, detail)) = &outcome {
                        assert_ne!(*kind, ErrorKind::Internal, "the check missed: {detail}");
                        covered.extend(detail.contains("a loop").then(|| "a loop".into()));
                    }
                    if model.history.len() > applied {
                        in_doubt.clear();
                        *may_be_deleted = false;
                    }
                    if model.ledger.tick > tick {
                        assert_eq!(diffs, last_diffs(&model.world));
                        if last_group_with_tick.replace(group) == Some(group) {
                            covered.insert("two ticks in a group".into());
                        }
                    }
                }
            }
        }
    }

    /// Ends the process, perhaps by a power cut, and starts it again until that works.
    fn restart(&mut self, deleted: Option<usize>) {
        let mut loaded = BTreeMap::new();
        self.disk = loop {
            self.device.state().failing = Some(Failure::Crash);
            self.disk.close();
            if self.rng.bool() {
                self.device.state().cut_power();
            }
            let planned = (self.rng.u8(..4) == 0).then(|| self.random_failure());
            self.device.state().planned = planned;
            self.device.state().failing = None;
            loaded.clear();
            let opened = Disk::open(self.device.clone(), &mut |name, stored| {
                loaded.insert(name.to_owned(), WorldState::load(name, stored, &self.limits)?);
                Ok(())
            });
            match (opened, self.device.state().failing) {
                (Ok(disk), Some(Failure::Crash)) => disk.close(),
                (Ok(disk), _) => break disk,
                (Err(error), failing) => assert!(failing.is_some(), "{error:#}"),
            }
        };
        self.device.state().planned = None;
        self.device.state().failing = None;

        for index in 0..self.subjects.len() {
            let before = &self.subjects[index];
            let Some(world) = loaded.remove(&before.world.name) else {
                assert!(before.may_be_deleted);
                self.covered.insert("deleted".into());
                self.subjects[index] = self.create(&before.world.name, before.world.names.kind());
                continue;
            };
            assert_ne!(deleted, Some(index));
            assert_eq!(
                (world.epoch(), world.secret()),
                (before.world.epoch(), before.world.secret())
            );
            self.subjects[index].world = self.attach(world);
            self.find_what_was_stored(index);
        }
    }

    /// Brings the model up to the group in doubt that the restart has brought back, if any.
    fn find_what_was_stored(&mut self, index: usize) {
        let Subject { world, model, in_doubt, .. } = &mut self.subjects[index];
        let observed = observe(world);
        if in_doubt.is_empty() {
            return;
        }
        let matches = |model: &Model| observe(&model.world) == observed;
        if matches(model) {
            self.covered.insert("in doubt, and lost".into());
            return;
        }
        let with = |group: &Vec<_>| {
            Model::after(world.names.kind(), &[&model.history[..], group].concat(), &self.limits)
        };
        *model = in_doubt.values().map(with).find(matches).expect("a whole group was applied");
        self.covered.insert("in doubt, and kept".into());
    }
}

#[test]
fn a_stored_world_equals_its_model_whatever_fails() {
    let seeds = std::env::var("AOI_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let mut covered = BTreeSet::new();
    for seed in 0..seeds.max(SEEDS) {
        println!("seed {seed}");
        Simulation::run(seed, &mut covered);
    }
    let steps =
        (0..STEPS / 2).flat_map(|it| ["crash", "error"].map(|kind| format!("{kind} at step {it}")));
    let others = [
        "not stored",
        "in doubt, and lost",
        "in doubt, and kept",
        "deleted",
        "two ticks in a group",
        "a loop",
    ];
    let missed: Vec<_> =
        steps.chain(others.map(Into::into)).filter(|it| !covered.contains(it)).collect();
    assert!(missed.is_empty(), "it never met {missed:?}");
}
