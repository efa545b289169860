//! Translates between HTTP and the worlds. It decides nothing about a world.

mod access;
mod app;
mod body;
mod drain;
mod extract;
mod guard;
mod problem;
mod reply;
mod router;
mod routes;
mod serve;
mod ticket;

pub use app::App;
pub use router::router;
pub use serve::{listen, serve};
#[cfg(feature = "cluster")]
pub use {
    access::Role,
    body::Body,
    extract::{Path, WorldPath},
};
