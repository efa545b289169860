//! What a world remembers. Each table keeps its own invariants and knows nothing of sight.

mod chains;
mod entities;
mod kinds;
mod links;
mod pairs;
mod walls;

pub(crate) use chains::mix;
pub(crate) use entities::{Entities, Flags, Look, Record, Roster, State, When};
pub(crate) use kinds::{Kind, KindTable, Kinds};
pub(crate) use links::{Link, LinkTable, Links, Tie};
pub(crate) use pairs::{List, PairTable, Pairs, Source};
pub use walls::WallLayout;
pub(crate) use walls::{WallEdits, WallMap, Walls};
