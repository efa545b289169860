//! Why a call was refused.

use aoi_bindings::ItemError;
use aoi_core::Error;

/// `AOI_OK`, or why a call was refused. A refused call changes nothing. More codes may be added.
pub type AoiStatus = i32;
pub const AOI_OK: AoiStatus = 0;
/// A number, flag, size or pointer is not valid.
pub const AOI_INVALID: AoiStatus = 1;
pub const AOI_UNKNOWN_ENTITY: AoiStatus = 2;
/// A limit is reached, or the allocator refused. Only `aoi_tick` has changed the world when it gives this.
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

impl From<ItemError> for Failure {
    fn from(ItemError { item, cause }: ItemError) -> Self {
        Self::from(cause).of_item(item)
    }
}

impl Failure {
    fn of_item(self, index: usize) -> Self {
        Self(self.0, format!("item {index}: {}", self.1))
    }
}

pub fn invalid(message: impl Into<String>) -> Failure {
    Failure(AOI_INVALID, message.into())
}

/// Names the item of a batch that failed.
pub fn item<T>(index: usize, outcome: Result<T, impl Into<Failure>>) -> Outcome<T> {
    outcome.map_err(|failure| failure.into().of_item(index))
}

pub fn unknown(id: u64) -> Failure {
    Failure(AOI_UNKNOWN_ENTITY, format!("there is no entity {id}"))
}
