//! A tick, and its events as one array.

use crate::items::{
    AOI_EVENT_GONE, AOI_EVENT_LEAVE, AOI_EVENT_UNWATCHED, AOI_EVENT_WATCHED, AoiEvent,
};
use crate::pointers::{Growing, size_by_target};
use crate::status::{AOI_FULL, AoiStatus, Failure};
use crate::world::{AoiWorld, call};

/// What a tick did.
#[repr(C)]
pub struct AoiTick {
    /// sizeof(AoiTick)
    pub size: u32,
    pub entities: u32,
    /// The number of this tick; the first is 1.
    pub tick: u64,
    pub enters: u64,
    pub leaves: u64,
    /// Both are 0 unless pair memory ran out.
    pub early_leaves: u64,
    pub deferred_enters: u64,
    /// An observer's events are together, its leaves first. A parent enters before its child, and
    /// leaves after it. Watch events come last. They last until the next tick.
    pub events: *const AoiEvent,
    pub event_count: usize,
}

// SAFETY: it is a size, numbers and a raw pointer.
unsafe impl Growing for AoiTick {
    const NAME: &str = "AoiTick";
    const FIRST_SIZE: usize = size_by_target(56, 64);
}

const NO_ROOM: &str =
    "the tick is committed, but there is no memory for its events: read the visible sets afresh";

/// Commits all that is staged. Set `tick->size` first. `AOI_FULL` means that the tick is committed, but that
/// the allocator refused room for its events: read `aoi_visible` afresh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_tick(world: *mut AoiWorld, tick: *mut AoiTick) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, events, .. }| {
            AoiTick::size_at(tick)?;
            events.clear();
            let mut has_room = true;
            let stats = core.tick(|diff| {
                has_room &= events.try_reserve(diff.leave().len() + diff.enter().len()).is_ok();
                if !has_room {
                    return;
                }
                let observer = diff.observer();
                events.extend(diff.leaves().map(|leave| {
                    let kind = if leave.gone { AOI_EVENT_GONE } else { AOI_EVENT_LEAVE };
                    AoiEvent::new(kind, observer, leave.id)
                }));
                events.extend(diff.enter().map(|seen| AoiEvent::enter(observer, seen)));
            });
            if !has_room || events.try_reserve(core.watch_events().count()).is_err() {
                *events = Vec::new();
                return Err(Failure(AOI_FULL, NO_ROOM.into()));
            }
            events.extend(core.watch_events().map(|it| {
                AoiEvent::new(
                    if it.watched { AOI_EVENT_WATCHED } else { AOI_EVENT_UNWATCHED },
                    0,
                    it.id,
                )
            }));
            let aoi_core::TickStats { enters, leaves, early_leaves, deferred_enters, .. } = stats;
            let (entities, event_count) = (stats.entities as u32, events.len());
            AoiTick {
                size: 0,
                entities,
                tick: stats.tick,
                enters,
                leaves,
                early_leaves,
                deferred_enters,
                events: events.as_ptr(),
                event_count,
            }
            .write(tick)
        })
    }
}
