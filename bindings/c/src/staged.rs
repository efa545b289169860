//! Reading what is staged.

use aoi_core::World;

use crate::pointers::{Growing, Out};
use crate::status::{AoiStatus, invalid, unknown};
use crate::structs::{AoiEntity, AoiRules, AoiView};
use crate::world::{AoiWorld, Described, call};

/// The sizes of AoiView and AoiRules in the header whose AoiEntity has `entity_size`. A program may
/// copy either and pass the copy back, so their `size` must not be more than it has copied.
fn sizes_beside(entity_size: usize) -> [usize; 2] {
    if entity_size < size_of::<AoiEntity>() {
        [AoiView::FIRST_SIZE, AoiRules::FIRST_SIZE]
    } else {
        [size_of::<AoiView>(), size_of::<AoiRules>()]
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
        call(world, |AoiWorld { core, described, .. }| {
            let found = core.get(id).ok_or_else(|| unknown(id))?;
            let size = AoiEntity::size_at(entity)?;
            let [view_size, rules_size] = sizes_beside(size);

            let (hide, show): (Vec<_>, Vec<_>) =
                (core.hidden(id).collect(), core.shown(id).collect());
            let points: Vec<_> = core.points(id).iter().map(|it| [it.x, it.y]).collect();
            let view = found.view().map(|view| AoiView::of(view, &points)).transpose()?;
            let view = AoiView { size: view_size as u32, ..view.unwrap_or_default() };
            let rules =
                AoiRules { size: rules_size as u32, ..AoiRules::of(found.rules(), &hide, &show) };
            let fields = AoiEntity::of(id, &found);
            // Inserting it again would drop them in silence.
            if !(fields.fits_in(size) && view.fits_in(view_size) && rules.fits_in(rules_size)) {
                return Err(invalid(format!("entity {id} uses fields of a later release")));
            }

            *described = Described { view, rules, _lists: [hide, show], _points: points };
            let view = found.view().map_or(std::ptr::null(), |_| &raw const described.view);
            AoiEntity { view, rules: &raw const described.rules, ..fields }.write(entity)
        })
    }
}

unsafe fn list(
    world: *mut AoiWorld,
    ids: *mut *const u64,
    count: *mut usize,
    fill: impl FnOnce(&World, &mut Vec<u64>),
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let (ids, count) = (Out::new(ids)?, Out::new(count)?);
            world.ids.clear();
            fill(&world.core, &mut world.ids);
            world.ids.sort_unstable();
            ids.set(world.ids.as_ptr());
            count.set(world.ids.len());
            Ok(())
        })
    }
}

/// The ids of all entities as staged, ascending. They last until the next `aoi_ids` or
/// `aoi_children`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_ids(
    world: *mut AoiWorld,
    ids: *mut *const u64,
    count: *mut usize,
) -> AoiStatus {
    unsafe { list(world, ids, count, |core, ids| ids.extend(core.ids())) }
}

/// The same for those that name `parent` as their parent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_children(
    world: *mut AoiWorld,
    parent: u64,
    ids: *mut *const u64,
    count: *mut usize,
) -> AoiStatus {
    unsafe { list(world, ids, count, |core, ids| ids.extend(core.children(parent))) }
}
