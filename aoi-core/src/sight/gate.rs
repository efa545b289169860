//! Gates: the rules that decide a pair before place does.

use super::{Eye, Sight};
use crate::entity::Traits;
use crate::geometry::Point;
use crate::kernel::{Bits, all_if};
use crate::tables::{Archetype, Flags, Link, Marks, Record, Tie, When};

/// What the rules say before place is considered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gate {
    /// The target is the observer, or does not exist.
    Nobody,
    Hidden,
    Shown,
    Owned,
    Grouped,
    OtherLayer,
    Stealthy,
    Global,
    /// A root that is always seen, since one of its family is, or is the observer.
    Family,
    /// It is seen if its parent is.
    Child,
    ByPlace,
}

impl Gate {
    #[inline(always)]
    pub fn is_always(self) -> bool {
        matches!(self, Self::Shown | Self::Owned | Self::Grouped | Self::Global | Self::Family)
    }

    pub fn is_never(self) -> bool {
        matches!(self, Self::Nobody | Self::Hidden | Self::OtherLayer | Self::Stealthy)
    }
}

/// An observer in one version, as far as the rules before place need it.
#[derive(Clone, Copy)]
pub(crate) struct Viewer<'a> {
    pub sight: &'a Sight<'a>,
    pub slot: u32,
    pub when: When,
    pub record: &'a Record,
    pub archetype: &'a Archetype,
    pub traits: &'a Traits,
    /// Whether a target has the band's benefit in `detects_within`. Without this, every target has.
    pub saw: Option<&'a dyn Fn(u32) -> bool>,
}

impl<'a> Viewer<'a> {
    #[inline(always)]
    pub fn new(sight: &'a Sight<'a>, slot: u32, when: When) -> Self {
        let record = sight.record(slot);
        let key = record.archetype(when);
        Self {
            sight,
            slot,
            when,
            record,
            archetype: sight.archetypes.get(key),
            traits: sight.archetypes.traits(key),
            saw: None,
        }
    }

