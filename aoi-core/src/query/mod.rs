//! Questions about the last tick. None changes the world.

mod area;
mod explain;
mod targets;
mod updates;
mod watchers;

pub use area::{Area, Neighbour};
pub use explain::{DecidingRule, Explanation};
pub(crate) use targets::Select;
pub use updates::Updates;
