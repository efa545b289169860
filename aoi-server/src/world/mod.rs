//! One world, as plain synchronous logic. It knows no request, thread or metric.
//!
//! Every change is a [`Command`]: it is checked, then stored, then applied. Only the first two
//! can refuse it, so none is ever half applied, and replaying the stored ones rebuilds the world.

mod apply;
mod budget;
mod changes;
mod check;
mod command;
mod commit;
mod compact;
mod compact_items;
mod cursor;
mod data;
mod digest;
mod doings;
mod draft;
mod emit;
mod encoder;
mod entry;
mod event;
mod expiry;
mod follower;
mod frame;
mod gateway;
mod hash;
mod heard;
mod history;
mod image;
mod inbox;
mod journal;
mod json;
mod lives;
mod moves;
mod notes;
mod open;
mod overhead;
mod past;
mod recorder;
mod referee;
mod reporter;
mod shifts;
mod state;
mod steps;
mod stored;
#[cfg(test)]
mod tests;
mod turn;
mod update;
mod walls;
mod wire;

pub use changes::Changes;
pub use command::{Batch, Command, Condition, Settings, Tile, Write};
pub use commit::Receipt;
pub use cursor::Cursor;
pub use emit::Emit;
pub use encoder::Encoder;
pub use entry::Entry;
pub use event::{
    ClientState, ClosedEvent, DiffEvent, Event, EventData, Format, RedirectEvent, SnapshotEvent,
};
pub use follower::Resume;
pub use frame::{DiffView, Frame, TickReply};
pub use gateway::{Gateway, GatewayFrame};
pub use inbox::{Inbox, Presence, Said, Words};
#[cfg(feature = "cluster")]
pub use inbox::{Mail, PRESENCE};
pub use moves::{Move, Pace, Place, Refused};
pub use past::PastMemory;
pub use reporter::{Reporter, Terms};
pub use state::WorldState;
