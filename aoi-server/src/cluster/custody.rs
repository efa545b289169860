//! Which worlds this node holds: taking them over, and letting them go.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use tokio::sync::OwnedMutexGuard;

use super::directory::{Node, Owner};
use super::log::NatsLog;
use super::{Cluster, POLL, lease};
use crate::app::{App, Charter, blocking, lock};
use crate::handle::Handle;
use crate::problem::{Outcome, Problem};
use crate::room::Room;

const LOADS_AT_ONCE: usize = 16;

/// Locks by a world's name, held while it comes or goes. Some names share one.
pub struct Desks {
    locks: [Arc<tokio::sync::Mutex<()>>; 512],
    hasher: RandomState,
}

impl Desks {
    pub fn new() -> Self {
        Self { locks: std::array::from_fn(|_| Arc::default()), hasher: RandomState::new() }
    }

    async fn lock(&self, world: &str) -> OwnedMutexGuard<()> {
        self.locks[self.hasher.hash_one(world) as usize % self.locks.len()]
            .clone()
            .lock_owned()
            .await
    }
}

pub enum Place {
    Here(Arc<Handle>),
    /// It does not exist, and this node may make it.
    Vacant(Charter),
    At(Node),
    Nowhere,
}

/// What is known of a request.
#[derive(Clone, Copy)]
pub struct Errand {
    /// It makes the world if there is none.
    pub founds: bool,
    /// Another node chose this one for it.
    pub relayed: bool,
    /// The directory has misled it once.
    pub misled: bool,
}

pub fn damaged(world: &str, error: &anyhow::Error) -> Problem {
    Problem::internal(format!(
        "the world {world} is damaged or unreadable, and was left as it is: {error:#}"
    ))
}

impl Cluster {
    pub(super) async fn locate(
        &self,
        app: &Arc<App>,
        world: &str,
        errand: Errand,
    ) -> Outcome<Place> {
        if let Some(handle) = app.find(world).ok().filter(|handle| handle.is_current()) {
            return Ok(Place::Here(handle));
        }
        let is_other = |node: &Node| node.id != self.lease().node;
        if let Owner::Alive(node) = self.directory.owner(world)
            && is_other(&node)
            && !errand.relayed
            && !errand.misled
        {
            return Ok(Place::At(node));
        }
        self.directory.refresh().await?;
        let node = match self.directory.owner(world) {
            Owner::NoSuchWorld if !errand.founds => return Ok(Place::Nowhere),
            Owner::Alive(node) => Some(node),
            _ if errand.relayed => None,
            _ => self.directory.lightest(),
        };
        match node.filter(is_other) {
            Some(_) if errand.relayed => Err(Problem::moved()),
            Some(node) => Ok(Place::At(node)),
            None => self.adopt(app, world, errand.founds).await,
        }
    }

    /// Becomes the world's owner, unless a living node is, and loads it.
    async fn adopt(&self, app: &Arc<App>, world: &str, founds: bool) -> Outcome<Place> {
        let (desk, nats, lease) = (self.desks.lock(world).await, &self.nats, self.lease());
        match app.find(world) {
            Ok(handle) if handle.is_current() => return Ok(Place::Here(handle)),
            Ok(handle) => handle.evict().await,
            Err(_) => {}
        }
        if !lease.holds() {
            return Err(Problem::moved());
        }

        let entry = nats.last(&nats.owners, world).await?;
        let (mut revision, owner) = entry.map_or((0, Bytes::new()), |it| (it.sequence, it.payload));
        if owner.is_empty() && !founds {
            return Ok(Place::Nowhere);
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
                let (app, world) = (app.clone(), world.to_owned());
                blocking(move || {
                    let room = Room::load(&world, stored, &app.options.limits)
                        .map_err(|error| damaged(&world, &error))?;
                    let handle = app.list(room.kept_in(Arc::new(log)));
                    app.metrics.worlds_taken.inc();
                    drop(desk);
                    Ok(Place::Here(handle))
                })
                .await
            }
            (log, None) if founds => {
                Ok(Place::Vacant(Charter { log: Arc::new(log), _exclusive: Arc::new(desk) }))
            }
            // It was deleted, or its making failed.
            (log, None) => {
                log.wipe().await;
                nats.append(&nats.owners, world, revision, Bytes::new())
                    .await
                    .map(|_| Place::Nowhere)
            }
        }
    }

    /// Drops the worlds that it may no longer serve, and loads those that it should.
    pub(super) async fn keep_worlds(self: Arc<Self>, app: Arc<App>) {
        // Only a request tries these again.
        let unreadable = Mutex::new(HashSet::new());
        loop {
            tokio::time::sleep(POLL).await;
            for handle in app.all().iter().filter(|handle| !handle.is_current()) {
                handle.evict().await;
            }
            let mut due = self.directory.share_of(&self.lease().node);
            lock(&unreadable).retain(|world| due.contains(world) && app.find(world).is_err());
            due.retain(|world| app.find(world).is_err() && !lock(&unreadable).contains(world));
            let (cluster, app, unreadable) = (&self, &app, &unreadable);
            let load = |world: String| async move {
                let outcome = cluster.adopt(app, &world, false).await;
                if outcome.is_err_and(|problem| problem.status == StatusCode::INTERNAL_SERVER_ERROR)
                {
                    lock(unreadable).insert(world);
                }
            };
            stream::iter(due).for_each_concurrent(LOADS_AT_ONCE, load).await;
        }
    }
}
