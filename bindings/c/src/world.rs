//! A world's life, settings, walls and snapshots.

use std::ffi::{CString, c_char};

use aoi_core::{CellSize, Config, Rect, WallLayout, World};

use crate::boundary::{AoiStatus, Growing, Out, array, call};
use crate::queries::AoiSeen;
use crate::ticks::AoiEvent;
use crate::types::{AoiRules, AoiView};

/// One map, room or instance. Use it from one thread at a time.
#[derive(Default)]
pub struct AoiWorld {
    pub(crate) core: World,
    pub(crate) broken: bool,
    pub(crate) message: CString,
    // What the last results point into.
    pub(crate) events: Vec<AoiEvent>,
    pub(crate) list: Vec<AoiSeen>,
    pub(crate) described: (AoiView, AoiRules, [Vec<u64>; 2]),
    pub(crate) explained: [CString; 2],
    snapshot: Vec<u8>,
}

/// A world's settings. Zero is each one's default.
#[repr(C)]
pub struct AoiConfig {
    /// sizeof(AoiConfig)
    pub size: u32,
    pub cell_w: f32,
    pub cell_h: f32,
    pub max_entities: u32,
    pub max_pairs: usize,
    /// The view of entities that name none, or null.
    pub default_view: *const AoiView,
}

// SAFETY: it is a size, numbers and a raw pointer.
unsafe impl Growing for AoiConfig {
    const NAME: &str = "AoiConfig";
}

/// An empty world with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn aoi_world_new() -> *mut AoiWorld {
    Box::into_raw(Box::default())
}

/// Frees a world and all results from it. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_world_free(world: *mut AoiWorld) {
    if !world.is_null() {
        drop(unsafe { Box::from_raw(world) });
    }
}

/// Why the world's last refused call was refused. It lasts until the next refusal, and is never null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_error(world: *const AoiWorld) -> *const c_char {
    unsafe { world.as_ref() }.map_or(c"the world is null", |world| &world.message).as_ptr()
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

/// The whole world as bytes, which last until the next snapshot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_snapshot(
    world: *mut AoiWorld,
    bytes: *mut *const u8,
    count: *mut usize,
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let (bytes, count) = (Out::new(bytes)?, Out::new(count)?);
            world.snapshot = world.core.snapshot();
            bytes.set(world.snapshot.as_ptr());
            count.set(world.snapshot.len());
            Ok(())
        })
    }
}

/// Turns a new world into the one that a snapshot was taken of.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_restore(
    world: *mut AoiWorld,
    bytes: *const u8,
    count: usize,
) -> AoiStatus {
    unsafe { call(world, |world| Ok(world.core.restore(array("bytes", bytes, count)?)?)) }
}

/// The hysteresis test for one point, and a viewport from the corner (left, top). It needs no world.
#[unsafe(no_mangle)]
pub extern "C" fn aoi_is_visible(
    x: f32,
    y: f32,
    left: f32,
    top: f32,
    w: f32,
    h: f32,
    band: f32,
    was_visible: bool,
) -> bool {
    aoi_core::is_visible((x, y), Rect::new(left, top, w, h), band, was_visible)
}
