//! One world and all that the server keeps beside it. Nothing here is async.
//!
//! Every change is a [`Command`]: it is checked, then stored, then applied. Only the first two
//! can refuse it, so none is ever half applied, and replaying the stored ones rebuilds the world.

mod apply;
mod check;
mod command;
mod expiry;
mod feed;
mod frame;
mod history;
mod journal;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aoi_core::{TickStats, World};
use aoi_formats::{EntitySpec, Id, Names, Playback};
use serde::{Deserialize, Serialize};

pub use command::{Batch, Command, Settings, Tile};
pub use feed::{Cursor, Entry, Subscription};
pub use frame::{DiffView, Frame, TickReply};

use crate::app::App;
use crate::handle::Pulse;
use crate::problem::{Outcome, Problem};
use crate::store::Log;
use expiry::Expiry;
use history::History;
use journal::Journal;

const DEFAULT_MAX_ENTITIES: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Alive,
    Deleted,
    /// It lives on, but this copy of it is out of date.
    Moved,
}

pub struct Room {
    pub name: String,
    pub world: World,
    pub names: Names,
    pub stats: TickStats,
    /// How long the last tick took.
    pub tick_time: Duration,
    pub history: History,
    pub fate: Fate,
    /// Where it is stored, unless it is in memory only.
    pub log: Option<Arc<dyn Log>>,
    kept: Kept,
    /// The hidden and shown ids of all entities.
    listed: usize,
    /// How many names there were after the unused were last dropped.
    names_in_use: usize,
    journal: Journal,
    feeds: Mutex<Vec<feed::Feed>>,
    /// The source that moves its entities.
    show: Option<Playback>,
}

/// What is stored with a world, besides the core's snapshot and the names.
#[derive(Clone, Serialize, Deserialize)]
struct Kept {
    tick_hz: f64,
    /// Tells this world from an earlier one of its name, whose ticks had the same numbers.
    epoch: u32,
    secret: [u8; 32],
    expiry: Expiry,
}

impl Room {
    fn assemble(name: &str, world: World, names: Names, kept: Kept) -> Self {
        let listed = world.ids().map(|id| apply::count_listed(&world, id)).sum();
        let mut stats = TickStats::default();
        (stats.tick, stats.entities) = (world.last_tick(), world.all_seen().count());
        let (history, journal, feeds, show) = Default::default();
        Self {
            name: name.into(),
            names_in_use: names.count(),
            world,
            names,
            stats,
            tick_time: Duration::ZERO,
            history,
            fate: Fate::Alive,
            log: None,
            kept,
            listed,
            journal,
            feeds,
            show,
        }
    }

    fn new(
        name: &str,
        world: World,
        names: Names,
        settings: &Settings,
        log: Option<Arc<dyn Log>>,
        app: &App,
    ) -> Outcome<Self> {
        let mut secret = [0; 32];
        let epoch = getrandom::fill(&mut secret)
            .and_then(|()| getrandom::u32())
            .map_err(Problem::internal)?;
        let mut room = Self::assemble(
            name,
            world,
            names,
            Kept { tick_hz: 0.0, epoch, secret, expiry: Expiry::default() },
        );
        let usual = DEFAULT_MAX_ENTITIES.max(room.world.len()).min(app.options.limits.max_entities);
        let settings =
            Settings { max_entities: settings.max_entities.or(Some(usual)), ..settings.clone() };
        room.check_settings(&settings, &app.options.limits)?;
        room.configure(&settings).map_err(Problem::internal)?;
        Ok(Self { log, ..room })
    }

    pub fn create(
        name: &str,
        settings: &Settings,
        log: Option<Arc<dyn Log>>,
        app: &App,
    ) -> Outcome<Self> {
        let cell = settings.cell.map(|cell| cell.size()).transpose().map_err(Problem::bad_value)?;
        let world = World::with_config(aoi_core::Config::new().with_cell(cell.unwrap_or_default()))
            .map_err(Problem::internal)?;
        let mut room = Self::new(
            name,
            world,
            Names::new(settings.ids.unwrap_or_default()),
            settings,
            log,
            app,
        )?;
        room.store(None, app)?;
        Ok(room)
    }

    /// The source's world, with its first frame ticked.
    pub fn from_show(name: &str, mut show: Playback, app: &App) -> Outcome<Self> {
        let settings = Settings {
            tick_hz: app.options.tick_hz.or(Some(show.tick_hz())),
            ..Settings::default()
        };
        let mut room = Self::new(
            name,
            show.start().map_err(Problem::bad_value)?,
            show.names().clone(),
            &settings,
            app.disk.as_ref().map(|disk| disk.log(name)),
            app,
        )?;
        room.show = Some(show);
        room.execute(Command::tick(), app)?;
        Ok(room)
    }

