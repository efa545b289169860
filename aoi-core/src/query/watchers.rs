//! The watchers of an entity: the observers around it that see it, and those linked to it.

use crate::geometry::{Bounds, Point};
use crate::index::{Seek, Version, Window};
use crate::kernel::{Bits, lane_of, with_lanes};
use crate::sight::{Gate, Onlookers, Sets, Viewer};
use crate::tables::{Tie, When, mark};

impl Sets<'_> {
    /// The observers that saw `target` at the last tick, each once.
    pub fn for_each_watcher(&self, target: u32, visit: &mut dyn FnMut(u32)) {
        let (sight, when) = (self.sight, When::Last);
        let root = sight.root(target, when);
        if root == target {
            return self.watchers_of_root(target, visit);
        }
        let is_sensor = |observer| sight.traits(observer, when).rules.sensor;
        self.watchers_around(target, false, &mut |it| {
            if is_sensor(it) {
                visit(it)
            }
        });
        let mut offer = |observer| {
            if !is_sensor(observer) && self.sees(observer, target) {
                visit(observer);
            }
        };
        self.watchers_of_root(root, &mut offer);
        sight.ancestors(target, when).filter(|&it| !self.sees(it, root)).for_each(offer);
    }

    fn watchers_of_root(&self, root: u32, visit: &mut dyn FnMut(u32)) {
        let (sight, when) = (self.sight, When::Last);
        if sight.links.is_empty() {
            return self.watchers_around(root, false, visit);
        }
        let mut is_global = sight.traits(root, when).global;
        sight.descend(root, when, &mut |member| {
            is_global |= sight.traits(member, when).global;
            !is_global
        });
        if is_global {
            return self.watchers_around(root, true, visit);
        }
        let viewer = |observer| Viewer::new(sight, observer, when);
        self.watchers_around(root, false, &mut |it| {
            if !viewer(it).gate(root).is_always() {
                visit(it)
            }
        });

        // An observer with several links counts under the one that decides.
        let mut by_links = |member: u32| {
            let traits = sight.traits(member, when);
            let mut offer = |slots: &mut dyn Iterator<Item = u32>, deciding: Gate| {
                let observers = slots.map(|slot| viewer(sight.entry(slot)));
                observers
                    .filter(|it| {
                        it.root_seen_for(member, deciding) == Some(root)
                            && self.sees(it.entry, root)
                    })
                    .for_each(|it| visit(it.entry));
            };
            offer(&mut [sight.blocks.slot(member)].into_iter(), Gate::Nobody);
            offer(&mut sight.links.slots(Tie::ShownBy, sight.id(member), when), Gate::Shown);
            offer(
                &mut traits.owner.and_then(|id| sight.roster.find(id, when)).into_iter(),
                Gate::Owned,
            );
            if let Some(group) = traits.group {
                offer(&mut sight.links.observers(group, when), Gate::Grouped);
            }
            true
        };
        by_links(root);
        sight.descend(root, when, &mut by_links);
    }

    /// Those that saw it, among the observers that can by place, or else among `all`.
    fn watchers_around(&self, target: u32, all: bool, visit: &mut dyn FnMut(u32)) {
        let (sight, when) = (self.sight, When::Last);
        let traits = sight.traits(target, when);
        let at = sight.blocks.at(when);
        let extent = if all { 4.0 * crate::MAX_COORDINATE } else { traits.extent() };
        let mut around = |seek: Seek, distance: f32, height: Option<f32>| {
            let half = 1.001 * (extent + distance);
            let bounds = Bounds::around(at.get(target), Point::new(half, half));
            let window = Window { bounds, z: Window::z_within(at.z(target), height), seek };
            sight.index.search(&window, Version::Last, &mut |items| {
                for item in &mut *items {
                    let far = self.far.get(item.block()).copied().unwrap_or(0);
                    item.near &= sight.blocks.marks[item.block()][mark::OBSERVER]
                        & if seek == Seek::Eyes { !far } else { far };
                }
                Onlookers::prefetch(sight, items, when);
                for item in items.iter().filter(|item| item.near != 0) {
                    let (block, mut likely, mut certain) = (item.block(), item.near, 0);
                    if seek == Seek::Eyes && !all {
                        let found = with_lanes!(sight.machine, |like| Onlookers::of(
                            like, sight, target, when, block, likely
                        ));
                        likely = found.within_band | found.unknown;
                        certain = if sight.rulebook.is_none() { found.inside } else { 0 };
                    }
                    let sees = |&it: &u32| {
                        if certain & lane_of(it) != 0 {
                            it != target
                        } else {
                            self.sees(it, target)
                        }
                    };
                    Bits::of(block, likely).filter(sees).for_each(&mut *visit);
                }
            });
        };
        around(Seek::Eyes, 0.0, (traits.seen_from.is_none() && !all).then_some(1.001 * extent));
        if let Some(farthest) = self.farthest {
            around(Seek::Centres, farthest, None);
        }
    }
}
