//! What `aoi-server` and `aoi-tui` both need: the JSON and TOML forms of the core's types, and the
//! readers of traces, scenes and maps.
//!
//! The formats are stable. This crate's Rust items are not: they serve those two binaries alone.

#![doc(hidden)]

mod completions;
mod id;
mod image;
mod lens;
mod map;
mod moves;
mod scene;
mod show;
mod source;
mod spec;
mod text;
mod trace;

pub use completions::Completions;
pub use id::{Id, IdKind, Names};
pub use image::Image;
pub use lens::{Lens, describe_view, parse_band, reach, tidy};
pub use map::TileMap;
pub use moves::{MoveMessage, read_moves};
pub use scene::is_in_wall;
pub use show::{Show, corners, is_tick_rate};
pub use source::{DEMOS, SourceOptions};
pub use spec::{CellSpec, EntitySpec, RulesSpec, ViewSpec, WallsSpec, nullable};
pub use text::printable;