    pub fn execute(&mut self, command: Command, app: &App) -> Outcome<()> {
        self.check(&command, &app.options.limits)?;
        if command.ticks() && self.show.is_some() {
            self.play_frame();
            // The frame may have taken the room, or the entities, that the command counted on.
            self.check(&command, &app.options.limits)?;
        }
        self.store(Some(&command), app)?;
        self.stage(&command).map_err(Problem::internal)?;
        if command.ticks() {
            let start = Instant::now();
            let frame = self.tick(&app.options.limits);
            self.tick_time = start.elapsed();
            app.metrics.record_tick(&self.stats, self.tick_time);
            app.metrics.oversized_ticks.inc_by((!frame.is_whole()).into());
            app.metrics.lagging_readers.inc_by(self.feed_all(&frame));
            app.cluster.iter().for_each(|cluster| cluster.announce(app, self, &frame));
        }
        Ok(())
    }

    fn play_frame(&mut self) {
        let Some(show) = &mut self.show else { return };
        match show.stage(&mut self.world) {
            Ok(true) if show.is_moving() => {}
            Ok(_) => self.show = None,
            Err(error) => {
                tracing::warn!("the source of {} stops: {error:#}", self.name);
                self.show = None;
            }
        }
        // No command records what a source does.
        self.journal.demand_image();
    }

    /// Runs a tick for a caller. If `number` has been run before, returns that tick's frame instead.
    pub fn tick_for_caller(
        &mut self,
        number: Option<u64>,
        command: Command,
        app: &App,
    ) -> Outcome<Arc<Frame>> {
        let next = self.world.last_tick() + 1;
        match number.unwrap_or(next) {
            _ if self.tick_hz() > 0.0 => Err(Problem::conflict(
                "this world ticks by itself; set its `tick_hz` to 0 to tick it",
            )),
            0 => Err(Problem::bad_value(format!(
                "`tick` is the number of the tick to run, and the next is {next}"
            ))),
            number if number > next => {
                Err(Problem::conflict(format!("`tick` is {number}, but the next tick is {next}")))
            }
            number if number < next => Ok(self.history.frame(number)),
            _ => self.execute(command, app).map(|()| self.history.frame(next)),
        }
    }

    pub fn delete(&mut self, app: &App) -> Outcome<()> {
        self.erase(app)?;
        self.fate = Fate::Deleted;
        self.close_feeds();
        app.unlist(&self.name);
        Ok(())
    }

    /// Ends its streams without `closed`, so that their clients come back for more.
    pub fn abandon(&mut self, app: &App) {
        self.fate = Fate::Moved;
        self.feeds = Mutex::default();
        app.unlist(&self.name);
    }

    pub fn pulse(&self) -> Pulse {
        Pulse {
            tick: self.world.last_tick(),
            entities: self.world.len(),
            tick_hz: self.tick_hz(),
            fate: self.fate,
        }
    }

    pub fn tick_hz(&self) -> f64 {
        self.kept.tick_hz
    }

    pub fn epoch(&self) -> u32 {
        self.kept.epoch
    }

    pub fn secret(&self) -> [u8; 32] {
        self.kept.secret
    }

    pub fn parse_id(&self, text: &str) -> Outcome<Id> {
        self.names.kind().parse(text).map_err(Problem::malformed)
    }

    /// The core's id of an entity that is staged.
    pub fn staged(&self, id: &Id) -> Outcome<u64> {
        self.names
            .find(id)
            .filter(|&number| self.world.contains(number))
            .ok_or_else(|| Problem::unknown(format!("there is no entity {id}")))
    }

    /// The same, or of one that was there at the last tick.
    pub fn known(&self, id: &Id) -> Outcome<u64> {
        self.names
            .find(id)
            .filter(|&number| self.world.seen(number).is_some())
            .map_or_else(|| self.staged(id), Ok)
    }

    pub fn describe(&self, number: u64) -> Option<EntitySpec> {
        let spec = EntitySpec::describe(number, &self.world, &self.names)?;
        Some(EntitySpec { ttl_ticks: self.kept.expiry.ttl(number).map(Some), ..spec })
    }

    pub fn sorted_ids(&self, numbers: Vec<u64>) -> Vec<Id> {
        let mut ids: Vec<_> = numbers.into_iter().map(|number| self.names.id(number)).collect();
        ids.sort_unstable();
        ids
    }

    /// The entities of the last tick that see anything or have a view, in no order.
    pub fn observers(&self) -> impl Iterator<Item = u64> + '_ {
        let observes = |&number: &u64| {
            let staged =
                self.world.get(number).is_some_and(|it| it.view().is_some() && it.rules().diffs());
            staged || !self.world.visible(number).is_empty()
        };
        self.world.all_seen().map(|seen| seen.id).filter(observes)
    }
}
