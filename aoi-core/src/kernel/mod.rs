//! The geometric tests, written once for one number or for a vector of them.

mod bits;
mod lanes;
mod machine;
mod polygon;
mod prefetch;
mod region;
mod shape;
mod wedge;

pub(crate) use bits::{
    Bits, Slots, WORD, all_if, count_bits, has_bit, lanes_of, list_bits, low_bits, set_bit,
};
pub(crate) use lanes::{Lanes, SCALAR, Words};
pub(crate) use machine::{Machine, VECTORS, outlined, with_lanes};
pub(crate) use polygon::PolygonTest;
pub(crate) use prefetch::{prefetch, prefetch_words};
pub(crate) use region::{CircleTest, RectTest, Region, SquareTest};
pub(crate) use shape::{OutlineTest, ShapeTest};
