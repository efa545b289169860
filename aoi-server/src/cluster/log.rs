//! A world's records in JetStream: a subject of writes, each cut into messages that NATS takes.
//!
//! A write counts once its last part is there. Each message names the one before it, so a reader
//! knows that it has missed none.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::anyhow;
use bytes::Bytes;
use tokio::runtime::Handle;

use super::feed::Feed;
use super::lease::Lease;
use super::log_format::{Reader, encode, message, parts};
use super::nats::Nats;
use crate::error::{Error, Result};
use crate::store::{Log, Stored};

/// Short enough not to hold up a renewal of the lease behind it.
const PART_BYTES: usize = 256 << 10;
const HEADER_BYTES: usize = 256;

pub struct NatsLog {
    nats: Arc<Nats>,
    world: String,
    lease: Arc<Lease>,
    /// The sequence of the last message known to be stored. The world's lock orders its uses.
    last: AtomicU64,
    fenced: AtomicBool,
}

pub fn damaged(world: &str, error: &anyhow::Error) -> Error {
    Error::internal(format!(
        "the world {world} is damaged or unreadable, and was left as it is: {error:#}"
    ))
}

impl NatsLog {
    /// Fences every earlier writer, and then reads all that they wrote.
    pub async fn take(
        nats: Arc<Nats>,
        world: &str,
        lease: Arc<Lease>,
    ) -> Result<(Self, Option<Stored>)> {
        let last = nats.last(&nats.logs, world).await?.map_or(0, |message| message.sequence);
        let log =
            Self { nats, world: world.into(), lease, last: last.into(), fenced: false.into() };
        log.send(0, &[]).await?;
        let stored = log.read(last).await?;
        log.lease.check_generation(&log.nats).await?;
        Ok((log, stored))
    }

    async fn send(&self, marks: u8, part: &[u8]) -> Result<u64> {
        let (nats, last) = (&self.nats, self.last.load(Relaxed));
        let sequence =
            nats.append(&nats.logs, &self.world, last, message(marks, last, part)).await?;
        self.last.store(sequence, Relaxed);
        Ok(sequence)
    }

    /// Follows the chain back from the sequence `last`.
    async fn read(&self, last: u64) -> Result<Option<Stored>> {
        let (mut fetched, mut reader, mut wanted) = (HashMap::new(), Reader::default(), last);
        if last > 0 {
            // It only saves round trips, and a replica that has just come back may have holes.
            let _ = self.fetch_all(last, &mut fetched).await;
        }
        while wanted > 0 {
            let message = match fetched.remove(&wanted) {
                None => {
                    self.nats.get(&self.nats.logs, wanted).await?.map(|message| message.payload)
                }
                found => found,
            };
            let earlier =
                message.and_then(|message| reader.add(&message)).filter(|&it| it < wanted);
            wanted = earlier.ok_or_else(|| {
                damaged(&self.world, &anyhow!("NATS has lost or changed message {wanted}"))
            })?;
        }
        reader.finish().map_err(|error| damaged(&self.world, &error))
    }

    async fn fetch_all(&self, last: u64, fetched: &mut HashMap<u64, Bytes>) -> Result<()> {
        let mut feed = Feed::open(&self.nats, &self.world, 0).await?;
        while !fetched.contains_key(&last)
            && let Some((sequence, message)) = feed.next().await
        {
            fetched.insert(sequence, message);
        }
        feed.close().await;
        Ok(())
    }

    /// Removes every trace of a world that does not exist.
    pub async fn wipe(self) {
        self.nats.purge(&self.nats.logs, &self.world, self.last.into_inner() + 1).await;
    }

    async fn append(&self, first: u64, records: Vec<Vec<u8>>) -> Result<()> {
        let (nats, mut opened) = (&self.nats, None);
        let part_bytes =
            nats.client.max_payload().saturating_sub(HEADER_BYTES).clamp(1, PART_BYTES);
        let (deletes, write) = (records.is_empty(), encode(first, records));
        if !deletes {
            let headers = write.len().div_ceil(part_bytes) * HEADER_BYTES;
            self.lease.quota.reserve(nats, (write.len() + headers) as u64).await?;
        }
        for (marks, part) in parts(&write, part_bytes) {
            opened.get_or_insert(self.send(marks, part).await?);
        }
        if let (0, Some(opened)) = (first, opened) {
            let (nats, world) = (nats.clone(), self.world.clone());
            let purge = tokio::spawn(async move { nats.purge(&nats.logs, &world, opened).await });
            // Whoever deletes a world to make room expects to find it.
            if deletes {
                let _ = purge.await;
            }
        }
        Ok(())
    }
}

impl Log for NatsLog {
    /// A write that times out may be stored all the same. The next one is then fenced by it, and
    /// the world is loaded anew.
    fn write(&self, first: u64, records: Vec<Vec<u8>>) -> Result<()> {
        let outcome = Handle::current().block_on(self.append(first, records));
        self.fenced.fetch_or(outcome.as_ref().is_err_and(Error::is_moved), Relaxed);
        outcome
    }

    fn is_current(&self) -> bool {
        self.lease.holds() && !self.fenced.load(Relaxed)
    }

    fn generation(&self) -> u32 {
        self.lease.generation
    }
}
