//! The model: all that the screen shows, and what time does to it.

mod camera;
mod input;
mod tuning;

use std::time::{Duration, Instant};

use anyhow::Result;
use aoi_core::{Point, World};
use aoi_formats::corners;

pub use camera::Camera;
pub use input::{KEYS, Prompt};

use crate::activity::Activity;
use crate::source::Source;

const REMOTE_POLL: Duration = Duration::from_millis(25);

pub struct App {
    pub source: Source,
    pub activity: Activity,
    pub camera: Camera,
    /// Whose sight is shown, and whom it is asked about.
    pub observer: Option<u64>,
    pub target: Option<u64>,
    pub following: bool,
    pub paused: bool,
    pub speed: f64,
    pub help: bool,
    pub prompt: Option<(Prompt, String)>,
    /// Shown until the next key.
    pub message: Option<String>,
    pub quit: bool,
    /// The user chose the observer, so it is kept even while it is absent.
    chosen: bool,
    due: Instant,
    /// Where a mouse button is held, and whether it has moved since it was pressed.
    drag: Option<(ratatui::layout::Position, bool)>,
}

impl App {
    pub fn new(source: Source) -> Self {
        let player = source.playback().and_then(|playback| playback.player());
        let message = source.playback().and_then(|playback| {
            playback.about().map(str::to_owned).or(playback.notes.last().cloned())
        });
        let mut app = Self {
            source,
            activity: Activity::default(),
            camera: Camera::default(),
            observer: player,
            target: None,
            following: false,
            paused: false,
            speed: 1.0,
            help: false,
            prompt: None,
            message,
            quit: false,
            chosen: player.is_some(),
            due: Instant::now(),
            drag: None,
        };
        app.attempt(Self::step);
        app.fit();
        app.following =
            player.is_some() && app.world().wall_layout().is_none_or(|walls| walls.columns() > 100);
        app.settle();
        if let Some(view) =
            app.observer.and_then(|id| app.world().get(id)?.view()).filter(|_| app.following)
        {
            app.camera.limit_span(4.8 * (aoi_formats::reach(&view) + view.band()));
        }
        app
    }

    pub fn world(&self) -> &World {
        self.source.world()
    }

    pub fn position(&self, id: Option<u64>) -> Option<Point> {
        Some(self.world().seen(id?)?.position)
    }

    pub fn is_at_end(&self) -> bool {
        self.source.playback().is_some_and(|playback| playback.frames() == Some(playback.played()))
    }

    /// When [`advance`](Self::advance) next has work; `None` while it can idle.
    pub fn next_due(&self) -> Option<Instant> {
        match &self.source {
            Source::Local(local) if local.seeking.is_some() => Some(Instant::now()),
            _ => (!self.paused && !self.is_at_end()).then_some(self.due),
        }
    }

    /// Lets time pass, and returns whether the screen is out of date.
    pub fn advance(&mut self, now: Instant) -> bool {
        let is_due = !self.paused && !self.is_at_end() && now >= self.due;
        let was_empty = self.world().is_empty();
        match &mut self.source {
            Source::Local(local) if local.seeking.is_some() => {
                let sought = local.continue_seek(&mut self.activity, self.observer);
                self.attempt(|_| sought);
            }
            _ if !is_due => return false,
            Source::Local(local) => {
                let rate = Some(local.playback.tick_hz()).filter(|&hz| hz > 0.0).unwrap_or(10.0);
                self.due = (self.due + Duration::from_secs_f64(1.0 / (rate * self.speed))).max(now);
                self.attempt(Self::step);
            }
            Source::Remote(remote) => {
                self.due = now + REMOTE_POLL;
                if !remote.update(&mut self.activity, self.observer) {
                    return false;
                }
                if was_empty {
                    self.fit();
                }
            }
        }
        self.settle();
        true
    }

    fn step(&mut self) -> Result<()> {
        match &mut self.source {
            Source::Local(local) => local
                .step(&mut self.activity, self.observer)
                .map(drop)
                .inspect_err(|_| self.paused = true),
            Source::Remote(remote) => Ok(_ = remote.update(&mut self.activity, self.observer)),
        }
    }

    /// Shows a failure instead of ending on it.
    fn attempt(&mut self, action: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = action(self) {
            self.message = Some(format!("{error:#}"));
        }
    }

    /// Keeps someone in focus, and the camera on them.
    fn settle(&mut self) {
        if !self.chosen && self.position(self.observer).is_none() {
            let world = self.world();
            let key = |seen: &aoi_core::Seen| {
                (seen.position.distance(self.camera.centre()).to_bits(), seen.id)
            };
            let has_view =
                |seen: &aoi_core::Seen| world.get(seen.id).is_some_and(|it| it.view().is_some());
            self.observer = world.all_seen().filter(has_view).min_by_key(key).map(|seen| seen.id);
        }
        if let Some(at) = self.position(self.observer).filter(|_| self.following) {
            self.camera.look_at(at);
        }
    }

    fn fit(&mut self) {
        let world = self.world();
        let walls = world.wall_layout().into_iter().flat_map(|walls| {
            let (corner, tile) = (walls.origin(), walls.tile());
            [
                corner,
                Point::new(
                    corner.x + tile * walls.columns() as f32,
                    corner.y + tile * walls.rows() as f32,
                ),
            ]
        });
        let present =
            || corners(world.ids().filter_map(|id| Some(world.get(id)?.position())).chain(walls));
        let [low, high] =
            self.source.playback().and_then(|playback| playback.corners()).unwrap_or_else(present);
        self.camera.fit(low, high);
        self.following = false;
    }
}
