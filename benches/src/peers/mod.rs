//! The peers, driven as a skilled user would.

mod crates;
mod cube_grid;
mod hash_grid;
mod reader;
mod rescan;
mod sorted_grid;
mod vector_rescan;

use crate::engine::Engine;
use crate::herd::Herd;
use rescan::Rescan;

pub struct Peer {
    pub name: &'static str,
    /// It is a published crate, rather than written here.
    pub is_crate: bool,
    /// The values of its one setting, a cell size or a node size. Each load takes the fastest.
    pub settings: &'static [f32],
    pub new: fn(&Herd, f32) -> Box<dyn Engine>,
}

const CELLS: &[f32] = &[30.0, 55.0, 110.0, 220.0, 440.0];

pub const PEERS: &[Peer] = &[
    Peer {
        name: "flat_spatial",
        is_crate: true,
        settings: CELLS,
        new: Rescan::<crates::FlatSpatial>::boxed,
    },
    Peer {
        name: "static_aabb2d_index",
        is_crate: true,
        settings: &[8.0, 16.0, 32.0],
        new: Rescan::<crates::StaticAabb>::boxed,
    },
    Peer {
        name: "kiddo",
        is_crate: true,
        settings: &[0.0],
        new: Rescan::<crates::Kiddo<2>>::boxed,
    },
    Peer {
        name: "rstar",
        is_crate: true,
        settings: &[0.0],
        new: Rescan::<crates::Rstar<2>>::boxed,
    },
    Peer {
        name: "parry2d",
        is_crate: true,
        settings: &[0.0, 4.0, 16.0],
        new: Rescan::<crates::Parry>::boxed,
    },
    Peer { name: "hash-grid", is_crate: false, settings: CELLS, new: hash_grid::HashGrid::boxed },
    Peer {
        name: "sorted-grid",
        is_crate: false,
        settings: CELLS,
        new: Rescan::<sorted_grid::SortedGrid>::boxed,
    },
    Peer {
        name: "vector-rescan",
        is_crate: false,
        settings: &[30.0, 55.0, 80.0, 110.0, 160.0, 220.0],
        new: vector_rescan::VectorRescan::boxed,
    },
];

/// The peers of a load in space.
pub const PEERS_IN_SPACE: &[Peer] = &[
    Peer {
        name: "kiddo",
        is_crate: true,
        settings: &[0.0],
        new: Rescan::<crates::Kiddo<3>, 3>::boxed,
    },
    Peer {
        name: "rstar",
        is_crate: true,
        settings: &[0.0],
        new: Rescan::<crates::Rstar<3>, 3>::boxed,
    },
    Peer {
        name: "sorted-grid",
        is_crate: false,
        settings: CELLS,
        new: Rescan::<cube_grid::CubeGrid, 3>::boxed,
    },
];

/// Sorts the observers, given by their index, along rows of cells. Walkers take many ticks to
/// spoil the order.
fn keep_in_spatial_order(order: &mut [u32], herd: &Herd, tick: u32) {
    if tick.is_multiple_of(32) || herd.load.motion == crate::load::Motion::Teleport {
        order.sort_by_cached_key(|&index| {
            let [x, y] = herd.positions[herd.sights[index as usize].id as usize];
            let z = herd.in_space.get(index as usize).map_or(0.0, |at| at[2]);
            ((z / 220.0) as i32, (y / 220.0) as i32, x as i32)
        });
    }
}
