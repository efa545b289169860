//! A tick, and its events as one array.

use aoi_core::Seen;

use crate::boundary::{AoiStatus, Growing, call};
use crate::world::AoiWorld;

pub const AOI_EVENT_ENTER: u32 = 1;
pub const AOI_EVENT_LEAVE: u32 = 2;
/// A leave of a target that was removed from the world.
pub const AOI_EVENT_GONE: u32 = 3;
/// A target with AOI_ENTITY_WATCH_EVENTS gained its first watcher. `observer` is 0.
pub const AOI_EVENT_WATCHED: u32 = 4;
/// It lost its last.
pub const AOI_EVENT_UNWATCHED: u32 = 5;

/// One event. This struct never grows. From `x` to `tag` it is the target's, for an enter.
#[repr(C)]
pub struct AoiEvent {
    pub observer: u64,
    pub target: u64,
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub facing: f32,
    pub tag: u32,
    /// An AOI_EVENT_…. Skip any that you do not know, since more may be added.
    pub kind: u32,
}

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
    /// An observer's events are together, its leaves first. Watch events come last. They last
    /// until the next tick.
    pub events: *const AoiEvent,
    pub event_count: usize,
}

// SAFETY: it is a size, numbers and a raw pointer.
unsafe impl Growing for AoiTick {
    const NAME: &str = "AoiTick";
}

fn bare(kind: u32, observer: u64, target: u64) -> AoiEvent {
    AoiEvent { observer, target, x: 0.0, y: 0.0, z: 0.0, facing: 0.0, tag: 0, kind }
}

/// Commits all that is staged. Set `tick->size` first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_tick(world: *mut AoiWorld, tick: *mut AoiTick) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, events, .. }| {
            AoiTick::size_at(tick)?;
            events.clear();
            let stats = core.tick(|diff| {
                // `gone` is in the order of `leave`.
                let (observer, mut gone) = (diff.observer(), diff.gone().peekable());
                events.extend(diff.leave().map(|id| {
                    bare(
                        gone.next_if_eq(&id).map_or(AOI_EVENT_LEAVE, |_| AOI_EVENT_GONE),
                        observer,
                        id,
                    )
                }));
                let enter = |Seen { id, position, z, facing, tag, .. }| AoiEvent {
                    x: position.x,
                    y: position.y,
                    z,
                    facing,
                    tag,
                    ..bare(AOI_EVENT_ENTER, observer, id)
                };
                events.extend(diff.enter().map(enter));
            });
            events.extend(core.watch_events().map(|it| {
                bare(if it.watched { AOI_EVENT_WATCHED } else { AOI_EVENT_UNWATCHED }, 0, it.id)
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
