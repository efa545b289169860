//! Questions about places that the core does not answer.

use aoi_core::{Point, World};

/// The least and the greatest corner of `points`.
pub fn corners(points: impl Iterator<Item = Point>) -> [[f32; 2]; 2] {
    points.fold([[f32::INFINITY; 2], [f32::NEG_INFINITY; 2]], |[low, high], at| {
        [[low[0].min(at.x), low[1].min(at.y)], [high[0].max(at.x), high[1].max(at.y)]]
    })
}

/// Whether `at` is on a wall tile, as staged.
pub fn is_in_wall(world: &World, at: Point) -> bool {
    world.wall_layout().is_some_and(|layout| {
        let [column, row] =
            [at.x - layout.origin().x, at.y - layout.origin().y].map(|it| it / layout.tile());
        column >= 0.0 && row >= 0.0 && world.is_wall(column as u32, row as u32)
    })
}
