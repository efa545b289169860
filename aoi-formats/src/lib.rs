//! What `aoi-server`, `aoi-tui` and the packages for Python and Java share: the JSON and TOML forms of the core's types, and the
//! readers of traces, scenes and maps.
//!
//! The formats are stable. This crate's Rust items are not: they serve those programs alone.

#![doc(hidden)]

mod completions;
mod contacts;
mod family;
mod full_view;
mod geometry;
mod id;
mod image;
mod map;
mod moves;
mod notes;
pub mod past;
mod playback;
mod scene;
mod source;
mod spec;
mod text;
mod tick_rate;
mod tiled_map;
mod trace;
mod view_override;
mod view_text;

pub use completions::Completions;
pub use contacts::{Contact, Contacts};
pub use family::{parent_of, rule_for_root};
pub use full_view::FullView;
pub use geometry::{corners, is_in_wall};
pub use id::{Id, IdKind, Names};
pub use image::Image;
pub use map::TileMap;
pub use moves::{MoveMessage, read_moves};
pub use notes::Notes;
pub use playback::Playback;
pub use source::{DEMOS, SourceOptions};
pub use spec::{CellSpec, Data, EntitySpec, RulesSpec, ViewSpec, WallsSpec, nullable};
pub use text::printable;
pub use tick_rate::is_tick_rate;
pub use tiled_map::TiledWalls;
pub use trace::{Header, Provenance, Rows, Visit};
pub use view_override::ViewOverride;
pub use view_text::{describe_view, is_sphere, parse_band, tidy};
