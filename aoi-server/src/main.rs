//! `aoi-server`: many independent worlds over HTTP. `docs/server.md` is its manual.
//!
//! Each module uses only those before it in this list:
//!
//! - [`error`], [`limits`], [`options`] and [`metrics`] are plain data.
//! - [`outbox`] bounds the memory of all that waits to be sent.
//! - [`store`] keeps each world's records, which it knows only as bytes.
//! - [`world`] is one world's logic: it checks, stores and applies commands, synchronously.
//! - [`host`] runs one world for async callers, with its clock and its streams.
//! - [`registry`] names the worlds.
//! - [`http`] translates requests into calls on those two, and errors into statuses.
//! - [`cluster`] plugs in through four seams: a `Log`, a `TickSink`, the notices to players and a layer of the
//!   router.

#![cfg_attr(not(feature = "cluster"), allow(dead_code, reason = "only a cluster moves worlds"))]

#[cfg_attr(not(feature = "cluster"), path = "cluster/absent.rs")]
mod cluster;
mod error;
mod host;
mod http;
mod limits;
mod metrics;
mod options;
mod outbox;
mod registry;
mod store;
mod world;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use cluster::Cluster;
use host::Host;
use http::{App, Connections};
use options::Options;
use registry::Registry;

/// Ticks and stores wait on the CPU or the disk, so more threads would only queue elsewhere.
const BLOCKING_THREADS: usize = 64;

async fn run(options: Options) -> Result<()> {
    if let Some(printed) = options.completions.print::<Options>() {
        return Ok(printed?);
    }
    options.check()?;
    // A node that relays a request opens a second connection for it.
    let files_each = if options.cluster.nats.is_empty() { 1 } else { 2 };
    let connections = Connections::new(options.limits.max_connections, files_each)?;
    let listener = http::listen(options.listen)
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let cluster = match &options.cluster.nats[..] {
        [] => None,
        _ => Some(Cluster::connect(&options.cluster, listener.local_addr()?).await?),
    };
    let source = options.source.as_ref().map(|path| options.reading.open(path)).transpose()?;

    let host = Host::new(options.limits.clone(), cluster.as_ref().and_then(|it| it.tick_sink()));
    tokio::spawn(host.clone().keep_house());
    let registry = match (&cluster, &options.data_dir) {
        (Some(_), _) => Registry::shared(host.clone()),
        (None, Some(dir)) => Registry::on_disk(host.clone(), dir)?,
        (None, None) => Registry::in_memory(host.clone()),
    };
    cluster.iter().for_each(|cluster| cluster.start(&registry));
    if let Some(source) = source {
        source.notes.facts.iter().for_each(|note| tracing::info!("{note}"));
        source.notes.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        registry.play(source, options.tick_hz)?;
    }

    let app = App::new(&options, registry.clone());
    let router = http::router(&app, |routes| match &cluster {
        Some(cluster) => cluster.relay(&app, routes),
        None => routes,
    });
    let hand_over = async {
        if let Some(cluster) = &cluster {
            cluster.leave(&registry).await;
        }
    };
    http::serve(listener, connections, router, &host, hand_over).await?;
    registry.close();
    Ok(())
}

fn main() -> ExitCode {
    let options = Options::parse();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .with_max_level(options.log)
        .log_internal_errors(false)
        .init();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(options));
        // A tick that is still running has been stored already, and is not waited for.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
