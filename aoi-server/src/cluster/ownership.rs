//! Which worlds this node holds: taking them over, and letting them go.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;

use super::directory::{Node, Owner};
use super::lease;
use super::log::{NatsLog, damaged};
use super::node::{Cluster, POLL};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, HostedWorld, blocking};
use crate::registry::{CreatePermit, Registry};
use crate::world::WorldState;

const LOADS_AT_ONCE: usize = 16;

pub enum Location {
    Here(Arc<HostedWorld>),
    /// It does not exist, and this node may make it.
    Vacant(CreatePermit),
    At(Node),
    /// Another node has it, and this is a copy.
    Copied(Arc<HostedWorld>),
    Nowhere,
}

/// What is known of the request for which a world's owner is sought.
#[derive(Clone, Copy)]
pub struct Lookup {
    /// It makes the world if there is none.
    pub creates: bool,
    /// Another node chose this one for it.
    pub relayed: bool,
    /// The directory has sent it to the wrong node once.
    pub is_retry: bool,
}

impl Cluster {
    pub(super) async fn locate(
        &self,
        registry: &Arc<Registry>,
        world: &str,
        lookup: Lookup,
    ) -> Result<Location> {
        if let Some(hosted) = registry.find(world).ok().filter(|hosted| hosted.is_current()) {
            return Ok(Location::Here(hosted));
        }
        let is_other = |node: &Node| node.id != self.lease().node;
        if let Owner::Alive(node) = self.directory.owner(world)
            && is_other(&node)
            && !lookup.relayed
            && !lookup.is_retry
        {
            return Ok(Location::At(node));
        }
        self.directory.refresh().await?;
        let node = match self.directory.owner(world) {
            Owner::NoSuchWorld if !lookup.creates => return Ok(Location::Nowhere),
            Owner::Alive(node) => Some(node),
            _ if lookup.relayed => None,
            _ => self.directory.lightest(),
        };
        match node.filter(is_other) {
            Some(_) if lookup.relayed => Err(Error::moved()),
            Some(node) => Ok(Location::At(node)),
            None => self.take_over(registry, world, lookup.creates).await,
        }
    }

    /// A copy of another node's world that has every acknowledged write, unless none can be had now.
    pub(super) async fn copy_of(
        self: &Arc<Self>,
        host: &Arc<Host>,
        world: &str,
    ) -> Option<Arc<HostedWorld>> {
        let lease = Some(self.lease()).filter(|lease| lease.holds())?;
        let (cluster, host) = (self.clone(), host.clone());
        let copy = self.copies.get(world, |copy, progress| {
            tokio::spawn(async move {
                host.metrics.copies.inc();
                let send_inputs = async {
                    if let Some(world) = copy.reach(0).await {
                        cluster.send_inputs(&world).await;
                    }
                };
                tokio::select! {
                    _ = copy.follow(&cluster.nats, lease, &host, &progress) => {}
                    () = send_inputs => {}
                    () = copy.idle() => {}
                }
                cluster.copies.remove(&copy);
                if let Some((world, _)) = progress.send_replace(None) {
                    world.evict().await;
                }
                host.metrics.copies.dec();
            });
        });
        copy.fresh(&self.nats).await
    }

    /// Becomes the world's owner, unless a living node is, and loads it.
    async fn take_over(
        &self,
        registry: &Arc<Registry>,
        world: &str,
        creates: bool,
    ) -> Result<Location> {
        let name_lock = self.name_locks.lock(world).await;
        let nats = &self.nats;
        let lease = self.lease();
        match registry.find(world) {
            Ok(hosted) if hosted.is_current() => return Ok(Location::Here(hosted)),
            Ok(hosted) => hosted.evict().await,
            Err(_) => {}
        }
        if !lease.holds() {
            return Err(Error::moved());
        }

        let entry = nats.last(&nats.owners, world).await?;
        let (mut revision, owner) = entry.map_or((0, Bytes::new()), |it| (it.sequence, it.payload));
        if owner.is_empty() && !creates {
            return Ok(Location::Nowhere);
        }
        if owner != lease.node {
            if !owner.is_empty() {
                lease::prove_gone(nats, &String::from_utf8_lossy(&owner)).await?;
            }
            revision =
                nats.append(&nats.owners, world, revision, lease.node.clone().into()).await?;
        }

        match NatsLog::take(nats.clone(), world, lease).await? {
            (log, Some(stored)) => {
                let (registry, world) = (registry.clone(), world.to_owned());
                blocking(move || {
                    let state = WorldState::load(&world, stored, &registry.host.limits)
                        .map_err(|error| damaged(&world, &error))?;
                    state.expect_players();
                    let hosted = registry.insert(state, Arc::new(log));
                    registry.host.metrics.worlds_taken.inc();
                    drop(name_lock);
                    Ok(Location::Here(hosted))
                })
                .await
            }
            (log, None) if creates => Ok(Location::Vacant(CreatePermit {
                log: Arc::new(log),
                _exclusive: Arc::new(name_lock),
            })),
            // It was deleted, or its making failed.
            (log, None) => {
                log.wipe().await;
                nats.append(&nats.owners, world, revision, Bytes::new())
                    .await
                    .map(|_| Location::Nowhere)
            }
        }
    }

    /// Drops the worlds that it may no longer serve, and loads those that it should.
    pub(super) async fn keep_worlds(self: Arc<Self>, registry: Arc<Registry>) {
        // Only a request tries these again.
        let unreadable = Mutex::new(HashSet::new());
        loop {
            tokio::time::sleep(POLL).await;
            for hosted in registry.all().iter().filter(|hosted| !hosted.is_current()) {
                hosted.evict().await;
            }
            let mut due = self.directory.share_of(&self.lease().node);
            unreadable.lock().retain(|world| due.contains(world) && registry.find(world).is_err());
            due.retain(|world| registry.find(world).is_err() && !unreadable.lock().contains(world));
            let (cluster, registry, unreadable) = (&self, &registry, &unreadable);
            let load = |world: String| async move {
                let outcome = cluster.take_over(registry, &world, false).await;
                if outcome.is_err_and(|error| error.kind == ErrorKind::Internal) {
                    unreadable.lock().insert(world);
                }
            };
            stream::iter(due).for_each_concurrent(LOADS_AT_ONCE, load).await;
        }
    }
}
