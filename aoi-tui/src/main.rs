//! `aoi-tui`: a live view of who sees whom, and the same as text. `docs/live-view.md` is its manual.

mod activity;
mod app;
mod flicker;
mod player;
mod recording;
mod replay;
mod report;
mod server;
mod source;
mod state;
mod terminal;
mod tick;
mod timeline;
mod ui;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use aoi_formats::{Completions, DEMOS, IdKind, Notes, Playback, SourceOptions, parse_band};
use clap::Parser;

use app::App;
use player::Player;
use recording::{Cursor, Recording, Writer};
use server::{Client, Feed};
use source::{Local, Recorded, Remote, Source};
use tick::Frames;
use timeline::Pair;

/// How long a scene plays for a report.
const SCENE_TICKS: usize = 100;

/// Shows who sees whom: in a demo, a scene file, a trace, a world on a running server, or a recording of one.
#[derive(Parser)]
#[command(version, after_help = "Press ? in the live view for its keys.")]
struct Options {
    /// A demo (chase, crowd, dungeon, fog), a .toml scene, a .map, .tmx or .tmj, a trace (- for standard input), a recording, an image, or the URL of a server or of one of its worlds
    #[arg(default_value = "chase")]
    source: PathBuf,
    /// Draw nothing, and print every enter and leave as CSV
    #[arg(long, group = "print")]
    events: bool,
    /// Draw nothing, and print each stretch in which one entity sees another as CSV
    #[arg(long, group = "print")]
    contacts: bool,
    /// Draw nothing, and print when one entity gains and loses another, and by which rule, as CSV
    #[arg(long, group = "print", num_args = 2, value_names = ["OBSERVER", "TARGET"], action = clap::ArgAction::Set)]
    why: Option<Vec<String>>,
    /// With --why, print only whether the two are seen at this frame, tick or time; -2m counts back from the end
    #[arg(long, value_name = "FRAME", requires = "why", allow_hyphen_values = true)]
    at: Option<String>,
    /// Draw nothing, and compare several bands; name them as in --summary=0,0.5,2
    #[arg(long, group = "print", value_name = "BANDS", num_args = 0..=1, require_equals = true, value_delimiter = ',', value_parser = parse_band)]
    summary: Option<Vec<f32>>,
    /// Print --summary as CSV
    #[arg(long, requires = "print")]
    csv: bool,
    /// Print a demo's scene file, to start your own from
    #[arg(long, group = "print")]
    print_scene: bool,
    /// Stop printing after this many ticks [default: all of a trace or recording, 100 of a scene]
    #[arg(long, value_name = "N", requires = "print")]
    ticks: Option<usize>,
    /// Save a server's world, from its recent past on, to a new file that opens as a source
    #[arg(long, value_name = "FILE", conflicts_with = "print")]
    record: Option<PathBuf>,
    /// Stop recording at this size
    #[arg(long, value_name = "N", default_value_t = 4 << 30, requires = "record")]
    max_record_bytes: u64,
    /// Save the recent past that a server has of a world to a new file, and exit
    #[arg(long, value_name = "FILE", conflicts_with_all = ["print", "record"])]
    save: Option<PathBuf>,
    /// The server's token, for a URL
    #[arg(long, env = "AOI_TOKEN", value_name = "T", hide_env_values = true)]
    token: Option<String>,
    #[command(flatten)]
    completions: Completions,
    #[command(flatten)]
    reading: SourceOptions,
}

impl Options {
    fn prints(&self) -> bool {
        self.events || self.contacts || self.why.is_some() || self.summary.is_some()
    }

    fn writes(&self) -> bool {
        self.record.is_some() || self.save.is_some()
    }

    fn pair(&self, kind: IdKind) -> Result<Option<Pair>> {
        let Some([observer, target]) = self.why.as_deref() else { return Ok(None) };
        let id = |text| kind.parse(text).map_err(anyhow::Error::msg).context("--why");
        Ok(Some(Pair { observer: id(observer)?, target: id(target)? }))
    }

    fn run(&self, out: &mut impl Write) -> Result<()> {
        if let Some(printed) = self.completions.print::<Self>() {
            return Ok(printed?);
        }
        let name = self.source.to_string_lossy();
        let demo = DEMOS.iter().find(|demo| demo.0 == name);
        if self.print_scene {
            return Ok(
                out.write_all(demo.context("--print-scene needs a demo's name")?.1.as_bytes())?
            );
        }
        if name.contains("://") {
            return self.run_server(&name, out);
        }
        ensure!(!self.writes(), "--record or --save needs the URL of a server's world");
        match if demo.is_some() { None } else { Recording::open(&self.source)? } {
            Some(recording) => self.run_recording(recording, out),
            None => self.run_playback(self.reading.open(&self.source)?, out),
        }
    }

