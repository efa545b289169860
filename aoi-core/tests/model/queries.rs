//! Every query, against what the oracle holds.

use std::collections::{BTreeMap, BTreeSet};

use aoi_core::{
    Area, Cell, CellWindow, DecidingRule, Entity, Neighbour, Point, Rect, Seen, Storage,
};

use crate::oracle::Sets;
use crate::place::{offset, within};
use crate::trial::{Trial, seen};

type Test<'a> = &'a dyn Fn(&Entity) -> bool;

fn sorted(for_each: impl FnOnce(&mut dyn FnMut(Seen))) -> Vec<u64> {
    let mut ids = Vec::new();
    for_each(&mut |seen| ids.push(seen.id));
    ids.sort_unstable();
    ids
}

impl<S: Storage> Trial<S> {
    pub fn check_staged(&self) {
        assert_eq!(self.world.len(), self.staged.beings.len());
        assert!(self.world.ids().collect::<BTreeSet<_>>().iter().eq(self.staged.beings.keys()));
        for (&id, being) in &self.staged.beings {
            assert_eq!(self.world.get(id), Some(being.entity));
            assert_eq!(self.world.points(id), being.points);
            let children =
                self.staged.beings.iter().filter(|(_, it)| it.entity.parent() == Some(id));
            assert!(
                BTreeSet::from_iter(self.world.children(id)).iter().eq(children.map(|it| it.0))
            );
            assert!(self.world.hidden(id).eq(being.hide.iter().copied()));
            assert!(self.world.shown(id).eq(being.show.iter().copied()));
        }
    }

    fn watchers(&self) -> BTreeMap<u64, Vec<u64>> {
        let mut watchers = BTreeMap::<_, Vec<_>>::new();
        for (&id, set) in &self.sets {
            set.keys().for_each(|&target| watchers.entry(target).or_default().push(id));
        }
        watchers
    }

    pub fn check_sets(&self) {
        let mut pairs = Vec::new();
        self.world.for_each_pair(|id, seen| pairs.push((id, seen.id)));
        pairs.sort_unstable();
        assert!(
            self.sets.iter().flat_map(|(&id, set)| set.keys().map(move |&it| (id, it))).eq(pairs)
        );

        let mut watchers = self.watchers();
        for id in self.script.all_ids() {
            let set: Vec<_> =
                self.sets.get(&id).into_iter().flat_map(BTreeMap::keys).copied().collect();
            assert_eq!(self.world.get_ticked(id), self.last.beings.get(&id).map(|it| it.entity));
            let found = self.world.visible(id);
            assert_eq!(found, set, "visible to {}", self.describe(id, &found, &set));
            let (found, expected) =
                (self.world.watchers(id), watchers.remove(&id).unwrap_or_default());
            assert_eq!(found, expected, "watchers of {}", self.describe(id, &found, &expected));
        }
    }

    pub fn check_pairs(&mut self) {
        use DecidingRule::{
            Detected, Dwelling, Family, Global, HeldByBand, InView, Landmark, Lingering, Owned,
            Peek, SameGroup, Shown,
        };
        let id = self.script.id();
        for &target in self.last.beings.keys().filter(|_| self.last.beings.contains_key(&id)) {
            let sighting = self.sets.get(&id).and_then(|set| set.get(&target));
            let why = self.world.explain(id, target).unwrap();
            let for_sight = matches!(
                why.rule,
                Shown
                    | Owned
                    | SameGroup
                    | Global
                    | InView
                    | Landmark
                    | HeldByBand
                    | Lingering
                    | Family
                    | Peek
                    | Detected
            );
            assert_eq!(
                [self.world.sees(id, target), why.visible, for_sight],
                [sighting.is_some(); 3],
                "{id} {target} {why:?}"
            );
            assert_eq!(why.rule == Lingering, sighting.is_some_and(|it| it.lingered > 0));
            let dwell = self.last.beings[&id].entity.rules().dwell().into();
            let dwells = self.last.dwelt.get(&(id, target)).is_some_and(|it| it.1 <= dwell);
            assert_eq!(why.rule == Dwelling, dwells);
            let every = self.last.beings[&target].entity.update_every();
            assert!(why.update_every >= if why.visible { every } else { 1 });
            assert_eq!(self.world.family_depth(target), self.last.ancestors(target).count());
        }
    }

    pub fn check_point(&mut self) {
        let (at, z) = (self.script.point(), self.script.pick(&[0.0, 0.0, 2.5]));
        let (probe, layers) = (Entity::at(at.x, at.y).with_z(z), self.script.pick(&[1, 1, 2]));
        let watches = |id: &&u64| {
            self.last.beings[id].entity.rules().layers() & layers != 0
                && self.last.eyes(**id).iter().any(|eye| self.last.sees(eye, &probe, false, false))
        };
        let expected: Vec<_> = self.sets.keys().filter(watches).copied().collect();
        assert_eq!(self.world.point_watchers(at, z, layers).unwrap(), expected, "{probe:?}");
    }

