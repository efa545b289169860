//! The rules of visibility by brute force, as the manual states them. It shares no logic with the
//! engine: it tries every pair, stores every set and measures angles in `f64`.

use std::collections::{BTreeMap, BTreeSet};

use aoi_core::{Entity, Shape, View, WallLayout};

#[derive(Clone, Debug)]
pub struct Being {
    pub entity: Entity,
    /// Tells apart the entities that have held one id.
    pub life: u64,
    pub hide: BTreeSet<u64>,
    pub show: BTreeSet<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub life: u64,
    pub lingered: u16,
}

pub type Sets = BTreeMap<u64, BTreeMap<u64, Sighting>>;

/// One version of a world.
#[derive(Clone, Default)]
pub struct Stage {
    pub beings: BTreeMap<u64, Being>,
    pub cell: (f32, f32),
    pub layout: Option<WallLayout>,
    pub walls: BTreeSet<(u32, u32)>,
}

enum Verdict {
    Never,
    Always,
    ByPlace,
}

impl Stage {
    /// What each observer sees, given the stage and the sets of the tick before.
    pub fn sets(&self, before: &Self, saw: &Sets) -> Sets {
        let observers = self
            .beings
            .iter()
            .filter(|(_, being)| being.entity.view().is_some() && being.entity.rules().diffs());
        let (nothing, mut sets) = (BTreeMap::new(), Sets::new());
        for (&id, observer) in observers {
            let same = before.beings.get(&id).is_some_and(|old| old.life == observer.life);
            sets.insert(id, self.set(id, saw.get(&id).filter(|_| same).unwrap_or(&nothing)));
        }
        sets
    }

