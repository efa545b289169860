//! The connection, the three streams, and the few JetStream calls that the cluster makes.
//!
//! Buckets are used as the streams that they are. That works from NATS 2.9 on, and gives leases,
//! owners and logs one compare-and-set.

use std::error::Error as _;
use std::fmt::{Display, Write};
use std::time::Duration;

use anyhow::{Context, ensure};
use async_nats::connection::State;
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{
    Config, DiscardPolicy, RawMessageError, RawMessageErrorKind, Stream,
};
use async_nats::{Client, ConnectOptions, Event, ServerAddr, jetstream};
use bytes::Bytes;
use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};
use crate::options::ClusterOptions;

/// Each stream's description, which names the version of all that is in it.
const FORMAT: &str = "aoi-server format 1";
/// NATS drops a lease this long after it got the last renewal.
const LEASE_TERM: Duration = Duration::from_secs(5);
pub const TIMEOUT: Duration = Duration::from_secs(2);

pub struct Nats {
    pub client: Client,
    jetstream: jetstream::Context,
    /// The cluster's name, which starts its subjects.
    pub name: String,
    pub leases: Table,
    pub owners: Table,
    pub logs: Table,
}

/// A stream with one subject for each key.
pub struct Table {
    pub stream: Stream,
    prefix: String,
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
    pub async fn connect(options: &ClusterOptions) -> anyhow::Result<Self> {
        let client = dial(options).await?;
        let (mut jetstream, name) = (jetstream::new(client.clone()), &options.cluster);
        // Making a replicated stream waits for an election.
        jetstream.set_timeout(10 * TIMEOUT);
        let table = |stream: String, prefix: String, config: Config| {
            let config = Config {
                name: stream,
                description: Some(FORMAT.into()),
                subjects: vec![format!("{prefix}>")],
                num_replicas: options.nats_replicas,
                discard: DiscardPolicy::New,
                ..config
            };
            open(&client, &jetstream, config, prefix)
        };
        let bucket = |role: &str, max_age| {
            let config = Config {
                max_messages_per_subject: 1,
                max_age,
                allow_rollup: true,
                deny_delete: true,
                ..Config::default()
            };
            table(format!("KV_{name}_{role}"), format!("$KV.{name}_{role}."), config)
        };
        let (leases, owners) =
            (bucket("leases", LEASE_TERM).await?, bucket("owners", Duration::ZERO).await?);
        let logs =
            table(format!("{name}_logs"), format!("{name}.logs."), Config::default()).await?;
        jetstream.set_timeout(TIMEOUT);
        Ok(Self { client, jetstream, name: name.clone(), leases, owners, logs })
    }

    /// Fails at once without a connection, where the client would queue the call for later.
    pub async fn call<T>(&self, call: impl Future<Output = T>) -> Result<T> {
        if self.client.connection_state() != State::Connected {
            return Err(unreachable("there is no connection"));
        }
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

/// No error repeats a URL, which may hold a password.
async fn dial(options: &ClusterOptions) -> anyhow::Result<Client> {
    let urls = options.nats.iter().map(|url| url.parse::<ServerAddr>().ok());
    let servers: Vec<_> =
        urls.collect::<Option<_>>().context("--nats expects URLs such as nats://127.0.0.1:4222")?;
    let mut dialer = ConnectOptions::new()
        .name("aoi-server")
        .ping_interval(TIMEOUT)
        .connection_timeout(TIMEOUT)
        .reconnect_delay_callback(|attempts| Duration::from_millis(50 * attempts.min(10) as u64))
        .event_callback(async |event| match event {
            Event::Connected => tracing::info!("connected to NATS"),
            Event::Disconnected => tracing::warn!("lost NATS; writes are refused until it is back"),
            Event::ServerError(error) => tracing::warn!("NATS says: {error}"),
            _ => {}
        });
    let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    dialer = match (servers[0].username(), servers[0].password()) {
        (Some(user), Some(password)) => dialer.user_and_password(plain(user), plain(password)),
        (Some(token), None) => dialer.token(plain(token)),
        _ => dialer,
    };
    if let Some(path) = &options.nats_creds {
        dialer = dialer
            .credentials_file(path)
            .await
            .with_context(|| format!("cannot use --nats-creds {}", path.display()))?;
    }
    if let Some(path) = &options.nats_ca {
        dialer = dialer.add_root_certificates(path.clone()).require_tls(true);
    }
    let place = format!("{}:{}", servers[0].host(), servers[0].port());
    dialer
        .connect(servers)
        .await
        .map_err(|error| anyhow::anyhow!("cannot connect to NATS at {place}: {error}"))
}

async fn open(
    client: &Client,
    patient: &jetstream::Context,
    config: Config,
    prefix: String,
) -> anyhow::Result<Table> {
    let name = config.name.clone();
    let failed = |error: &dyn Display| {
        anyhow::anyhow!("cannot open the stream {name}; is JetStream on? {error}")
    };
    // A replica of 2.9.10 that comes back from a crash may drop messages that were never purged.
    let check_replicas = |config: &Config| {
        ensure!(
            config.num_replicas == 1 || client.is_server_compatible(2, 10, 0),
            "replicas need NATS 2.10 or later, and this is {}",
            client.server_info().version
        );
        Ok(())
    };
    check_replicas(&config)?;
    patient.get_or_create_stream(config.clone()).await.map_err(|error| failed(&error))?;
    let stream =
        jetstream::new(client.clone()).get_stream(&name).await.map_err(|error| failed(&error))?;
    let found = &stream.cached_info().config;
    ensure!(
        found.description == config.description,
        "the stream {name} is described as {:?}, and this release reads {FORMAT:?}",
        found.description.as_deref().unwrap_or_default()
    );
    ensure!(
        found.max_age == config.max_age,
        "the stream {name} must have a max age of {:?}",
        config.max_age
    );
    check_replicas(found)?;
    if found.num_replicas != config.num_replicas {
        tracing::warn!(
            "the stream {name} keeps its {} replicas; --nats-replicas is for new ones",
            found.num_replicas
        );
    }
    Ok(Table { stream, prefix })
}
