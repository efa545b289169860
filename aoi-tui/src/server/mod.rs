//! Reading from a running `aoi-server`.

mod client;
mod feed;
mod poller;

pub use client::{Client, split_url};
pub use feed::{Feed, Inbox};
