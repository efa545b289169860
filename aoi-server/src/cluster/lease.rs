//! A node's lease: a key that NATS drops unless it is renewed. It covers all the node's worlds.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::nats::Nats;
use super::quota::Quota;
use crate::error::{Error, Result};

/// A node trusts its lease this long after it sent a renewal. NATS keeps it half a second longer,
/// which allows for clocks that differ.
const TRUST: Duration = Duration::from_millis(4_500);
pub const RENEWAL: Duration = Duration::from_millis(800);

/// The value of a lease.
#[derive(Clone, Serialize, Deserialize)]
pub struct LeaseValue {
    pub address: String,
    pub entities: usize,
}

pub struct Lease {
    /// Its key, which is never used again.
    pub node: String,
    /// That of NATS when it was taken. It ends with that.
    pub generation: u32,
    /// What this node may still write to the logs.
    pub quota: Quota,
    address: String,
    /// `None` once it has ended.
    renewed: Mutex<Option<Moment>>,
}

/// By both clocks, since one stops while the machine sleeps and the other can be set back.
#[derive(Clone, Copy)]
struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }
}

impl Lease {
    /// Makes the streams first, if NATS lacks them.
    pub async fn take(nats: &Nats, address: &str) -> Result<Arc<Self>> {
        nats.open_tables().await?;
        let lease = Self {
            node: format!("{:016x}", getrandom::u64().map_err(Error::internal)?),
            generation: nats.join_generation().await?,
            quota: Quota::default(),
            address: address.into(),
            renewed: Mutex::new(Some(Moment::now())),
        };
        lease.write(nats, 0, 0).await.map(|()| Arc::new(lease))
    }

    pub fn holds(&self) -> bool {
        self.renewed.lock().is_some_and(|Moment(steady, wall)| {
            steady.elapsed().max(wall.elapsed().unwrap_or_default()) < TRUST
        })
    }

    /// Stops trusting it for good. Returns whether that is news.
    pub fn end(&self) -> bool {
        self.renewed.lock().take().is_some()
    }

    /// Ends it if NATS has been restarted. All that was loaded under it may then be ahead of the store.
    pub async fn check_generation(&self, nats: &Nats) -> Result<()> {
        if nats.generation().await? == Some(self.generation) {
            return Ok(());
        }
        if self.end() {
            tracing::warn!("NATS was restarted; worlds are loaded again, each in a new epoch");
        }
        Err(Error::moved())
    }

    /// It reads the revision first, since a renewal that timed out may have been stored.
    pub async fn renew(&self, nats: &Nats, entities: usize) -> Result<()> {
        let revision = live_revision(nats, &self.node).await?.ok_or_else(Error::moved)?;
        self.write(nats, revision, entities).await
    }

    /// After [`end`](Self::end), spares the other nodes the wait for its term.
    pub async fn give_back(&self, nats: &Nats) -> Result<()> {
        while let Some(revision) = live_revision(nats, &self.node).await? {
            match nats.append(&nats.leases, &self.node, revision, Bytes::new()).await {
                Err(error) if !error.is_moved() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    async fn write(&self, nats: &Nats, revision: u64, entities: usize) -> Result<()> {
        self.renewed.lock().ok_or_else(Error::moved)?;
        let value = serde_json::to_vec(&LeaseValue { address: self.address.clone(), entities });
        let sent = Moment::now();
        nats.append(&nats.leases, &self.node, revision, value.map_err(Error::internal)?.into())
            .await?;
        self.renewed.lock().iter_mut().for_each(|renewed| *renewed = sent);
        Ok(())
    }
}

/// The revision of the node's lease, if it has one.
async fn live_revision(nats: &Nats, node: &str) -> Result<Option<u64>> {
    let last = nats.last(&nats.leases, node).await?;
    Ok(last.filter(|message| !message.payload.is_empty()).map(|message| message.sequence))
}

/// Succeeds only if `node` has lost its lease. A read could come from a replica that was cut off,
/// so it takes a deletion, which all have agreed on.
pub async fn prove_gone(nats: &Nats, node: &str) -> Result<()> {
    if nats.last(&nats.leases, node).await?.is_none() {
        match nats.append(&nats.leases, node, 0, Bytes::new()).await {
            Err(error) if !error.is_moved() => return Err(error),
            _ => {}
        }
    }
    let last = nats.last(&nats.leases, node).await?;
    last.filter(|message| message.payload.is_empty()).map(drop).ok_or_else(Error::moved)
}
