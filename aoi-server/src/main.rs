//! `aoi-server`: many independent worlds over HTTP. `docs/server.md` is its manual.

#![cfg_attr(not(feature = "cluster"), allow(dead_code, reason = "only a cluster moves worlds"))]

mod access;
mod app;
#[cfg_attr(not(feature = "cluster"), path = "cluster/absent.rs")]
mod cluster;
mod drain;
mod handle;
mod metrics;
mod options;
mod problem;
mod room;
mod routes;
mod serve;
mod store;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use app::App;
use cluster::Cluster;
use options::Options;

/// Ticks and stores wait on the CPU or the disk, so more threads would only queue elsewhere.
const BLOCKING_THREADS: usize = 64;

async fn run(options: Options) -> Result<()> {
    if let Some(printed) = options.completions.print::<Options>() {
        return Ok(printed?);
    }
    options.check()?;
    let listener = serve::listen(options.listen)
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let cluster = match &options.cluster.nats[..] {
        [] => None,
        _ => Some(Cluster::connect(&options.cluster, listener.local_addr()?).await?),
    };
    let app = App::start(options, cluster)?;
    serve::serve(listener, app).await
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
    match runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(options))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
