//! Questions about the last tick.

use aoi_core::{Area, Cell, CellWindow, Error, Neighbour, Point, Rect, Seen, World};

use crate::items::AoiSeen;
use crate::pointers::Out;
use crate::status::AoiStatus;
use crate::world::{AoiWorld, call};

/// The answer to a query, by ascending id unless it says otherwise. It lasts until the next query.
/// This struct never grows.
#[repr(C)]
pub struct AoiList {
    pub items: *const AoiSeen,
    pub count: usize,
}

/// Lists what `query` visits, each with its distance.
unsafe fn answer(
    world: *mut AoiWorld,
    list: *mut AoiList,
    query: impl FnOnce(&World, &mut dyn FnMut(Seen, f32)) -> Result<(), Error>,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, list: items, .. }| {
            let out = Out::new(list)?;
            items.clear();
            query(core, &mut |seen, distance| items.push(AoiSeen::new(seen, distance)))?;
            items.sort_unstable_by_key(|item| (item.distance.to_bits(), item.id));
            // One that borrows several eyes may watch a point through each.
            items.dedup_by_key(|item| item.id);
            out.set(AoiList { items: items.as_ptr(), count: items.len() });
            Ok(())
        })
    }
}

unsafe fn related(
    world: *mut AoiWorld,
    list: *mut AoiList,
    query: impl FnOnce(&World, &mut dyn FnMut(Seen)),
) -> AoiStatus {
    unsafe {
        answer(world, list, |core, add| {
            query(core, &mut |seen| add(seen, 0.0));
            Ok(())
        })
    }
}

unsafe fn inside(world: *mut AoiWorld, list: *mut AoiList, area: Area) -> AoiStatus {
    unsafe { answer(world, list, |core, add| core.for_each_in(area, |seen| add(seen, 0.0))) }
}

/// What `observer` sees; nothing if it was not there at the last tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_visible(
    world: *mut AoiWorld,
    observer: u64,
    list: *mut AoiList,
) -> AoiStatus {
    unsafe { related(world, list, |core, add| core.for_each_visible(observer, add)) }
}

/// Who sees `target`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_watchers(
    world: *mut AoiWorld,
    target: u64,
    list: *mut AoiList,
) -> AoiStatus {
    unsafe {
        related(world, list, |core, add| {
            core.for_each_watcher(target, |id| core.seen(id).into_iter().for_each(&mut *add))
        })
    }
}

/// Who has the point in view on any of `layers`, and so should be told of an explosion there. The
/// first layer is 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_point_watchers(
    world: *mut AoiWorld,
    x: f32,
    y: f32,
    z: f32,
    layers: u32,
    list: *mut AoiList,
) -> AoiStatus {
    unsafe {
        answer(world, list, |core, add| {
            core.for_each_point_watcher((x, y), z, layers, |id| {
                core.seen(id).into_iter().for_each(|seen| add(seen, 0.0));
            })
        })
    }
}

/// Those that `observer` sees and is due an update of.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_due(
    world: *mut AoiWorld,
    observer: u64,
    list: *mut AoiList,
) -> AoiStatus {
    unsafe { related(world, list, |core, add| core.for_each_due(observer, add)) }
}

/// The entities in the rect from the corner (x, y).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_in_rect(
    world: *mut AoiWorld,
    x: f32,
    y: f32,
    w: f32,
    h: f32,
    list: *mut AoiList,
) -> AoiStatus {
    unsafe { inside(world, list, Area::rect(Rect::new(x, y, w, h))) }
}

/// The entities within `radius` of (x, y).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_in_circle(
    world: *mut AoiWorld,
    x: f32,
    y: f32,
    radius: f32,
    list: *mut AoiList,
) -> AoiStatus {
    unsafe { inside(world, list, Area::circle(Point::new(x, y), radius)) }
}

/// The entities in the window with these two corner cells.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_in_cells(
    world: *mut AoiWorld,
    x0: i32,
    y0: i32,
    x1: i32,
    y1: i32,
    list: *mut AoiList,
) -> AoiStatus {
    unsafe {
        inside(world, list, Area::cells(CellWindow::new(Cell::new(x0, y0), Cell::new(x1, y1))))
    }
}

/// Up to `k` entities nearest to (x, y), by distance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_nearest(
    world: *mut AoiWorld,
    x: f32,
    y: f32,
    k: u32,
    list: *mut AoiList,
) -> AoiStatus {
    unsafe {
        answer(world, list, |core, add| {
            let mut room =
                vec![
                    Neighbour::default();
                    if k < 1_024 { k as usize } else { core.all_seen().count().min(k as usize) }
                ];
            core.nearest((x, y), &mut room)
                .map(|found| found.iter().for_each(|it| add(it.entity, it.distance)))
        })
    }
}

/// Whether `observer` sees `target`; false if either was not there at the last tick.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_sees(
    world: *mut AoiWorld,
    observer: u64,
    target: u64,
    visible: *mut bool,
) -> AoiStatus {
    unsafe {
        call(world, |world| Out::new(visible).map(|out| out.set(world.core.sees(observer, target))))
    }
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
