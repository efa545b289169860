//! Several servers as one, with JetStream doing the agreeing. `docs/cluster.md` is the manual.
//!
//! Three things are in NATS: a [`lease`] for each node, an owner for each world in the
//! [`directory`], and each world's [`log`]. Two rules make it safe:
//! - A node answers from a world only while its lease holds by its own clock, and another takes
//!   the world only once NATS has dropped that lease.
//! - Every write names the log's last message, so a taker's first write fences the former owner.

mod custody;
mod directory;
mod forward;
mod herald;
mod lease;
mod log;
mod nats;
mod relay;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use axum::{Router, middleware};
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::app::{App, lock};
use crate::options::ClusterOptions;
use crate::room::{Frame, Room};
use custody::Desks;
use directory::Directory;
use forward::Forwarder;
use herald::Herald;
use lease::Lease;
use nats::Nats;

/// How often a node looks for changes, since the end of a lease makes no event.
const POLL: Duration = Duration::from_millis(400);
/// How long a node that leaves waits for the others to take its worlds.
const HANDOVER: Duration = Duration::from_secs(10);

pub struct Cluster {
    nats: Arc<Nats>,
    /// Where the other nodes reach this one.
    address: String,
    lease: Mutex<Arc<Lease>>,
    directory: Directory,
    desks: Desks,
    forwarder: Forwarder,
    herald: Option<Herald>,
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
        let lease = Lease::take(&nats, &address)
            .await
            .map_err(|problem| anyhow!(problem.detail))
            .context("cannot take a lease")?;
        tracing::info!("joined the cluster {} as {address}", options.cluster);
        Ok(Arc::new(Self {
            herald: options.publish_diffs.then(|| Herald::spawn(nats.clone())),
            directory: Directory::new(nats.clone()),
            nats,
            address,
            lease: Mutex::new(lease),
            desks: Desks::new(),
            forwarder: Forwarder::new(),
            leaving: CancellationToken::new(),
        }))
    }

    /// Starts a node's three chores. Each has a task, so that a slow one never delays the lease.
    pub fn take_part(self: &Arc<Self>, app: &Arc<App>) {
        let (leaving, stopping) = (&self.leaving, &app.shutdown);
        tokio::spawn(
            leaving.clone().run_until_cancelled_owned(self.clone().keep_lease(app.clone())),
        );
        tokio::spawn(
            leaving.clone().run_until_cancelled_owned(self.clone().keep_worlds(app.clone())),
        );
        tokio::spawn(
            stopping.clone().run_until_cancelled_owned(self.clone().keep_informed(app.clone())),
        );
    }

    /// Makes `router` send each request to the node that can answer it.
    pub fn relay(self: &Arc<Self>, app: &Arc<App>, router: Router<Arc<App>>) -> Router<Arc<App>> {
        router.layer(middleware::from_fn_with_state((self.clone(), app.clone()), relay::relay))
    }

    /// Publishes the room's last tick, if that is wanted.
    pub fn announce(&self, app: &App, room: &Room, frame: &Arc<Frame>) {
        if self.herald.as_ref().is_some_and(|herald| !herald.offer(room, frame)) {
            app.metrics.unpublished_ticks.inc();
        }
    }

    /// Gives up every world, and goes on relaying until the other nodes have them.
    pub async fn leave(&self, app: &Arc<App>) {
        self.leaving.cancel();
        let lease = self.lease();
        lease.end();
        let hand_over = async {
            join_all(app.all().iter().map(|world| world.evict())).await;
            if let Some(herald) = &self.herald {
                herald.flush().await;
            }
            lease.give_back(&self.nats).await?;
            while self
                .directory
                .refresh()
                .await
                .map(|()| self.directory.awaits_heirs(&lease.node))?
            {
                sleep(POLL / 4).await;
            }
            crate::problem::Outcome::Ok(())
        };
        if !matches!(timeout(HANDOVER, hand_over).await, Ok(Ok(()))) {
            tracing::warn!("not all worlds were handed over; they are stored, and will be taken");
        }
    }

    fn lease(&self) -> Arc<Lease> {
        lock(&self.lease).clone()
    }

    async fn keep_lease(self: Arc<Self>, app: Arc<App>) {
        loop {
            sleep(lease::RENEWAL).await;
            let (lease, entities) = (self.lease(), app.entities());
            let renewal = lease.renew(&self.nats, entities).await;
            if renewal.is_err_and(|problem| problem.is_moved() || !lease.holds()) {
                // A node comes back as a stranger, so nothing that it loaded before can be served.
                if lease.end() {
                    tracing::warn!(
                        "the lease has run out; worlds are served again once NATS gives another"
                    );
                }
                let _ = lease.give_back(&self.nats).await;
                if let Ok(next) = Lease::take(&self.nats, &self.address).await {
                    self.directory.forget_owners().await;
                    *lock(&self.lease) = next;
                    tracing::info!("took a new lease");
                }
            }
        }
    }

    async fn keep_informed(self: Arc<Self>, app: Arc<App>) {
        loop {
            if self.directory.refresh().await.is_ok() {
                self.directory.tidy().await;
            }
            let holds = self.lease().holds();
            app.metrics.nodes.set(if holds { self.directory.nodes().len() as i64 } else { 0 });
            sleep(POLL).await;
        }
    }
}
