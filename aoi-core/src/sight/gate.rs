//! The rules that decide a pair before place does, and whose eyes an observer looks through.

use super::Sight;
use crate::entity::Traits;
use crate::kernel::{Bits, block_of, lane_of};
use crate::tables::{Flags, Link, PLAIN_CHILD, Record, Tie, When, mark, ties};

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
    pub(super) sight: &'a Sight<'a>,
    pub entry: u32,
    pub slot: u32,
    pub when: When,
    pub record: &'a Record,
    pub traits: &'a Traits,
}

impl<'a> Viewer<'a> {
    #[inline(always)]
    pub fn new(sight: &'a Sight<'a>, entry: u32, when: When) -> Self {
        let slot = sight.blocks.slot(entry);
        let record = sight.roster.get(slot);
        let traits = sight.archetypes.traits(record.archetype(when));
        Self { sight, entry, slot, when, record, traits }
    }

    pub fn gate(&self, target: u32) -> Gate {
        let is_sensor = self.traits.rules.sensor;
        match self.own_gate(target, is_sensor) {
            gate if !self.sight.has_families || is_sensor || gate.is_never() => gate,
            _ if self.sight.parent(target, self.when).is_some() => Gate::Child,
            Gate::ByPlace if self.deciding_member(target).is_some() => Gate::Family,
            gate => gate,
        }
    }

    /// What the rules would say if the target had no family.
    pub fn own_gate(&self, target: u32, is_sensor: bool) -> Gate {
        let Self { sight, slot, when, .. } = *self;
        let record = sight.record(target);
        if target == self.entry || !record.exists(when) {
            return Gate::Nobody;
        }
        if self.record.flags.contains(Flags::LISTS) {
            if sight.links.contains(Link::new(Tie::Hides, slot, record.id), when) {
                return Gate::Hidden;
            }
            if !is_sensor && sight.links.contains(Link::new(Tie::Shows, slot, record.id), when) {
                return Gate::Shown;
            }
        }
        let traits = sight.archetypes.traits(record.archetype(when));
        let rules = &self.traits.rules;
        if !is_sensor && traits.owner == Some(self.record.id) {
            Gate::Owned
        } else if !is_sensor && self.traits.group.is_some() && traits.group == self.traits.group {
            Gate::Grouped
        } else if traits.layers & rules.layers == 0 {
            Gate::OtherLayer
        } else if traits.stealth & !rules.detects != 0 {
            Gate::Stealthy
        } else if !is_sensor && traits.global {
            Gate::Global
        } else {
            Gate::ByPlace
        }
    }

    /// Those of `lanes` that are left to place. An absent entity may be among them: it is nowhere.
    #[inline(always)]
    pub fn by_place(&self, block: usize, lanes: u16) -> u16 {
        let lanes = lanes & !if block == block_of(self.entry) { lane_of(self.entry) } else { 0 };
        let Some(rulebook) = self.sight.rulebook else { return lanes };
        let marks = &self.sight.blocks.marks[block];
        let doubtful =
            if self.doubts_all() { u16::MAX } else { marks[mark::GATED] | marks[mark::JUMPED] };
        if lanes & doubtful == 0 {
            lanes
        } else {
            lanes & !doubtful | (rulebook.by_place)(self, block, lanes & doubtful)
        }
    }

    /// Whether its own rules can decide even about a target that has none.
    #[inline(always)]
    pub(super) fn is_picky(&self) -> bool {
        self.traits.rules.layers & 1 == 0 || self.record.flags.contains(Flags::LISTS)
    }

    /// No mark singles out the root of its own family.
    #[inline(always)]
    fn doubts_all(&self) -> bool {
        self.is_picky() || self.record.flags.intersects(Flags::CHILD | Flags::REGROUPED)
    }

    /// [`by_place`](Self::by_place) for lanes that the marks leave in doubt.
    pub(super) fn left_to_place(&self, block: usize, lanes: u16) -> u16 {
        let (blocks, own) = (&self.sight.blocks, ties(Some(self.record.id), self.traits.group));
        let (mut left, mut doubtful) = (lanes, lanes & blocks.marks[block][mark::JUMPED]);
        doubtful |= if self.doubts_all() { lanes } else { 0 };
        for target in Bits::of(block, lanes & !doubtful) {
            let ties = blocks.ties[target as usize];
            let may_be_tied =
                (ties ^ own) >> 16 == 0 || (ties as u16 != 0 && ties as u16 == own as u16);
            doubtful |= if may_be_tied || ties == u32::MAX { lane_of(target) } else { 0 };
            left &= if ties == PLAIN_CHILD && !self.traits.rules.sensor {
                !lane_of(target)
            } else {
                u16::MAX
            };
        }
        left & !doubtful
            | self.with_gate(block, doubtful, |gate| matches!(gate, Gate::ByPlace | Gate::Nobody))
    }

