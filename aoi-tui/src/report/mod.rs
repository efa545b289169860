//! Sources as text, in place of the live view.

mod contacts;
mod csv;
mod events;
mod notes;
mod server;
mod summary;

pub use contacts::contacts;
pub use events::{events, why, why_at};
pub use notes::{note, warn};
pub use server::{record, recording_ended, worlds};
pub use summary::summary;
