//! Tests of what the calls do when the allocator refuses.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use aoi_core::{Entity, View};

use crate::changes::aoi_move_3d;
use crate::status::{AOI_FULL, AOI_OK};
use crate::ticks::{AoiTick, aoi_tick};
use crate::world::AoiWorld;

thread_local!(static IS_SHORT: Cell<bool> = const { Cell::new(false) });

/// While memory is short, it has only enough for a message.
struct Stingy;

// SAFETY: it passes each call on to the system's allocator, or refuses it.
unsafe impl GlobalAlloc for Stingy {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let refuses = IS_SHORT.get() && layout.size() > 1_000;
        if refuses { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Stingy = Stingy;

#[test]
fn a_batch_for_which_memory_runs_out_moves_nothing() {
    let mut world = AoiWorld::default();
    (0..1_000).for_each(|id| world.core.insert(id, Entity::at(0.0, 0.0)).unwrap());
    let (ids, places) = ([1, 2], [[5.0_f32, 5.0, 0.0], [6.0, 6.0, 6.0]]);
    for is_short in [true, false] {
        IS_SHORT.set(is_short);
        let status = unsafe { aoi_move_3d(&mut world, ids.as_ptr(), places.as_ptr().cast(), 2) };
        IS_SHORT.set(false);
        let has_moved = world.core.get(1).unwrap().position().x == 5.0;
        assert_eq!([status == AOI_OK, has_moved], [!is_short; 2]);
    }
}

#[test]
fn a_tick_with_no_room_for_its_events_says_so_and_the_world_goes_on() {
    let mut world = AoiWorld::default();
    let entity = Entity::at(0.0, 0.0).with_view(View::circle(5.0));
    (0..50).for_each(|id| world.core.insert(id, entity).unwrap());
    let mut tick: AoiTick = unsafe { std::mem::zeroed() };
    tick.size = size_of::<AoiTick>() as _;
    IS_SHORT.set(true);
    let status = unsafe { aoi_tick(&mut world, &mut tick) };
    IS_SHORT.set(false);
    assert_eq!((status, world.core.visible(0).len()), (AOI_FULL, 49));

    world.core.remove(49).unwrap();
    assert_eq!(unsafe { aoi_tick(&mut world, &mut tick) }, AOI_OK);
    assert_eq!(tick.event_count, 2 * 49);
}
