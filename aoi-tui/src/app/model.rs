//! The model's state, and what time does to it.

use std::time::{Duration, Instant};

use anyhow::Result;
use aoi_core::{Point, Seen, World};
use aoi_formats::{FullView, Id, corners};
use ratatui::layout::Position;

use super::browser::Browser;
use super::camera::Camera;
use crate::activity::Activity;
use crate::source::Source;
use crate::state::State;
use crate::timeline::{Pair, Timeline};

/// How often a timeline's search is asked for news.
const SEARCH_POLL: Duration = Duration::from_millis(25);
/// Across how many times its range a view can be made out, and how many a close look spans.
const LEGIBLE_RANGES: std::ops::Range<f32> = 2.0..16.0;
const CLOSE_RANGES: f32 = 4.8;
const LEAST_CHARACTERS_APART: f64 = 1.0;
/// A view that reaches further than this many tiles is not shown at the tiles' own scale.
const TILE_SCALE_UP_TO: f32 = 30.0;

/// What is being typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Prompt {
    Observer,
    Target,
    Moment,
}

pub struct App {
    pub source: Source,
    /// The live world, while its past is the source.
    pub present: Option<Source>,
    pub activity: Activity,
    pub camera: Camera,
    /// Whose sight is shown, and whom it is asked about.
    pub observer: Option<Id>,
    pub target: Option<Id>,
    /// Of those two, over a whole trace or recording.
    pub timeline: Option<Timeline>,
    pub following: bool,
    pub paused: bool,
    pub speed: f64,
    pub labels: bool,
    pub help: bool,
    pub browser: Option<Browser>,
    pub prompt: Option<(Prompt, String)>,
    /// Shown until the next key.
    pub message: Option<String>,
    pub quit: bool,
    /// The user chose the observer, so it is kept even while it is absent.
    pub(super) chosen: bool,
    /// The user has asked about the pair, so both are to be brought into the picture.
    pub(super) reveals_pair: bool,
    /// Where a mouse button is held, and whether it has moved since it was pressed.
    pub(super) drag: Option<(Position, bool)>,
    due: Instant,
}

impl App {
    pub fn new(source: Source) -> Self {
        let player =
            source.playback().and_then(|it| it.player()).map(|id| source.state().names.id(id));
        let mut app = Self {
            message: opening_message(&source),
            source,
            present: None,
            activity: Activity::default(),
            camera: Camera::default(),
            chosen: player.is_some(),
            observer: player,
            target: None,
            timeline: None,
            following: false,
            paused: false,
            speed: 1.0,
            labels: true,
            help: false,
            browser: None,
            prompt: None,
            quit: false,
            reveals_pair: false,
            drag: None,
            due: Instant::now(),
        };
        app.step();
        app.frame_the_start();
        app
    }

    pub fn state(&self) -> &State {
        self.source.state()
    }

    pub fn world(&self) -> &World {
        &self.state().world
    }

    /// The observer as of the last tick, if it was there.
    pub fn seen_observer(&self) -> Option<Seen> {
        self.world().seen(self.state().find(self.observer.as_ref()?)?)
    }

    pub fn seen_target(&self) -> Option<Seen> {
        self.world().seen(self.state().find(self.target.as_ref()?)?)
    }

    pub fn view_of(&self, id: u64) -> Option<FullView> {
        FullView::of(self.world(), id)
    }

    pub fn pair(&self) -> Option<Pair> {
        Some(Pair { observer: self.observer.clone()?, target: self.target.clone()? })
    }

    pub fn is_playing(&self) -> bool {
        !self.paused && self.browser.is_none() && !self.source.is_at_end()
    }

    pub fn is_searching(&self) -> bool {
        self.timeline.as_ref().is_some_and(Timeline::is_searching)
    }

    /// When [`advance`](Self::advance) next has work; `None` while it can idle.
    pub fn next_due(&self) -> Option<Instant> {
        let times = [
            self.source.is_seeking().then(Instant::now),
            self.is_searching().then(|| Instant::now() + SEARCH_POLL),
            self.is_playing().then_some(self.due),
        ];
        times.into_iter().flatten().min()
    }

    /// Lets time pass, and returns whether the screen is out of date.
    pub fn advance(&mut self, now: Instant) -> bool {
        let found = self.timeline.as_mut().map_or(Ok(false), Timeline::update);
        let mut is_stale = self.report(found).unwrap_or(true);
        if self.source.is_seeking() || (self.is_playing() && now >= self.due) {
            let was_empty = self.world().is_empty();
            is_stale |= self.step();
            self.due = (self.due.min(now) + self.source.pause(self.speed)).max(now);
            if was_empty && self.source.playback().is_none() {
                self.frame_the_start();
            }
        }
        if is_stale {
            self.settle();
        }
        is_stale
    }

