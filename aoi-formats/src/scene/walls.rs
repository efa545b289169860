//! A scene's `walls`, and the files that they come from.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use aoi_core::World;

use crate::map::TileMap;
use crate::spec::WallsSpec;
use crate::text::extension;
use crate::tiled_map::TiledWalls;

/// Tiles, and where they go.
pub(crate) struct Walls {
    spec: WallsSpec,
    tiles: TileMap,
}

impl Walls {
    /// `file` and `layer` are the keys that only scenes have.
    pub(super) fn new(spec: WallsSpec, file: Option<&Path>, layer: Option<&str>) -> Result<Self> {
        let Some(path) = file else {
            ensure!(layer.is_none(), "`layer` needs the `file` of a Tiled map");
            return Ok(Self { tiles: spec.tiles()?, spec });
        };
        ensure!(
            spec.rows.is_none() && spec.map.is_none(),
            "walls need just one of `file`, `rows` and `map`"
        );
        let read = || Self::read(File::open(path)?, &extension(path), spec, layer);
        read().with_context(|| path.display().to_string())
    }

    /// What `spec` leaves out comes from the file.
    pub fn read(
        input: impl Read,
        extension: &str,
        mut spec: WallsSpec,
        layer: Option<&str>,
    ) -> Result<Self> {
        if !["tmx", "tmj", "xml", "json"].contains(&extension) {
            ensure!(layer.is_none(), "`layer` is for Tiled maps, which end in .tmx or .tmj");
            return Ok(Self { tiles: TileMap::read(input)?, spec });
        }
        let TiledWalls { tiles, size: [width, height], corner } = TiledWalls::read(input, layer)?;
        ensure!(
            width == height || spec.tile.is_some(),
            "the map's tiles are {width} by {height}, and walls are square; give their side as `tile` in a scene"
        );
        let tile = *spec.tile.get_or_insert(width);
        spec.x = Some(spec.x.unwrap_or(0.0) + corner[0] * tile);
        spec.y = Some(spec.y.unwrap_or(0.0) + corner[1] * tile);
        Ok(Self { spec, tiles })
    }

    pub(super) fn stage(&self, world: &mut World) -> Result<()> {
        self.spec.stage(&self.tiles, world)
    }

    /// The text of a scene in which to explore them, with a player and wanderers.
    pub(super) fn sample_scene(&self) -> Result<String> {
        let layout = self.spec.layout(&self.tiles)?;
        let (origin, tile) = (layout.origin(), layout.tile());
        let [width, height] = [layout.columns(), layout.rows()].map(|count| count as f32 * tile);
        let area = format!("area = [{}, {}, {width}, {height}]", origin.x, origin.y);
        let count = (u64::from(layout.columns()) * u64::from(layout.rows()) / 100).min(5_000);
        let [radius, band, speed] = [15.0, 2.0, 0.3].map(|tiles| tiles * tile);
        Ok(format!(
            "player = 1\n\
             default_view = {{ shape = 'circle', radius = {radius}, band = {band}, line_of_sight = true }}\n\
             [[entities]]\nid = 1\n{area}\n\
             [[entities]]\nid = 2\ncount = {count}\n{area}\nmotion.speed = {speed}"
        ))
    }
}
