//! Questions about the last tick. None changes the world.

mod area;
mod explain;
mod explanation;
mod targets;
mod updates;
mod watchers;

pub use area::{Area, Neighbour};
pub use explanation::{DecidingRule, Explanation};
pub(crate) use targets::Select;
pub use updates::Updates;
