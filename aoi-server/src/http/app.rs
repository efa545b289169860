//! What all requests share.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::options::{AccessOptions, Options};
use crate::registry::Registry;

/// How many bodies of the largest size may be in memory at once.
const LARGEST_BODIES: usize = 8;

pub struct App {
    pub host: Arc<Host>,
    pub registry: Arc<Registry>,
    pub(super) access: AccessOptions,
    /// Whether only this machine can reach the server.
    pub(super) is_loopback: bool,
    /// A permit for each byte of a large body.
    pub(super) body_bytes: Arc<Semaphore>,
    streams: Arc<Semaphore>,
}

impl App {
    pub fn new(options: &Options, registry: Arc<Registry>) -> Arc<Self> {
        Arc::new(Self {
            host: registry.host.clone(),
            registry,
            access: options.access.clone(),
            is_loopback: options.listen.ip().is_loopback(),
            body_bytes: Arc::new(Semaphore::new(LARGEST_BODIES * options.limits.max_body_bytes)),
            streams: Arc::new(Semaphore::new(options.limits.max_streams)),
        })
    }

    pub fn admit_stream(&self) -> Result<OwnedSemaphorePermit> {
        self.streams.clone().try_acquire_owned().map_err(|_| {
            let limit = self.host.limits.max_streams;
            let detail = format!("the limit is {limit} open streams (--max-streams)");
            Error::new(ErrorKind::TooMany, detail)
        })
    }

    pub(super) fn open_streams(&self) -> usize {
        self.host.limits.max_streams - self.streams.available_permits()
    }
}
