//! What a world remembers. Each table keeps its own invariants and knows nothing of sight.

mod archetypes;
mod blocks;
mod cache;
mod chains;
mod entities;
mod ledger;
mod links;
mod masks;
mod pairs;
mod polygons;
mod walls;

pub(crate) use archetypes::{Archetype, ArchetypeTable, Archetypes, InUse};
pub(crate) use blocks::{
    BlockTable, Blocks, FILED, Marks, PLAIN_CHILD, Positions, kin, mark, ties,
};
pub(crate) use cache::{CacheTable, Item, Row};
pub(crate) use entities::{Entities, Flags, Look, Record, Roster, When};
pub(crate) use ledger::Ledger;
pub(crate) use links::{Link, LinkTable, Links, Tie, links_of, list_links};
pub(crate) use masks::{BlockMasks, Masks};
pub(crate) use pairs::{List, PairTable, Pairs};
pub(crate) use polygons::Points;
pub use walls::WallLayout;
pub(crate) use walls::{WallEdits, WallMap, Walls};
