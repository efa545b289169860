//! Hashes that are the same each time, for comparing commands and worlds.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use serde::Serialize;

pub(super) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

pub(super) fn hash_json(value: impl Serialize) -> u64 {
    hash(serde_json::to_vec(&value).expect("it is plain data"))
}
