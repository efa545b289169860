//! A server's world over time, in a file. `docs/protocol.md` gives the layout.
//!
//! A record is a tick. It is shown by replaying the steps since the last *key*, which is a record with an image.

mod cursor;
mod file;
mod record;
#[cfg(test)]
pub mod tests;
mod writer;

pub use cursor::Cursor;
pub use file::{MAX_GAP_NOTES, Recording};
pub use writer::{Writer, create};
