//! Turning pointers into references, and failures into statuses.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use aoi_core::Error;

use crate::world::AoiWorld;

/// `AOI_OK`, or why a call was refused. A refused call changes nothing. More codes may be added.
pub type AoiStatus = i32;
pub const AOI_OK: AoiStatus = 0;
/// A number, flag, size or pointer is not valid.
pub const AOI_INVALID: AoiStatus = 1;
pub const AOI_UNKNOWN_ENTITY: AoiStatus = 2;
/// A limit is reached, or the allocator refused.
pub const AOI_FULL: AoiStatus = 3;
/// A bug in the library. The world can only be freed now.
pub const AOI_BROKEN: AoiStatus = 4;

pub struct Failure(pub AoiStatus, pub String);

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::UnknownEntity { .. } => AOI_UNKNOWN_ENTITY,
            Error::Full { .. } | Error::OutOfMemory => AOI_FULL,
            _ => AOI_INVALID,
        };
        Self(status, error.to_string())
    }
}

pub fn invalid(message: impl Into<String>) -> Failure {
    Failure(AOI_INVALID, message.into())
}

/// Names the item of a batch that failed.
pub fn item<T>(index: usize, outcome: Result<T, impl Into<Failure>>) -> Outcome<T> {
    outcome
        .map_err(Into::into)
        .map_err(|Failure(status, message)| Failure(status, format!("item {index}: {message}")))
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

pub unsafe fn array<'a, T>(name: &str, items: *const T, count: usize) -> Outcome<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() || !items.is_aligned() => {
            Err(invalid(format!("`{name}` is null or misaligned")))
        }
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("`{name}` cannot have {count} items")))
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

/// A place for a result. It is only ever written, so it may hold anything before.
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub unsafe fn new(place: *mut T) -> Outcome<Self> {
        if place.is_null() {
            Err(invalid("the place for the result is null"))
        } else {
            Ok(Self(place))
        }
    }

    pub fn set(self, value: T) {
        // SAFETY: `new` was promised a valid place.
        unsafe { self.0.write_unaligned(value) }
    }
}

/// A struct that starts with its own size as a `u32`, so that it can grow at its end.
///
/// # Safety
///
/// Any bytes are a valid value, and zero is each field's default.
pub unsafe trait Growing: Sized {
    const NAME: &str;
    /// Its size in the first release.
    const LEAST: usize = size_of::<Self>();

    unsafe fn size_at(place: *const Self) -> Outcome<usize> {
        match (!place.is_null()).then(|| unsafe { place.cast::<u32>().read_unaligned() } as usize) {
            Some(size) if (Self::LEAST..=4_096).contains(&size) => Ok(size),
            _ => Err(invalid(format!(
                "an {0} is null, or its `size` is not sizeof({0})",
                Self::NAME
            ))),
        }
    }

    /// Fields that the caller's header lacks are zero. Those that this library lacks must be.
    unsafe fn read(place: *const Self) -> Outcome<Self> {
        let (size, mut value) = unsafe { (Self::size_at(place)?, std::mem::zeroed::<Self>()) };
        let known = size.min(size_of::<Self>());
        if unsafe { array("a struct", place.cast::<u8>().add(known), size - known) }?
            .iter()
            .any(|&byte| byte != 0)
        {
            return Err(invalid(format!("an {} uses fields of a later release", Self::NAME)));
        }
        unsafe { place.cast::<u8>().copy_to((&raw mut value).cast(), known) };
        Ok(value)
    }

    /// Fills as much as the caller's `size` says, and leaves that field as it is.
    unsafe fn write(&self, place: *mut Self) -> Outcome {
        unsafe {
            let (size, fields) = (Self::size_at(place)?, place.cast::<u8>().add(4));
            fields.write_bytes(0, size - 4);
            fields.copy_from(
                std::ptr::from_ref(self).cast::<u8>().add(4),
                size.min(size_of::<Self>()) - 4,
            );
        }
        Ok(())
    }
}
