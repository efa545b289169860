//! How space is cut into cells, and the index that finds the entities in them.

mod index;
mod measure;
mod scale;

pub(crate) use index::{Filed, Index, IndexTable, Probe, Seek, Versions, Window};
pub(crate) use measure::{measure, measure_views};
pub(crate) use scale::{CellBox, Level, Scale};
