//! The command-line options that name a source, and opening it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aoi_core::{CellSize, Config, View};
use clap::{Args, FromArgMatches};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::notes::Notes;
use crate::playback::{Content, Playback};
use crate::scene::{Scene, Walls};
use crate::spec::WallsSpec;
use crate::text::{extension, read_text};
use crate::tiled_map::is_tiled;
use crate::trace::{self, MAX_TRACE_BYTES, Rows, TraceOptions};
use crate::view_override::ViewOverride;
use crate::view_text::{describe_view, parse_band, parse_cell, parse_view};

/// The built-in scenes, by name.
pub const DEMOS: [(&str, &str); 4] = [
    ("chase", include_str!("../demos/chase.toml")),
    ("crowd", include_str!("../demos/crowd.toml")),
    ("dungeon", include_str!("../demos/dungeon.toml")),
    ("fog", include_str!("../demos/fog.toml")),
];

/// A smaller file loads before a progress bar could be read.
const PROGRESS_FROM_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Reading a source")]
pub struct SourceOptions {
    /// Every observer's view: rect:WxH, circle:R, sphere:R, cone:R:DEGREES or cells:RANGE [default for a trace: a circle that suits it]
    #[arg(long, value_parser = parse_view)]
    pub view: Option<View>,
    /// How far outside its view an observer keeps what it sees
    #[arg(long, value_name = "B", value_parser = parse_band, allow_negative_numbers = true)]
    pub band: Option<f32>,
    /// The size of a cell, for cells views [default: 16x16]
    #[arg(long, value_name = "WxH", value_parser = parse_cell)]
    pub cell: Option<CellSize>,
    /// The tile layer of a Tiled map that holds the walls
    #[arg(long, value_name = "NAME")]
    pub layer: Option<String>,
    #[command(flatten)]
    trace: TraceOptions,
}

impl SourceOptions {
    /// Reads them as a command line has them.
    pub fn from_flags(flags: &[String]) -> Result<Self> {
        let command = Self::augment_args(clap::Command::new("").no_binary_name(true));
        let options =
            command.try_get_matches_from(flags).and_then(|it| Self::from_arg_matches(&it));
        options.map_err(|error| {
            anyhow!(
                "{}",
                error
                    .to_string()
                    .split("\n\n")
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches("error: ")
            )
        })
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Opens a demo by its name, standard input for `-`, or else a file.
    pub fn open(&self, source: &Path) -> Result<Playback> {
        let file_name = source.file_name().unwrap_or_default().to_string_lossy();
        let name = file_name.split('.').next().unwrap_or_default();
        if let Some((_, text)) = DEMOS.iter().find(|(demo, _)| source.as_os_str() == *demo) {
            return self.scene(name, text.as_bytes(), Path::new(""));
        }
        if source.as_os_str() == "-" {
            return self
                .trace("stdin", progress(None).wrap_read(io::stdin()))
                .context("standard input");
        }
        let open = || {
            let file = match File::open(source) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    bail!(
                        "no such file, and no such demo; the demos are {}",
                        DEMOS.map(|demo| demo.0).join(", ")
                    )
                }
                file => file?,
            };
            let input = progress(Some(file.metadata()?.len())).wrap_read(file);
            match &*extension(source) {
                "toml" => self.scene(name, input, source.parent().unwrap_or(source)),
                extension @ ("map" | "tmx" | "tmj") => self.map(name, input, extension),
                "ldtk" => bail!("LDtk is not read: export the level for Tiled, and open the .tmx"),
                _ => match read_text(input, MAX_TRACE_BYTES)? {
                    text if is_tiled(&text) => self.map(name, text.as_bytes(), "tmx"),
                    text => self.trace_in(name, &text),
                },
            }
        };
        open().with_context(|| source.display().to_string())
    }

    pub fn scene(&self, name: &str, input: impl Read, folder: &Path) -> Result<Playback> {
        self.play_scene(name, Scene::read(input, folder, self.cell)?)
    }

    fn map(&self, name: &str, input: impl Read, extension: &str) -> Result<Playback> {
        let walls = Walls::read(input, extension, WallsSpec::default(), self.layer.as_deref())?;
        Self { layer: None, ..self.clone() }.play_scene(name, Scene::around(&walls, self.cell)?)
    }

    fn play_scene(&self, name: &str, scene: Scene) -> Result<Playback> {
        ensure!(
            self.trace == TraceOptions::default(),
            "--columns, --every and the other options for reading rows are for traces, not scenes"
        );
        ensure!(
            self.layer.is_none(),
            "--layer is for Tiled maps; in a scene, give `walls` a `layer`"
        );
        let movers = scene.movers.clone();
        Ok(self.playback(name, Content::Scene(Arc::new(scene), movers), Notes::default()))
    }

    pub fn trace(&self, name: &str, input: impl Read) -> Result<Playback> {
        self.trace_in(name, &read_text(input, MAX_TRACE_BYTES)?)
    }

    fn trace_in(&self, name: &str, text: &str) -> Result<Playback> {
        trace::with_rows(text, &self.trace, |rows| self.table(name, rows))
    }

    /// Reads a trace from rows that are in memory.
    pub fn table(&self, name: &str, rows: &dyn Rows) -> Result<Playback> {
        ensure!(self.layer.is_none(), "--layer is for Tiled maps, not traces");
        let (cell, mut notes) = (self.cell.unwrap_or_default(), Notes::default());
        let replay = trace::read(rows, &self.trace, cell, self.view, &mut notes)?;
        let view = self.view.map_or_else(|| replay.suggest_view(), Ok)?;
        if self.view.is_none() {
            notes.facts.push(format!(
                "chose --view {} --band {}",
                describe_view(&view),
                self.band.unwrap_or(view.band())
            ));
        }
        let config = Config::new().with_cell(cell).with_default_view(Some(view));
        Ok(self.playback(name, Content::Trace(Arc::new(replay), config), notes))
    }

    fn playback(&self, name: &str, content: Content, notes: Notes) -> Playback {
        Playback {
            name: name.into(),
            notes,
            view_override: ViewOverride { shape: self.view, band: self.band },
            content,
            played: 0,
            only: None,
        }
    }
}

/// It draws only if standard error is a terminal.
fn progress(bytes: Option<u64>) -> ProgressBar {
    let (bar, template) = match bytes {
        Some(bytes @ PROGRESS_FROM_BYTES..) => {
            (ProgressBar::new(bytes), "reading {wide_bar} {bytes} of {total_bytes}")
        }
        Some(_) => return ProgressBar::hidden(),
        None => (ProgressBar::no_length(), "reading {bytes}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
