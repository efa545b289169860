//! The command-line options that name a source, and opening it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use aoi_core::{CellSize, Config, Shape, View};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::map::TileMap;
use crate::playback::{Content, Playback};
use crate::scene::Scene;
use crate::trace::{Columns, Replay, Trace};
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

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reading a source")]
pub struct SourceOptions {
    /// Every observer's view: rect:WxH, circle:R, cone:R:DEGREES or cells:RANGE [default for a trace: a circle that suits it]
    #[arg(long, value_parser = parse_view)]
    pub view: Option<View>,
    /// How far outside its view an observer keeps what it sees
    #[arg(long, value_name = "B", value_parser = parse_band, allow_negative_numbers = true)]
    pub band: Option<f32>,
    /// The size of a cell, for cells views [default: 16x16]
    #[arg(long, value_name = "WxH", value_parser = parse_cell)]
    pub cell: Option<CellSize>,
    /// A trace's columns: by position (frame,id,_,x,y) or by header name (id=agent,x=east)
    #[arg(long, value_name = "ROLES", value_parser = Columns::parse)]
    columns: Option<Columns>,
    /// Keep an entity that comes back in a trace where it was, through gaps of any length or of up to FRAMES
    #[arg(long, value_name = "FRAMES", require_equals = true)]
    keep_gaps: Option<Option<usize>>,
}

impl SourceOptions {
    pub fn is_default(&self) -> bool {
        matches!(self, Self { view: None, band: None, cell: None, columns: None, keep_gaps: None })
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
            match file_name.to_lowercase().trim_end_matches(".gz").rsplit_once('.') {
                Some((_, "toml")) => self.scene(name, input, source.parent().unwrap_or(source)),
                Some((_, "map")) => {
                    self.play_scene(name, Scene::around(&TileMap::read(input)?, self.cell)?)
                }
                _ => self.trace(name, input),
            }
        };
        open().with_context(|| source.display().to_string())
    }

    pub fn scene(&self, name: &str, input: impl Read, folder: &Path) -> Result<Playback> {
        self.play_scene(name, Scene::read(input, folder, self.cell)?)
    }

    fn play_scene(&self, name: &str, scene: Scene) -> Result<Playback> {
        ensure!(
            self.columns.is_none() && self.keep_gaps.is_none(),
            "--columns and --keep-gaps are for traces, not scenes"
        );
        let movers = scene.movers.clone();
        Ok(self.playback(name, Content::Scene(Box::new(scene), movers), Vec::new()))
    }

    pub fn trace(&self, name: &str, input: impl Read) -> Result<Playback> {
        let (cell, mut notes) = (self.cell.unwrap_or_default(), Vec::new());
        let needs_facing = self.view.is_some_and(|view| matches!(view.shape(), Shape::Cone { .. }));
        let trace = Trace::read(input, self.columns.as_ref(), cell, needs_facing, &mut notes)?;
        let replay =
            Replay::new(trace, self.keep_gaps.map_or(0, |frames| frames.unwrap_or(usize::MAX)));
        let view = self.view.map_or_else(|| replay.suggest_view(), Ok)?;
        if self.view.is_none() {
            notes.push(format!(
                "chose --view {} --band {}",
                describe_view(&view),
                self.band.unwrap_or(view.band())
            ));
        }
        let config = Config::new().with_cell(cell).with_default_view(Some(view));
        Ok(self.playback(name, Content::Trace(Box::new(replay), config), notes))
    }

    fn playback(&self, name: &str, content: Content, notes: Vec<String>) -> Playback {
        Playback {
            name: name.into(),
            notes,
            view_override: ViewOverride { shape: self.view, band: self.band },
            content,
            played: 0,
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
