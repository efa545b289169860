//! The rules for one pair, in the order in which they decide.

use super::Scene;
use crate::entity::Traits;
use crate::geometry::Point;
use crate::kernel::{Disc, Figure, Form, Oblong, Outline, Region, VECTORS};
use crate::tables::{Flags, Link, Record, Tie, When};
use crate::view::{Shape, View};

/// What the rules say before place is considered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gate {
    /// The target is the observer, or does not exist.
    Nobody,
    Hidden,
    Shown,
    Owned,
    Grouped,
    OtherLayer,
    Stealthy,
    Global,
    ByPlace,
}

impl Gate {
    #[inline(always)]
    pub fn is_always(self) -> bool {
        matches!(self, Self::Shown | Self::Owned | Self::Grouped | Self::Global)
    }
}

/// How a target is seen by place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    View,
    Landmark,
}

/// Where a pair stands, for a lean observer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    /// Visible whatever the history.
    Sure,
    /// Visible if it was.
    Band,
    Out,
}

/// A view in place, in one version.
pub(super) struct Eye<'a> {
    pub slot: u32,
    pub when: When,
    pub position: Point,
    pub view: &'a View,
    pub entering: Figure,
    pub staying: Figure,
}

impl Eye<'_> {
    #[inline(always)]
    pub fn is_blind(&self) -> bool {
        matches!(self.view.shape(), Shape::None)
    }

    #[inline(always)]
    pub fn band(&self, staying: bool) -> f32 {
        if staying { self.view.band() } else { 0.0 }
    }
}

/// An observer in one version, as far as the rules before place need it.
pub(super) struct Viewer<'a> {
    pub slot: u32,
    pub when: When,
    pub record: &'a Record,
    pub traits: &'a Traits,
}

impl<'a> Scene<'a> {
    #[inline(always)]
    pub(super) fn outline<O: Outline>(&self, slot: u32, when: When, staying: bool) -> O {
        let state = self.roster.get(slot).state(when);
        O::of(
            &self.kinds.get(state.kind).view,
            state.position,
            self.roster.look(slot, when).facing,
            staying,
            self.cell,
        )
    }

