//! Who sees whom: the rules, as pure functions of plain slices.
//!
//! Nothing here changes the world, so any number of threads can run it. Entities are named by
//! their entries.
//!
//! An observer is *lean* if its visible set is what the rules give with no band, plus the targets
//! that the band *holds*. Only those must be remembered. Any other remembers its *whole* set.

mod eye;
mod family;
mod gate;
mod line_of_sight;
mod onlookers;
mod plain;
mod schedule;
mod sets;

pub(crate) use eye::{Eye, Sees, Target, Way};
pub(crate) use gate::{Gate, Viewer};
pub(crate) use onlookers::Onlookers;
pub(crate) use plain::{PlainEye, with_eye, with_view};
pub(crate) use schedule::{Schedule, memo};
pub(crate) use sets::Sets;

use crate::config::Config;
use crate::entity::{Seen, Traits};
use crate::geometry::CellSize;
use crate::index::{Index, IndexTable};
use crate::kernel::{BLOCK, EntryList, Machine};
use crate::storage::Storage;
use crate::tables::{
    Archetype, ArchetypeTable, Archetypes, BlockTable, Blocks, Entities, InUse, LinkTable, Links,
    Record, Roster, WallMap, Walls, When,
};

/// Everything about a world that does not depend on who saw whom.
pub(crate) struct Tables<S: Storage> {
    pub config: Config,
    pub entities: Entities<S>,
    pub blocks: Blocks<S>,
    pub archetypes: Archetypes<S>,
    pub links: Links<S>,
    pub walls: Walls<S>,
    pub index: Index<S>,
    /// The number of the last tick, or of the one that is running.
    pub tick: u64,
    /// The tick that the marks of change tell of. A tick with no change does not clear them.
    pub marked_tick: u64,
    /// The last tick dropped some observer's schedule.
    pub has_rescheduled: bool,
    /// The columns of the further rules are as long as the others.
    pub has_rule_columns: bool,
}

impl<S: Storage> Tables<S> {
    pub const fn new(config: Config) -> Self {
        Self {
            config,
            entities: Entities::EMPTY,
            blocks: Blocks::EMPTY,
            archetypes: Archetypes::EMPTY,
            links: Links::EMPTY,
            walls: Walls::EMPTY,
            index: Index::EMPTY,
            tick: 0,
            marked_tick: 0,
            has_rescheduled: false,
            has_rule_columns: false,
        }
    }

    /// Whether a further rule was ever used. The compiler knows if none can be.
    #[inline(always)]
    pub fn has_rules(&self) -> bool {
        S::HAS_RULES && self.has_rule_columns
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn sight(&self) -> Sight<'_> {
        let machine = Machine::new(self.config.simd());
        let links = self.links.table();
        let in_use = &self.archetypes.in_use;
        let ruled = self.has_rules() && (in_use.rules > 0 || !links.is_empty());
        Sight {
            roster: self.entities.roster(),
            blocks: self.blocks.table(),
            archetypes: self.archetypes.table(),
            links,
            walls: [self.walls.map(When::Last), self.walls.map(When::Next)],
            index: self.index.table(&self.blocks.marks, machine),
            cell: self.config.cell(),
            machine,
            in_use,
            rulebook: ruled.then_some(&RULEBOOK),
            has_rules: self.has_rules(),
            has_families: self.has_rules() && self.links.children > 0,
            has_plain_targets: in_use.bodies | in_use.landmarks | in_use.seen_within == 0
                && self.blocks.x[0].len().is_multiple_of(BLOCK),
            tick: self.tick,
            has_changes: self.marked_tick == self.tick,
            may_delay: self.has_rules() && (in_use.delays > 0 || self.has_rescheduled),
        }
    }
}

/// A world's tables, lent for reading.
pub(crate) struct Sight<'a> {
    pub roster: Roster<'a>,
    pub blocks: BlockTable<'a>,
    pub archetypes: ArchetypeTable<'a>,
    pub links: LinkTable<'a>,
    /// By [`When`].
    pub walls: [WallMap<'a>; 2],
    pub index: IndexTable<'a>,
    pub cell: CellSize,
    pub machine: Machine,
    pub in_use: &'a InUse,
    /// Present while some entity uses a further rule.
    pub rulebook: Option<&'static Rulebook>,
    /// A further rule was used at some time.
    pub has_rules: bool,
    /// Some entity names a parent.
    pub has_families: bool,
    /// All entities are points that any view can hold, in whole blocks.
    has_plain_targets: bool,
    pub tick: u64,
    /// The marks of change tell of this tick.
    pub has_changes: bool,
    /// Some observer may be due other updates than the changes of this tick.
    pub may_delay: bool,
}

