//! The peers, driven as a skilled user would.

mod crates;
mod hash_grid;
mod rescan;
mod sorted_grid;

use crate::engine::Engine;
use crate::herd::Herd;
use rescan::Rescan;

pub struct Peer {
    pub name: &'static str,
    /// It is a published crate, and so counts toward the targets.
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
    Peer { name: "kiddo", is_crate: true, settings: &[0.0], new: Rescan::<crates::Kiddo>::boxed },
    Peer { name: "rstar", is_crate: true, settings: &[0.0], new: Rescan::<crates::Rstar>::boxed },
    Peer { name: "hash-grid", is_crate: false, settings: CELLS, new: hash_grid::HashGrid::boxed },
    Peer {
        name: "sorted-grid",
        is_crate: false,
        settings: CELLS,
        new: Rescan::<sorted_grid::SortedGrid>::boxed,
    },
];

/// Reverse lists, kept only for the load that reads them.
struct Watchers(Vec<Vec<u32>>);

impl Watchers {
    fn new(herd: &Herd) -> Self {
        let wanted = herd.load.reads == crate::load::Reads::WatchersOfMovers;
        Self(vec![Vec::new(); if wanted { herd.positions.len() } else { 0 }])
    }

    #[inline]
    fn enter(&mut self, observer: u32, target: u32) {
        if let Some(list) = self.0.get_mut(target as usize) {
            list.push(observer);
        }
    }

    #[inline]
    fn leave(&mut self, observer: u32, target: u32) {
        if let Some(list) = self.0.get_mut(target as usize) {
            list.swap_remove(list.iter().position(|&id| id == observer).expect("it entered"));
        }
    }

    fn read(&self, herd: &Herd, digest: &mut crate::engine::Digest) {
        for &id in herd.movers.iter().filter(|_| !self.0.is_empty()) {
            self.0[id as usize].iter().for_each(|&watcher| digest.read(watcher.into(), id.into()));
        }
    }
}

/// Sorts the observers, given by their index, along rows of cells. Walkers take many ticks to
/// spoil the order.
fn keep_in_spatial_order(order: &mut [u32], herd: &Herd, tick: u32) {
    if tick.is_multiple_of(32) || herd.load.motion == crate::load::Motion::Teleport {
        order.sort_by_cached_key(|&index| {
            let [x, y] = herd.positions[herd.sights[index as usize].id as usize];
            ((y / 220.0) as i32, x as i32)
        });
    }
}
