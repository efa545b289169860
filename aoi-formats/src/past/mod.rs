//! A world's past, as a server keeps it and as the live view replays it. `docs/protocol.md` gives the layout.
//!
//! Each tick is a record. Its *step* is the net effect of the tick's commands on the world. Now and then a record also
//! has an image, from which a replay can start.

mod places;
mod record;
mod step;

pub use places::{PlaceReader, PlaceWriter};
pub use record::{Record, Reply};
pub use step::{Edits, Step, WallEdit};
