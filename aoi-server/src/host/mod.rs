//! Runs one world for async callers: its lock, its clock and its streams.

mod clock;
mod hosted;
mod shared;
mod status;
mod streams;
#[cfg(test)]
mod tests;
mod write_queue;

pub use hosted::HostedWorld;
pub use shared::{Host, TickSink, blocking};
pub use status::{Phase, Status};
pub use streams::Subscription;
