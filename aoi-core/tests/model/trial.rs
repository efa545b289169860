//! One engine and the oracle, fed the same changes and compared after every tick.

use std::collections::{BTreeMap, BTreeSet};

use aoi_core::{CellSize, Config, DiffBuffer, Entity, Error, Seen, Storage, TickStats, World};

use crate::oracle::{Being, Sets, Stage};
use crate::script::{Change, Script};

/// Leave, gone, enter, and the changes of parent.
type Lists = (Vec<u64>, Vec<u64>, Vec<Seen>, Vec<(u64, Option<u64>)>);

/// What a run exercised, so that a test can show that it was not vacuous.
#[derive(Debug, Default)]
pub struct Tally {
    pub events: u64,
    pub refusals: u64,
    pub early_leaves: u64,
    pub deferred_enters: u64,
}

pub struct Trial<S: Storage> {
    pub world: Box<World<S>>,
    pub script: Script,
    pub staged: Stage,
    /// The last tick, and the one before it.
    pub last: Stage,
    pub earlier: Stage,
    pub sets: Sets,
    pub tally: Tally,
    pub watched: BTreeSet<u64>,
    /// The pairs whose observer has yet to be told of a change.
    pub owed: BTreeSet<(u64, u64)>,
    /// By target and `update_every`: the tick of its turns, modulo that.
    pub turns: BTreeMap<(u64, u16), u64>,
    pub touched: BTreeSet<u64>,
    pub threads: Option<rayon::ThreadPool>,
    lives: u64,
}

impl<S: Storage> Trial<S> {
    pub fn new(mut world: Box<World<S>>, config: Config, script: Script) -> Self {
        world
            .configure(config.with_cell(CellSize::new(script.cell.0, script.cell.1).unwrap()))
            .unwrap();
        let stage = Stage { cell: script.cell, ..Stage::default() };
        let (last, earlier) = (stage.clone(), stage.clone());
        let (sets, tally, watched, owed, touched) = Default::default();
        Self {
            world,
            script,
            staged: stage,
            last,
            earlier,
            sets,
            tally,
            watched,
            owed,
            touched,
            turns: BTreeMap::new(),
            threads: None,
            lives: 0,
        }
    }

    /// Stages one tick's worth of changes: anything from none to an upheaval.
    pub fn stage_random(&mut self) {
        let ids = self.script.ids;
        let first = self.world.last_tick() == 0;
        if self.script.rng.u8(..40) < if first { 35 } else { 1 }
            && let Some(walls) = self.script.walls()
        {
            self.apply(walls);
        }
        let walkers = self.script.pick(&[0.0, 0.0, 0.02, 0.1, 1.0]);
        // Now and then all who move teleport, to anywhere or onto one spot.
        let (teleports, spot) = (self.script.rng.u8(..16), self.script.point());
        for (id, being) in self.staged.beings.clone() {
            if self.script.rng.f32() < walkers {
                let to = match teleports {
                    0 => self.script.point(),
                    1 => self.script.step(spot),
                    _ => self.script.step(being.entity.position()),
                };
                self.apply(Change::Move(id, to));
            }
        }
        let mut id = self.script.id();
        for _ in 0..if first { 2 * ids } else { self.script.pick(&[0, 0, 1, 1, 2, 4, 9, ids]) } {
            // Several changes of one id in a tick must net out.
            id = if self.script.rng.u8(..3) == 0 { id } else { self.script.id() };
            let now = self.staged.beings.get(&id).map(|being| being.entity);
            let change = self.script.change(id, now);
            self.apply(change);
        }
    }

    fn apply(&mut self, change: Change) {
        let world = &mut self.world;
        let result = match &change {
            Change::Insert(id, entity, points) if points.is_empty() => world.insert(*id, **entity),
            Change::Insert(id, entity, points) => world.insert_with_points(*id, **entity, points),
            Change::Attach(id, parent) => world.update(*id, |it| it.with_parent(*parent)),
            Change::Climb(id, to, z) => world.move_to_3d(*id, *to, *z),
            Change::Move(id, to) if id % 3 == 0 => {
                world.move_many([(world.handle(*id).unwrap(), *to)])
            }
            Change::Move(id, to) => world.move_to(*id, *to),
            Change::Turn(id, facing) => world.turn_to(*id, *facing),
            Change::Touch(id) => world.touch(*id),
            Change::Remove(id) => world.remove(*id),
            Change::Hide(id, ids) => world.set_hidden(*id, ids),
            Change::Show(id, ids) => world.set_shown(*id, ids),
            Change::Walls(layout, tiles) => {
                world.set_walls(*layout, |x, y| tiles.contains(&(x, y)))
            }
            Change::Door(column, row, wall) => world.set_wall(*column, *row, *wall),
        };
        match result {
            Ok(()) => self.mirror(change),
            Err(Error::Full { .. } | Error::FullUntilTick) => self.tally.refusals += 1,
            Err(Error::NoSuchTile { column, row, .. }) => {
                assert!(column >= 12 || row >= 11 || self.staged.layout.is_none())
            }
            Err(Error::ParentLoop { id, .. }) => {
                let before = self.staged.clone();
                self.mirror(change);
                assert!(self.staged.ancestors(id).any(|it| it == id));
                self.staged = before;
            }
            Err(Error::FamilyTooDeep { .. }) => {
                let before = self.staged.clone();
                self.mirror(change);
                let depth = |&id: &u64| self.staged.ancestors(id).count();
                assert!(self.staged.beings.keys().any(|id| depth(id) > Entity::MAX_FAMILY_DEPTH));
                self.staged = before;
            }
            Err(error) => panic!("{change:?}: {error}"),
        }
    }

