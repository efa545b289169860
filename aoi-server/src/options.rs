//! The command line, and its equivalents in the environment.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use aoi_formats::{Completions, SourceOptions};
use clap::builder::BoolishValueParser;
use tracing::level_filters::LevelFilter;

use crate::limits::{Limits, up_to};

/// Serves many independent worlds over HTTP, and tells each observer what entered and left its view.
///
/// The API describes itself at /docs and /openapi.json.
#[derive(clap::Parser)]
#[command(version)]
pub struct Options {
    /// A demo (chase, crowd, dungeon, fog), scene file or trace to serve as a first world
    #[arg(env = "AOI_SOURCE")]
    pub source: Option<PathBuf>,
    /// The address to listen on; port 0 picks a free one
    #[arg(long, env = "AOI_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7070", value_parser = parse_address)]
    pub listen: SocketAddr,
    /// Keep worlds in this directory [default: in memory only]
    #[arg(long, env = "AOI_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// How much to log to standard error: off, error, warn, info or debug
    #[arg(long, env = "AOI_LOG", value_name = "LEVEL", default_value = "info")]
    pub log: LevelFilter,
    /// How often the source's world ticks by itself; with 0, each tick request plays a frame
    #[arg(long, env = "AOI_TICK_HZ", value_name = "HZ", requires = "source")]
    pub tick_hz: Option<f64>,
    #[command(flatten)]
    pub completions: Completions,
    #[command(flatten)]
    pub access: AccessOptions,
    #[command(flatten)]
    pub cluster: ClusterOptions,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub reading: SourceOptions,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Access")]
pub struct AccessOptions {
    /// Require this bearer token
    #[arg(long, env = "AOI_TOKEN", value_name = "T", hide_env_values = true)]
    pub token: Option<String>,
    /// Also accept this token, for reading only
    #[arg(
        long,
        env = "AOI_READ_TOKEN",
        value_name = "T",
        hide_env_values = true,
        requires = "token"
    )]
    pub read_token: Option<String>,
    /// Listen beyond loopback without a token
    #[arg(long, env = "AOI_ALLOW_ANONYMOUS", value_parser = BoolishValueParser::new())]
    pub allow_anonymous: bool,
    /// Let web pages from this origin call the server, such as https://game.example
    #[arg(long, env = "AOI_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = parse_origin)]
    pub allow_origin: Vec<String>,
    /// On loopback, also answer to this host name, as behind a proxy
    #[arg(long, env = "AOI_ALLOW_HOST", value_name = "NAME", value_delimiter = ',')]
    pub allow_host: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterOptions {
    /// Join a cluster through these NATS servers; the first URL may hold USER:PASSWORD@ or TOKEN@
    #[arg(long, env = "AOI_NATS", value_name = "URL", value_delimiter = ',', hide_env_values = true, conflicts_with_all = ["data_dir", "source"])]
    pub nats: Vec<String>,
    /// Sign in to NATS with this credentials file
    #[arg(long, env = "AOI_NATS_CREDS", value_name = "FILE", requires = "nats")]
    pub nats_creds: Option<PathBuf>,
    /// Require TLS of NATS, and trust the authority in this PEM file
    #[arg(long, env = "AOI_NATS_CA", value_name = "FILE", requires = "nats")]
    pub nats_ca: Option<PathBuf>,
    /// Show NATS the certificate in this PEM file
    #[arg(long, env = "AOI_NATS_CERT", value_name = "FILE", requires_all = ["nats", "nats_key"])]
    pub nats_cert: Option<PathBuf>,
    /// The key of --nats-cert
    #[arg(long, env = "AOI_NATS_KEY", value_name = "FILE", requires = "nats_cert")]
    pub nats_key: Option<PathBuf>,
    /// Start TLS before NATS speaks, for a server with handshake_first
    #[arg(long, env = "AOI_NATS_TLS_FIRST", value_parser = BoolishValueParser::new(), requires = "nats")]
    pub nats_tls_first: bool,
    /// How many copies NATS keeps, from 1 to 5; the first node to start decides
    #[arg(long, env = "AOI_NATS_REPLICAS", value_name = "N", default_value_t = 1, value_parser = up_to(5), requires = "nats")]
    pub nats_replicas: usize,
    /// The cluster's name, which starts its streams and subjects
    #[arg(long, env = "AOI_CLUSTER", value_name = "NAME", default_value = "aoi", value_parser = parse_cluster, requires = "nats")]
    pub cluster: String,
    /// Where the other nodes reach this one [default: where it listens]
    #[arg(long, env = "AOI_ADVERTISE", value_name = "HOST:PORT", value_parser = parse_authority, requires = "nats")]
    pub advertise: Option<String>,
    /// Publish every diff on the subject NAME.diffs.WORLD.OBSERVER
    #[arg(long, env = "AOI_PUBLISH_DIFFS", value_parser = BoolishValueParser::new(), requires = "nats")]
    pub publish_diffs: bool,
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let addresses = text.to_socket_addrs().into_iter().flatten();
    addresses.min().ok_or("expected HOST:PORT, such as 127.0.0.1:7070")
}

fn parse_cluster(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    (is_plain && (1..=32).contains(&text.len()))
        .then(|| text.into())
        .ok_or("expected 1 to 32 letters, digits and hyphens")
}

fn parse_authority(text: &str) -> Result<String, &'static str> {
    let has_port = text.parse().is_ok_and(|it: axum::http::uri::Authority| it.port().is_some());
    (has_port && !text.contains('@'))
        .then(|| text.into())
        .ok_or("expected HOST:PORT, such as 10.0.0.5:7070")
}

fn parse_origin(text: &str) -> Result<String, &'static str> {
    let origin = text.trim().trim_end_matches('/').to_ascii_lowercase();
    let is_host = |host: &str| {
        !host.is_empty()
            && host.bytes().all(|byte| byte.is_ascii_graphic() && !b"/*".contains(&byte))
    };
    let valid =
        origin.split_once("://").is_some_and(|(scheme, host)| is_host(scheme) && is_host(host));
    valid.then_some(origin).ok_or("expected SCHEME://HOST or SCHEME://HOST:PORT, with no wildcard")
}

impl Options {
    pub fn check(&self) -> Result<()> {
        let AccessOptions { token, read_token, allow_anonymous, .. } = &self.access;
        ensure!(
            self.listen.ip().is_loopback() || token.is_some() || *allow_anonymous,
            "other machines can reach {}; give --token, or --allow-anonymous to go without",
            self.listen
        );
        let is_sendable =
            |token: &String| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            token.iter().chain(read_token).all(is_sendable),
            "a token must be ASCII with no spaces, and not empty"
        );
        ensure!(token.is_none() || token != read_token, "--read-token must differ from --token");
        ensure!(
            self.source.is_some() || self.reading.is_default(),
            "the options for reading a source need a source"
        );
        Ok(())
    }
}
