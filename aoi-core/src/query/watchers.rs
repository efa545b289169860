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
        let traits = sight.traits(target, when);
        let gate = |observer| Viewer::new(sight, observer, when).gate(target);
        let by_link = |observer| {
            !sight.links.is_empty()
                && matches!(gate(observer), Gate::Shown | Gate::Owned | Gate::Grouped)
        };

        let at = sight.blocks.at(when);
        let extent = if traits.global { 4.0 * crate::MAX_COORDINATE } else { traits.extent() };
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
                    if seek == Seek::Eyes && !traits.global {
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
                            self.sees(it, target) && !by_link(it)
                        }
                    };
                    Bits::of(block, likely).filter(sees).for_each(&mut *visit);
                }
            });
        };
        around(Seek::Eyes, 0.0, (traits.seen_from.is_none() && !traits.global).then_some(0.0));
        if let Some(farthest) = self.farthest {
            around(Seek::Centres, farthest, None);
        }
        if sight.links.is_empty() {
            return;
        }

        let mut offer = |slots: &mut dyn Iterator<Item = u32>, deciding: Gate| {
            let observers = slots.map(|slot| sight.entry(slot));
            observers
                .filter(|&it| gate(it) == deciding && self.sees(it, target))
                .for_each(&mut *visit);
        };
        offer(&mut sight.links.slots(Tie::ShownBy, sight.id(target), when), Gate::Shown);
        offer(
            &mut traits.owner.and_then(|id| sight.roster.find(id, when)).into_iter(),
            Gate::Owned,
        );
        if let Some(group) = traits.group {
            offer(&mut sight.links.observers(group, when), Gate::Grouped);
        }
    }
}
