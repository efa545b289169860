//! The rules of sight, as pure functions of plain slices.
//!
//! Nothing here changes the world or knows who saw whom, so any number of threads can run it.
//! Entities are named by their slots.

mod candidates;
mod eye;
mod family;
mod gate;
mod line_of_sight;
mod place;
mod schedule;
mod team;
mod vantage;

pub(crate) use candidates::{
    Candidates, Details, Places, for_each_marks, gather_marks, precedence,
};
pub(crate) use eye::{Eye, Zones, leave_out};
pub(crate) use gate::{Gate, Viewer};
pub(crate) use schedule::{Schedule, has_turn};

use crate::config::Config;
use crate::entity::Traits;
use crate::geometry::CellSize;
use crate::kernel::Machine;
use crate::space::{Filed, Index, IndexTable, Probe, Versions, Window};
use crate::storage::Storage;
use crate::tables::{
    Archetype, ArchetypeTable, Archetypes, Entities, EntityTable, Families, FamilyTable, InUse,
    LinkTable, Links, Marks, Record, Tie, WallMap, Walls, When,
};
use crate::tuning::Stress;

/// Everything about a world that does not depend on who saw whom.
pub(crate) struct Tables<S: Storage> {
    pub config: Config,
    pub entities: Entities<S>,
    pub archetypes: Archetypes<S>,
    pub links: Links<S>,
    pub families: Families<S>,
    pub walls: Walls<S>,
    pub index: Index<S>,
    /// The number of the last tick, or of the one that is running.
    pub tick: u64,
    /// The columns of the further rules are as long as the others.
    pub has_rule_columns: bool,
    pub stress: Stress,
}

impl<S: Storage> Tables<S> {
    pub const fn new(config: Config) -> Self {
        Self {
            config,
            entities: Entities::EMPTY,
            archetypes: Archetypes::EMPTY,
            links: Links::EMPTY,
            families: Families::EMPTY,
            walls: Walls::EMPTY,
            index: Index::EMPTY,
            tick: 0,
            has_rule_columns: false,
            stress: Stress::empty(),
        }
    }

    /// Whether a further rule was ever used. The compiler knows if none can be.
    #[inline(always)]
    pub fn has_rules(&self) -> bool {
        S::HAS_RULES && self.has_rule_columns
    }

    /// Whether some entity names a parent, in either version.
    #[inline(always)]
    pub fn has_families(&self) -> bool {
        self.has_rules() && self.links.table().has(Tie::ChildOf)
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn sight(&self) -> Sight<'_> {
        Sight {
            entities: self.entities.table(),
            archetypes: self.archetypes.table(),
            links: self.links.table(),
            families: self.families.table(),
            walls: [self.walls.map(When::Last), self.walls.map(When::Next)],
            index: self.index.table(),
            cell: self.config.cell(),
            machine: Machine::new(self.config.simd()),
            in_use: &self.archetypes.in_use,
            has_rules: self.has_rules(),
            has_families: self.has_families(),
            tick: self.tick,
            stress: self.stress,
            look_at: if self.has_rules() { look_at_with_rules } else { look_at_without_rules },
        }
    }
}

fn look_at_with_rules(eye: &Eye<'_>, slots: &[u32]) -> Zones {
    eye.gather_and_look::<true>(slots)
}

fn look_at_without_rules(eye: &Eye<'_>, slots: &[u32]) -> Zones {
    eye.gather_and_look::<false>(slots)
}

/// A world's tables, lent for reading.
pub(crate) struct Sight<'a> {
    pub entities: EntityTable<'a>,
    pub archetypes: ArchetypeTable<'a>,
    pub links: LinkTable<'a>,
    pub families: FamilyTable<'a>,
    /// By [`When`].
    pub walls: [WallMap<'a>; 2],
    pub index: IndexTable<'a>,
    pub cell: CellSize,
    pub machine: Machine,
    pub in_use: &'a InUse,
    /// A further rule was used at some time.
    pub has_rules: bool,
    /// Some entity names a parent.
    pub has_families: bool,
    pub tick: u64,
    pub stress: Stress,
    /// A storage with no room for rules never names the version that has them.
    look_at: fn(&Eye<'_>, &[u32]) -> Zones,
}

impl<'a> Sight<'a> {
    #[inline(always)]
    pub fn record(&self, slot: u32) -> &'a Record {
        self.entities.record(slot)
    }

    #[inline(always)]
    pub fn id(&self, slot: u32) -> u64 {
        self.entities.id(slot)
    }

    #[inline(always)]
    pub fn archetype(&self, slot: u32, when: When) -> &'a Archetype {
        self.archetypes.get(self.record(slot).archetype(when))
    }

    #[inline(always)]
    pub fn traits(&self, slot: u32, when: When) -> &'a Traits {
        self.archetypes.traits(self.record(slot).archetype(when))
    }

    /// The cell of level 0 that holds an entity.
    #[inline(always)]
    pub fn cell_of(&self, slot: u32, when: When) -> [i32; 3] {
        self.index.scale.cell(self.entities.position(slot, when), self.entities.z(slot, when))
    }

    /// An entity, as eyes may see it.
    #[inline(always)]
    pub fn probe(&self, slot: u32, when: When) -> Probe {
        let point = Probe::point(self.entities.position(slot, when), self.entities.z(slot, when));
        if !self.entities.has(slot, Marks::UNUSUAL) {
            return point;
        }
        let traits = self.traits(slot, when);
        Probe { extent: traits.extent(), is_landmark: traits.seen_from.is_some(), ..point }
    }

    /// The higher its priority, the lower this number.
    #[inline(always)]
    pub fn precedence(&self, slot: u32, when: When) -> u32 {
        precedence(if self.in_use.priorities > 0 { self.traits(slot, when).priority } else { 0 })
    }

    /// The ticks since it last changed.
    #[inline(always)]
    pub fn age(&self, slot: u32) -> u32 {
        self.entities.age(slot, self.tick)
    }

    /// Visits every entity that touches `window` in one of some `versions`, among others.
    #[inline(always)]
    pub fn search(&self, window: &Window, versions: Versions, visit: &mut dyn FnMut(u32)) {
        self.index.search(
            &Filed { entities: &self.entities, archetypes: &self.archetypes },
            window,
            versions,
            visit,
        );
    }

    /// Whether a rule can overrule place for some target.
    #[inline(always)]
    pub fn has_gates(&self) -> bool {
        self.has_rules && (self.in_use.unusual > 0 || !self.links.is_empty())
    }

    /// Whether some rule reads more of candidates than their positions in the plane.
    #[inline(always)]
    pub fn needs_details(&self) -> bool {
        self.in_use.elevations | self.in_use.unusual != 0
    }

    /// Whether the observer remembers its whole set, and not only the pairs that the band holds.
    #[inline(always)]
    pub fn remembers_whole_set(&self, observer: u32, when: When) -> bool {
        self.archetype(observer, when).remembers_whole_set() || self.record(observer).borrows(when)
    }
}
