//! A world's settings and walls.

use aoi_core::{CellSize, Config, WallLayout};

use crate::pointers::{Growing, array, size_by_target};
use crate::status::AoiStatus;
use crate::structs::AoiView;
use crate::world::{AoiWorld, call};

/// A world's settings. Zero is each one's default.
#[repr(C)]
pub struct AoiConfig {
    /// sizeof(AoiConfig)
    pub size: u32,
    pub cell_w: f32,
    pub cell_h: f32,
    pub max_entities: u32,
    pub max_pairs: usize,
    /// The view of entities that name none, or null. It cannot be a polygon.
    pub default_view: *const AoiView,
}

// SAFETY: it is a size, numbers and a raw pointer.
unsafe impl Growing for AoiConfig {
    const NAME: &str = "AoiConfig";
    const FIRST_SIZE: usize = size_by_target(24, 32);
}

/// Replaces all settings. The cell size is fixed while the world holds entities.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_configure(
    world: *mut AoiWorld,
    config: *const AoiConfig,
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let (given, usual) = (AoiConfig::read(config)?, Config::new());
            let or = |size: f32, usual: f32| if size == 0.0 { usual } else { size };
            let cell = CellSize::new(
                or(given.cell_w, usual.cell().w()),
                or(given.cell_h, usual.cell().h()),
            )?;
            let view = (!given.default_view.is_null())
                .then(|| AoiView::read(given.default_view)?.view())
                .transpose()?;
            let [entities, pairs] = [
                (given.max_entities as usize, usual.max_entities()),
                (given.max_pairs, usual.max_pairs()),
            ]
            .map(|(limit, usual)| if limit == 0 { usual } else { limit });
            Ok(world.core.configure(
                usual
                    .with_cell(cell)
                    .with_default_view(view)
                    .with_max_entities(entities)
                    .with_max_pairs(pairs),
            )?)
        })
    }
}

/// Replaces the walls by `columns` times `rows` tiles of side `tile`, from the corner (x, y).
/// `tiles` has a byte for each, row by row; any but 0 is a wall.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_set_walls(
    world: *mut AoiWorld,
    tiles: *const u8,
    columns: u32,
    rows: u32,
    tile: f32,
    x: f32,
    y: f32,
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let layout = WallLayout::new(columns, rows, tile).with_origin(x, y);
            layout.check()?;
            let tiles = array("tiles", tiles, (columns * rows) as usize)?;
            Ok(world
                .core
                .set_walls(layout, |column, row| tiles[(row * columns + column) as usize] != 0)?)
        })
    }
}

/// Closes or opens one tile, as a door does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_set_wall(
    world: *mut AoiWorld,
    column: u32,
    row: u32,
    wall: bool,
) -> AoiStatus {
    unsafe { call(world, |world| Ok(world.core.set_wall(column, row, wall)?)) }
}
