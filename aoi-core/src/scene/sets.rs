//! Visible sets and watchers, derived from positions and the stored pairs.

use super::Scene;
use super::judge::{Gate, Observer, Way, Zone};
use super::sweep::{Extent, Hits};
use super::whole::memo;
use crate::geometry::{Bounds, Point, larger};
use crate::index::{RESTLESS, Shelf};
use crate::kernel::Figure;
use crate::tables::{List, PairTable, Tie, When};

impl Scene<'_> {
    /// The targets that a lean observer sees whatever the history, each once.
    pub(super) fn for_each_sure(&self, observer: &Observer<'_>, found: &mut dyn FnMut(Hits<'_>)) {
        let (eye, when) = (&observer.eye, observer.eye.when);
        if !self.ruled {
            return self.find(&eye.entering, Extent::Point, when, found);
        }
        let seen_in = |way: Way, target: u32| {
            self.gate(observer, target) == Gate::ByPlace
                && self.place(eye, target, false) == Some(way)
        };
        self.find(&eye.entering, Extent::Body, when, &mut |hits| {
            found(hits.retain(|target| {
                self.is_plain(observer.record, target) || seen_in(Way::View, target)
            }));
        });
        self.find_landmarks(eye.position, 0.0, when, &mut |hits| {
            found(hits.retain(|target| seen_in(Way::Landmark, target)));
        });
        self.for_each_linked(observer, &mut |target| found(Hits::all(&[target])));
    }

    /// What `slot` saw at the last tick. The hits may include `slot` itself, which is cheaper to
    /// skip than to search for.
    pub fn for_each_visible(&self, slot: u32, list: List<'_>, found: &mut dyn FnMut(Hits<'_>)) {
        let record = self.roster.get(slot);
        if self.observes(record, When::Last) && !self.stores_all(record, When::Last) {
            self.for_each_sure(&self.observer(slot, When::Last), found);
        }
        for part in list.parts() {
            part.chunks(32).for_each(|slots| found(Hits::all(slots)));
        }
    }

    /// Whether `slot` saw `target` at the last tick.
    #[inline]
    pub fn sees(&self, slot: u32, target: u32, pairs: PairTable<'_>) -> bool {
        let record = self.roster.get(slot);
        if !self.observes(record, When::Last) || slot == target {
            return false;
        }
        let zone = if self.is_plain(record, target) && !self.stores_all(record, When::Last) {
            self.plain_zone(slot, target, When::Last)
        } else if self.stores_all(record, When::Last) {
            Zone::Band
        } else {
            self.zone(&self.observer(slot, When::Last), target)
        };
        zone == Zone::Sure || (zone == Zone::Band && pairs.list(slot).find(target).is_some())
    }

    /// Whether the last tick could have stored this pair; with a memo, as part of a whole set.
    pub fn may_remember(&self, slot: u32, target: u32, memo: Option<u32>) -> bool {
        let observer = self.observer(slot, When::Last);
        let fits = match (memo, self.stores_all(observer.record, When::Last)) {
            (Some(memo), true) => memo & (memo::NEW | memo::EXEMPT) == 0,
            (None, false) => self.zone(&observer, target) == Zone::Band,
            _ => false,
        };
        fits && slot != target && self.observes(observer.record, When::Last)
    }

    /// [`zone`](Self::zone) for a pair that no further rule concerns.
    #[inline(always)]
    pub(super) fn plain_zone(&self, slot: u32, target: u32, when: When) -> Zone {
        let (eye, Point { x, y }) =
            (self.eye(slot, when), self.roster.get(target).state(when).position);
        match (eye.entering.covers(x, y, None), eye.staying.covers(x, y, None)) {
            (0, 0) => Zone::Out,
            (0, _) => Zone::Band,
            _ => Zone::Sure,
        }
    }

    /// How far from `target` an observer on `shelf` can be and see it with its own eye.
    #[inline]
    pub(super) fn reach_to(&self, target: u32, shelf: &Shelf, when: When) -> f32 {
        let traits = self.traits(self.roster.get(target), when);
        (shelf.reach + larger(traits.radius, traits.seen_from.unwrap_or(0.0))) * 1.001
    }

    /// The observers that saw `target` at the last tick, each once. `strays` bounds the pairs that
    /// no view does: see [`Outcome::stray`](super::Outcome::stray).
    pub fn for_each_watcher(
        &self,
        target: u32,
        pairs: PairTable<'_>,
        strays: [f32; 2],
        found: &mut dyn FnMut(Hits<'_>),
    ) {
        let (record, when) = (self.roster.get(target), When::Last);
        let traits = self.traits(record, when);
        let gate = |slot: u32| self.gate(&self.observer(slot, when), target);
        let linked = |gate: Gate| matches!(gate, Gate::Shown | Gate::Owned | Gate::Grouped);

        for shelf in self.entries.shelves().filter(|shelf| shelf.has_observers) {
            let stray = strays[usize::from(shelf.class == RESTLESS)];
            let reach = if traits.global {
                4.0 * crate::MAX_COORDINATE
            } else {
                larger(self.reach_to(target, shelf, when), stray)
            };
            let around =
                Figure::boxed(Bounds::around(record.last.position, Point::new(reach, reach)));
            self.find_on(shelf, &around, Extent::Point, when, &mut |hits| {
                found(hits.retain(|slot| {
                    self.sees(slot, target, pairs) && (self.links.is_empty() || !linked(gate(slot)))
                }));
            });
        }
        if self.links.is_empty() {
            return;
        }
        let mut offer = |slots: &mut dyn Iterator<Item = u32>, deciding: Gate| {
            slots
                .filter(|&slot| gate(slot) == deciding && self.sees(slot, target, pairs))
                .for_each(|slot| found(Hits::all(&[slot])));
        };
        offer(&mut self.links.slots(Tie::ShownBy, record.id, when), Gate::Shown);
        offer(&mut traits.owner.and_then(|id| self.roster.find(id, when)).into_iter(), Gate::Owned);
        if let Some(group) = traits.group {
            offer(&mut self.links.slots(Tie::GroupObserver, group, when), Gate::Grouped);
        }
    }
}
