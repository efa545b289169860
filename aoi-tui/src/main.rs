//! `aoi-tui`: a live view of who sees whom, and the same as text. `docs/live-view.md` is its manual.

mod activity;
mod app;
mod flicker;
mod report;
mod source;
mod terminal;
mod ui;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use aoi_formats::{Completions, DEMOS, SourceOptions, parse_band};
use clap::Parser;

use app::App;
use source::{Local, Remote, Source};

/// Shows who sees whom: in a demo, a scene file, a trace, or a world on a running server.
#[derive(Parser)]
#[command(version, after_help = "Press ? in the live view for its keys.")]
struct Options {
    /// A demo (chase, crowd, dungeon, fog), a .toml scene, a .map, a trace (- for standard input), or a world's URL
    #[arg(default_value = "chase")]
    source: PathBuf,
    /// Draw nothing, and print every enter and leave as CSV
    #[arg(long, group = "print")]
    events: bool,
    /// Draw nothing, and compare several bands; name them as in --summary=0,0.5,2
    #[arg(long, group = "print", value_name = "BANDS", num_args = 0..=1, require_equals = true, value_delimiter = ',', value_parser = parse_band)]
    summary: Option<Vec<f32>>,
    /// Print a demo's scene file, to start your own from
    #[arg(long, group = "print")]
    print_scene: bool,
    /// Stop --events or --summary after this many ticks [default: all of a trace, 100 of a scene]
    #[arg(long, value_name = "N", requires = "print")]
    ticks: Option<usize>,
    /// The server's token, for a URL
    #[arg(long, env = "AOI_TOKEN", value_name = "T", hide_env_values = true)]
    token: Option<String>,
    #[command(flatten)]
    completions: Completions,
    #[command(flatten)]
    reading: SourceOptions,
}

fn run(options: Options) -> Result<()> {
    if let Some(printed) = options.completions.print::<Options>() {
        return Ok(printed?);
    }
    let (name, mut out) = (options.source.to_string_lossy(), io::stdout());
    let prints = options.events || options.summary.is_some();
    if options.print_scene {
        let (_, text) = DEMOS
            .iter()
            .find(|demo| demo.0 == name)
            .context("--print-scene needs a demo's name")?;
        return Ok(out.write_all(text.as_bytes())?);
    }
    if name.contains("://") {
        ensure!(
            !prints && options.reading.is_default(),
            "a server's world is shown as it is, so a URL takes no option but --token"
        );
        terminal::require()?;
        return terminal::run(App::new(Source::Remote(Remote::attach(&name, options.token)?)));
    }

    let mut playback = options.reading.open(&options.source)?;
    if !prints {
        terminal::require()?;
        return terminal::run(App::new(Source::Local(Local::new(playback)?)));
    }
    playback.notes.iter().for_each(|note| _ = writeln!(io::stderr(), "note: {note}"));
    let ticks = options.ticks.or(playback.frames()).unwrap_or(100);
    match options.summary {
        Some(bands) => report::summary(&mut playback, ticks, bands, out),
        None => report::events(&mut playback, ticks, out),
    }
}

fn main() -> ExitCode {
    let is_closed_pipe = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
    };
    match run(Options::parse()) {
        Err(error) if !is_closed_pipe(&error) => {
            let _ =
                writeln!(io::stderr(), "error: {}", aoi_formats::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
