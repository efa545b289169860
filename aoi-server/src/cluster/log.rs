//! A world's records in JetStream: a subject of writes, each cut into messages that NATS takes.
//!
//! A write counts once its last part is there. Each message names the one before it, so a reader
//! knows that it has missed none. `docs/formats.md` gives the bytes.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use anyhow::{Context, anyhow, ensure};
use async_nats::jetstream::consumer::push::OrderedConfig;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::runtime::Handle;

use super::lease::Lease;
use super::nats::{Nats, unreachable};
use crate::error::{Error, Result};
use crate::store::{Log, Stored};

/// In a message's first byte. A fence has neither.
const OPENS: u8 = 1;
const CLOSES: u8 = 2;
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
        Ok((log, stored))
    }

    async fn send(&self, marks: u8, part: &[u8]) -> Result<u64> {
        let (nats, last) = (&self.nats, self.last.load(Relaxed));
        let message = [&[marks][..], &last.to_le_bytes(), part].concat();
        let sequence = nats.append(&nats.logs, &self.world, last, message.into()).await?;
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
        let (nats, logs) = (&self.nats, &self.nats.logs);
        let config = OrderedConfig {
            deliver_subject: nats.client.new_inbox(),
            filter_subject: logs.subject(&self.world),
            ..Default::default()
        };
        let consumer =
            nats.call(logs.stream.create_consumer(config)).await?.map_err(unreachable)?;
        let name = consumer.cached_info().name.clone();
        let mut messages = nats.call(consumer.messages()).await?.map_err(unreachable)?;
        while let Some(Ok(message)) = nats.call(messages.next()).await? {
            let sequence = message.info().map_err(unreachable)?.stream_sequence;
            fetched.insert(sequence, message.payload.clone());
            if sequence >= last {
                break;
            }
        }
        nats.call(logs.stream.delete_consumer(&name)).await.map(drop)
    }

    /// Removes every trace of a world that does not exist.
    pub async fn wipe(self) {
        self.nats.purge(&self.nats.logs, &self.world, self.last.into_inner() + 1).await;
    }

    async fn append(&self, first: u64, records: Vec<Vec<u8>>) -> Result<()> {
        let (nats, mut opened) = (&self.nats, None);
        let part_bytes =
            nats.client.max_payload().saturating_sub(HEADER_BYTES).clamp(1, PART_BYTES);
        for (marks, part) in parts(&encode(first, records), part_bytes) {
            opened.get_or_insert(self.send(marks, part).await?);
        }
        if let (0, Some(opened)) = (first, opened) {
            let (nats, world) = (nats.clone(), self.world.clone());
            tokio::spawn(async move { nats.purge(&nats.logs, &world, opened).await });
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
}

fn encode(first: u64, records: Vec<Vec<u8>>) -> Vec<u8> {
    let mut bytes = first.to_le_bytes().to_vec();
    for record in records {
        bytes.extend((record.len() as u64).to_le_bytes());
        bytes.extend(record);
    }
    bytes
}

fn parts(write: &[u8], part_bytes: usize) -> impl Iterator<Item = (u8, &[u8])> {
    let last = write.len().div_ceil(part_bytes) - 1;
    let marks = move |index| (OPENS * u8::from(index == 0)) | (CLOSES * u8::from(index == last));
    write.chunks(part_bytes).enumerate().map(move |(index, part)| (marks(index), part))
}

/// Takes messages from the last to the first, and keeps the writes that are whole.
#[derive(Default)]
struct Reader {
    writes: Vec<Vec<u8>>,
    /// Of a write whose end it has seen.
    parts: Option<Vec<Bytes>>,
}

impl Reader {
    /// Returns the sequence of the message that it needs next, or 0 once it has an image.
    fn add(&mut self, message: &Bytes) -> Option<u64> {
        let (&[marks, ref earlier @ ..], part) = message.split_first_chunk::<9>()?;
        if marks & CLOSES != 0 {
            self.parts = Some(Vec::new());
        }
        self.parts.iter_mut().for_each(|parts| parts.push(message.slice_ref(part)));
        if let Some(mut parts) = self.parts.take_if(|_| marks & OPENS != 0) {
            parts.reverse();
            self.writes.push(parts.concat());
        }
        let has_image = self.writes.last().is_some_and(|write| write.starts_with(&[0; 8]));
        Some(if has_image { 0 } else { u64::from_le_bytes(*earlier) })
    }

    fn finish(self) -> anyhow::Result<Option<Stored>> {
        fn number(bytes: &mut &[u8]) -> anyhow::Result<usize> {
            let (number, rest) = bytes.split_first_chunk().context("a write is cut short")?;
            *bytes = rest;
            Ok(u64::from_le_bytes(*number).try_into()?)
        }
        let mut records = Vec::new();
        for write in self.writes.iter().rev() {
            let mut rest = &write[..];
            let first = number(&mut rest)?;
            ensure!(first == records.len(), "record {first} follows {} others", records.len());
            while !rest.is_empty() {
                let len = number(&mut rest)?;
                records.push(rest.split_off(..len).context("a record is cut short")?.to_vec());
            }
        }
        Ok(Stored::from_records(records))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(first: u64, records: &[&str]) -> Vec<Vec<u8>> {
        let write = encode(first, records.iter().map(|&record| record.into()).collect());
        parts(&write, 5)
            .map(|(marks, part)| [&[marks, 1, 0, 0, 0, 0, 0, 0, 0], part].concat())
            .collect()
    }

    fn read(messages: &[&[Vec<u8>]]) -> anyhow::Result<Vec<String>> {
        let mut reader = Reader::default();
        messages.concat().into_iter().rev().find(|it| reader.add(&it.to_vec().into()) == Some(0));
        let records =
            reader.finish()?.into_iter().flat_map(|it| [it.image].into_iter().chain(it.commands));
        Ok(records.map(|record| String::from_utf8(record).unwrap()).collect())
    }

    #[test]
    fn a_write_that_stops_at_any_part_is_left_out() {
        let (image, torn, next) =
            (write(0, &["image", "a"]), write(0, &["lost"]), write(2, &["b"]));
        for len in 0..torn.len() {
            assert_eq!(
                read(&[&image, &torn[..len], &[vec![0, 1, 0, 0, 0, 0, 0, 0, 0]], &next]).unwrap(),
                ["image", "a", "b"]
            );
        }
    }

    #[test]
    fn a_purge_may_stop_anywhere_before_an_image() {
        let old = [write(0, &["old"]), write(1, &["a"]), write(2, &["b"])].concat();
        for start in 0..old.len() {
            assert_eq!(read(&[&old[start..], &write(0, &["new"])]).unwrap(), ["new"]);
            assert!(read(&[&old[start..], &write(0, &[])]).unwrap().is_empty());
        }
    }

    #[test]
    fn a_gap_is_damage() {
        assert!(read(&[&write(0, &["image"]), &write(2, &["b"])]).is_err());
        assert!(read(&[&write(1, &["a"])]).is_err());
    }

    #[test]
    fn format_1_stays_readable() {
        let message =
            b"\x03\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0im\x01\0\0\0\0\0\0\0c".to_vec();
        assert_eq!(read(&[&[message]]).unwrap(), ["im", "c"]);
    }
}
