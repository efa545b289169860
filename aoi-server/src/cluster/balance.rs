//! Handing worlds, one at a time, from the heaviest node to one that is much lighter.

use std::sync::Arc;
use std::time::Duration;

use super::directory::{Node, WORLD_WEIGHT};
use super::node::{Cluster, POLL};
use crate::error::{Error, Result};
use crate::host::HostedWorld;
use crate::registry::Registry;

/// How long it takes for a world's entities to show in both nodes' leases.
const SETTLING_TIME: Duration = Duration::from_secs(3);

impl Cluster {
    pub(super) async fn keep_balance(self: Arc<Self>, registry: Arc<Registry>) {
        loop {
            tokio::time::sleep(POLL).await;
            let Some((lightest, gap)) = self.directory.much_lighter_than(&self.lease().node) else {
                continue;
            };
            let weight = |world: &HostedWorld| WORLD_WEIGHT + world.status().entities;
            // A world as heavy as the gap would only turn it round.
            let narrows =
                |world: &Arc<HostedWorld>| world.is_current() && 3 * weight(world) <= 2 * gap;
            let best = registry
                .all()
                .into_iter()
                .filter(narrows)
                .max_by_key(|it| (!it.has_listeners(), weight(it)));
            let Some(world) = best else { continue };
            if self.hand_over(&world, &lightest).await.is_ok() {
                registry.host.metrics.worlds_handed_over.inc();
                let _ = self.directory.refresh().await;
            }
            if weight(&world) > 2 * WORLD_WEIGHT {
                tokio::time::sleep(SETTLING_TIME).await;
            }
        }
    }

    /// If it fails halfway, the world is still this node's, and is loaded again.
    async fn hand_over(&self, world: &HostedWorld, to: &Node) -> Result<()> {
        let (nats, _name_lock) = (&self.nats, self.name_locks.lock(&world.name).await);
        let entry = nats.last(&nats.owners, &world.name).await?;
        let is_ours = |owner: &[u8]| owner == self.lease().node.as_bytes() && world.is_current();
        let entry = entry.filter(|it| is_ours(&it.payload)).ok_or_else(Error::moved)?;
        world.evict().await;
        nats.append(&nats.owners, &world.name, entry.sequence, to.id.clone().into()).await.map(drop)
    }
}
