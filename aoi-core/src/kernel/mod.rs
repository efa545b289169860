//! The geometric tests, written once for one number or for a vector of them.

mod figure;
mod lanes;
mod machine;
mod wedge;

pub(crate) use figure::{Figure, form};
pub(crate) use lanes::{BLOCK, FLAG, Lanes};
pub(crate) use machine::{Job, Machine};
