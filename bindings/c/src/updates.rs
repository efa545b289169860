//! All of a tick's updates in one call.

use crate::items::{AoiDue, AoiSeen};
use crate::pointers::{Growing, size_by_target};
use crate::status::AoiStatus;
use crate::world::{AoiWorld, UpdateLists, call};

/// Who is due an update of whom. Encode each of `changed` once; then, for each of `observers`, copy
/// the bytes that its `indices` name. The arrays last until the next `aoi_updates`.
#[repr(C)]
pub struct AoiUpdates {
    /// sizeof(AoiUpdates)
    pub size: u32,
    pub changed_count: u32,
    /// Every entity that an update names, once. It may hold some that no observer is due.
    pub changed: *const AoiSeen,
    /// Every observer that is due any, once.
    pub observers: *const AoiDue,
    pub observer_count: usize,
    /// Into `changed`.
    pub indices: *const u32,
    pub index_count: usize,
}

// SAFETY: it is a size, numbers and raw pointers.
unsafe impl Growing for AoiUpdates {
    const NAME: &str = "AoiUpdates";
    const FIRST_SIZE: usize = size_by_target(28, 48);
}

/// What `aoi_due` gives, for all observers at once and in no promised order. It is the fast way.
/// Set `updates->size` first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_updates(world: *mut AoiWorld, updates: *mut AoiUpdates) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, updates: lists, .. }| {
            AoiUpdates::size_at(updates)?;
            let UpdateLists { changed, observers, indices, places } = lists;
            changed.clear();
            observers.clear();
            indices.clear();

            places.resize(core.index_bound(), 0);
            core.for_each_changed(|index, seen| {
                places[index] = changed.len() as u32;
                changed.push(AoiSeen::new(seen, 0.0));
            });
            let mut has_room = true;
            core.for_each_update(|due| {
                has_room &= indices.try_reserve(due.indices().len()).is_ok();
                if !has_room {
                    return;
                }
                let first = indices.len();
                indices.extend(due.indices().map(|index| places[index]));
                observers.push(AoiDue {
                    observer: due.observer(),
                    first,
                    count: indices.len() - first,
                });
            });
            if !has_room {
                return Err(aoi_core::Error::OutOfMemory.into());
            }
            AoiUpdates {
                size: 0,
                changed_count: changed.len() as u32,
                changed: changed.as_ptr(),
                observers: observers.as_ptr(),
                observer_count: observers.len(),
                indices: indices.as_ptr(),
                index_count: indices.len(),
            }
            .write(updates)
        })
    }
}
