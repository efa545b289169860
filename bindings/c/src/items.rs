//! The items of the arrays that calls return. None of these structs ever grows.

use aoi_core::{Point, Seen};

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

/// An entity as of the last tick. This struct never grows.
#[repr(C)]
pub struct AoiSeen {
    pub id: u64,
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub facing: f32,
    pub tag: u32,
    /// For `aoi_nearest`; else 0.
    pub distance: f32,
}

/// An observer's updates: `count` of the `indices` of an AoiUpdates, from `first`. This struct
/// never grows.
#[repr(C)]
pub struct AoiDue {
    pub observer: u64,
    pub first: usize,
    pub count: usize,
}

/// One cell of the endless grid. This struct never grows.
#[repr(C)]
pub struct AoiCell {
    pub x: i32,
    pub y: i32,
}

impl AoiEvent {
    pub(crate) fn new(kind: u32, observer: u64, target: u64) -> Self {
        Self { observer, target, x: 0.0, y: 0.0, z: 0.0, facing: 0.0, tag: 0, kind }
    }

    pub(crate) fn enter(observer: u64, target: Seen) -> Self {
        let Seen { id, position: Point { x, y }, z, facing, tag, .. } = target;
        Self { observer, target: id, x, y, z, facing, tag, kind: AOI_EVENT_ENTER }
    }
}

impl AoiSeen {
    pub(crate) fn new(seen: Seen, distance: f32) -> Self {
        let Seen { id, position: Point { x, y }, z, facing, tag, .. } = seen;
        Self { id, x, y, z, facing, tag, distance }
    }
}
