//! The rules of visibility by brute force, as the manual states them. It shares no logic with the
//! engine: it tries every pair, stores every set and measures angles in `f64`.

use std::collections::{BTreeMap, BTreeSet};

use aoi_core::{Entity, Point, WallLayout};

use crate::place::squared_distance;

#[derive(Clone, Debug)]
pub struct Being {
    pub entity: Entity,
    /// Tells apart the entities that have held one id.
    pub life: u64,
    pub hide: BTreeSet<u64>,
    pub show: BTreeSet<u64>,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub life: u64,
    pub lingered: u16,
}

/// The life of a target, and a number of ticks.
type Dwelling = (u64, u32);

pub type Sets = BTreeMap<u64, BTreeMap<u64, Sighting>>;

/// One version of a world.
#[derive(Clone, Default)]
pub struct Stage {
    pub beings: BTreeMap<u64, Being>,
    pub cell: (f32, f32),
    pub layout: Option<WallLayout>,
    pub walls: BTreeSet<(u32, u32)>,
    /// By observer and unseen target: the ticks in a row at which it has been in view.
    pub dwelt: BTreeMap<(u64, u64), Dwelling>,
}

#[derive(PartialEq)]
enum Verdict {
    Never,
    Always,
    ByPlace,
}

impl Stage {
    /// What each observer sees, given the stage and the sets of the tick before.
    pub fn sets(&mut self, before: &Self, saw: &Sets) -> Sets {
        let observers = self
            .beings
            .iter()
            .filter(|(_, being)| being.entity.view().is_some() && being.entity.rules().diffs());
        let (nothing, mut sets, mut dwelt) = (BTreeMap::new(), Sets::new(), BTreeMap::new());
        let families = self.families();
        for (&id, observer) in observers {
            let same = before.beings.get(&id).is_some_and(|old| old.life == observer.life);
            let streak = |other: u64| {
                let old = before.dwelt.get(&(id, other)).filter(|_| same);
                old.filter(|old| old.0 == self.beings[&other].life).map_or(0, |old| old.1)
            };
            let saw = saw.get(&id).filter(|_| same).unwrap_or(&nothing);
            let (mut set, in_view) = self.roots(id, &families, saw, &streak);
            let unseen = in_view.into_iter().filter(|(other, _)| {
                observer.entity.rules().dwell() > 0 && !set.contains_key(other)
            });
            dwelt.extend(
                unseen.map(|(other, ticks)| ((id, other), (self.beings[&other].life, ticks))),
            );
            self.add_children(id, &families, saw, &mut set);
            sets.insert(id, set);
        }
        self.dwelt = dwelt;
        sets
    }

    /// Its parent, that one's parent and so on, while they are in the world. A loop never ends.
    pub fn ancestors(&self, id: u64) -> impl Iterator<Item = u64> {
        let parent =
            |id: &u64| self.beings[id].entity.parent().filter(|it| self.beings.contains_key(it));
        std::iter::successors(parent(&id), parent)
    }

    /// By root: all the members, parents first.
    fn families(&self) -> BTreeMap<u64, Vec<u64>> {
        let (mut ids, mut families) =
            (Vec::from_iter(self.beings.keys().copied()), BTreeMap::<_, Vec<_>>::new());
        ids.sort_by_cached_key(|&id| self.ancestors(id).count());
        for id in ids {
            families.entry(self.ancestors(id).last().unwrap_or(id)).or_default().push(id);
        }
        families
    }

    fn add_children(
        &self,
        id: u64,
        families: &BTreeMap<u64, Vec<u64>>,
        saw: &BTreeMap<u64, Sighting>,
        set: &mut BTreeMap<u64, Sighting>,
    ) {
        let children = families.values().flat_map(|members| &members[1..]);
        for &child in children.filter(|_| !self.beings[&id].entity.rules().sensor()) {
            let parent = self.beings[&child].entity.parent().unwrap();
            let lingered =
                if parent == id { Some(0) } else { set.get(&parent).map(|it| it.lingered) };
            if let Some(lingered) =
                lingered.filter(|_| child != id && self.verdict(id, child, saw) != Verdict::Never)
            {
                set.insert(child, Sighting { life: self.beings[&child].life, lingered });
            }
        }
    }