    fn mirror(&mut self, change: Change) {
        let stage = &mut self.staged;
        let mut edit =
            |id: u64, edit: &dyn Fn(&mut Being)| edit(stage.beings.get_mut(&id).unwrap());
        match change {
            Change::Move(id, to) => edit(id, &|it| it.entity = it.entity.with_position(to)),
            Change::Climb(id, to, z) => {
                edit(id, &|it| it.entity = it.entity.with_position(to).with_z(z))
            }
            Change::Attach(id, parent) => edit(id, &|it| it.entity = it.entity.with_parent(parent)),
            Change::Turn(id, facing) => edit(id, &|it| it.entity = it.entity.with_facing(facing)),
            Change::Hide(id, ids) => edit(id, &|it| it.hide = ids.iter().copied().collect()),
            Change::Show(id, ids) => edit(id, &|it| it.show = ids.iter().copied().collect()),
            Change::Touch(id) => drop(self.touched.insert(id)),
            Change::Remove(id) => drop(stage.beings.remove(&id)),
            Change::Insert(id, entity, points) => {
                self.lives += 1;
                let (hide, show) = Default::default();
                let new =
                    Being { entity: *entity, life: self.lives, hide, show, points: Vec::new() };
                let being = stage.beings.entry(id).or_insert(new);
                (being.entity, being.points) = (*entity, points);
            }
            Change::Walls(layout, tiles) => {
                (stage.layout, stage.walls) = (Some(layout), tiles.into_iter().collect())
            }
            Change::Door(column, row, true) => drop(stage.walls.insert((column, row))),
            Change::Door(column, row, false) => drop(stage.walls.remove(&(column, row))),
        }
    }

    /// Ticks both, and compares the diffs and then every query.
    pub fn tick(&mut self) {
        self.check_staged();
        self.check_sets();
        let mut buffer = DiffBuffer::new();
        let stats = match &self.threads {
            Some(threads) => {
                threads.install(|| self.world.tick_parallel(|diff| buffer.push(&diff)))
            }
            None => self.world.tick_into(&mut buffer),
        };
        self.world.validate();
        let mut sets = self.staged.sets(&self.last, &self.sets);
        self.allow_for_shortage(&mut sets, &stats);
        self.earlier = std::mem::replace(&mut self.last, self.staged.clone());
        let before = std::mem::replace(&mut self.sets, sets);

        self.check_diffs(&before, &mut buffer, &stats);
        self.check_sets();
        self.check_pairs();
        self.check_areas();
        self.check_point();
        self.check_updates(&before);
        self.check_all_updates();
        self.check_watch_events();
        self.tally.events += stats.enters + stats.leaves;
    }

    /// Which pairs a shortage hits is the engine's choice, but it must own up to each.
    fn allow_for_shortage(&mut self, sets: &mut Sets, stats: &TickStats) {
        let short = stats.early_leaves + stats.deferred_enters;
        if short > 0 {
            let (mut roots, mut children) = (0, 0);
            for (&id, set) in sets {
                let visible = self.world.visible(id);
                let is_sensor = self.staged.beings[&id].entity.rules().sensor();
                for (target, _) in set.extract_if(.., |target, _| !visible.contains(target)) {
                    let is_child = !is_sensor && self.staged.ancestors(target).next().is_some();
                    *if is_child { &mut children } else { &mut roots } += 1;
                }
            }
            // A child goes with its root, and is a pair of its own only under limits.
            assert!((roots..=roots + children).contains(&short));
        }
        assert!(stats.stored_pairs <= self.world.config().max_pairs());
        self.tally.early_leaves += stats.early_leaves;
        self.tally.deferred_enters += stats.deferred_enters;
    }

