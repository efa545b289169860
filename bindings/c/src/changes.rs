//! Moving, turning, touching and removing in batches. Each batch is checked whole before any of it is staged.

use crate::pointers::array;
use crate::status::AoiStatus;
use crate::world::{AoiWorld, call};

/// Moves `count` entities. `xy` has an x and a y for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_move(
    world: *mut AoiWorld,
    ids: *const u64,
    xy: *const f32,
    count: usize,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, changes, .. }| {
            let (ids, places) =
                (array("ids", ids, count)?, array("xy", xy.cast::<[f32; 2]>(), count)?);
            Ok(changes.move_2d(core, ids, places)?)
        })
    }
}

/// Moves `count` entities in height too. `xyz` has an x, a y and a z for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_move_3d(
    world: *mut AoiWorld,
    ids: *const u64,
    xyz: *const f32,
    count: usize,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, changes, .. }| {
            let ids = array("ids", ids, count)?;
            let places = array("xyz", xyz.cast::<[f32; 3]>(), count)?;
            Ok(changes.move_3d(core, ids, places)?)
        })
    }
}

/// Turns `count` entities to face so many degrees.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_turn(
    world: *mut AoiWorld,
    ids: *const u64,
    degrees: *const f32,
    count: usize,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, changes, .. }| {
            let (ids, degrees) = (array("ids", ids, count)?, array("degrees", degrees, count)?);
            Ok(changes.turn(core, ids, degrees)?)
        })
    }
}

/// Marks entities as changed, so that their watchers are due an update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_touch(
    world: *mut AoiWorld,
    ids: *const u64,
    count: usize,
) -> AoiStatus {
    unsafe { call(world, |it| Ok(it.changes.touch(&mut it.core, array("ids", ids, count)?)?)) }
}

/// Removes entities. An id may be listed twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_remove(
    world: *mut AoiWorld,
    ids: *const u64,
    count: usize,
) -> AoiStatus {
    unsafe { call(world, |it| Ok(it.changes.remove(&mut it.core, array("ids", ids, count)?)?)) }
}
