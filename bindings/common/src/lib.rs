//! What the C, Python and Java bindings share. Each call changes all that it names, or nothing.

mod changes;
mod events;
#[cfg(feature = "specs")]
mod queries;
#[cfg(feature = "specs")]
mod specs;

pub use changes::{Changes, ItemError};
pub use events::{Events, List};
#[cfg(feature = "specs")]
pub use queries::{ids_in, nearest};
#[cfg(feature = "specs")]
pub use specs::{Settings, cause_of, describe, stage};
