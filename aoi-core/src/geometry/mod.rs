//! Plain geometry: points, rects and cells.

mod bounds;
mod cell;
mod rect;

pub(crate) use bounds::{Bounds, HEADROOM, larger, ordered, smaller};
pub use cell::{Cell, CellSize, CellWindow};
pub use rect::{Point, Rect};
