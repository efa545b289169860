//! The geometric tests, written once for one number or for a vector of them.

mod figure;
mod lanes;
mod wedge;

pub(crate) use figure::Figure;
pub(crate) use lanes::{BLOCK, Job, Lanes, Machine, Unit};
