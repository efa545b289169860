//! Connecting to NATS.

use std::time::Duration;

use anyhow::{Context, ensure};
use async_nats::{Client, ConnectOptions, Event, ServerAddr, jetstream};
use percent_encoding::percent_decode_str;

use super::nats::{Nats, TIMEOUT, Table};
use crate::options::ClusterOptions;

impl Nats {
    /// The streams may not exist yet.
    pub async fn connect(options: &ClusterOptions) -> anyhow::Result<Self> {
        let client = dial(options).await?;
        let server = client.server_info();
        ensure!(
            server.jetstream || server.cluster.is_some(),
            "is JetStream on? NATS says that it is not"
        );
        let (mut jetstream, name) = (jetstream::new(client.clone()), options.cluster.clone());
        jetstream.set_timeout(TIMEOUT);
        let table = async |name: String, prefix| {
            anyhow::Ok(Table { stream: jetstream.get_stream_no_info(&name).await?, name, prefix })
        };
        let bucket = |role: &str| table(format!("KV_{name}_{role}"), format!("$KV.{name}_{role}."));
        let (leases, owners) = (bucket("leases").await?, bucket("owners").await?);
        let logs = table(format!("{name}_logs"), format!("{name}.logs.")).await?;
        Ok(Self { client, jetstream, name, replicas: options.nats_replicas, leases, owners, logs })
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
    if let Some((certificate, key)) = options.nats_cert.clone().zip(options.nats_key.clone()) {
        dialer = dialer.add_client_certificate(certificate, key).require_tls(true);
    }
    if options.nats_tls_first {
        dialer = dialer.tls_first();
    }
    let place = format!("{}:{}", servers[0].host(), servers[0].port());
    dialer
        .connect(servers)
        .await
        .map_err(|error| anyhow::anyhow!("cannot connect to NATS at {place}: {error}"))
}
