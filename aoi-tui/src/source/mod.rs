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
            Self::Local(local) => local.show.names(),
            Self::Remote(remote) => &remote.names,
        }
    }

    pub fn show(&self) -> Option<&aoi_formats::Show> {
        if let Self::Local(local) = self { Some(&local.show) } else { None }
    }
}