/// The ways into the code of the further rules. A storage with no room for rules never names
/// [`RULEBOOK`], so the linker leaves that code out of its firmware.
pub(crate) struct Rulebook {
    by_place: fn(&Viewer<'_>, usize, u16) -> u16,
    always: fn(&Viewer<'_>, usize, u16) -> u16,
    for_each_linked: fn(&Viewer<'_>, &mut dyn FnMut(u32)),
    for_each_borrower: fn(&Sight<'_>, u32, When, &mut dyn FnMut(u32)),
    test: fn(&Eye<'_>, usize, u16, u16) -> [u16; 2],
    for_each_derived: fn(&Sets<'_>, u32, &mut dyn FnMut(u32)),
    add_descendants: fn(&Sight<'_>, u32, When, &mut EntryList<'_>),
    sort_by_depth: fn(&Sight<'_>, &mut [u32], When),
}

static RULEBOOK: Rulebook = Rulebook {
    by_place: |viewer, block, lanes| viewer.left_to_place(block, lanes),
    always: |viewer, block, lanes| viewer.with_gate(block, lanes, Gate::is_always),
    for_each_linked: |viewer, visit| viewer.walk_links(visit),
    for_each_borrower: gate::for_each_borrower,
    test: |eye, block, wanted, was| eye.test_one_by_one(block, wanted, was),
    for_each_derived: |sets, observer, visit| sets.for_each_derived(0.0, observer, visit),
    add_descendants: family::add_descendants,
    sort_by_depth: family::sort_by_depth,
};

impl<'a> Sight<'a> {
    #[inline(always)]
    pub fn record(&self, entry: u32) -> &'a Record {
        self.roster.get(self.blocks.slot(entry))
    }

    #[inline(always)]
    pub fn entry(&self, slot: u32) -> u32 {
        self.roster.get(slot).entry
    }

    /// The entry of the entity that holds `id` in that version.
    #[inline(always)]
    pub fn find(&self, id: u64, when: When) -> Option<u32> {
        self.roster.find(id, when).map(|slot| self.entry(slot))
    }

    #[inline(always)]
    pub fn id(&self, entry: u32) -> u64 {
        self.blocks.id(&self.roster, entry)
    }

    #[inline(always)]
    pub fn seen(&self, entry: u32, when: When) -> Seen {
        self.blocks.seen(&self.roster, entry, when)
    }

    /// It holds copies of the columns, so that no write of the caller's makes a loop load them again.
    #[inline(always)]
    pub fn all_seen<'e>(
        &self,
        entries: &'e [u32],
        when: When,
    ) -> impl ExactSizeIterator<Item = Seen> + use<'a, 'e> {
        let (blocks, roster) = (self.blocks, self.roster);
        entries.iter().map(move |&entry| blocks.seen(&roster, entry, when))
    }

    #[inline(always)]
    pub fn archetype(&self, entry: u32, when: When) -> &'a Archetype {
        self.archetypes.get(self.record(entry).archetype(when))
    }

    #[inline(always)]
    pub fn traits(&self, entry: u32, when: When) -> &'a Traits {
        self.archetypes.traits(self.record(entry).archetype(when))
    }

    /// The ticks since it last changed.
    #[inline(always)]
    pub fn age(&self, entry: u32) -> u32 {
        (self.tick as u32).wrapping_sub(self.blocks.changed_at[entry as usize])
    }

    /// The other observers that look through `eye`. One may come twice.
    #[inline(always)]
    pub fn for_each_borrower(&self, eye: u32, when: When, visit: &mut dyn FnMut(u32)) {
        if let Some(rulebook) = self.rulebook {
            (rulebook.for_each_borrower)(self, eye, when, visit);
        }
    }

    /// Adds to a list of roots the descendants that `observer` sees with them.
    #[inline(always)]
    pub fn add_descendants(&self, observer: u32, when: When, roots: &mut EntryList<'_>) {
        if let Some(rulebook) = self.rulebook.filter(|_| self.has_families) {
            (rulebook.add_descendants)(self, observer, when, roots);
        }
    }

    /// Puts parents before their children.
    #[inline(always)]
    pub fn sort_by_depth(&self, entries: &mut [u32], when: When) {
        if let Some(rulebook) = self.rulebook.filter(|_| self.has_families) {
            (rulebook.sort_by_depth)(self, entries, when);
        }
    }

    /// Whether some entity is seen from farther or nearer than a point is.
    #[inline(always)]
    pub fn any_sized(&self) -> bool {
        self.in_use.bodies | self.in_use.landmarks | self.in_use.seen_within != 0
    }

    /// Whether a [`PlainEye`] serves the archetype's view.
    #[inline(always)]
    pub fn is_plain(&self, archetype: &Archetype) -> bool {
        archetype.is_simple && self.has_plain_targets
    }

    /// Whether the observer remembers its whole set.
    #[inline(always)]
    pub fn is_whole(&self, record: &Record, when: When) -> bool {
        self.archetypes.get(record.archetype(when)).whole || record.borrows(when)
    }
}
