//! The entities, their rules and the walls. Each table keeps its own invariants, and none knows who
//! sees whom.

mod archetypes;
mod chains;
mod entities;
mod families;
mod links;
mod pairs;
mod slot_list;
mod walls;

pub(crate) use archetypes::{Archetype, ArchetypeTable, Archetypes, InUse, Points};
pub(crate) use chains::{ChainTable, Chains, mix};
pub(crate) use entities::{Appearance, Entities, EntityTable, Flags, Marks, Record, When};
pub(crate) use families::{Families, FamilyTable};
pub(crate) use links::{Link, LinkTable, Links, Tie, links_of, list_links};
pub(crate) use pairs::{PairState, PairTable, Pairs};
pub(crate) use slot_list::SlotList;
pub use walls::WallLayout;
pub(crate) use walls::{WallEdits, WallMap, Walls};
