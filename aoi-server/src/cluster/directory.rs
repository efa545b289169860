//! This node's copy of who is alive and who owns what. It steers requests, and tells which worlds exist.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::TryFutureExt;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::lease::LeaseValue;
use super::nats::Nats;
use crate::error::Result;

/// In a node's load, a world counts as this many entities besides its own.
pub const WORLD_WEIGHT: usize = 1_000;
/// How long the tombstone of a deleted world stays. A node that lags more has lost its lease.
const TOMBSTONE_LIFE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Node {
    pub id: String,
    pub lease: LeaseValue,
    /// Fires when its lease is found to have ended.
    pub gone: CancellationToken,
}

pub enum Owner {
    NoSuchWorld,
    Gone,
    Alive(Node),
}

pub struct Directory {
    nats: Arc<Nats>,
    known: Mutex<Known>,
    /// Held while reading from NATS.
    reading: tokio::sync::Mutex<Reading>,
}

#[derive(Default)]
struct Known {
    nodes: BTreeMap<String, Node>,
    /// From world to node.
    owners: BTreeMap<String, String>,
    /// When each tombstone of a deleted world was read, its world and its sequence.
    tombstones: VecDeque<(Instant, String, u64)>,
}

#[derive(Default)]
struct Reading {
    /// The last sequence read of the owners.
    cursor: u64,
    /// When the last reading began, and how it ended.
    last: Option<(Instant, Result<()>)>,
}

impl Known {
    fn loads(&self) -> BTreeMap<&str, usize> {
        let mut loads: BTreeMap<_, _> =
            self.nodes.values().map(|node| (&*node.id, node.lease.entities)).collect();
        for owner in self.owners.values() {
            loads.entry(owner).and_modify(|load| *load += WORLD_WEIGHT);
        }
        loads
    }
}

impl Directory {
    pub fn new(nats: Arc<Nats>) -> Self {
        Self { nats, known: Mutex::default(), reading: Default::default() }
    }

    /// Learns all that happened before the call. Callers that wait together share one reading.
    pub async fn refresh(&self) -> Result<()> {
        let (asked, mut reading) = (Instant::now(), self.reading.lock().await);
        if let Some((_, outcome)) = reading.last.as_ref().filter(|(began, _)| *began > asked) {
            return outcome.clone();
        }
        let began = Instant::now();
        // Owners come first, so that each one's lease, taken earlier, is seen too.
        let outcome = self.read_owners(&mut reading.cursor).and_then(|()| self.read_nodes()).await;
        reading.last.insert((began, outcome)).1.clone()
    }

    /// Others see the owners only once all are read, since a world that is missing would seem not to exist.
    async fn read_owners(&self, cursor: &mut u64) -> Result<()> {
        let (mut news, mut last) = (Vec::new(), *cursor);
        while let Some(message) = self.nats.next(&self.nats.owners, last).await? {
            last = message.sequence;
            news.push(message);
        }
        let mut known = self.known.lock();
        if std::mem::replace(cursor, last) == 0 {
            known.owners.clear();
        }
        for message in news {
            let world = self.nats.owners.key(&message);
            if message.payload.is_empty() {
                known.owners.remove(&world);
                known.tombstones.push_back((Instant::now(), world, message.sequence));
            } else {
                known.owners.insert(world, String::from_utf8_lossy(&message.payload).into());
            }
        }
        Ok(())
    }

    async fn read_nodes(&self) -> Result<()> {
        let (mut leases, mut cursor) = (BTreeMap::new(), 0);
        while let Some(message) = self.nats.next(&self.nats.leases, cursor).await? {
            leases.insert(
                self.nats.leases.key(&message),
                serde_json::from_slice(&message.payload).ok(),
            );
            cursor = message.sequence;
        }
        let nodes = &mut self.known.lock().nodes;
        let mut before = std::mem::take(nodes);
        for (id, lease) in leases.into_iter().filter_map(|(id, lease)| Some((id, lease?))) {
            let gone = before.remove(&id).map(|node| node.gone).unwrap_or_default();
            nodes.insert(id.clone(), Node { id, lease, gone });
        }
        before.values().for_each(|node| node.gone.cancel());
        Ok(())
    }

    /// Makes the next reading start over, for a node that may have missed tombstones.
    pub async fn start_over(&self) {
        *self.reading.lock().await = Reading::default();
    }

    /// Drops old tombstones from NATS, so that worlds which come and go leave nothing behind.
    pub async fn purge_tombstones(&self) {
        let old = |(read, ..): &(Instant, _, _)| read.elapsed() > TOMBSTONE_LIFE;
        let tombstones: Vec<_> = {
            let tombstones = &mut self.known.lock().tombstones;
            tombstones.drain(..tombstones.partition_point(old).min(256)).collect()
        };
        for (_, world, sequence) in tombstones {
            self.nats.purge(&self.nats.owners, &world, sequence + 1).await;
        }
    }

    pub fn nodes(&self) -> Vec<Node> {
        self.known.lock().nodes.values().cloned().collect()
    }

    pub fn worlds(&self) -> Vec<String> {
        self.known.lock().owners.keys().cloned().collect()
    }

    pub fn owner(&self, world: &str) -> Owner {
        let known = self.known.lock();
        let alive = |id| known.nodes.get(id).cloned().map_or(Owner::Gone, Owner::Alive);
        known.owners.get(world).map_or(Owner::NoSuchWorld, alive)
    }

    pub fn lightest(&self) -> Option<Node> {
        let known = self.known.lock();
        known
            .loads()
            .into_iter()
            .min_by_key(|&(_, load)| load)
            .map(|(id, _)| known.nodes[id].clone())
    }

    /// If `node` is the heaviest, and the lightest has under four fifths of its load: that one, and
    /// the gap between them. Worlds with no owner are dealt out first.
    pub fn much_lighter_than(&self, node: &str) -> Option<(Node, usize)> {
        let known = self.known.lock();
        let loads = known.loads();
        let (&heaviest, &most) = loads.iter().max_by_key(|(_, load)| **load)?;
        let (&lightest, &least) = loads.iter().min_by_key(|(_, load)| **load)?;
        let is_settled = || known.owners.values().all(|owner| known.nodes.contains_key(owner));
        (heaviest == node && 5 * least < 4 * most && is_settled())
            .then(|| (known.nodes[lightest].clone(), most - least))
    }

    /// The worlds that `node` should have: its own, and its share of those whose owner is gone.
    /// Every node deals those out alike, each to the lightest.
    pub fn share_of(&self, node: &str) -> Vec<String> {
        let known = self.known.lock();
        let mut loads = known.loads();
        let mut deal = || {
            let (id, load) = loads.iter_mut().min_by_key(|(_, load)| **load)?;
            *load += WORLD_WEIGHT;
            Some(*id)
        };
        let is_share = |(_, owner): &(_, &String)| {
            if known.nodes.contains_key(*owner) { *owner == node } else { deal() == Some(node) }
        };
        known.owners.iter().filter(is_share).map(|(world, _)| world.clone()).collect()
    }

    /// Whether `node` still has worlds, and there is anyone to take them.
    pub fn awaits_takeover(&self, node: &str) -> bool {
        let known = self.known.lock();
        !known.nodes.is_empty() && known.owners.values().any(|owner| owner == node)
    }
}
