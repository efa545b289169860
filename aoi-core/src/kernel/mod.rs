//! The geometric tests, written once for one number or for a vector of them.

mod lanes;
mod machine;
mod polygon;
mod prefetch;
mod region;
mod shape;
mod wedge;

pub(crate) use lanes::{BLOCK, Bits, EntryList, Lanes, Words, block_of, lane_of};
pub(crate) use machine::{Machine, VECTORS, out_of_line, with_lanes};
pub(crate) use polygon::PolygonTest;
pub(crate) use prefetch::prefetch;
pub(crate) use region::{CircleTest, RectTest, Region, SquareTest};
pub(crate) use shape::ShapeTest;
