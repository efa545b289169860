//! Visible sets and watchers, derived from positions and the stored pairs.

use super::judge::{Gate, Way, Zone};
use super::sweep::{Extent, Search, retain};
use super::whole::memo;
use super::{Scene, Visit};
use crate::geometry::{Bounds, Point, larger};
use crate::kernel::Figure;
use crate::tables::{List, PairTable, Tie, When};

impl Scene<'_> {
    /// The targets that a lean observer sees whatever the history, each once.
    #[inline]
    pub(super) fn for_each_sure(&self, slot: u32, when: When, found: Visit<'_>) {
        let search = Search { except: slot, ..Search::new(self.figure(slot, when, false), when) };
        match self.rulebook {
            Some(rules) => (rules.for_each_sure)(self, search, found),
            None => self.find(search, &mut |hits| found(hits)),
        }
    }

    pub(super) fn for_each_sure_by_rules(&self, search: Search, found: Visit<'_>) {
        let Search { except: slot, when, .. } = search;
        let (viewer, eye) = (self.viewer(slot, when), self.eye(slot, when));
        let seen_in = |way: Way, target: u32| {
            self.gate(&viewer, target) == Gate::ByPlace
                && self.place(&eye, target, false) == Some(way)
        };
        self.find(Search { extent: Extent::Body, ..search }, &mut |hits| {
            found(retain(hits, |target| {
                self.is_plain(viewer.record, target) || seen_in(Way::View, target)
            }));
        });
        self.find(Search::landmarks(eye.position, 0.0, when), &mut |hits| {
            found(retain(hits, |target| seen_in(Way::Landmark, target)));
        });
        self.for_each_linked(&viewer, &mut |target| found(&[target]));
    }

    /// What `slot` saw at the last tick.
    pub fn for_each_visible(&self, slot: u32, list: List<'_>, found: Visit<'_>) {
        let record = self.roster.get(slot);
        if self.observes(record, When::Last) && !self.stores_all(record, When::Last) {
            self.for_each_sure(slot, When::Last, found);
        }
        list.parts().into_iter().filter(|part| !part.is_empty()).for_each(found);
    }

    /// Whether `slot` saw `target` at the last tick.
    #[inline(always)]
    pub fn sees(&self, slot: u32, target: u32, pairs: PairTable<'_>) -> bool {
        let record = self.roster.get(slot);
        let zone = if !self.observes(record, When::Last) || slot == target {
            Zone::Out
        } else if self.stores_all(record, When::Last) {
            Zone::Band
        } else {
            self.zone(slot, target, When::Last)
        };
        if zone == Zone::Band { pairs.list(slot).contains(target) } else { zone == Zone::Sure }
    }

    /// Whether the last tick could have stored this pair; with a memo, as part of a whole set.
    pub fn may_remember(&self, slot: u32, target: u32, memo: Option<u32>) -> bool {
        let record = self.roster.get(slot);
        let fits = match (memo, self.stores_all(record, When::Last)) {
            (Some(memo), true) => memo & (memo::NEW | memo::EXEMPT) == 0,
            (None, false) => self.zone(slot, target, When::Last) == Zone::Band,
            _ => false,
        };
        fits && slot != target && self.observes(record, When::Last)
    }

    /// How much farther than a view's reach `target` can be seen.
    #[inline(always)]
    pub(super) fn extent(&self, target: u32, when: When) -> f32 {
        let traits = self.traits(self.roster.get(target), when);
        larger(traits.radius, traits.seen_from.unwrap_or(0.0))
    }

    /// The observers that saw `target` at the last tick, each once. `strays` bounds the pairs that
    /// no view does: see [`Outcome::stray`](super::Outcome::stray).
    pub fn for_each_watcher(
        &self,
        target: u32,
        pairs: PairTable<'_>,
        strays: [f32; 2],
        found: Visit<'_>,
    ) {
        let (record, when) = (self.roster.get(target), When::Last);
        let traits = self.traits(record, when);
        let gate = |slot: u32| self.gate(&self.viewer(slot, when), target);
        let linked = |gate: Gate| matches!(gate, Gate::Shown | Gate::Owned | Gate::Grouped);

        let extent =
            if traits.global { 4.0 * crate::MAX_COORDINATE } else { self.extent(target, when) };
        for audience in self.entries.audiences() {
            let stray = strays[usize::from(audience.restless)];
            let limit = |reach: f32| larger((reach + extent) * 1.001, stray);
            let (place, reach) = (record.last.position, limit(audience.reach));
            let around = Figure::boxed(Bounds::around(place, Point::new(reach, reach)));
            self.find(Search::new(around, when).among(audience), &mut |hits| {
                // This pass has no branch, so its cache misses overlap.
                let slop = Bounds::rounding(place.x.abs() + place.y.abs());
                let mut hits = retain(hits, |slot| {
                    let observer = &self.roster.get(slot).last;
                    observer.position.axis_distance(place)
                        <= limit(self.kinds.get(observer.kind).reach) + slop
                });
                if !self.links.is_empty() {
                    hits = retain(hits, |slot| !linked(gate(slot)));
                }
                found(retain(hits, |slot| self.sees(slot, target, pairs)));
            });
        }
        if self.links.is_empty() {
            return;
        }
        let mut offer = |slots: &mut dyn Iterator<Item = u32>, deciding: Gate| {
            slots
                .filter(|&slot| gate(slot) == deciding && self.sees(slot, target, pairs))
                .for_each(|slot| found(&[slot]));
        };
        offer(&mut self.links.slots(Tie::ShownBy, record.id, when), Gate::Shown);
        offer(&mut traits.owner.and_then(|id| self.roster.find(id, when)).into_iter(), Gate::Owned);
        if let Some(group) = traits.group {
            offer(&mut self.links.slots(Tie::GroupObserver, group, when), Gate::Grouped);
        }
    }
}
