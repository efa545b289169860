//! The few JetStream calls that the cluster makes.
//!
//! Buckets are used as the streams that they are. That works from NATS 2.9 on, and gives leases,
//! owners and logs one compare-and-set.

use std::error::Error as _;
use std::fmt::{Display, Write};
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{RawMessageError, RawMessageErrorKind, Stream};
use async_nats::{Client, jetstream};
use bytes::Bytes;
use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};

pub const TIMEOUT: Duration = Duration::from_secs(2);

pub struct Nats {
    pub client: Client,
    pub jetstream: jetstream::Context,
    /// The cluster's name, which starts its subjects.
    pub name: String,
    /// How many copies NATS is to keep of a new stream.
    pub replicas: usize,
    pub leases: Table,
    pub owners: Table,
    pub logs: Table,
}

/// A stream with one subject for each key.
pub struct Table {
    pub name: String,
    pub stream: Stream<()>,
    pub prefix: String,
}

impl Table {
    pub fn subject(&self, key: &str) -> String {
        format!("{}{}", self.prefix, escape(key))
    }

    pub fn key(&self, message: &StreamMessage) -> String {
        let token = message.subject.strip_prefix(&self.prefix).unwrap_or_default();
        percent_decode_str(&token.replace('=', "%")).decode_utf8_lossy().into()
    }
}

/// Any text as one token of a subject, which is also a valid key.
pub fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut token, byte| {
        match byte {
            b'-' | b'_' => token.push(byte.into()),
            _ if byte.is_ascii_alphanumeric() => token.push(byte.into()),
            _ => drop(write!(token, "={byte:02X}")),
        }
        token
    })
}

pub fn unreachable(cause: impl Display) -> Error {
    Error::unavailable(format!("NATS does not answer: {cause}"))
}

impl Nats {
    pub fn check_connection(&self) -> Result<()> {
        match self.client.connection_state() {
            State::Connected => Ok(()),
            _ => Err(unreachable("there is no connection")),
        }
    }

    /// Fails at once without a connection, where the client would queue the call for later.
    pub async fn call<T>(&self, call: impl Future<Output = T>) -> Result<T> {
        self.check_connection()?;
        tokio::time::timeout(TIMEOUT, call).await.map_err(unreachable)
    }

    /// Adds a message if the key's last one has the sequence `last`, which is 0 for none, and
    /// returns its own. In a bucket, an empty one deletes the key.
    pub async fn append(&self, table: &Table, key: &str, last: u64, bytes: Bytes) -> Result<u64> {
        let mut message = PublishMessage::build().expected_last_subject_sequence(last);
        if bytes.is_empty() {
            message = message.header("KV-Operation", "DEL");
        }
        let send = async {
            self.jetstream.send_publish(table.subject(key), message.payload(bytes)).await?.await
        };
        self.call(send).await?.map(|ack| ack.sequence).map_err(|error| {
            let refusal =
                error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
            match (error.kind(), refusal) {
                (PublishErrorKind::WrongLastSequence, _) => Error::moved(),
                (_, Some(refusal)) if is_full(refusal) => Error::not_stored(refusal),
                _ => unreachable(error),
            }
        })
    }

    pub async fn last(&self, table: &Table, key: &str) -> Result<Option<StreamMessage>> {
        found(self.call(table.stream.get_last_raw_message_by_subject(&table.subject(key))).await?)
    }

    pub async fn get(&self, table: &Table, sequence: u64) -> Result<Option<StreamMessage>> {
        found(self.call(table.stream.get_raw_message(sequence)).await?)
    }

    /// The table's first message after the sequence `after`.
    pub async fn next(&self, table: &Table, after: u64) -> Result<Option<StreamMessage>> {
        let all = format!("{}>", table.prefix);
        found(self.call(table.stream.get_first_raw_message_by_subject(all, after + 1)).await?)
    }

    /// Drops the key's messages before the sequence `first`. A failure only leaves them for later.
    pub async fn purge(&self, table: &Table, key: &str, first: u64) {
        // Nothing is before 1, and some releases of NATS would take it to mean everything.
        if first > 1 {
            let purge = table.stream.purge().filter(table.subject(key)).sequence(first);
            let _ = self.call(purge.into_future()).await;
        }
    }
}

fn is_full(refusal: &jetstream::Error) -> bool {
    use jetstream::ErrorCode as Code;
    [
        Code::STREAM_STORE_FAILED,
        Code::ACCOUNT_RESOURCES_EXCEEDED,
        Code::INSUFFICIENT_RESOURCES,
        Code::STORAGE_RESOURCES_EXCEEDED,
    ]
    .contains(&refusal.error_code())
}

fn found(reply: Result<StreamMessage, RawMessageError>) -> Result<Option<StreamMessage>> {
    match reply {
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        reply => reply.map(Some).map_err(unreachable),
    }
}
