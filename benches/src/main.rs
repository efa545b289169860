//! `cargo xtask bench`: `aoi-core` beside its peers. `docs/performance.md` gives the method.

mod chart;
mod engine;
mod heap;
mod herd;
mod load;
mod ours;
mod peers;
mod race;
mod report;
mod server;
mod walls;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::PossibleValuesParser;

use load::{Against, LOADS};

/// Times aoi-core beside its peers, and checks that all give the same events.
#[derive(Parser)]
#[command(name = "cargo xtask bench")]
struct Options {
    /// The loads to run [default: all but server and cluster]
    #[arg(value_parser = PossibleValuesParser::new(LOADS.iter().map(|load| load.name).chain(["server", "cluster"])))]
    loads: Vec<String>,
    /// Print a JSON line for each load and engine
    #[arg(long)]
    json: bool,
    /// Run only these beside aoi-core
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(peers::PEERS.iter().map(|peer| peer.name).chain(["parallel", "none"])))]
    peers: Vec<String>,
    /// How many ticks to time [default: 100, and 10 for million]
    #[arg(long)]
    ticks: Option<usize>,
    /// A Moving AI map for the walls load [default: a grid of rooms]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Also draw the speed-ups into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let (tiles, mut bars) = (walls::Tiles::open(options.map.as_deref())?, Vec::new());
    let chosen = |name: &str| options.loads.is_empty() || options.loads.iter().any(|it| it == name);
    for load in LOADS.iter().filter(|load| chosen(load.name)) {
        let rows = race::race(*load, &options.peers, options.ticks, &tiles)?;
        if let (Against::Peers(target), Some(best)) = (load.against, report::fastest_crate(&rows)) {
            bars.push(chart::Bar {
                load: load.name,
                ratio: best.median_ms / rows[0].median_ms,
                target,
            });
        }
        if options.json {
            for row in rows.iter().filter(|row| row.load == load.name) {
                println!("{}", serde_json::to_string(row)?);
            }
        } else {
            report::print(load, &rows);
        }
    }
    if options.loads.iter().any(|load| load == "server") {
        server::run(&tiles);
    }
    if options.loads.iter().any(|load| load == "cluster") {
        server::cluster::run();
    }
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::svg(&bars)?)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run(&Options::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
