//! What all requests share.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::memory::RequestMemory;
use super::rate::RateLimit;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::options::{AccessOptions, Options};
use crate::registry::Registry;

/// How often tickets may connect to one entity. Each time may cost a snapshot, for which a tick waits.
pub(super) const CONNECTIONS_PER_SECOND: usize = 5;
const CONNECTIONS_IN_BURST: usize = 100;

pub struct App {
    pub host: Arc<Host>,
    pub registry: Arc<Registry>,
    pub(super) access: AccessOptions,
    /// Whether only this machine can reach the server.
    pub(super) is_loopback: bool,
    pub(super) memory: RequestMemory,
    pub(super) message_rate: RateLimit,
    pub(super) connection_rate: RateLimit,
    streams: Arc<Semaphore>,
}

impl App {
    pub fn new(options: &Options, registry: Arc<Registry>) -> Arc<Self> {
        let rate = options.limits.max_player_rate;
        Arc::new(Self {
            host: registry.host.clone(),
            registry,
            access: options.access.clone(),
            is_loopback: options.listen.ip().is_loopback(),
            memory: RequestMemory::new(&options.limits),
            message_rate: RateLimit::new(rate, 2 * rate),
            connection_rate: RateLimit::new(CONNECTIONS_PER_SECOND, CONNECTIONS_IN_BURST),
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