    /// The roots that it sees, and those in view with the ticks for which they have been.
    fn roots(
        &self,
        id: u64,
        families: &BTreeMap<u64, Vec<u64>>,
        saw: &BTreeMap<u64, Sighting>,
        streak: &dyn Fn(u64) -> u32,
    ) -> (BTreeMap<u64, Sighting>, Vec<(u64, u32)>) {
        let me = &self.beings[&id].entity;
        let (rules, eyes) = (me.rules(), self.eyes(id));
        let (mut set, mut staying, mut newcomers) = (BTreeMap::new(), Vec::new(), Vec::new());
        let mut in_view = Vec::new();
        for (&other, target) in self.beings.iter().filter(|(other, _)| **other != id) {
            let members = if rules.sensor() {
                Some(&[][..])
            } else {
                families.get(&other).map(|it| &it[1..])
            };
            let Some(members) = members else { continue };
            let brings_root =
                |&member: &u64| member == id || self.verdict(id, member, saw) == Verdict::Always;
            let verdict = match self.verdict(id, other, saw) {
                Verdict::ByPlace if members.iter().any(brings_root) => Verdict::Always,
                verdict => verdict,
            };
            let old = saw.get(&other).filter(|old| old.life == target.life);
            let fresh = Sighting { life: target.life, lingered: 0 };
            let passes = || {
                eyes.iter().any(|eye| self.sees(eye, &target.entity, old.is_some(), rules.sensor()))
            };
            match (verdict, old) {
                (Verdict::Always, _) => drop(set.insert(other, fresh)),
                (Verdict::ByPlace, None) if passes() => {
                    in_view.push((other, streak(other).saturating_add(1)));
                    newcomers.extend(
                        (streak(other) >= rules.dwell().into()).then_some((other, fresh, false)),
                    );
                }
                (Verdict::ByPlace, Some(_)) if passes() => {
                    in_view.push((other, u32::MAX));
                    staying.push((other, fresh, true));
                }
                (Verdict::ByPlace, Some(old)) if old.lingered < rules.linger() => {
                    staying.push((other, Sighting { lingered: old.lingered + 1, ..fresh }, true));
                }
                _ => {}
            }
        }

        let keep_best = |list: &mut Vec<(u64, Sighting, bool)>, limit: Option<u32>| {
            let rank = |&(other, _, visible): &(u64, Sighting, bool)| {
                let target = &self.beings[&other].entity;
                let bonus = if visible { me.view().unwrap().band() } else { 0.0 };
                (
                    -i64::from(target.priority()),
                    squared_distance(me, target).sqrt() - bonus,
                    !visible,
                    other,
                )
            };
            if let Some(limit) = limit {
                list.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap());
                list.truncate(limit as usize);
            }
        };
        keep_best(&mut newcomers, rules.max_enters());
        staying.append(&mut newcomers);
        keep_best(&mut staying, rules.max_visible());
        set.extend(staying.into_iter().map(|(other, sighting, _)| (other, sighting)));
        (set, in_view)
    }

    fn verdict(&self, id: u64, other: u64, saw: &BTreeMap<u64, Sighting>) -> Verdict {
        let (observer, target) = (&self.beings[&id], &self.beings[&other].entity);
        let rules = observer.entity.rules();
        let grouped = target.group().is_some() && target.group() == observer.entity.group();
        let is_staying = saw.get(&other).is_some_and(|it| it.life == self.beings[&other].life);
        let band = if is_staying { observer.entity.view().unwrap().band() } else { 0.0 };
        let is_near = |limit: f32| {
            squared_distance(&observer.entity, target) <= (limit + band) * (limit + band)
        };
        if observer.hide.contains(&other) {
            Verdict::Never
        } else if !rules.sensor()
            && (observer.show.contains(&other) || target.owner() == Some(id) || grouped)
        {
            Verdict::Always
        } else if target.layers() & rules.layers() == 0
            || target.stealth() | rules.detects() != rules.detects()
                && !rules.detects_within().is_some_and(is_near)
        {
            Verdict::Never
        } else if target.global() && !rules.sensor() {
            Verdict::Always
        } else {
            Verdict::ByPlace
        }
    }

    pub fn eyes(&self, id: u64) -> Vec<&Being> {
        let me = &self.beings[&id].entity;
        let lends = |holder: u64| {
            let group = self.beings.get(&holder).and_then(|being| being.entity.group());
            holder == id || (me.rules().group_sight() && group.is_some() && group == me.group())
        };
        let is_lent = |other: u64, eye: &Entity| {
            !me.rules().sensor() && (lends(other) || eye.owner().is_some_and(lends))
        };
        let eyes = self.beings.iter().filter(|(_, being)| being.entity.view().is_some());
        eyes.filter(|(other, it)| **other == id || is_lent(**other, &it.entity))
            .map(|(_, it)| it)
            .collect()
    }
}
