//! The error of every layer. `http::problem` gives each kind its status.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// A message may quote the request, which can be large.
const MAX_DETAIL_BYTES: usize = 1_000;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The request cannot be read.
    Malformed,
    /// It can be read, but a value is not allowed.
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    WrongMethod,
    TimedOut,
    /// It does not fit the world as it is, or the world is full.
    Conflict,
    TooLarge,
    TooMany,
    /// The store refused a write, which was certainly not applied.
    NotStored,
    /// The store failed so late in a write that it may hold it.
    InDoubt,
    /// The cluster or the store cannot answer now. A write may have been applied.
    Unavailable,
    /// Nothing was done, and another node may be able to. Clients never get this one.
    Moved,
    Internal,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    /// Names the field and the item at fault, or the limit.
    pub detail: String,
}

impl Error {
    pub fn new(kind: ErrorKind, detail: impl Display) -> Self {
        let mut detail = format!("{detail:#}");
        detail.truncate(detail.floor_char_boundary(MAX_DETAIL_BYTES));
        Self { kind, detail }
    }

    /// The same, for one item of a request.
    pub fn within(self, item: impl Display) -> Self {
        Self::new(self.kind, format!("{item}: {}", self.detail))
    }

    pub fn malformed(detail: impl Display) -> Self {
        Self::new(ErrorKind::Malformed, detail)
    }

    pub fn invalid(detail: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, detail)
    }

    pub fn unauthenticated(detail: impl Display) -> Self {
        Self::new(ErrorKind::Unauthenticated, detail)
    }

    pub fn forbidden(detail: impl Display) -> Self {
        Self::new(ErrorKind::Forbidden, detail)
    }

    pub fn not_found(detail: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, detail)
    }

    pub fn no_such_world(name: &str) -> Self {
        Self::not_found(format!("there is no world {name:?}; PUT /v1/worlds/NAME makes one"))
    }

    pub fn no_such_entity(id: impl Display) -> Self {
        Self::not_found(format!("there is no entity {id}"))
    }

    pub fn conflict(detail: impl Display) -> Self {
        Self::new(ErrorKind::Conflict, detail)
    }

    pub fn too_large(detail: impl Display) -> Self {
        Self::new(ErrorKind::TooLarge, detail)
    }

    pub fn not_stored(cause: impl Display) -> Self {
        let detail = format!("the write could not be stored, and was not applied: {cause:#}");
        Self::new(ErrorKind::NotStored, detail)
    }

    pub fn in_doubt(cause: impl Display) -> Self {
        let detail = format!("the store failed, and the write may have been applied: {cause:#}");
        Self::new(ErrorKind::InDoubt, detail)
    }

    pub fn unavailable(detail: impl Display) -> Self {
        Self::new(ErrorKind::Unavailable, detail)
    }

    pub fn stalled() -> Self {
        Self::new(ErrorKind::TimedOut, "the client stopped reading")
    }

    pub fn moved() -> Self {
        Self::new(ErrorKind::Moved, "the world is between two owners")
    }

    pub fn is_moved(&self) -> bool {
        self.kind == ErrorKind::Moved
    }

    pub fn is_from_store(&self) -> bool {
        matches!(self.kind, ErrorKind::NotStored | ErrorKind::InDoubt | ErrorKind::Unavailable)
    }

    /// It is logged too, since it is never the caller's fault.
    pub fn internal(detail: impl Display) -> Self {
        tracing::error!("{detail:#}");
        Self::new(ErrorKind::Internal, detail)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}
