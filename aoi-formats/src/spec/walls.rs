use anyhow::{Result, bail};
use aoi_core::{WallLayout, World};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::TileMap;

/// A bitmap of square tiles, given as `rows` or as `map`. Outside it all is open.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Walls))]
#[cfg_attr(feature = "openapi", schema(example = json!({"tile": 4, "rows": ["..@.", "..@."]})))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct WallsSpec {
    /// The corner of the first tile; (0, 0) by default.
    pub x: Option<f32>,
    pub y: Option<f32>,
    /// The side of a tile; 1 by default.
    pub tile: Option<f32>,
    /// A character for each tile, from the least y. `@`, `O` and `T` block, and `.`, `G`, `S` and `W` are open.
    pub rows: Option<Vec<String>>,
    /// The text of a Moving AI `.map` file.
    pub map: Option<String>,
}

crate::objects!(WallsSpec);

impl WallsSpec {
    pub fn tiles(&self) -> Result<TileMap> {
        match (&self.rows, &self.map) {
            (Some(rows), None) => {
                TileMap::from_rows(rows.iter().map(String::as_str), |row| format!("rows[{row}]"))
            }
            (None, Some(map)) => TileMap::read(map.as_bytes()),
            _ => bail!("walls need either `rows` or `map`"),
        }
    }

    pub fn layout(&self, tiles: &TileMap) -> Result<WallLayout> {
        let layout = WallLayout::new(tiles.columns, tiles.rows, self.tile.unwrap_or(1.0));
        let layout = layout.with_origin(self.x.unwrap_or(0.0), self.y.unwrap_or(0.0));
        layout.check()?;
        Ok(layout)
    }

    pub fn stage(&self, tiles: &TileMap, world: &mut World) -> Result<()> {
        Ok(world.set_walls(self.layout(tiles)?, |column, row| tiles.is_wall(column, row))?)
    }

    /// The walls as staged.
    pub fn describe(world: &World) -> Self {
        let layout = world.wall_layout().unwrap_or(WallLayout::new(0, 0, 1.0));
        let row = |row| {
            (0..layout.columns())
                .map(|column| if world.is_wall(column, row) { '@' } else { '.' })
                .collect()
        };
        let (origin, rows) = (layout.origin(), (0..layout.rows()).map(row).collect());
        Self {
            x: Some(origin.x),
            y: Some(origin.y),
            tile: Some(layout.tile()),
            rows: Some(rows),
            map: None,
        }
    }
}
