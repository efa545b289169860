//! What all hosted worlds share.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::sessions::Notice;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::metrics::Metrics;
use crate::outbox::Outbox;
use crate::store::Log;
use crate::world::{Frame, PastMemory, WorldState};

pub struct Host {
    pub limits: Limits,
    pub metrics: Metrics,
    pub outbox: Arc<Outbox>,
    pub past_memory: Arc<PastMemory>,
    /// Whether worlds can be served now. Only a cluster clears it.
    pub is_ready: AtomicBool,
    pub shutdown: CancellationToken,
    /// What shutdown waits for.
    pub tasks: TaskTracker,
    pub(super) tick_sink: Option<Arc<dyn TickSink>>,
    /// Takes the notices for the players on other nodes. Only a cluster sets it.
    pub broadcasts: OnceLock<mpsc::Sender<Broadcast>>,
    pub(super) has_freed_a_world: AtomicBool,
}

#[derive(Serialize, Deserialize)]
pub struct Broadcast {
    pub world: String,
    pub epoch: u32,
    pub notice: Notice,
}

/// Is given every tick of every world, once it is committed.
pub trait TickSink: Send + Sync {
    /// Returns whether it had room for the tick. It must not wait.
    fn offer(&self, state: &WorldState, frame: &Arc<Frame>) -> bool;
}

impl Host {
    pub fn new(limits: Limits, tick_sink: Option<Arc<dyn TickSink>>) -> Arc<Self> {
        Arc::new(Self {
            outbox: Outbox::new(limits.max_outgoing_bytes),
            past_memory: PastMemory::new(&limits),
            limits,
            metrics: Metrics::new(),
            is_ready: true.into(),
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
            tick_sink,
            broadcasts: OnceLock::new(),
            has_freed_a_world: false.into(),
        })
    }

    pub(super) fn broadcast(&self, world: &str, epoch: u32, notice: Notice) {
        if let Some(broadcasts) = self.broadcasts.get() {
            let _ = broadcasts.try_send(Broadcast { world: world.into(), epoch, notice });
        }
    }

    /// `log`, with its writes counted in the metrics.
    pub fn metered(self: &Arc<Self>, log: Arc<dyn Log>) -> Arc<dyn Log> {
        Arc::new(MeteredLog { log, host: self.clone() })
    }
}

struct MeteredLog {
    log: Arc<dyn Log>,
    host: Arc<Host>,
}

impl Log for MeteredLog {
    fn write(&self, first: u64, records: Vec<Vec<u8>>) -> Result<()> {
        self.log.write(first, records).inspect_err(|_| _ = self.host.metrics.store_failures.inc())
    }

    fn is_current(&self) -> bool {
        self.log.is_current()
    }

    fn generation(&self) -> u32 {
        self.log.generation()
    }
}

/// Runs `work` off the async threads, and to its end even if the caller hangs up.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}
