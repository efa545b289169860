//! Runs one world for async callers: its lock, its clock and its streams.

mod clock;
mod copy;
mod gateway;
mod hosted;
mod housekeeping;
mod mailbox;
mod notices;
mod player;
mod queue;
mod sessions;
mod shared;
mod status;
mod streams;
#[cfg(test)]
mod tests;
mod write_queue;

pub use gateway::{GatewayFeed, check_observer_count};
pub use hosted::HostedWorld;
pub use player::{Action, Grant, Player};
pub use queue::Subscription;
pub use sessions::{Session, Word};
#[cfg(feature = "cluster")]
pub use shared::Broadcast;
pub use shared::{Host, TickSink, blocking};
pub use status::{Phase, Status};
