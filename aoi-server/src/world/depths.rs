//! How far entities were below their roots. Leaves go by that, and a tick makes the core forget it.

use aoi_core::World;
use foldhash::{HashMap, HashSet};

/// All that name a parent, staged or at the last tick, so that a world with none pays nothing.
pub(super) struct Children(HashSet<u64>);

impl Children {
    pub fn of(core: &World) -> Self {
        let all = core.ids().chain(core.all_seen().map(|seen| seen.id));
        Self(all.filter(|&number| names_parent(core, number)).collect())
    }

    pub fn add(&mut self, number: u64) {
        self.0.insert(number);
    }

    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    /// As of the last tick, without the roots.
    pub fn depths(&mut self, core: &World) -> HashMap<u64, usize> {
        let mut depths = HashMap::default();
        self.0.retain(|&number| match core.family_depth(number) {
            0 => names_parent(core, number),
            depth => depths.insert(number, depth).is_none(),
        });
        depths
    }
}

fn names_parent(core: &World, number: u64) -> bool {
    [core.get(number), core.get_ticked(number)].iter().flatten().any(|it| it.parent().is_some())
}
