//! The watchers of an entity: a scan of the observers around it.
//!
//! Lanes sort those into the ones that are too far, the ones that surely have it in view, and a
//! thin ring between. Only the ring is judged pair by pair.

use super::judge::Gate;
use super::sweep::{Catch, Found, Sweep, retain};
use super::{Scene, Visit};
use crate::geometry::{Bounds, Point, larger};
use crate::index::{RESTLESS, Shelf};
use crate::kernel::{FLAG, Job, Lanes, Region};
use crate::tables::{PairTable, Tie, When};

/// One target against the observers of one shelf. An entry's size is its view's reach, negated if
/// nothing in that view is sure.
#[derive(Clone, Copy)]
struct Sounding {
    place: Point,
    /// 1 to measure by circles, and 0 by squares.
    roundness: f32,
    /// The size of every entry, where no column gives it.
    size: f32,
    /// Nobody sees the target from farther than its size plus `beyond`, or else `stray`.
    beyond: f32,
    stray: f32,
    /// The target is in any view from nearer than its size less this.
    margin: f32,
}

/// The observers that surely have the target in view, or those that may.
#[derive(Clone, Copy)]
struct Verdict<const SURE: bool>(Sounding);

impl<const SURE: bool> Region for Verdict<SURE> {
    #[inline(always)]
    fn covers<L: Lanes>(&self, x: L, y: L, size: Option<L>) -> L::Mask {
        let Sounding { place, roundness, beyond, stray, margin, .. } = self.0;
        let (dx, dy) = (x - x.splat(place.x), y - x.splat(place.y));
        let (dx, dy, size) = (dx * dx, dy * dy, size.unwrap_or(x.splat(self.0.size)));
        let squared = dx.max(dy) + dx.min(dy) * x.splat(roundness);
        let (near, far) =
            (size - x.splat(margin), (size.abs() + x.splat(beyond)).max(x.splat(stray)));
        let sure = squared.at_most(near * near.abs());
        if SURE { sure } else { squared.at_most(far * far) & !sure }
    }

    #[inline(always)]
    fn outer(&self) -> Bounds {
        let far = larger(self.0.size.abs() + self.0.beyond, self.0.stray);
        Bounds::around(self.0.place, Point::new(far, far))
    }
}

/// Finds the observers that may see `target`, and flags the sure.
struct Sound<'a, 'f> {
    scene: &'a Scene<'a>,
    target: u32,
    place: Point,
    extent: f32,
    strays: [f32; 2],
    found: Found<'f>,
}

impl Sound<'_, '_> {
    #[inline(always)]
    fn sounding(&self, shelf: &Shelf) -> Sounding {
        let (place, restless) = (self.place, shelf.class() == RESTLESS);
        let slop = Bounds::rounding(place.x.abs() + place.y.abs()) + shelf.reach / 1024.0;
        Sounding {
            place,
            roundness: f32::from(u8::from(shelf.round)),
            size: shelf.reach,
            beyond: self.extent * 1.001 + slop,
            // Strays are measured along an axis, and a corner is farther.
            stray: self.strays[usize::from(restless)] * 1.42 + slop,
            margin: if restless { 2.0 * shelf.reach } else { shelf.margin() } + slop,
        }
    }
}

impl Job for Sound<'_, '_> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, like: L) {
        let (entries, mut catch) = (&self.scene.entries, Catch::new());
        for shelf in entries.shelves().filter(|shelf| shelf.has_observers) {
            let sounding = self.sounding(shelf);
            let sweep = Sweep {
                first: (Verdict::<false>(sounding), When::Last),
                second: (Verdict::<true>(sounding), When::Last),
                sizes: shelf.lists_reaches.then_some(entries.reaches),
                except: Some(self.target),
            };
            let runs = shelf.runs(entries.buckets, sweep.first.0.outer());
            sweep.run(like, entries, runs, &mut catch, self.found);
        }
        (self.found)(catch.take());
    }
}

impl Scene<'_> {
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
        let by_link = |slot: u32| {
            !self.links.is_empty()
                && matches!(gate(slot), Gate::Shown | Gate::Owned | Gate::Grouped)
        };

        let mut judge = |hits: &mut [u32]| {
            // The settled go to the front, without a branch.
            let mut settled = 0;
            for index in 0..hits.len() {
                let (flagged, slot) = (hits[index] & FLAG != 0, hits[index] & !FLAG);
                (hits[index], hits[settled]) = (hits[settled], slot);
                self.prefetch_observer(slot, pairs);
                settled += usize::from(flagged & self.is_plain(record, slot));
            }
            hits[settled..].iter().for_each(|&slot| self.prefetch_view(slot, pairs));
            let sees = |slot| !by_link(slot) && self.sees(slot, target, pairs);
            let len = settled + retain(&mut hits[settled..], sees).len();
            found(&hits[..len]);
        };
        let place = record.last.position;
        let extent =
            if traits.global { 4.0 * crate::MAX_COORDINATE } else { self.extent(target, when) };
        self.machine.run(&mut Sound {
            scene: self,
            target,
            place,
            extent,
            strays,
            found: &mut judge,
        });
        if self.links.is_empty() {
            return;
        }
        let mut offer = |slots: &mut dyn Iterator<Item = u32>, deciding: Gate| {
            slots
                .filter(|&slot| gate(slot) == deciding && self.sees(slot, target, pairs))
                .for_each(|slot| found(&[slot]));
        };
        offer(&mut self.links.slots(Tie::ShownBy, self.roster.id(target), when), Gate::Shown);
        offer(&mut traits.owner.and_then(|id| self.roster.find(id, when)).into_iter(), Gate::Owned);
        if let Some(group) = traits.group {
            offer(&mut self.links.slots(Tie::GroupObserver, group, when), Gate::Grouped);
        }
    }
}
