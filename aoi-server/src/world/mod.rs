//! One world, as plain synchronous logic. It knows no request, thread or metric.
//!
//! Every change is a [`Command`]: it is checked, then stored, then applied. Only the first two
//! can refuse it, so none is ever half applied, and replaying the stored ones rebuilds the world.

mod apply;
mod check;
mod command;
mod commit;
mod cursor;
mod entry;
mod event;
mod expiry;
mod follower;
mod frame;
mod history;
mod journal;
mod open;
mod state;
mod stored;
#[cfg(test)]
mod tests;

pub use command::{Batch, Command, Condition, Settings, Tile, Write};
pub use commit::Receipt;
pub use cursor::Cursor;
pub use entry::Entry;
pub use event::{ClientState, Event, EventData};
pub use follower::Follower;
pub use frame::{DiffView, Frame, TickReply};
pub use state::WorldState;
