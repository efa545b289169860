//! Making or checking the cluster's streams.

use std::time::Duration;

use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind as Kind};
use async_nats::jetstream::stream::{Config, DiscardPolicy, Info};
use async_nats::jetstream::{self, ErrorCode};

use super::nats::{Nats, Table};
use crate::error::{Error, ErrorKind, Result};

/// Each stream's description, which names the version of all that is in it.
const FORMAT: &str = "aoi-server format 1";
/// NATS drops a lease this long after it got the last renewal.
const LEASE_TERM: Duration = Duration::from_secs(5);
/// Making a replicated stream waits for an election.
const CREATION_TIME: Duration = Duration::from_secs(5);
/// The logs' limit is halved from this until NATS grants it. It is no round number, so that it
/// leaves something of a limit that is.
const MOST_LOG_BYTES: i64 = 13 << 30;
const LEAST_BYTES: i64 = 1 << 10;

fn refusal_in(error: &CreateStreamError) -> Option<jetstream::Error> {
    if let Kind::JetStream(refusal) = error.kind() { Some(refusal) } else { None }
}

/// The codes for this differ with the limit, and with whether NATS is clustered.
fn lacks_room(refusal: &jetstream::Error) -> bool {
    let text = refusal.to_string();
    ["insufficient", "resource limits", "max bytes exceeds"].iter().any(|it| text.contains(it))
}

/// It is `Unavailable` if a later attempt may work.
fn failure(name: &str, error: &CreateStreamError) -> Error {
    let passing = [
        ErrorCode::CLUSTER_NOT_AVAILABLE,
        ErrorCode::CLUSTER_NO_PEERS,
        ErrorCode::STREAM_NAME_EXIST,
    ];
    let lasts =
        refusal_in(error).is_some_and(|it| lacks_room(&it) || !passing.contains(&it.error_code()));
    let kind = if lasts { ErrorKind::Invalid } else { ErrorKind::Unavailable };
    Error::new(kind, format!("cannot open the stream {name}; is JetStream on? {error}"))
}

impl Nats {
    /// Makes those that are missing.
    pub async fn open_tables(&self) -> Result<()> {
        self.check_connection()?;
        let bucket = |max_age| Config {
            max_messages_per_subject: 1,
            max_age,
            allow_rollup: true,
            deny_delete: true,
            ..Config::default()
        };
        self.open(&self.leases, bucket(LEASE_TERM), 64 << 10).await?;
        let logs = Config { max_bytes: MOST_LOG_BYTES, ..Config::default() };
        let mut logs = self.open(&self.logs, logs, MOST_LOG_BYTES).await?;
        if logs.config.max_bytes <= 0 {
            self.limit_logs(&mut logs).await;
        }
        self.open(&self.owners, bucket(Duration::ZERO), logs.config.max_bytes / 8).await.map(drop)
    }

    /// `bytes_if_required` is its limit in an account that wants one of every stream.
    async fn open(&self, table: &Table, config: Config, bytes_if_required: i64) -> Result<Info> {
        let mut config = Config {
            name: table.name.clone(),
            description: Some(FORMAT.into()),
            subjects: vec![format!("{}>", table.prefix)],
            num_replicas: self.replicas,
            discard: DiscardPolicy::New,
            ..config
        };
        self.check_replicas(&config)?;
        let mut patient = self.jetstream.clone();
        patient.set_timeout(CREATION_TIME);
        let stream = loop {
            let error = match patient.get_or_create_stream(config.clone()).await {
                Ok(stream) => break stream,
                Err(error) => error,
            };
            config.max_bytes = match refusal_in(&error) {
                Some(it) if it.error_code() == ErrorCode::STREAM_MAX_BYTES_REQUIRED => {
                    bytes_if_required.max(LEAST_BYTES)
                }
                Some(it) if lacks_room(&it) && config.max_bytes > LEAST_BYTES => {
                    config.max_bytes / 2
                }
                _ => return Err(failure(&table.name, &error)),
            };
        };
        self.check(&stream.cached_info().config, &config)?;
        Ok(stream.cached_info().clone())
    }

    /// Release 1 made the stream with no limit. One below its size would make NATS drop messages.
    async fn limit_logs(&self, logs: &mut Info) {
        let limits = (0..).map(|halvings| MOST_LOG_BYTES >> halvings);
        for max_bytes in limits.take_while(|&it| it > LEAST_BYTES + 2 * logs.state.bytes as i64) {
            if self
                .jetstream
                .update_stream(Config { max_bytes, ..logs.config.clone() })
                .await
                .is_ok()
            {
                logs.config.max_bytes = max_bytes;
                return;
            }
        }
        tracing::warn!(
            "give the stream {} a limit in bytes, or a full NATS stops reads",
            self.logs.name
        );
    }

    fn check(&self, found: &Config, wanted: &Config) -> Result<()> {
        let name = &wanted.name;
        if found.description != wanted.description {
            return Err(Error::invalid(format!(
                "the stream {name} is described as {:?}, and this release reads {FORMAT:?}",
                found.description.as_deref().unwrap_or_default()
            )));
        }
        if found.max_age != wanted.max_age {
            let age = wanted.max_age;
            return Err(Error::invalid(format!(
                "the stream {name} must have a max age of {age:?}"
            )));
        }
        if found.num_replicas != wanted.num_replicas {
            tracing::warn!(
                "the stream {name} keeps its {} replicas; --nats-replicas is for new ones",
                found.num_replicas
            );
        }
        self.check_replicas(found)
    }

    /// A replica of 2.9.10 that comes back from a crash may drop messages that were never purged.
    fn check_replicas(&self, config: &Config) -> Result<()> {
        if config.num_replicas > 1 && !self.client.is_server_compatible(2, 10, 0) {
            let version = self.client.server_info().version;
            return Err(Error::invalid(format!(
                "replicas need NATS 2.10 or later, and this is {version}"
            )));
        }
        Ok(())
    }
}