    pub(super) fn eye(&self, slot: u32, when: When) -> Eye<'a> {
        let state = self.roster.get(slot).state(when);
        let (view, position) = (&self.kinds.get(state.kind).view, state.position);
        let [entering, staying] = [false, true].map(|staying| self.outline(slot, when, staying));
        Eye { slot, when, position, view, entering, staying }
    }

    #[inline(always)]
    pub(super) fn viewer(&self, slot: u32, when: When) -> Viewer<'a> {
        let record = self.roster.get(slot);
        Viewer { slot, when, record, traits: self.traits(record, when) }
    }

    #[inline(always)]
    pub(super) fn traits(&self, record: &Record, when: When) -> &'a Traits {
        self.kinds.traits(record.state(when).kind)
    }

    /// Whether the view's figure alone decides this pair, so that a lane's answer is final.
    #[inline(always)]
    pub(super) fn is_plain(&self, observer: &Record, target: u32) -> bool {
        !self.is_ruled() || !(observer.flags | self.roster.get(target).flags).contains(Flags::RULED)
    }

    #[inline(always)]
    pub(super) fn gate(&self, observer: &Viewer<'_>, target: u32) -> Gate {
        let (slot, when, record) = (observer.slot, observer.when, self.roster.get(target));
        if target == slot || !record.state(when).exists() {
            return Gate::Nobody;
        }
        if observer.record.flags.contains(Flags::LISTS) {
            if self.links.contains(Link::new(Tie::Hides, slot, self.roster.id(target)), when) {
                return Gate::Hidden;
            }
            if self.links.contains(Link::new(Tie::Shows, slot, self.roster.id(target)), when) {
                return Gate::Shown;
            }
        }
        let (traits, rules) = (self.traits(record, when), &observer.traits.rules);
        if traits.owner == Some(self.roster.id(observer.slot)) {
            Gate::Owned
        } else if observer.traits.group.is_some() && traits.group == observer.traits.group {
            Gate::Grouped
        } else if traits.layers & rules.layers == 0 {
            Gate::OtherLayer
        } else if traits.stealth & !rules.detects != 0 {
            Gate::Stealthy
        } else if traits.global {
            Gate::Global
        } else {
            Gate::ByPlace
        }
    }

    /// How `eye` sees `target` by place, if it does.
    #[inline(always)]
    pub(super) fn place(&self, eye: &Eye<'_>, target: u32, staying: bool) -> Option<Way> {
        let record = self.roster.get(target);
        let (position, traits) = (record.state(eye.when).position, self.traits(record, eye.when));
        let figure = if staying { &eye.staying } else { &eye.entering };
        if figure.holds(position, traits.radius)
            && eye
                .view
                .height()
                .is_none_or(|height| self.rise(eye, target) <= height + eye.band(staying))
            && !self.is_walled(eye, position)
        {
            return Some(Way::View);
        }
        let seen_from = traits.seen_from.filter(|_| !eye.is_blind())?;
        let around = Disc { centre: eye.position, radius: eye.band(staying) };
        around.holds(position, seen_from).then_some(Way::Landmark)
    }

    pub(super) fn rise(&self, eye: &Eye<'_>, target: u32) -> f32 {
        (self.roster.z(target, eye.when) - self.roster.z(eye.slot, eye.when)).abs()
    }

    #[inline(always)]
    pub(super) fn is_walled(&self, eye: &Eye<'_>, target: Point) -> bool {
        eye.view.line_of_sight() && self.walls[eye.when as usize].blocks(eye.position, target)
    }

    /// Where `target` stands for the lean observer in `slot`.
    #[inline(always)]
    pub(super) fn zone(&self, slot: u32, target: u32, when: When) -> Zone {
        let record = self.roster.get(slot);
        if let Some(rules) = self.rulebook.filter(|_| !self.is_plain(record, target)) {
            return (rules.zone)(self, slot, target, when);
        }
        let (from, to) = ((slot, when), self.roster.get(target).state(when).position);
        match self.kinds.get(record.state(when).kind).form {
            Form::Oblong if VECTORS => self.zone_in::<Oblong>(from, to),
            Form::Disc if VECTORS => self.zone_in::<Disc>(from, to),
            _ => self.zone_in_figure(from, to),
        }
    }

    #[inline(never)]
    fn zone_in_figure(&self, from: (u32, When), to: Point) -> Zone {
        self.zone_in::<Figure>(from, to)
    }

    #[inline(always)]
    fn zone_in<O: Outline>(&self, (slot, when): (u32, When), to: Point) -> Zone {
        let covered = |staying| self.outline::<O>(slot, when, staying).covers(to.x, to.y, None);
        [Zone::Out, Zone::Band, Zone::Sure]
            [usize::from(covered(true)) + usize::from(covered(false))]
    }

    pub(super) fn zone_by_rules(&self, slot: u32, target: u32, when: When) -> Zone {
        match self.gate(&self.viewer(slot, when), target) {
            Gate::ByPlace => {
                let eye = self.eye(slot, when);
                let seen = |staying| self.place(&eye, target, staying).is_some();
                if seen(false) {
                    Zone::Sure
                } else if seen(true) {
                    Zone::Band
                } else {
                    Zone::Out
                }
            }
            gate if gate.is_always() => Zone::Sure,
            _ => Zone::Out,
        }
    }

    /// The targets that `observer` always sees, each once.
    pub(super) fn for_each_linked(&self, observer: &Viewer<'_>, visit: &mut dyn FnMut(u32)) {
        if self.links.is_empty() {
            return;
        }
        let (links, when) = (self.links, observer.when);
        // A target with several links counts under the one that decides.
        let mut offer = |targets: &mut dyn Iterator<Item = u32>, deciding: Gate| {
            targets.filter(|&target| self.gate(observer, target) == deciding).for_each(&mut *visit);
        };
        let shown = links.ends(Tie::Shows, observer.slot.into(), when);
        offer(&mut shown.filter_map(|id| self.roster.find(id, when)), Gate::Shown);
        offer(&mut links.slots(Tie::Owns, self.roster.id(observer.slot), when), Gate::Owned);
        if let Some(group) = observer.traits.group {
            offer(&mut links.members(group, when), Gate::Grouped);
        }
        offer(&mut links.slots(Tie::Global, 0, when), Gate::Global);
    }

    /// The observer's own eye, then each that it borrows. One may come twice.
    pub(super) fn for_each_eye(&self, observer: &Viewer<'_>, visit: &mut dyn FnMut(&Eye<'_>)) {
        visit(&self.eye(observer.slot, observer.when));
        if !observer.record.flags.contains(Flags::BORROWS) {
            return;
        }
        let when = observer.when;
        let mut lend_with_units = |holder: u32| {
            let units = self.links.slots(Tie::Owns, self.roster.id(holder), when);
            for slot in [holder].into_iter().chain(units).filter(|&slot| slot != observer.slot) {
                if self.kinds.get(self.roster.get(slot).state(when).kind).has_view {
                    visit(&self.eye(slot, when));
                }
            }
        };
        match observer.traits.group {
            Some(group) if observer.traits.rules.group_sight => {
                self.links.members(group, when).for_each(lend_with_units);
            }
            _ => lend_with_units(observer.slot),
        }
    }

    /// Whether the observer in `slot` has eyes to borrow at the next tick.
    pub fn borrows(&self, slot: u32) -> bool {
        let record = self.roster.get(slot);
        let traits = self.traits(record, When::Next);
        let has_view = |unit: u32| self.kinds.get(self.roster.get(unit).next.kind).has_view;
        self.observes(record, When::Next)
            && ((traits.rules.group_sight && traits.group.is_some())
                || self.links.slots(Tie::Owns, self.roster.id(slot), When::Next).any(has_view))
    }
}