    fn set(&self, id: u64, saw: &BTreeMap<u64, Sighting>) -> BTreeMap<u64, Sighting> {
        let me = &self.beings[&id].entity;
        let (rules, eyes) = (me.rules(), self.eyes(id));
        let (mut set, mut staying, mut newcomers) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (&other, target) in self.beings.iter().filter(|(other, _)| **other != id) {
            let old = saw.get(&other).filter(|old| old.life == target.life);
            let fresh = Sighting { life: target.life, lingered: 0 };
            let passes = || eyes.iter().any(|eye| self.sees(eye, &target.entity, old.is_some()));
            match (self.verdict(id, other), old) {
                (Verdict::Always, _) => drop(set.insert(other, fresh)),
                (Verdict::ByPlace, None) if passes() => newcomers.push((other, fresh, false)),
                (Verdict::ByPlace, Some(_)) if passes() => staying.push((other, fresh, true)),
                (Verdict::ByPlace, Some(old)) if old.lingered < rules.linger() => {
                    staying.push((other, Sighting { lingered: old.lingered + 1, ..fresh }, true));
                }
                _ => {}
            }
        }

        let keep_best = |list: &mut Vec<(u64, Sighting, bool)>, limit: Option<u32>| {
            let rank = |&(other, _, visible): &(u64, Sighting, bool)| {
                let target = &self.beings[&other].entity;
                let (dx, dy) = offset(me, target);
                let bonus = if visible { me.view().unwrap().band() } else { 0.0 };
                (-i64::from(target.priority()), (dx * dx + dy * dy).sqrt() - bonus, !visible, other)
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
        set
    }

    fn verdict(&self, id: u64, other: u64) -> Verdict {
        let (observer, target) = (&self.beings[&id], &self.beings[&other].entity);
        let rules = observer.entity.rules();
        let grouped = target.group().is_some() && target.group() == observer.entity.group();
        if observer.hide.contains(&other) {
            Verdict::Never
        } else if observer.show.contains(&other) || target.owner() == Some(id) || grouped {
            Verdict::Always
        } else if target.layers() & rules.layers() == 0
            || target.stealth() | rules.detects() != rules.detects()
        {
            Verdict::Never
        } else if target.global() {
            Verdict::Always
        } else {
            Verdict::ByPlace
        }
    }

    fn eyes(&self, id: u64) -> Vec<&Entity> {
        let me = &self.beings[&id].entity;
        let lends = |holder: u64| {
            let group = self.beings.get(&holder).and_then(|being| being.entity.group());
            holder == id || (me.rules().group_sight() && group.is_some() && group == me.group())
        };
        let all = self.beings.iter().map(|(&id, being)| (id, &being.entity));
        all.filter(|(id, eye)| {
            eye.view().is_some() && (lends(*id) || eye.owner().is_some_and(lends))
        })
        .map(|(_, eye)| eye)
        .collect()
    }

    fn sees(&self, eye: &Entity, target: &Entity, staying: bool) -> bool {
        let view = eye.view().unwrap();
        let band = if staying { view.band() } else { 0.0 };
        let landmark =
            target.seen_from().is_some_and(|far| within(offset(eye, target), far + band));
        let level =
            view.height().is_none_or(|height| (target.z() - eye.z()).abs() <= height + band);
        let in_view = level && self.in_shape(eye, &view, target, staying);
        view.shape() != Shape::None
            && (landmark || in_view && !(view.line_of_sight() && self.walled(eye, target)))
    }

    fn in_shape(&self, eye: &Entity, view: &View, target: &Entity, staying: bool) -> bool {
        let ((dx, dy), body) = (offset(eye, target), target.radius());
        let (band, band_angle) =
            if staying { (view.band(), view.band_angle()) } else { (0.0, 0.0) };
        match view.shape() {
            Shape::Rect { w, h, .. } => {
                (dx - view.offset().x).abs() <= w / 2.0 + band + body
                    && (dy - view.offset().y).abs() <= h / 2.0 + band + body
            }
            Shape::Circle { radius, .. } => within((dx, dy), radius + band + body),
            Shape::Cone { radius, angle, .. } => {
                let (distance, bearing) =
                    (f64::from(dx).hypot(dy.into()), f64::from(dy).atan2(dx.into()));
                let turn = (bearing.to_degrees() - f64::from(eye.facing())).rem_euclid(360.0);
                let past =
                    (turn.min(360.0 - turn) - f64::from(angle / 2.0 + band_angle)).to_radians();
                let along = (distance * past.cos()).clamp(0.0, f64::from(radius + band));
                let gap = (distance * past.cos() - along).hypot(distance * past.sin());
                within((dx, dy), radius + band + body) && (past < 1e-9 || gap <= f64::from(body))
            }
            Shape::Cells { range, .. } => {
                let near = |own: f32, other: f32, size: f32| {
                    let cell = |at: f32| (at / size).floor() as i64;
                    let cells = ((range / size).floor().max(1.0) + (band / size).ceil()) as i64;
                    (cell(other - body)..=cell(other + body))
                        .any(|it| (it - cell(own)).abs() <= cells)
                };
                let (own, other) = (eye.position(), target.position());
                near(own.x, other.x, self.cell.0) && near(own.y, other.y, self.cell.1)
            }
            _ => false,
        }
    }

    /// A position on an edge counts as a hair inside the first open tile that it touches.
    fn off_edges(&self, x: f64, y: f64) -> [f64; 2] {
        let by = |at: f64, sign: f64| if at.fract() == 0.0 { at + sign / 1_048_576.0 } else { at };
        let tries = [(1.0, 1.0), (-1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)];
        let tries = tries.map(|(right, up)| [by(x, right), by(y, up)]);
        let is_wall = |at: &[f64; 2]| {
            self.walls.iter().any(|&(x, y)| at.map(f64::floor) == [x, y].map(f64::from))
        };
        tries.into_iter().find(|at| !is_wall(at)).unwrap_or(tries[0])
    }

    /// Separating axes, against every wall tile. The scripts' numbers are exact in `f64`.
    fn walled(&self, a: &Entity, b: &Entity) -> bool {
        let Some(layout) = self.layout else { return false };
        let [a, b] = [a, b].map(|entity| {
            let (at, origin) = (entity.position(), layout.origin());
            let [x, y] = [at.x - origin.x, at.y - origin.y].map(|it| f64::from(it / layout.tile()));
            self.off_edges(x, y)
        });
        self.walls.iter().any(|&(column, row)| {
            let tile = [f64::from(column), f64::from(row)];
            let overlaps = |i: usize| a[i].min(b[i]) <= tile[i] + 1.0 && a[i].max(b[i]) >= tile[i];
            let sides = [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)].map(|(x, y)| {
                (b[0] - a[0]) * (tile[1] + y - a[1]) - (b[1] - a[1]) * (tile[0] + x - a[0])
            });
            let apart =
                sides.iter().all(|&side| side > 0.0) || sides.iter().all(|&side| side < 0.0);
            overlaps(0)
                && overlaps(1)
                && !apart
                && tile != a.map(f64::floor)
                && tile != b.map(f64::floor)
        })
    }
}

pub fn offset(from: &Entity, to: &Entity) -> (f32, f32) {
    (to.position().x - from.position().x, to.position().y - from.position().y)
}

pub fn within((dx, dy): (f32, f32), radius: f32) -> bool {
    dx * dx + dy * dy <= radius * radius
}
