//! Where worlds are kept: for each, an image and the commands since, known only as bytes.
//!
//! There are two back ends: [`Disk`], and a cluster's JetStream.

mod disk;
mod log;
mod overlay;

pub use disk::Disk;
pub use log::{Log, Stored};