    /// Returns whether anything changed.
    pub(super) fn step(&mut self) -> bool {
        let stepped = self.source.step(&mut self.activity, self.observer.as_ref());
        self.paused |= stepped.is_err();
        self.report(stepped).unwrap_or(true)
    }

    /// Shows a failure instead of ending on it.
    pub(super) fn report<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.message = Some(format!("{error:#}"))).ok()
    }

    /// Keeps someone in focus, the camera on them, and the timeline on the pair.
    pub(super) fn settle(&mut self) {
        if !self.chosen && self.seen_observer().is_none() {
            let key =
                |seen: &Seen| (seen.position.distance(self.camera.centre()).to_bits(), seen.id);
            let observers = self.world().all_seen().filter(|seen| self.view_of(seen.id).is_some());
            self.observer = observers.min_by_key(key).map(|seen| self.state().names.id(seen.id));
        }
        if let Some(observer) = self.seen_observer().filter(|_| self.following) {
            self.camera.look_at(observer.position);
        }
        if !self.source.is_seeking() && std::mem::take(&mut self.reveals_pair) {
            self.frame_the_pair();
        }
        let pair = self.pair();
        self.timeline.take_if(|timeline| Some(&timeline.pair) != pair.as_ref());
        if let Some(pair) = pair.filter(|_| self.timeline.is_none()) {
            let frames = self.report(self.source.reopen_for(&pair)).flatten();
            self.timeline = frames.map(|frames| Timeline::search(frames, pair));
        }
    }

    /// Zooms in if the two could not be told apart, and out if either is off the screen.
    fn frame_the_pair(&mut self) {
        let pair = [self.seen_observer(), self.seen_target()];
        if let [Some(observer), Some(target)] = pair {
            let distance = observer.position.distance(target.position);
            let reach = self.view_of(observer.id).map_or(0.0, |it| it.reach());
            if distance > 0.0
                && f64::from(distance) < LEAST_CHARACTERS_APART * self.camera.character()[0]
            {
                self.camera.look_at(observer.position);
                self.camera
                    .limit_span(CLOSE_RANGES * reach.clamp(distance, CLOSE_RANGES * distance));
            }
        }
        pair.into_iter().flatten().for_each(|seen| self.camera.reveal(seen.position));
    }

    pub(super) fn fit(&mut self) {
        let world = self.world();
        let walls = wall_corners(world).into_iter().flatten();
        let present =
            || corners(world.ids().filter_map(|id| Some(world.get(id)?.position())).chain(walls));
        let [low, high] =
            self.source.playback().and_then(|it| it.corners()).unwrap_or_else(present);
        self.camera.fit(low, high);
        self.following = false;
    }

    /// Shows everything, or else the observer's surroundings where those say more.
    fn frame_the_start(&mut self) {
        self.fit();
        self.settle();
        let is_trace = self.source.playback().is_some_and(|it| it.frames().is_some());
        let Some(id) = self.seen_observer().map(|it| it.id).filter(|_| !is_trace) else { return };
        let Some((observer, own)) = self.world().get(id).zip(self.view_of(id)) else { return };
        // A polygon need not lie around its observer.
        let corners = own.points.iter().map(|at| at.distance(Point::default()));
        let range = corners.fold(own.reach(), f32::max) + own.view.band();
        let [low, high] = self.camera.corners();
        let has_player = self.source.playback().is_some_and(|it| it.player().is_some());
        let is_legible = LEGIBLE_RANGES.contains(&((high[0] - low[0]) as f32 / range));
        // One that sees through its group's eyes needs the whole picture.
        if range == 0.0 || is_legible && (!has_player || observer.rules().group_sight()) {
            return;
        }
        match self.world().wall_layout().zip(wall_corners(self.world())) {
            Some((walls, corners)) if range <= TILE_SCALE_UP_TO * walls.tile() => {
                self.camera.align_with_tiles(walls.tile(), corners);
            }
            _ => self.camera.limit_span(CLOSE_RANGES * range),
        }
        self.following = true;
        self.settle();
    }
}

fn wall_corners(world: &World) -> Option<[Point; 2]> {
    let walls = world.wall_layout()?;
    let (corner, tile) = (walls.origin(), walls.tile());
    let [width, height] = [walls.columns(), walls.rows()].map(|count| tile * count as f32);
    Some([corner, Point::new(corner.x + width, corner.y + height)])
}

/// A warning matters more than what a scene says of itself, and that more than a note.
fn opening_message(source: &Source) -> Option<String> {
    let notes = source.notes()?;
    let warning = notes.warnings.first().map(|warning| format!("Warning: {warning}"));
    warning.or_else(|| match source.playback() {
        Some(playback) => playback.about().map(str::to_owned).or(notes.facts.last().cloned()),
        None => notes.facts.first().map(|gap| format!("The first gap: {gap}")),
    })
}
