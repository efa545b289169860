//! The tiles of the `walls` load.

use aoi_core::{Error, WallLayout, World};

pub struct Tiles;

impl Tiles {
    pub fn stretch_over(&self, side: f32, world: &mut World) -> Result<(), Error> {
        world.set_walls(WallLayout::new(512, 512, side / 512.0), |x, y| {
            (x % 32 == 0 || y % 32 == 0) && (x + y) % 32 > 8
        })
    }
}
