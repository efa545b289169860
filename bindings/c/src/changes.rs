//! Moving, turning, touching and removing in batches. Each batch is checked whole before any of it is staged.

use aoi_core::{Entity, Handle, MAX_COORDINATE, World};

use crate::pointers::array;
use crate::status::{AoiStatus, Outcome, item, unknown};
use crate::world::{AoiWorld, call};

/// Leaves in `handles` one for each id.
fn require(world: &mut World, ids: &[u64], handles: &mut Vec<Handle>) -> Outcome {
    handles.clear();
    handles.extend(world.handles(ids.iter().copied()).map_while(|handle| handle));
    ids.get(handles.len()).map_or(Ok(()), |&id| item(handles.len(), Err(unknown(id))))
}

/// A pass with no branch is vectorised, so the core is asked only for the cause of a refusal.
fn check_places<const N: usize>(places: &[[f32; N]], entity: fn([f32; N]) -> Entity) -> Outcome {
    let is_out = |at: &f32| u32::from(!(..=MAX_COORDINATE).contains(&at.abs()));
    if places.as_flattened().iter().map(is_out).fold(0, |any, is_out| any | is_out) == 0 {
        return Ok(());
    }
    (0..).zip(places).try_for_each(|(index, &place)| item(index, entity(place).check()))
}

/// Moves `count` entities. `xy` has an x and a y for each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_move(
    world: *mut AoiWorld,
    ids: *const u64,
    xy: *const f32,
    count: usize,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, handles, .. }| {
            let (ids, places) =
                (array("ids", ids, count)?, array("xy", xy.cast::<[f32; 2]>(), count)?);
            check_places(places, |[x, y]| Entity::at(x, y))?;
            require(core, ids, handles)?;
            Ok(core
                .move_many(handles.iter().zip(places).map(|(&handle, &[x, y])| (handle, (x, y))))?)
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
        call(world, |AoiWorld { core, handles, .. }| {
            let ids = array("ids", ids, count)?;
            let places = array("xyz", xyz.cast::<[f32; 3]>(), count)?;
            check_places(places, |[x, y, z]| Entity::at(x, y).with_z(z))?;
            require(core, ids, handles)?;
            // A world's first height needs memory, so one such move goes first, while nothing is staged.
            let moves = ids.iter().zip(places);
            let first = moves.clone().find(|(_, place)| place[2] != 0.0);
            let mut moves = first.into_iter().chain(moves);
            Ok(moves.try_for_each(|(&id, &[x, y, z])| core.move_to_3d(id, (x, y), z))?)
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
        call(world, |AoiWorld { core, handles, .. }| {
            let (ids, degrees) = (array("ids", ids, count)?, array("degrees", degrees, count)?);
            (0..).zip(degrees).try_for_each(|(index, &facing)| {
                item(index, Entity::at(0.0, 0.0).with_facing(facing).check())
            })?;
            require(core, ids, handles)?;
            Ok(ids.iter().zip(degrees).try_for_each(|(&id, &facing)| core.turn_to(id, facing))?)
        })
    }
}

unsafe fn for_each_id(
    world: *mut AoiWorld,
    ids: *const u64,
    count: usize,
    change: fn(&mut World, u64),
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, handles, .. }| {
            let ids = array("ids", ids, count)?;
            require(core, ids, handles).map(|()| ids.iter().for_each(|&id| change(core, id)))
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
    unsafe { for_each_id(world, ids, count, |core, id| _ = core.touch(id)) }
}

/// Removes entities. An id may be listed twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_remove(
    world: *mut AoiWorld,
    ids: *const u64,
    count: usize,
) -> AoiStatus {
    unsafe { for_each_id(world, ids, count, |core, id| _ = core.remove(id)) }
}
