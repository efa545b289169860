//! Visible sets, derived from positions and the stored pairs.

use super::judge::{Gate, Way, Zone};
use super::sweep::{Extent, Search, retain};
use super::whole::memo;
use super::{Scene, Visit};
use crate::geometry::larger;
use crate::kernel::{Disc, Form, Oblong, Outline, VECTORS};
use crate::tables::{PairTable, When};

impl Scene<'_> {
    /// The targets that a lean observer sees whatever the history, each once.
    #[inline]
    pub(super) fn for_each_sure(&self, slot: u32, when: When, found: Visit<'_>) {
        let kind = self.kinds.get(self.roster.get(slot).state(when).kind);
        match (self.rulebook, kind.form) {
            (Some(rules), _) => (rules.for_each_sure)(self, self.in_view(slot, when), found),
            (None, Form::Oblong) if VECTORS => {
                self.find_as(self.in_view::<Oblong>(slot, when), &mut |hits| found(hits))
            }
            (None, Form::Disc) if VECTORS => {
                self.find_as(self.in_view::<Disc>(slot, when), &mut |hits| found(hits))
            }
            (None, _) => self.find(self.in_view(slot, when), &mut |hits| found(hits)),
        }
    }

    #[inline(always)]
    fn in_view<O: Outline>(&self, slot: u32, when: When) -> Search<O> {
        Search { except: slot, ..Search::new(self.outline(slot, when, false), when) }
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
    pub fn for_each_visible(&self, slot: u32, pairs: PairTable<'_>, found: Visit<'_>) {
        let record = self.roster.get(slot);
        if self.observes(record, When::Last) && !self.stores_all(record, When::Last) {
            self.for_each_sure(slot, When::Last, found);
        }
        pairs.list(slot).parts().into_iter().filter(|part| !part.is_empty()).for_each(found);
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
}
