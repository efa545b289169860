//! The tiles of the `walls` load.

use std::error::Error;
use std::path::Path;

use aoi_core::{WallLayout, World};
use aoi_formats::TileMap;

pub struct Tiles(TileMap);

impl Tiles {
    /// A Moving AI map; without one, rooms 32 tiles wide with a door in each wall.
    pub fn open(path: Option<&Path>) -> Result<Self, Box<dyn Error>> {
        let tile = |x: u32, y: u32| {
            if (x % 32).min(y % 32) == 0 && !(12..20).contains(&((x + y) % 32)) { '@' } else { '.' }
        };
        let rooms: Vec<String> = (0..512).map(|y| (0..512).map(|x| tile(x, y)).collect()).collect();
        Ok(Self(match path {
            Some(path) => TileMap::read(std::fs::File::open(path)?)?,
            None => TileMap::from_rows(rooms.iter().map(String::as_str), |row| row.to_string())?,
        }))
    }

    pub fn stretch_over(&self, side: f32, world: &mut World) -> Result<(), aoi_core::Error> {
        let TileMap { columns, rows, .. } = self.0;
        world.set_walls(WallLayout::new(columns, rows, side / columns.max(rows) as f32), |x, y| {
            self.0.is_wall(x, y)
        })
    }
}
