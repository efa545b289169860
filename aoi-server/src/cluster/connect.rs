//! Connecting to NATS, and making or checking the three streams.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Context, ensure};
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use async_nats::{Client, ConnectOptions, Event, ServerAddr, jetstream};
use percent_encoding::percent_decode_str;

use super::nats::{Nats, TIMEOUT, Table};
use crate::options::ClusterOptions;

/// Each stream's description, which names the version of all that is in it.
const FORMAT: &str = "aoi-server format 1";
/// NATS drops a lease this long after it got the last renewal.
const LEASE_TERM: Duration = Duration::from_secs(5);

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
