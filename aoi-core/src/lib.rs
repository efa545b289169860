//! An area-of-interest engine. Every tick it tells each observer which entities entered and left
//! its view, with a hysteresis band so that nothing flickers at the edge.
//!
//! ```
//! use aoi_core::{Entity, View, World};
//!
//! let mut world = World::new();
//! world.insert(1, Entity::at(0.0, 0.0).with_view(View::circle(10.0).with_band(2.0)))?;
//! world.insert(2, Entity::at(6.0, 8.0))?;
//! world.tick(|diff| println!("{diff:?}")); // 1: leave [], enter [2]
//!
//! world.move_to(2, 13.0, 0.0)?;
//! world.tick(|diff| println!("{diff:?}")); // 1: leave [2], enter []
//! # Ok::<(), aoi_core::Error>(())
//! ```
//!
//! Each layer works alone:
//!
//! | Layer | Start at |
//! |---|---|
//! | The hysteresis test and diff for one viewport | [`is_visible`], [`ViewportDiff`] |
//! | Objects in cells | [`Grid`] |
//! | Observers, rules and ticks | [`World`], [`InlineWorld`] |
//! | Recycling a client's objects | [`ViewPool`] |
//!
//! # Features
//!
//! By default the crate is `no_std` and needs no allocator.
//!
//! - `alloc`: heap storage, which `World::new` needs.
//! - `std`: `alloc`, and run-time choice of vector instructions. Servers want this.
//! - `parallel`: `std`, and `World::tick_parallel` on rayon.
//! - `serde`: `Serialize` and `Deserialize` for the plain value types.

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "parallel")]
extern crate std;

#[cfg(feature = "alloc")]
mod buffer;
mod config;
mod diff;
mod entity;
mod error;
mod geometry;
mod grid;
mod hysteresis;
mod index;
mod kernel;
mod pool;
mod rules;
mod scene;
mod storage;
mod tables;
mod view;
mod world;

#[cfg(feature = "alloc")]
pub use buffer::{BufferedDiff, DiffBuffer};
pub use config::{Config, MAX_ENTITIES, Simd};
pub use diff::{Diff, TickStats, WatchEvent};
pub use entity::{Entity, Seen};
pub use error::{Error, MAX_COORDINATE};
pub use geometry::{Cell, CellSize, CellWindow, Point, Rect};
pub use grid::{Grid, InlineGrid};
pub use hysteresis::{ViewportDiff, is_visible};
pub use pool::{PoolHooks, ViewPool};
pub use rules::{Rules, Tier};
pub use scene::{Area, Explanation, Neighbour, Reason};
#[cfg(feature = "alloc")]
pub use storage::Heap;
pub use storage::{Inline, NoRules, Storage, WithRules};
pub use tables::WallLayout;
pub use view::{Shape, View};
pub use world::{InlineWorld, World};
