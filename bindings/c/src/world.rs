//! A world's life and snapshots, and the guard around every call on it.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use aoi_bindings::Changes;
use aoi_core::World;

use crate::items::{AoiCell, AoiDue, AoiEvent, AoiSeen};
use crate::pointers::{Out, array};
use crate::status::{AOI_BROKEN, AOI_INVALID, AOI_OK, AoiStatus, Failure, Outcome};
use crate::structs::{AoiRules, AoiView};

/// One map, room or instance. Use it from one thread at a time.
#[derive(Default)]
pub struct AoiWorld {
    pub(crate) core: World,
    broken: bool,
    message: CString,
    pub(crate) changes: Changes,
    // What the last results point into.
    pub(crate) events: Vec<AoiEvent>,
    pub(crate) list: Vec<AoiSeen>,
    pub(crate) described: Described,
    pub(crate) explained: [CString; 2],
    pub(crate) updates: UpdateLists,
    pub(crate) ids: Vec<u64>,
    pub(crate) cells: Vec<AoiCell>,
    snapshot: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Described {
    pub view: AoiView,
    pub rules: AoiRules,
    // These are read only through the pointers of the two above.
    pub _lists: [Vec<u64>; 2],
    pub _points: Vec<[f32; 2]>,
}

#[derive(Default)]
pub(crate) struct UpdateLists {
    pub changed: Vec<AoiSeen>,
    pub observers: Vec<AoiDue>,
    pub indices: Vec<u32>,
    /// By the core's index of a changed entity, its place in `changed`.
    pub places: Vec<u32>,
}

/// Runs one call on `world`, and lets no panic out.
pub unsafe fn call(world: *mut AoiWorld, work: impl FnOnce(&mut AoiWorld) -> Outcome) -> AoiStatus {
    let Some(world) = (unsafe { world.as_mut() }) else { return AOI_INVALID };
    if world.broken {
        return AOI_BROKEN;
    }
    let outcome = catch_unwind(AssertUnwindSafe(|| work(world)));
    let Err(Failure(status, message)) = outcome.unwrap_or(Err(Failure(AOI_BROKEN, String::new())))
    else {
        return AOI_OK;
    };
    world.broken = status == AOI_BROKEN;
    world.message = CString::new(if world.broken {
        "a bug in the library broke this world".into()
    } else {
        message
    })
    .unwrap_or_default();
    status
}

/// An empty world with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn aoi_world_new() -> *mut AoiWorld {
    Box::into_raw(Box::default())
}

/// Frees a world and all results from it. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_world_free(world: *mut AoiWorld) {
    if !world.is_null() {
        drop(unsafe { Box::from_raw(world) });
    }
}

/// Why the world's last refused call was refused. It lasts until the next refusal, and is never null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_error(world: *const AoiWorld) -> *const c_char {
    unsafe { world.as_ref() }.map_or(c"the world is null", |world| &world.message).as_ptr()
}

/// The whole world as bytes, which last until the next snapshot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_snapshot(
    world: *mut AoiWorld,
    bytes: *mut *const u8,
    count: *mut usize,
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let (bytes, count) = (Out::new(bytes)?, Out::new(count)?);
            world.snapshot = world.core.snapshot();
            bytes.set(world.snapshot.as_ptr());
            count.set(world.snapshot.len());
            Ok(())
        })
    }
}

/// Turns a new world into the one that a snapshot was taken of.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_restore(
    world: *mut AoiWorld,
    bytes: *const u8,
    count: usize,
) -> AoiStatus {
    unsafe { call(world, |world| Ok(world.core.restore(array("bytes", bytes, count)?)?)) }
}
