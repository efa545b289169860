//! Who sees whom: every decision, as pure functions of plain slices.
//!
//! Nothing here knows the storage or changes the world, so it is compiled once, and any number of
//! threads can run it.
//!
//! An observer is *lean* if its visible set is what the rules give with no band, plus a stored
//! list of the targets that the band holds. Any other observer stores its *whole* set.

mod area;
mod disturb;
mod explain;
mod judge;
mod lean;
mod refresh;
mod schedule;
mod scratch;
mod sets;
mod sweep;
mod watchers;
mod whole;

pub use area::{Area, Neighbour};
pub(crate) use disturb::Notes;
pub use explain::{DecidingRule, Explanation};
#[cfg(feature = "parallel")]
pub(crate) use refresh::Round;
pub(crate) use refresh::{Outcome, Plan};
pub(crate) use scratch::Scratch;
pub(crate) use whole::Ranked;

use judge::Zone;
use sweep::Search;

use crate::geometry::CellSize;
use crate::index::Entries;
use crate::kernel::Machine;
use crate::tables::{Flags, KindTable, LinkTable, PairTable, Record, Roster, WallMap, When};

/// A world's tables, lent for reading.
pub(crate) struct Scene<'a> {
    pub roster: Roster<'a>,
    pub kinds: KindTable<'a>,
    pub links: LinkTable<'a>,
    pub entries: Entries<'a>,
    /// By [`When`].
    pub walls: [WallMap<'a>; 2],
    pub cell: CellSize,
    pub machine: Machine,
    /// Present while some entity uses a further rule.
    pub rulebook: Option<&'static Rulebook>,
    /// Some entity has a body.
    pub bodied: bool,
    /// Some entity wants watch events.
    pub watched: bool,
    /// The number of the last tick, or of the one that is running.
    pub tick: u64,
}

/// The ways into the code of the further rules. A storage with no room for rules never names
/// [`RULEBOOK`], so the linker leaves all that code out of its firmware.
pub(crate) struct Rulebook {
    zone: fn(&Scene<'_>, u32, u32, When) -> Zone,
    for_each_sure: fn(&Scene<'_>, Search, Visit<'_>),
    refresh_whole: fn(&Scene<'_>, u32, PairTable<'_>, &mut Scratch<'_>) -> Outcome,
}

pub(crate) static RULEBOOK: Rulebook = Rulebook {
    zone: |scene, slot, target, when| scene.zone_by_rules(slot, target, when),
    for_each_sure: |scene, search, found| scene.for_each_sure_by_rules(search, found),
    refresh_whole: |scene, slot, pairs, scratch| scene.refresh_whole(slot, pairs, scratch),
};

/// Takes slots, some at a time.
type Visit<'a> = &'a mut dyn FnMut(&[u32]);

impl Scene<'_> {
    #[inline(always)]
    fn is_ruled(&self) -> bool {
        self.rulebook.is_some()
    }

    #[inline(always)]
    pub fn observes(&self, record: &Record, when: When) -> bool {
        self.kinds.get(record.state(when).kind).observes
    }

    #[inline(always)]
    pub fn stores_all(&self, record: &Record, when: When) -> bool {
        let borrows = if when == When::Last { Flags::BORROWED } else { Flags::BORROWS };
        self.kinds.get(record.state(when).kind).stores_all || record.flags.contains(borrows)
    }
}
