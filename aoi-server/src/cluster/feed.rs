//! The messages of one world's log, in order, as NATS stores them.

use std::time::Duration;

use async_nats::jetstream::consumer::DeliverPolicy;
use async_nats::jetstream::consumer::push::{Ordered, OrderedConfig};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::timeout;

use super::nats::{Nats, unreachable};
use crate::error::Result;

/// How long a feed may be silent before it compares itself with the end of the log.
const SILENCE: Duration = Duration::from_secs(1);

pub struct Feed<'a> {
    nats: &'a Nats,
    world: &'a str,
    /// The name of the consumer, which lives on one NATS server and dies with that server.
    consumer: String,
    messages: Ordered,
    /// The sequence of the last message that came.
    last: u64,
}

impl<'a> Feed<'a> {
    /// Starts with the first message after the sequence `last`.
    pub async fn open(nats: &'a Nats, world: &'a str, last: u64) -> Result<Self> {
        let config = OrderedConfig {
            deliver_subject: nats.client.new_inbox(),
            filter_subject: nats.logs.subject(world),
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: last + 1 },
            ..Default::default()
        };
        let consumer =
            nats.call(nats.logs.stream.create_consumer(config)).await?.map_err(unreachable)?;
        let name = consumer.cached_info().name.clone();
        let messages = nats.call(consumer.messages()).await?.map_err(unreachable)?;
        Ok(Self { nats, world, consumer: name, messages, last })
    }

    /// The next message with its sequence, or `None` after a silence.
    ///
    /// A dead consumer is as silent as an idle world. So if the log has gone on, a new consumer takes over.
    pub async fn next(&mut self) -> Option<(u64, Bytes)> {
        if let Ok(message) = timeout(SILENCE, self.receive()).await {
            return Some(message);
        }
        let end = self.nats.last(&self.nats.logs, self.world).await.ok()??.sequence;
        if end > self.last {
            // The message may have been written only just now.
            match timeout(SILENCE / 4, self.receive()).await {
                Ok(message) => return Some(message),
                Err(_) => *self = Self::open(self.nats, self.world, self.last).await.ok()?,
            }
        }
        None
    }

    async fn receive(&mut self) -> (u64, Bytes) {
        while let Some(next) = self.messages.next().await {
            if let Ok(message) = next
                && let Ok(info) = message.info()
                && info.stream_sequence > self.last
            {
                self.last = info.stream_sequence;
                return (self.last, message.payload.clone());
            }
        }
        std::future::pending().await
    }

    /// Spares NATS the wait until it finds that nobody listens.
    pub async fn close(self) {
        let _ = self.nats.call(self.nats.logs.stream.delete_consumer(&self.consumer)).await;
    }
}