    fn run_server(&self, url: &str, out: &mut impl Write) -> Result<()> {
        ensure!(
            self.reading.is_default() && self.summary.is_none(),
            "a server's world is shown as it is, so it takes neither --summary nor the options for reading a source"
        );
        let (worlds, name) = server::split_url(url)?;
        let Some(name) = name else {
            ensure!(!self.writes() && !self.prints(), "that needs a world, as in {worlds}/NAME");
            let client = Client::new(worlds, self.token.clone());
            return report::worlds(&client, out)
                .with_context(|| format!("cannot list {}", client.url));
        };
        let client = Client::new(format!("{worlds}/{name}"), self.token.clone());
        if self.prints() || self.save.is_some() {
            let past = server::download(&client, name)
                .with_context(|| format!("cannot read the past of {name}"))?;
            return self
                .save
                .as_ref()
                .map_or_else(|| self.run_recording(past.clone(), out), |path| past.save(path));
        }
        let signalled = self.record.as_ref().map(|_| terminal::watch_signals()).transpose()?;
        let record = self
            .record
            .as_ref()
            .map(|path| || Writer::new(recording::create(path)?, self.max_record_bytes));
        let feed =
            Feed::start(client, record).with_context(|| format!("cannot attach to {name}"))?;
        if let Some(signalled) = signalled.filter(|_| !terminal::is_present()) {
            return report::record(&feed, &signalled);
        }
        let mut app = App::new(Source::Remote(Remote::new(name, feed)));
        terminal::run(&mut app)?;
        app.return_to_present();
        match &app.source {
            Source::Remote(Remote { feed, .. }) if feed.is_recording => {
                feed.close();
                report::recording_ended(feed)
            }
            _ => Ok(()),
        }
    }

    fn run_recording(&self, recording: Recording, out: &mut impl Write) -> Result<()> {
        ensure!(
            self.reading.is_default() && self.summary.is_none(),
            "a recording or an image is shown as it was, so it takes neither --summary nor the options for reading a source"
        );
        self.tell(&recording.notes);
        if !self.prints() {
            return terminal::run(&mut App::new(Source::Recorded(Recorded::new(recording)?)));
        }
        let mut cursor = Cursor::new(recording);
        cursor.seek(1)?;
        let pair = self.pair(cursor.state().names.kind())?;
        cursor.seek(0)?;
        self.print(&mut cursor, usize::MAX, pair, out)
    }

    fn run_playback(&self, mut playback: Playback, out: &mut impl Write) -> Result<()> {
        self.tell(&playback.notes);
        if !self.prints() {
            return terminal::run(&mut App::new(Source::Local(Local::new(playback)?)));
        }
        let length = playback.frames().unwrap_or(SCENE_TICKS);
        if let Some(bands) = self.summary.clone() {
            let limit = self.ticks.unwrap_or(length);
            return report::summary(&mut playback, limit, bands, self.csv, out)
                .map(|advice| report::note(&advice));
        }
        let pair = self.pair(playback.names().kind())?;
        let mut player = match &pair {
            Some(pair) => Player::for_pair(playback, pair)?,
            None => Player::new(playback)?,
        };
        self.print(&mut player, length, pair, out)
    }

    fn print(
        &self,
        frames: &mut dyn Frames,
        length: usize,
        pair: Option<Pair>,
        out: &mut impl Write,
    ) -> Result<()> {
        let limit = self.ticks.unwrap_or(length);
        match pair {
            Some(pair) => match &self.at {
                Some(frame) => report::why_at(frames, frame, &pair, out),
                None => report::why(frames, limit, &pair, out),
            },
            None if self.contacts => report::contacts(frames, limit, out),
            None => report::events(frames, limit, out),
        }
    }

    /// The live view has room for one remark, so all warnings are left behind it too.
    fn tell(&self, notes: &Notes) {
        notes.facts.iter().filter(|_| self.prints()).for_each(|fact| report::note(fact));
        notes.warnings.iter().for_each(|warning| report::warn(warning));
    }
}

fn main() -> ExitCode {
    let is_closed_pipe = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
    };
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
    match Options::parse().run(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(error) if !is_closed_pipe(&error) => {
            let _ =
                writeln!(io::stderr(), "error: {}", aoi_formats::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
