//! Reading from a running `aoi-server`.

mod client;
mod feed;
mod follower;

pub use client::{Client, split_url};
pub use feed::Feed;
pub use follower::download;
