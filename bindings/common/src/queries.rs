//! Questions about places, answered with ids.

use aoi_core::{Area, Error, Neighbour, World};

/// Ascending.
pub fn ids_in(world: &World, area: Area) -> Result<Vec<u64>, Error> {
    let mut ids = Vec::new();
    world.for_each_in(area, |seen| ids.push(seen.id))?;
    ids.sort_unstable();
    Ok(ids)
}

/// The nearest first.
pub fn nearest(world: &World, point: (f32, f32), count: usize) -> Result<Vec<u64>, Error> {
    let mut room = vec![Neighbour::default(); count.min(world.index_bound())];
    Ok(world.nearest(point, &mut room)?.iter().map(|it| it.entity.id).collect())
}
