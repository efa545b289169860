//! The memory that requests share. One that finds too little waits for it.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limits::Limits;

/// How many bodies of the largest size may be in memory at once.
const LARGEST_BODIES: usize = 8;
/// What parsed requests may take, unless a limit is raised. It fits any batch within the limits.
const PARSED_BYTES: usize = 768 << 20;

/// A request takes from `bodies` and then from `parsed`. With one pool, all could wait for more.
pub struct RequestMemory {
    pub bodies: Pool,
    pub parsed: Pool,
    /// An image may be far larger than any other body, so one comes in at a time.
    pub image: Pool,
}

pub struct Pool {
    pub bytes: usize,
    kibibytes: Arc<Semaphore>,
}

/// Goes back to its pool when the last copy is dropped.
pub type Share = Arc<OwnedSemaphorePermit>;

impl RequestMemory {
    pub fn new(limits: &Limits) -> Self {
        let parsed = PARSED_BYTES.max(12 * limits.max_body_bytes).max(768 * limits.max_batch);
        Self {
            bodies: Pool::new(LARGEST_BODIES * limits.max_body_bytes),
            parsed: Pool::new(parsed),
            image: Pool::new(1 << 10),
        }
    }
}

impl Pool {
    fn new(bytes: usize) -> Self {
        Self { bytes, kibibytes: Arc::new(Semaphore::new(bytes >> 10)) }
    }

    /// `bytes` must be no more than the whole pool.
    pub async fn take(&self, bytes: usize) -> Share {
        let permit = self.kibibytes.clone().acquire_many_owned((bytes >> 10) as u32).await;
        Arc::new(permit.expect("a pool is never closed"))
    }
}