    #[inline(always)]
    pub fn eye(&self) -> Eye<'a> {
        let Self { sight, slot, when, archetype, .. } = *self;
        Eye {
            sight,
            slot,
            when,
            archetype,
            position: sight.entities.position(slot, when),
            is_lent: false,
        }
    }

    pub fn gate(&self, target: u32) -> Gate {
        let is_sensor = self.traits.rules.sensor;
        match self.own_gate(target, is_sensor) {
            gate if !self.sight.has_families || is_sensor || gate.is_never() => gate,
            _ if self.sight.families.parent(target, self.when).is_some() => Gate::Child,
            Gate::ByPlace if self.deciding_member(target).is_some() => Gate::Family,
            gate => gate,
        }
    }

    /// Whether the gates leave `target` to place. It must exist.
    #[inline(always)]
    pub fn leaves_to_place(&self, target: u32) -> bool {
        let sight = self.sight;
        let is_gated = sight.has_rules
            && (self.is_picky() || sight.entities.has(target, Marks::LASTING | Marks::REDEFINED));
        if is_gated { self.gate(target) == Gate::ByPlace } else { target != self.slot }
    }

    /// Those of `lanes` whose targets, among a word of `slots`, the gates leave to place.
    #[inline(always)]
    pub fn left_to_place(&self, slots: &[u32], lanes: u64) -> u64 {
        let fails = |bit: usize| all_if(!self.leaves_to_place(slots[bit]));
        Bits(lanes).with_masks().fold(lanes, |lanes, (bit, mask)| lanes ^ mask & fails(bit))
    }

    /// What the rules would say if the target had no family.
    #[inline]
    pub fn own_gate(&self, target: u32, is_sensor: bool) -> Gate {
        let Self { sight, slot, when, .. } = *self;
        let record = sight.record(target);
        if target == slot || !record.exists(when) {
            return Gate::Nobody;
        }
        if self.has_lists() {
            if sight.links.contains(Link::new(Tie::Hides, slot, sight.id(target)), when) {
                return Gate::Hidden;
            }
            if !is_sensor
                && sight.links.contains(Link::new(Tie::Shows, slot, sight.id(target)), when)
            {
                return Gate::Shown;
            }
        }
        let traits = sight.archetypes.traits(record.archetype(when));
        let rules = &self.traits.rules;
        if !is_sensor && traits.owner == Some(sight.id(slot)) {
            Gate::Owned
        } else if !is_sensor && self.traits.group.is_some() && traits.group == self.traits.group {
            Gate::Grouped
        } else if traits.layers & rules.layers == 0 {
            Gate::OtherLayer
        } else if traits.stealth & !rules.detects != 0 && !self.detects_by_distance(target) {
            Gate::Stealthy
        } else if !is_sensor && traits.global {
            Gate::Global
        } else {
            Gate::ByPlace
        }
    }

    #[inline(never)]
    fn detects_by_distance(&self, target: u32) -> bool {
        let Some(near) = self.traits.rules.detects_within.get() else { return false };
        let (squared, far) = (self.distance_squared(target), near + self.archetype.view.band());
        squared <= near * near || squared <= far * far && self.saw.is_none_or(|saw| saw(target))
    }

    /// From its own position.
    pub fn distance_squared(&self, target: u32) -> f32 {
        let (entities, when) = (&self.sight.entities, self.when);
        let Point { x, y } = entities.position(target, when);
        self.eye().distance_squared(x, y, entities.z(target, when))
    }

    #[inline(always)]
    pub fn has_lists(&self) -> bool {
        self.record.flags.contains(Flags::LISTS)
    }

    /// Whether its own rules can decide even about a target that has none.
    #[inline(always)]
    pub fn is_picky(&self) -> bool {
        self.traits.rules.layers & 1 == 0 || self.has_lists()
    }

    /// False only if no link can make it always see `target`, its family aside.
    #[inline(always)]
    pub(super) fn may_be_tied_to(&self, target: u32) -> bool {
        self.has_lists() || self.sight.entities.has(target, Marks::TIED)
    }

    /// See [`Rules::remembers_all`](crate::Rules::remembers_all).
    #[inline(always)]
    pub fn remembers_all(&self) -> bool {
        self.traits.rules.remembers_all()
    }

    /// The roots that it always sees, each once. To save time, the walk passes over a linked entity
    /// for which `matters` fails, and over all that are global unless it is `with_globals`.
    #[inline]
    pub fn for_each_linked(
        &self,
        with_globals: bool,
        matters: impl Fn(u32) -> bool,
        mut visit: impl FnMut(u32),
    ) {
        let Self { sight, slot, when, .. } = *self;
        let links = sight.links;
        let mut offer = |member: u32, deciding: Gate| {
            if matters(member)
                && let Some(root) = self.root_seen_for(member, deciding)
            {
                visit(root);
            }
        };
        if sight.has_families {
            offer(slot, Gate::Nobody);
        }
        if self.has_lists() {
            let shown = links.ends(Tie::Shows, slot.into(), when);
            shown
                .filter_map(|id| sight.entities.find(id, when))
                .for_each(|it| offer(it, Gate::Shown));
        }
        links.owned(sight.id(slot), when).for_each(|it| offer(it, Gate::Owned));
        if let Some(group) = self.traits.group {
            links.members(group, when).for_each(|it| offer(it, Gate::Grouped));
        }
        if with_globals {
            links.slots(Tie::Global, 0, when).for_each(|it| offer(it, Gate::Global));
        }
    }
}

impl Sight<'_> {
    /// The inverse of [`Viewer::for_each_linked`], globals aside: the entities that may always see
    /// `member`, each with the gate that would say so. They include `member`, as it sees its family.
    #[inline]
    pub fn for_each_tied_to(&self, member: u32, when: When, mut visit: impl FnMut(u32, Gate)) {
        let traits = self.traits(member, when);
        visit(member, Gate::Nobody);
        self.links.slots(Tie::ShownBy, self.id(member), when).for_each(|it| visit(it, Gate::Shown));
        let owner = traits.owner.and_then(|id| self.entities.find(id, when));
        owner.into_iter().for_each(|it| visit(it, Gate::Owned));
        if let Some(group) = traits.group {
            self.links.observers(group, when).for_each(|it| visit(it, Gate::Grouped));
        }
    }
}
