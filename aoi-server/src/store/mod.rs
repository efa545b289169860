//! Where worlds are kept: for each, an image and the commands since, known only as bytes.
//!
//! There are two back ends: [`Disk`], and a cluster's JetStream.

mod data_dir;
mod disk;
mod log;
mod overlay;
mod records;

pub use data_dir::DataDir;
pub use disk::Disk;
pub use log::{Log, Stored};
#[cfg(test)]
pub use {disk::DatabaseFile, overlay::Overlay, records::initialise};
