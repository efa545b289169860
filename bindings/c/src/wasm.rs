//! Memory for JavaScript to write arguments into. It is aligned for any of the structs.

use std::alloc::{Layout, alloc, dealloc};

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), 8).ok()
}

/// Null if there is no room.
#[unsafe(no_mangle)]
pub extern "C" fn aoi_allocate(bytes: usize) -> *mut u8 {
    // SAFETY: the layout's size is not zero.
    layout(bytes).map_or(std::ptr::null_mut(), |layout| unsafe { alloc(layout) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_release(block: *mut u8, bytes: usize) {
    if let Some(layout) = layout(bytes).filter(|_| !block.is_null()) {
        unsafe { dealloc(block, layout) }
    }
}