    pub fn check_areas(&mut self) {
        let (at, size) = (self.script.point(), self.script.pick(&[0.0, 5.0, 12.5, 4e6]));
        let probe = Entity::at(at.x, at.y);
        let (w, h) = self.script.cell;
        let cell =
            |point: Point| Cell::new((point.x / w).floor() as i32, (point.y / h).floor() as i32);
        let window = CellWindow::new(cell(at), cell(self.script.point()));
        let areas: [(Area, Test<'_>); 3] = [
            (Area::circle(at, size), &|it| within(offset(&probe, it), size)),
            (Area::rect(Rect::new(at.x, at.y, size, size)), &|it| {
                <[f32; 2]>::from(offset(&probe, it)).iter().all(|d| (0.0..=size).contains(d))
            }),
            (Area::cells(window), &|it| window.contains(cell(it.position()))),
        ];
        let all = || self.last.beings.iter().map(|(&id, being)| (id, &being.entity));
        for (area, holds) in areas {
            let expected: Vec<_> = all().filter(|(_, it)| holds(it)).map(|(id, _)| id).collect();
            assert_eq!(
                sorted(|visit| self.world.for_each_in(area.clone(), visit).unwrap()),
                expected,
                "{area:?}"
            );
        }

        let mut by_distance: Vec<_> = all().collect();
        by_distance.sort_by_key(|(_, it)| {
            let (dx, dy) = offset(&probe, it);
            (dx * dx + dy * dy).to_bits()
        });
        let mut buffer = vec![Neighbour::default(); self.script.rng.usize(..12)];
        by_distance.truncate(buffer.len());
        let nearest = self.world.nearest(at, &mut buffer).unwrap().iter().map(|it| it.entity);
        assert!(nearest.eq(by_distance.iter().map(|(id, it)| seen(*id, it))));
    }

    /// Checks `moved` exactly, and `due` exactly where nothing can put an update off. Elsewhere it
    /// notes what is owed, which must all arrive once the world is still.
    pub fn check_updates(&mut self, before: &Sets) {
        let versions =
            |id| [&self.earlier, &self.last].map(|stage| seen(id, &stage.beings[&id].entity));
        let moved = |id| {
            self.survived(id)
                && matches!(versions(id), [a, b] if (a.position, a.z, a.facing) != (b.position, b.z, b.facing))
        };
        let changed = |id| {
            self.survived(id) && (versions(id)[0] != versions(id)[1] || self.touched.contains(&id))
        };
        let periods = |id| {
            [&self.earlier, &self.last]
                .map(|it| it.beings.get(&id).map_or(1, |it| it.entity.update_every()))
        };
        let (mut owed, mut turns) = (BTreeSet::new(), self.turns.clone());
        for (&id, set) in &self.sets {
            let tracked =
                || set.iter().filter(|(_, it)| it.lingered == 0).map(|(&target, _)| target);
            let expected: Vec<_> = tracked().filter(|&target| moved(target)).collect();
            assert_eq!(
                sorted(|visit| self.world.for_each_moved(id, visit)),
                expected,
                "moved for {id}"
            );

            let due = sorted(|visit| self.world.for_each_due(id, visit));
            let rules = self.last.beings[&id].entity.rules();
            assert!(due.iter().all(|target| set[target].lingered == 0));
            assert!(due.len() <= rules.max_updates().unwrap_or(u32::MAX) as usize);
            if self.earlier.beings.get(&id).is_some_and(|it| it.entity.rules() == rules)
                && (rules.tiers().len(), rules.max_updates(), rules.linger()) == (0, None, 0)
            {
                let is_prompt = |target: &u64| periods(*target) == [1; 2];
                let prompt = tracked().filter(is_prompt).filter(|&target| changed(target));
                assert!(due.iter().copied().filter(is_prompt).eq(prompt), "due for {id}");
                // Under `update_every`, a target's turns come that many ticks apart.
                for &target in due.iter().filter(|it| !is_prompt(it)) {
                    let turn = (
                        periods(target)[1],
                        self.world.last_tick() % u64::from(periods(target)[1]),
                    );
                    assert_eq!(*turns.entry((target, turn.0)).or_insert(turn.1), turn.1);
                }
            }
            let stale = |&target: &u64| {
                self.kept(before, id, target)
                    && !due.contains(&target)
                    && (changed(target) || self.owed.contains(&(id, target)))
            };
            owed.extend(set.keys().copied().filter(stale).map(|target| (id, target)));
        }
        (self.owed, self.turns) = (owed, turns);
        self.touched.clear();
    }

    /// The calls for all observers must agree with the call for one, in any number of shares.
    pub fn check_all_updates(&mut self) {
        let mut changed = vec![None; self.world.index_bound()];
        self.world.for_each_changed(|index, seen| assert!(changed[index].replace(seen).is_none()));
        let (parts, mut updates) = (self.script.pick(&[1, 2, 3, 1000]), BTreeMap::new());
        for part in 0..=parts {
            self.world.for_each_update_in_part(part, parts, |all| {
                assert!(all.indices().map(|index| changed[index]).eq(all.targets().map(Some)));
                assert!(
                    all.targets().all(|it| it == seen(it.id, &self.last.beings[&it.id].entity))
                );
                let ids = sorted(|visit| all.targets().for_each(visit));
                assert!(updates.insert(all.observer(), ids).is_none());
            });
        }
        let due =
            self.sets.keys().map(|&id| (id, sorted(|visit| self.world.for_each_due(id, visit))));
        assert_eq!(updates, due.filter(|(_, due)| !due.is_empty()).collect());
    }

    pub fn check_watch_events(&mut self) {
        let asks = |id: &u64| self.last.beings.get(id).is_some_and(|it| it.entity.watch_events());
        let now: BTreeSet<_> = self.watchers().into_keys().filter(asks).collect();
        let then: BTreeSet<_> =
            self.watched.iter().copied().filter(|id| asks(id) && self.survived(*id)).collect();
        let mut events: Vec<_> = self.world.watch_events().map(|it| (it.id, it.watched)).collect();
        events.sort_unstable();
        assert_eq!(
            events,
            now.symmetric_difference(&then).map(|id| (*id, now.contains(id))).collect::<Vec<_>>()
        );
        self.watched = now;
    }
}
