//! A server's world over time, in a file. `docs/formats.md` gives the layout.
//!
//! Each record holds a whole state, so any can be shown without playing those before it.

mod cursor;
mod file;
mod record;
#[cfg(test)]
pub mod tests;
mod writer;

pub use cursor::Cursor;
pub use file::{MAX_GAP_NOTES, Recording};
pub use writer::Writer;
