//! Locks by a world's name, held while it comes to this node.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};

/// There is a fixed number of them, so some names share one.
pub struct NameLocks {
    locks: [Arc<Mutex<()>>; 512],
    hasher: RandomState,
}

impl NameLocks {
    pub fn new() -> Self {
        Self { locks: std::array::from_fn(|_| Arc::default()), hasher: RandomState::new() }
    }

    pub async fn lock(&self, world: &str) -> OwnedMutexGuard<()> {
        self.locks[self.hasher.hash_one(world) as usize % self.locks.len()]
            .clone()
            .lock_owned()
            .await
    }
}