    pub(super) fn with_gate(&self, block: usize, lanes: u16, passes: impl Fn(Gate) -> bool) -> u16 {
        Bits::of(block, lanes).filter(|&target| passes(self.gate(target))).map(lane_of).sum()
    }

    /// Those of `lanes` that it sees wherever they are.
    #[inline(always)]
    pub fn always(&self, block: usize, lanes: u16) -> u16 {
        match self.sight.rulebook {
            Some(rulebook) if lanes != 0 => (rulebook.always)(self, block, lanes),
            _ => 0,
        }
    }

    /// The roots that it always sees, each once.
    #[inline(always)]
    pub fn for_each_linked(&self, visit: &mut dyn FnMut(u32)) {
        let may_have_any = self.sight.links.has_ties()
            || self.record.flags.intersects(Flags::CHILD | Flags::REGROUPED);
        if let Some(rulebook) = self.sight.rulebook.filter(|_| may_have_any) {
            (rulebook.for_each_linked)(self, visit);
        }
    }

    pub(super) fn walk_links(&self, visit: &mut dyn FnMut(u32)) {
        let Self { sight, when, .. } = *self;
        let links = sight.links;
        let mut offer = |slots: &mut dyn Iterator<Item = u32>, deciding: Gate| {
            slots
                .filter_map(|slot| self.root_seen_for(sight.entry(slot), deciding))
                .for_each(&mut *visit);
        };
        offer(&mut [self.slot].into_iter(), Gate::Nobody);
        let shown = links.ends(Tie::Shows, self.slot.into(), when);
        offer(&mut shown.filter_map(|id| sight.roster.find(id, when)), Gate::Shown);
        offer(&mut links.slots(Tie::Owns, self.record.id, when), Gate::Owned);
        if let Some(group) = self.traits.group {
            offer(&mut links.members(group, when), Gate::Grouped);
        }
        offer(&mut links.slots(Tie::Global, 0, when), Gate::Global);
    }

    /// The group whose members' eyes it looks through. All who do so have the same eyes.
    pub fn team(&self) -> Option<u64> {
        self.traits.group.filter(|_| self.traits.rules.shares_sight())
    }

    /// Its own eye, then each that it borrows. One may come twice.
    pub fn for_each_eye(&self, visit: &mut dyn FnMut(u32)) {
        let Self { sight, when, .. } = *self;
        visit(self.entry);
        if !self.record.borrows(when) {
            return;
        }
        let mut lend_with_units = |holder: u32| {
            let units = sight.links.slots(Tie::Owns, sight.roster.get(holder).id, when);
            for slot in [holder].into_iter().chain(units).filter(|&slot| slot != self.slot) {
                let record = sight.roster.get(slot);
                if sight.archetypes.get(record.archetype(when)).has_view {
                    visit(record.entry);
                }
            }
        };
        match self.team() {
            Some(group) => sight.links.members(group, when).for_each(lend_with_units),
            None => lend_with_units(self.slot),
        }
    }

    /// Whether it observes, and has eyes to borrow.
    pub fn has_eyes_to_borrow(&self) -> bool {
        let Self { sight, when, .. } = *self;
        let archetype = |record: &Record| sight.archetypes.get(record.archetype(when));
        let mut units = sight.links.slots(Tie::Owns, self.record.id, when);
        archetype(self.record).observes
            && !self.traits.rules.sensor
            && (self.team().is_some()
                || units.any(|unit| archetype(sight.roster.get(unit)).has_view))
    }
}

/// The inverse of [`Viewer::for_each_eye`].
pub(super) fn for_each_borrower(
    sight: &Sight<'_>,
    eye: u32,
    when: When,
    visit: &mut dyn FnMut(u32),
) {
    let owner = sight.traits(eye, when).owner.and_then(|id| sight.find(id, when));
    owner.into_iter().filter(|&it| sight.record(it).borrows(when)).for_each(&mut *visit);
    for group in
        owner.into_iter().chain([eye]).filter_map(|holder| sight.traits(holder, when).group)
    {
        sight
            .links
            .slots(Tie::GroupBorrower, group, when)
            .for_each(|slot| visit(sight.entry(slot)));
    }
}
