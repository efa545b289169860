//! `cargo xtask bench`: `aoi-core` beside its peers. `docs/performance.md` gives the method.

mod chart;
mod digest;
mod engine;
mod heap;
mod herd;
mod load;
mod ours;
mod outbox;
mod peers;
mod race;
mod report;
mod server;
mod walls;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};

use race::Field;
use report::Outcome;

/// Times aoi-core beside its peers, and checks that all give the same events.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Options {
    /// Loads, the tables peers, threads, variations and scaling, or cliffs for the hardest worlds of each. One
    /// size and motion of a scaled world is named like pets-one-5k or pets-all-50k
    /// [default: all four tables]
    #[arg(value_parser = load_names())]
    loads: Vec<String>,
    /// Print a JSON line for each load and engine
    #[arg(long)]
    json: bool,
    /// Run only these beside aoi-core [default: all for a named load, or else the fastest crate and
    /// the fastest other peer]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(peers::PEERS.iter().map(|peer| peer.name).chain(["none"])))]
    peers: Vec<String>,
    /// How many ticks to time [default: 100, and fewer for large or slow loads]
    #[arg(long)]
    ticks: Option<usize>,
    /// A Moving AI map for the walls load [default: a grid of rooms]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Also draw the speed-ups into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Also replace the tables in this page, and print the README's headline
    #[arg(long, value_name = "FILE")]
    page: Option<PathBuf>,
}

fn load_names() -> PossibleValuesParser {
    let mut names = Vec::new();
    for name in load::all().iter().flat_map(load::Load::names).chain([
        "server",
        "players",
        "cluster",
        "listeners",
    ]) {
        let value = PossibleValue::new(name).hide(name.ends_with("-5k") || name.ends_with("-50k"));
        if !names.contains(&value) {
            names.push(value);
        }
    }
    names.into()
}

fn write_page(path: &Path, outcomes: &[Outcome]) -> Result<(), Box<dyn Error>> {
    let mut page = std::fs::read_to_string(path)?;
    for table in report::tables(outcomes) {
        report::replace_table(&mut page, &table)?;
    }
    report::headline(outcomes).inspect(|headline| eprintln!("\n{headline}"));
    Ok(std::fs::write(path, page)?)
}

fn write_chart(path: &Path, outcomes: &[Outcome]) -> Result<(), Box<dyn Error>> {
    let bar = |outcome: &Outcome| {
        let ratio = outcome.speed_over(outcome.fastest_peer()?);
        Some(chart::Bar { load: outcome.load.name, ratio })
    };
    let bars: Vec<_> = outcomes.iter().filter_map(bar).collect();
    Ok(std::fs::write(path, chart::svg(&bars)?)?)
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let tiles = walls::Tiles::open(options.map.as_deref())?;
    let is_named = |name: &str| options.loads.iter().any(|it| it == name);
    let mut outcomes = Vec::new();
    for load in load::all() {
        if !options.loads.is_empty() && !load.names().into_iter().any(is_named) {
            continue;
        }
        let field = match &options.peers[..] {
            [] if is_named(load.name) => Field::All,
            [] => Field::Fastest,
            names => Field::Named(names),
        };
        let outcome = Outcome { load, rows: race::race(load, field, options.ticks, &tiles)? };
        if options.json {
            for row in outcome.rows.iter().filter(|row| row.load == load.name) {
                println!("{}", serde_json::to_string(row)?);
            }
        } else {
            outcome.print();
        }
        outcomes.push(outcome);
    }
    if is_named("server") {
        server::run(&tiles);
    }
    if is_named("server") || is_named("players") {
        server::players::run();
    }
    if is_named("cluster") {
        server::cluster::run();
    }
    if is_named("cluster") || is_named("listeners") {
        server::listeners::run();
    }
    if let Some(path) = &options.chart {
        write_chart(path, &outcomes).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    if let Some(path) = &options.page {
        write_page(path, &outcomes).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    if std::env::var_os(server::bare::VARIABLE).is_some() {
        server::bare::serve();
    }
    run(&Options::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
