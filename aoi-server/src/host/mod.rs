//! Runs one world for async callers: its lock, its clock and its streams.

mod hosted;
mod shared;
mod streams;

pub use hosted::{Fate, HostedWorld, Status};
pub use shared::{Host, TickSink, blocking};
pub use streams::Subscription;
