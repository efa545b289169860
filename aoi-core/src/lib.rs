#![doc = include_str!("../README.md")]
//!
//! Each layer works alone:
//!
//! | Layer | Start at |
//! |---|---|
//! | The hysteresis test and diff for one viewport | [`is_visible`], [`InlineViewportDiff`] |
//! | Objects in cells | [`Grid`] |
//! | Observers, rules and ticks | [`World`], [`InlineWorld`] |
//! | Recycling a client's objects | [`InlineViewPool`] |
//!
//! # Features
//!
//! By default the crate is `no_std` and needs no allocator.
//!
//! - `alloc`: heap storage, which `World::new` needs.
//! - `std`: `alloc`, and run-time choice of vector instructions. Servers want this.
//! - `parallel`: `std`, and `World::tick_parallel` on rayon.
//! - `serde`: `Serialize` and `Deserialize` for points, rects, cells and what a tick reports.

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "parallel")]
extern crate std;

#[cfg(feature = "alloc")]
mod batch;
#[cfg(feature = "alloc")]
mod buffer;
mod config;
mod diff;
mod entity;
mod error;
mod geometry;
mod grid;
mod hysteresis;
mod kernel;
mod pool;
mod query;
mod rules;
mod sectors;
mod settings;
mod sight;
mod snapshot;
mod space;
mod storage;
mod store;
mod tables;
mod tick;
mod tuning;
mod view;
mod world;

#[cfg(feature = "alloc")]
pub use batch::{Batch, BatchError};
#[cfg(feature = "alloc")]
pub use buffer::{BufferedDiff, DiffBuffer};
pub use config::{Config, MAX_ENTITIES, Simd};
pub use diff::{Diff, Enter, Leave, ParentChange, TickStats, WatchEvent};
pub use entity::{Entity, Seen};
pub use error::{Error, MAX_COORDINATE};
pub use geometry::{Cell, CellSize, CellWindow, Point, Rect};
pub use grid::{Grid, InlineGrid};
pub use hysteresis::{InlineViewportDiff, is_visible};
pub use pool::{InlineViewPool, PoolHooks};
pub use query::{Area, DecidingRule, Explanation, Neighbour, Updates};
pub use rules::{Rules, Tier};
#[doc(hidden)]
pub use settings::Setting;
#[cfg(feature = "alloc")]
pub use storage::Heap;
pub use storage::{Inline, NoRules, Storage, WithRules};
pub use tables::WallLayout;
#[cfg(feature = "validate")]
#[doc(hidden)]
pub use tuning::Stress;
pub use view::{Shape, View};
#[cfg(feature = "alloc")]
pub use world::Forecast;
pub use world::{Handle, InlineWorld, World};
