//! Translates between HTTP and the worlds. It decides nothing about a world.

mod access;
mod app;
mod body;
mod connection;
mod drain;
mod event_id;
mod extract;
mod guard;
mod list_counter;
mod memory;
mod parse;
mod problem;
mod rate;
mod reply;
mod router;
mod routes;
mod serve;
mod signal;
mod ticket;

pub use app::App;
pub use connection::Connections;
pub use router::router;
pub use serve::{listen, serve};
#[cfg(feature = "cluster")]
pub use {
    access::Role,
    body::Body,
    extract::{Path, WorldPath},
};
