//! Where the world on the screen comes from.

mod local;
mod remote;

use aoi_core::World;
use aoi_formats::Names;

pub use local::Local;
pub use remote::Remote;

pub enum Source {
    Local(Local),
    Remote(Remote),
}

impl Source {
    pub fn world(&self) -> &World {
        match self {
            Self::Local(local) => &local.world,
            Self::Remote(remote) => &remote.world,
        }
    }

    pub fn names(&self) -> &Names {
        match self {
            Self::Local(local) => local.playback.names(),
            Self::Remote(remote) => &remote.names,
        }
    }

    pub fn playback(&self) -> Option<&aoi_formats::Playback> {
        if let Self::Local(local) = self { Some(&local.playback) } else { None }
    }
}
