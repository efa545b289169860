//! Staging entities in batches. Each batch is checked whole before any of it is staged.

use std::collections::HashSet;

use aoi_core::{Entity, MAX_COORDINATE, World};

use crate::pointers::{Growing, Out, array};
use crate::status::{AOI_FULL, AoiStatus, Failure, Outcome, item, unknown};
use crate::structs::{AoiEntity, AoiRules, AoiView};
use crate::world::{AoiWorld, call};

fn require(world: &World, ids: &[u64]) -> Outcome {
    ids.iter()
        .position(|&id| !world.contains(id))
        .map_or(Ok(()), |index| item(index, Err(unknown(ids[index]))))
}

/// A pass with no branch is vectorised, so the core is asked only for the cause of a refusal.
fn check_places<const N: usize>(places: &[[f32; N]], entity: fn([f32; N]) -> Entity) -> Outcome {
    if places.as_flattened().iter().fold(true, |all, at| all & (at.abs() <= MAX_COORDINATE)) {
        return Ok(());
    }
    (0..).zip(places).try_for_each(|(index, &place)| item(index, entity(place).check()))
}

/// Its id, the entity, and its hidden and shown ids.
unsafe fn read<'a>(place: *const AoiEntity) -> Outcome<(u64, Entity, [&'a [u64]; 2])> {
    unsafe {
        let given = AoiEntity::read(place)?;
        let rules =
            if given.rules.is_null() { AoiRules::default() } else { AoiRules::read(given.rules)? };
        let mut entity = given.entity()?.with_rules(rules.rules()?);
        if !given.view.is_null() {
            entity = entity.with_view(AoiView::read(given.view)?.view()?);
        }
        entity.check()?;
        let lists = [
            array("rules.hide", rules.hide, rules.hide_count as usize)?,
            array("rules.show", rules.show, rules.show_count as usize)?,
        ];
        Ok((given.id, entity, lists))
    }
}

/// Adds entities, or replaces all fields of those that exist. A replaced one keeps its watchers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_insert(
    world: *mut AoiWorld,
    entities: *const AoiEntity,
    count: usize,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, .. }| {
            let stride = if count == 0 { 0 } else { AoiEntity::size_at(entities)? };
            let batch =
                (0..count).map(|index| item(index, read(entities.byte_add(index * stride))));
            let mut added = HashSet::new();
            for entity in batch.clone() {
                added.extend(Some(entity?.0).filter(|&id| !core.contains(id)));
            }
            let limit = core.config().max_entities();
            if core.len() + added.len() > limit {
                return Err(Failure(AOI_FULL, format!("full: the limit is {limit} entities")));
            }
            for entity in batch {
                let (id, entity, [hide, show]) = entity?;
                core.insert(id, entity)?;
                core.set_hidden(id, hide)?;
                core.set_shown(id, show)?;
            }
            Ok(())
        })
    }
}

/// Reads an entity as staged, to change it and insert it again. Set `entity->size` first. What it
/// points to lasts until the next `aoi_get`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_get(
    world: *mut AoiWorld,
    id: u64,
    entity: *mut AoiEntity,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, described: (view, rules, lists), .. }| {
            let found = core.get(id).ok_or_else(|| unknown(id))?;
            *lists = [core.hidden(id).collect(), core.shown(id).collect()];
            *rules = AoiRules::of(found.rules(), &lists[0], &lists[1]);
            *view = found.view().map(AoiView::of).transpose()?.unwrap_or_default();
            let view = found.view().map_or(std::ptr::null(), |_| &raw const *view);
            AoiEntity { view, rules, ..AoiEntity::of(id, &found) }.write(entity)
        })
    }
}

/// The ids of all entities as staged, ascending. They last until the next `aoi_ids`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_ids(
    world: *mut AoiWorld,
    ids: *mut *const u64,
    count: *mut usize,
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let (ids, count) = (Out::new(ids)?, Out::new(count)?);
            world.ids.clear();
            world.ids.extend(world.core.ids());
            world.ids.sort_unstable();
            ids.set(world.ids.as_ptr());
            count.set(world.ids.len());
            Ok(())
        })
    }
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
        call(world, |AoiWorld { core, .. }| {
            let (ids, places) =
                (array("ids", ids, count)?, array("xy", xy.cast::<[f32; 2]>(), count)?);
            check_places(places, |[x, y]| Entity::at(x, y))?;
            require(core, ids)?;
            Ok(ids.iter().zip(places).try_for_each(|(&id, &[x, y])| core.move_to(id, (x, y)))?)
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
        call(world, |AoiWorld { core, .. }| {
            let ids = array("ids", ids, count)?;
            let places = array("xyz", xyz.cast::<[f32; 3]>(), count)?;
            check_places(places, |[x, y, z]| Entity::at(x, y).with_z(z))?;
            require(core, ids)?;
            Ok(ids
                .iter()
                .zip(places)
                .try_for_each(|(&id, &[x, y, z])| core.move_to_3d(id, (x, y), z))?)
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
        call(world, |AoiWorld { core, .. }| {
            let (ids, degrees) = (array("ids", ids, count)?, array("degrees", degrees, count)?);
            (0..).zip(degrees).try_for_each(|(index, &facing)| {
                item(index, Entity::at(0.0, 0.0).with_facing(facing).check())
            })?;
            require(core, ids)?;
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
        call(world, |AoiWorld { core, .. }| {
            let ids = array("ids", ids, count)?;
            require(core, ids).map(|()| ids.iter().for_each(|&id| change(core, id)))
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
