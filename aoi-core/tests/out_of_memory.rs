//! An allocator that refuses on request shows that a batch is staged whole or not at all.

#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use aoi_core::{Batch, Entity, Error, View, World};

thread_local! {
    /// How many more allocations this thread is granted.
    static GRANTED: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Rationed;

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

// SAFETY: every call either goes to the system's allocator or reports a refusal.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match GRANTED.replace(GRANTED.get().saturating_sub(1)) {
            0 => std::ptr::null_mut(),
            _ => unsafe { System.alloc(layout) },
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_batch_changes_nothing_whichever_allocation_is_refused() {
    let mut batch = Batch::new();
    batch.remove(0);
    for id in 5..100 {
        let zone = Entity::at(id as f32, 0.0).with_view(View::polygon()).with_group(Some(id % 7));
        let points = [(0.0, 0.0), (id as f32, 0.0), (0.0, 9.0)];
        batch.insert_with_points(id, zone.with_parent(Some(id / 2)), &points).unwrap();
        batch.set_hidden(id, &[1, 2, 2]).unwrap();
        batch.set_shown(id, &[id + 1]).unwrap();
    }
    for granted in 0.. {
        let mut world = World::new();
        let entity = Entity::at(0.0, 0.0).with_view(View::circle(5.0));
        (0..10).for_each(|id| world.insert(id, entity).unwrap());
        world.tick(|_| {});
        let before = world.snapshot();

        GRANTED.set(granted);
        let outcome = world.apply(&batch);
        GRANTED.set(usize::MAX);
        let Err(error) = outcome else { return assert!(granted > 20) };
        assert_eq!(error.cause, Error::OutOfMemory);
        assert!(world.snapshot() == before, "after {granted} allocations");

        // Tables that grew only in part must still serve a world that goes on without the batch.
        (200..240).for_each(|id| world.insert(id, entity).unwrap());
        assert_eq!(world.tick(|_| {}).enters, 50 * 49 - 10 * 9);
        world.validate();

        world.apply(&batch).unwrap();
        assert_eq!(world.tick(|_| {}).entities, 139);
        world.validate();
    }
}