    /// Whether `id` names one and the same entity at the last two ticks.
    pub fn survived(&self, id: u64) -> bool {
        let life = |stage: &Stage| stage.beings.get(&id).map(|being| being.life);
        life(&self.last).is_some() && life(&self.last) == life(&self.earlier)
    }

    /// Whether `id` has seen `target` without a break since the tick of `before`.
    pub fn kept(&self, before: &Sets, id: u64, target: u64) -> bool {
        let sees = |sets: &Sets| sets.get(&id).is_some_and(|set| set.contains_key(&target));
        self.survived(id) && self.survived(target) && sees(before) && sees(&self.sets)
    }

    /// For a failure's message: `id`, and those in just one of two lists, at the last two ticks.
    pub fn describe(&self, id: u64, a: &[u64], b: &[u64]) -> String {
        let odd = a.iter().chain(b).filter(|id| a.contains(id) != b.contains(id));
        let versions = |id| {
            [&self.earlier, &self.last].map(|stage| format!("\n{id}: {:?}", stage.beings.get(id)))
        };
        [&id].into_iter().chain(odd).flat_map(versions).collect()
    }

    /// The targets that `id` goes on seeing and that hang from another entity now, each with that one.
    fn changed_parents(&self, before: &Sets, id: u64) -> Vec<(u64, Option<u64>)> {
        let set = self.sets.get(&id).filter(|_| !self.last.beings[&id].entity.rules().sensor());
        let kept =
            set.into_iter().flat_map(BTreeMap::keys).filter(|&&it| self.kept(before, id, it));
        let parent =
            |stage: &Stage, it| stage.ancestors(it).next().map(|id| (id, stage.beings[&id].life));
        let changed = kept.filter(|&&it| parent(&self.earlier, it) != parent(&self.last, it));
        changed.map(|&it| (it, self.last.ancestors(it).next())).collect()
    }

    fn check_diffs(&self, before: &Sets, buffer: &mut DiffBuffer, stats: &TickStats) {
        let mut expected = BTreeMap::new();
        for &id in before.keys().chain(self.sets.keys()) {
            let changed = |sets: &Sets| -> Vec<u64> {
                let targets = sets.get(&id).into_iter().flat_map(BTreeMap::keys).copied();
                targets.filter(|&target| !self.kept(before, id, target)).collect()
            };
            let mut leave = changed(before);
            leave.sort_by_key(|&id| std::cmp::Reverse(self.earlier.ancestors(id).count()));
            let gone: Vec<_> =
                leave.iter().copied().filter(|&target| !self.survived(target)).collect();
            let mut enter = changed(&self.sets);
            enter.sort_by_key(|&id| self.last.ancestors(id).count());
            let enter: Vec<_> =
                enter.into_iter().map(|id| seen(id, &self.last.beings[&id].entity)).collect();
            let parents = self.changed_parents(before, id);
            if leave.len() + enter.len() + parents.len() > 0 {
                expected.insert(id, (leave, gone, enter, parents));
            }
        }
        buffer.sort();
        for (diff, (id, (leave, gone, enter, parents))) in buffer.iter().zip(&expected) {
            assert_eq!(
                (diff.observer, diff.leave, diff.gone, diff.enter),
                (*id, &leave[..], &gone[..], &enter[..]),
                "{}",
                self.describe(*id, diff.leave, leave)
            );
            let flagged = leave
                .iter()
                .map(|&id| (id, gone.contains(&id), self.earlier.ancestors(id).count()));
            assert!(diff.leaves().map(|it| (it.id, it.gone, it.depth)).eq(flagged));
            let with_depths = enter.iter().map(|it| (*it, self.last.ancestors(it.id).count()));
            assert!(diff.enters().map(|it| (it.entity, it.depth)).eq(with_depths));
            assert_eq!(&Vec::from_iter(diff.parents.iter().map(|it| (it.id, it.parent))), parents);
        }
        let total = |count: fn(&Lists) -> usize| expected.values().map(count).sum::<usize>() as u64;
        assert_eq!((buffer.iter().len(), stats.diffs), (expected.len(), expected.len()));
        assert_eq!(
            (stats.leaves, stats.enters),
            (total(|diff| diff.0.len()), total(|diff| diff.2.len()))
        );
        assert_eq!(stats.entities, self.last.beings.len());
    }
}

pub fn seen(id: u64, entity: &Entity) -> Seen {
    let mut seen = Seen::new(id, entity.position());
    (seen.z, seen.facing, seen.tag) = (entity.z(), entity.facing(), entity.tag());
    seen
}
