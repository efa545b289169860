//! This node's part in a cluster: joining, keeping its lease, and leaving.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::copies::Copies;
use super::directory::Directory;
use super::forward::Forwarder;
use super::lease::{self, Lease};
use super::name_locks::NameLocks;
use super::nats::Nats;
use super::publisher::Publisher;
use crate::error::{Error, ErrorKind};
use crate::host::TickSink;
use crate::options::ClusterOptions;
use crate::registry::Registry;

/// How often a node looks for changes, since the end of a lease makes no event.
pub(super) const POLL: Duration = Duration::from_millis(400);
/// How long a node that leaves waits for the others to take its worlds.
const HANDOVER: Duration = Duration::from_secs(10);

/// How long a new node waits for JetStream, which refuses everything until it has a leader.
const JOINING_TIME: Duration = Duration::from_secs(45);

pub struct Cluster {
    pub(super) nats: Arc<Nats>,
    /// Where the other nodes reach this one.
    pub(super) address: String,
    lease: Mutex<Arc<Lease>>,
    pub(super) directory: Directory,
    pub(super) name_locks: NameLocks,
    pub(super) forwarder: Forwarder,
    pub(super) copies: Copies,
    publisher: Option<Arc<Publisher>>,
    leaving: CancellationToken,
}

impl Cluster {
    /// Makes the streams if they are new, and takes a lease.
    pub async fn connect(options: &ClusterOptions, listening: SocketAddr) -> Result<Arc<Self>> {
        ensure!(
            options.advertise.is_some() || !listening.ip().is_unspecified(),
            "other nodes cannot reach {listening}; give --advertise HOST:PORT"
        );
        let address = options.advertise.clone().unwrap_or(listening.to_string());
        let nats = Arc::new(Nats::connect(options).await?);
        let start = Instant::now();
        let lease = loop {
            match Lease::take(&nats, &address).await {
                Err(it) if it.kind == ErrorKind::Unavailable && start.elapsed() < JOINING_TIME => {
                    sleep(POLL).await;
                }
                outcome => break outcome.context("cannot join the cluster")?,
            }
        };
        tracing::info!("joined the cluster {} as {address}", options.cluster);
        Ok(Arc::new(Self {
            publisher: options.publish_diffs.then(|| Arc::new(Publisher::spawn(nats.clone()))),
            directory: Directory::new(nats.clone()),
            nats,
            address,
            lease: Mutex::new(lease),
            name_locks: NameLocks::new(),
            forwarder: Forwarder::new(),
            copies: Copies::default(),
            leaving: CancellationToken::new(),
        }))
    }

    /// Starts a node's loops. Each has a task, so that a slow one never delays the lease.
    pub fn start(self: &Arc<Self>, registry: &Arc<Registry>) {
        let until = |end: &CancellationToken, task: BoxFuture<'static, ()>| {
            tokio::spawn(end.clone().run_until_cancelled_owned(task));
        };
        until(&self.leaving, Box::pin(self.clone().keep_lease(registry.clone())));
        until(&self.leaving, Box::pin(self.clone().keep_worlds(registry.clone())));
        until(&self.leaving, Box::pin(self.clone().keep_generation()));
        until(&self.leaving, Box::pin(self.clone().keep_balance(registry.clone())));
        until(&registry.host.shutdown, Box::pin(self.clone().receive_inputs(registry.clone())));
        until(&registry.host.shutdown, Box::pin(self.clone().exchange_notices(registry.clone())));
        until(&registry.host.shutdown, Box::pin(self.clone().keep_directory(registry.clone())));
    }

    /// What publishes each tick, if that is wanted.
    pub fn tick_sink(&self) -> Option<Arc<dyn TickSink>> {
        Some(self.publisher.clone()?)
    }

    /// Gives up every world, and goes on relaying until the other nodes have them.
    pub async fn leave(&self, registry: &Arc<Registry>) {
        self.leaving.cancel();
        registry.host.is_ready.store(false, Relaxed);
        let lease = self.lease();
        lease.end();
        let hand_over = async {
            join_all(registry.all().iter().map(|world| world.evict())).await;
            if let Some(publisher) = &self.publisher {
                publisher.flush().await;
            }
            lease.give_back(&self.nats).await?;
            while self
                .directory
                .refresh()
                .await
                .map(|()| self.directory.awaits_takeover(&lease.node))?
            {
                sleep(POLL / 4).await;
            }
            Ok::<_, Error>(())
        };
        if !matches!(timeout(HANDOVER, hand_over).await, Ok(Ok(()))) {
            tracing::warn!("not all worlds were handed over; they are stored, and will be taken");
        }
    }

    pub(super) fn lease(&self) -> Arc<Lease> {
        self.lease.lock().clone()
    }

    async fn keep_lease(self: Arc<Self>, registry: Arc<Registry>) {
        loop {
            sleep(lease::RENEWAL).await;
            let (lease, entities) = (self.lease(), registry.entities());
            let renewal = lease.renew(&self.nats, entities).await;
            if renewal.is_err_and(|error| error.is_moved() || !lease.holds()) {
                // A node comes back under a new id, so nothing that it loaded before can be served.
                if lease.end() {
                    tracing::warn!(
                        "the lease has run out; worlds are served again once NATS gives another"
                    );
                }
                let _ = lease.give_back(&self.nats).await;
                if let Ok(next) = Lease::take(&self.nats, &self.address).await {
                    self.directory.start_over().await;
                    *self.lease.lock() = next;
                    tracing::info!("took a new lease");
                }
            }
        }
    }

    async fn keep_generation(self: Arc<Self>) {
        loop {
            sleep(POLL).await;
            let _ = self.lease().check_generation(&self.nats).await;
        }
    }

    async fn keep_directory(self: Arc<Self>, registry: Arc<Registry>) {
        loop {
            let is_known = self.directory.refresh().await.is_ok();
            if is_known {
                self.directory.purge_tombstones().await;
            }
            let holds = self.lease().holds();
            registry.host.is_ready.store(holds && is_known, Relaxed);
            registry.host.metrics.nodes.set(if holds {
                self.directory.nodes().len() as i64
            } else {
                0
            });
            sleep(POLL).await;
        }
    }
}
