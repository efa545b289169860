//! A gateway's hold on a world: its observers, and the queue of its frames.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use aoi_formats::Id;
use parking_lot::Mutex;

use super::hosted::HostedWorld;
use super::queue::Subscription;
use crate::error::{Error, Result};
use crate::world::{Event, Format, Gateway, Resume, WorldState};

const MAX_OBSERVERS: usize = 100_000;

pub fn check_observer_count(count: usize) -> Result<()> {
    if count > MAX_OBSERVERS {
        return Err(Error::conflict(format!(
            "full: the limit is {MAX_OBSERVERS} chosen observers on one socket"
        )));
    }
    Ok(())
}

pub struct GatewayFeed {
    world: Arc<HostedWorld>,
    gateway: Arc<Mutex<Gateway>>,
    subscription: Subscription,
    /// The observers that were added while it was cut off.
    newcomers: BTreeSet<Id>,
}

async fn subscribe(
    world: &Arc<HostedWorld>,
    gateway: &Arc<Mutex<Gateway>>,
    more: Vec<Id>,
    resume: Option<Resume>,
) -> Result<Subscription> {
    let (host, gateway) = (world.clone(), gateway.clone());
    world.scan(move |state| Ok(host.streams.subscribe_gateway(state, gateway, more, resume))).await
}

impl GatewayFeed {
    pub async fn open(world: Arc<HostedWorld>, observers: Vec<Id>, format: Format) -> Result<Self> {
        let gateway = Arc::new(Mutex::new(Gateway::new(format)));
        let subscription = subscribe(&world, &gateway, observers, None).await?;
        Ok(Self { world, gateway, subscription, newcomers: BTreeSet::new() })
    }

    /// `None` once it has been cut off, and must [`restart`](Self::restart).
    pub async fn next(&mut self) -> Result<Option<Event>> {
        self.subscription.next().await
    }

    pub fn is_cut_off(&self) -> bool {
        self.subscription.is_drained()
    }

    pub fn waiting(&self) -> usize {
        self.subscription.waiting()
    }

    /// Goes on with a snapshot for every observer.
    pub async fn restart(&mut self) -> Result<()> {
        let (more, resume) = (std::mem::take(&mut self.newcomers), self.subscription.resume());
        self.subscription =
            subscribe(&self.world, &self.gateway, Vec::from_iter(more), resume).await?;
        Ok(())
    }

    /// Drops some observers, and then adds others.
    pub async fn observe(&mut self, drop: Vec<Id>, add: Vec<Id>) -> Result<()> {
        let (world, shared) = (self.world.clone(), self.gateway.clone());
        let mut newcomers = self.newcomers.clone();
        let change = move |state: &WorldState| {
            let mut gateway = shared.lock();
            drop.iter().for_each(|id| _ = newcomers.remove(id));
            let [dropped, added] = [&drop, &add].map(HashSet::<&Id>::from_iter);
            let lost = dropped.difference(&added).filter(|id| gateway.has(id)).count();
            let gained = added.iter().filter(|id| !gateway.has(id)).count();
            check_observer_count(gateway.observers().len() + newcomers.len() + gained - lost)?;
            drop.iter().for_each(|id| gateway.remove(id));
            std::mem::drop(gateway);
            if !add.is_empty() && !world.streams.add_observers(state, &shared, &add) {
                newcomers.extend(add);
            }
            Ok(newcomers)
        };
        self.newcomers = self.world.scan(change).await?;
        Ok(())
    }
}
