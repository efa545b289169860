//! Several servers as one, with JetStream doing the agreeing. `docs/cluster.md` is the manual.
//!
//! Three things are in NATS: a [`lease`] for each node, an owner for each world in the
//! [`directory`], and each world's [`log`]. Two rules make it safe:
//! - A node answers from a world only while its lease holds by its own clock, and another takes
//!   the world only once NATS has dropped that lease.
//! - Every write names the log's last message, so a taker's first write fences the former owner.

mod balance;
mod connect;
mod copies;
mod directory;
mod feed;
mod forward;
mod generation;
mod inputs;
mod lease;
mod log;
mod log_format;
mod name_locks;
mod nats;
mod node;
mod notices;
mod ownership;
mod publisher;
mod quota;
mod relay;
mod tables;

pub use node::Cluster;
