//! The geometric tests, written once for one number or for a vector of them.

mod figure;
mod lanes;
mod machine;
mod prefetch;
mod region;
mod wedge;

pub(crate) use figure::{Figure, Form, Outline};
pub(crate) use lanes::{BLOCK, FLAG, Lanes};
pub(crate) use machine::{Job, Machine, VECTORS};
pub(crate) use prefetch::prefetch;
pub(crate) use region::{Disc, Frame, Nowhere, Oblong, Region};
