//! Finding every reason to refuse a write, before any of it is stored or applied.

use std::collections::HashMap;
use std::fmt::Display;

use anyhow::Context;
use aoi_formats::{EntitySpec, Id, IdKind, is_tick_rate, read_moves};

use super::command::{Batch, Command, Condition, Settings, Tile, Write};
use super::data::{Values, bytes_of, changes_values, values_after};
use super::draft::Drafts;
use super::emit::{Emit, MAX_STAGED_EVENT_BYTES};
use super::state::{Usage, WorldState};
use crate::error::{Error, Result};
use crate::limits::Limits;

/// The most hidden, shown and parent ids in one world.
pub(super) const MAX_LISTED: usize = 4_000_000;
/// The most points in all the polygons of one world.
pub(super) const MAX_WORLD_POINTS: usize = 4_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Apply,
    /// It asks for this tick, which has run, and so changes nothing.
    Retry(u64),
}

/// Checks a group of writes, each against the world as those before it will leave it.
pub(super) struct Checker<'a> {
    state: &'a WorldState,
    limits: &'a Limits,
    last_tick: u64,
    forecast: Forecast,
    drafts: Drafts<'a>,
    /// Whether a write has given an entity a time to live.
    sets_ttl: bool,
    /// Whether a write has done more than `forecast` can follow, so that the group ends with it.
    pub is_closed: bool,
}

/// What the world will take of the server's own limits. The core's are left to [`Drafts`].
struct Forecast {
    usage: Usage,
    event_bytes: usize,
    /// For those that are added, or get a new view, rules, parent or data. `None` if removed.
    changes: HashMap<Id, Option<Holdings>>,
}

/// What one entity will have. A patch's result depends on the values.
#[derive(Clone, Default)]
struct Holdings {
    usage: Usage,
    values: Values,
}

impl Forecast {
    /// `None` stands for an entity that does not exist.
    fn change(&mut self, id: &Id, before: Option<Holdings>, after: Option<Holdings>) {
        let [lost, gained] = [&before, &after].map(|it| it.as_ref().map(|it| it.usage));
        self.usage = self.usage + gained.unwrap_or_default() - lost.unwrap_or_default();
        self.changes.insert(id.clone(), after);
    }
}

/// How a list of entities applies.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Upsert,
    Update,
    Replace,
}

impl Mode {
    fn list(self) -> &'static str {
        if self == Self::Update { "update" } else { "upsert" }
    }
}

impl<'a> Checker<'a> {
    pub fn new(state: &'a WorldState, limits: &'a Limits) -> Self {
        let forecast = Forecast {
            usage: state.usage,
            event_bytes: state.event_bytes,
            changes: HashMap::new(),
        };
        let drafts = Drafts::new(aoi_core::Forecast::new(&state.core), &state.names);
        let last_tick = state.core.last_tick();
        Self { state, limits, last_tick, forecast, drafts, sets_ttl: false, is_closed: false }
    }

    pub fn check(&mut self, Write { command, condition }: &Write) -> Result<Verdict> {
        // A source may add and remove any entity at a tick.
        self.is_closed |= self.state.source.is_some();
        if let Some(tick) = self.check_condition(condition)? {
            return Ok(Verdict::Retry(tick));
        }
        self.check_command(command)?;
        if command.ticks() {
            let may_expire = self.state.stored.expiry.overdue(self.last_tick).is_some();
            // Players are heard once for each group, and that keeps them from expiring.
            self.is_closed |= may_expire || self.sets_ttl || self.state.inbox.has_players();
            self.forecast.event_bytes = 0;
            self.last_tick += 1;
        }
        Ok(Verdict::Apply)
    }

    /// Returns the tick that the write retries, if it does.
    fn check_condition(&self, condition: &Condition) -> Result<Option<u64>> {
        let next = self.last_tick + 1;
        let has_clock = self.state.tick_hz() > 0.0;
        match *condition {
            Condition::Exists(ref id) if !self.exists(id) => Err(Error::no_such_entity(id)),
            Condition::ClockTicks if !has_clock => {
                Err(Error::conflict("this world no longer ticks by itself"))
            }
            Condition::CallerTicks(_) if has_clock => Err(Error::conflict(
                "this world ticks by itself; set its `tick_hz` to 0 to tick it",
            )),
            Condition::CallerTicks(Some(0)) => Err(Error::invalid(format!(
                "`tick` is the number of the tick to run, and the next is {next}"
            ))),
            Condition::CallerTicks(Some(number)) if number > next => {
                Err(Error::conflict(format!("`tick` is {number}, but the next tick is {next}")))
            }
            Condition::CallerTicks(number) => Ok(number.filter(|&number| number < next)),
            Condition::None | Condition::Exists(_) | Condition::ClockTicks => Ok(None),
        }
    }

    fn check_command(&mut self, command: &Command) -> Result<()> {
        match command {
            Command::Configure(settings) => {
                self.is_closed = true;
                self.check_settings(settings)
            }
            Command::Batch { batch, tick: _ } => {
                self.limits.check_batch(batch.len())?;
                let Batch { remove, upsert, update, emit, tick: _ } = batch;
                let mut next = self.next_forecast();
                self.check_removals(&mut next, remove)?;
                self.check_entities(&mut next, upsert, Mode::Upsert)?;
                self.check_entities(&mut next, update, Mode::Update)?;
                self.check_events(&mut next, emit)?;
                self.adopt(next)
            }
            Command::Replace(entity) => {
                let mut next = self.next_forecast();
                self.check_entities(&mut next, std::slice::from_ref(entity), Mode::Replace)?;
                self.adopt(next)
            }
            Command::Move { moves, tick: _ } => {
                self.limits.check_batch(read_moves(moves).len())?;
                self.check_moves(moves)
            }
            Command::Walls(walls) => {
                self.is_closed = true;
                let layout = walls.tiles().and_then(|tiles| walls.layout(&tiles));
                layout.map(drop).map_err(Error::invalid)
            }
            Command::Tiles(tiles) => {
                self.limits.check_batch(tiles.len())?;
                self.check_tiles(tiles)
            }
            Command::Mark { .. } | Command::Dismiss { .. } | Command::Turn(_) => Ok(()),
        }
    }

    pub fn check_settings(&self, settings: &Settings) -> Result<()> {
        let Settings { cell, tick_hz, default_view, ids, max_entities, precision, solid_walls: _ } =
            settings;
        let cell = cell.map(|cell| cell.size()).transpose().map_err(Error::invalid)?;
        if let Some(Some(view)) = default_view {
            view.default_view().map(drop).context("`default_view`").map_err(Error::invalid)?;
        }
        if let Some(rate) = tick_hz.filter(|&rate| !is_tick_rate(rate)) {
            return Err(Error::invalid(format!(
                "`tick_hz` must be 0, or from 0.01 to 1000, not {rate:?}"
            )));
        }
        if let Some(step) = precision.flatten().filter(|step| !(1e-6..=1024.0).contains(step)) {
            return Err(Error::invalid(format!(
                "`precision` must be from 0.000001 to 1024, or null, not {step:?}"
            )));
        }
        match *max_entities {
            Some(most) if !(1..=self.limits.max_entities).contains(&most) => {
                Err(Error::invalid(format!(
                    "`max_entities` must be from 1 to {} (--max-entities), not {most}",
                    self.limits.max_entities
                )))
            }
            Some(most) if most < self.drafts.entities() => Err(Error::conflict(format!(
                "`max_entities` is {most}, but the world holds {}",
                self.drafts.entities()
            ))),
            _ if cell.is_some_and(|cell| cell != self.state.core.config().cell()) => {
                Err(Error::conflict("`cell` is fixed when a world is made"))
            }
            _ if ids.is_some_and(|ids| ids != self.state.names.kind()) => {
                Err(Error::conflict("`ids` is fixed when a world is made"))
            }
            _ => Ok(()),
        }
    }

    fn exists(&self, id: &Id) -> bool {
        let change = self.forecast.changes.get(id);
        change.map_or_else(|| self.state.find_staged(id).is_some(), Option::is_some)
    }

    fn will_exist(&self, next: &Forecast, id: &Id) -> bool {
        next.changes.get(id).map_or_else(|| self.exists(id), Option::is_some)
    }

    /// To be changed by one write, and adopted if that passes.
    fn next_forecast(&mut self) -> Forecast {
        self.drafts.begin();
        Forecast { changes: HashMap::new(), ..self.forecast }
    }

    /// As of `next`. `None` if the entity does not exist.
    fn holdings_of(&self, next: &Forecast, id: &Id) -> Option<Holdings> {
        let WorldState { core, stored, .. } = self.state;
        let holdings =
            |it| Holdings { usage: Usage::of(core, stored, it), values: stored.values(it) };
        let changed = next.changes.get(id).or_else(|| self.forecast.changes.get(id));
        changed.cloned().unwrap_or_else(|| self.state.find_staged(id).map(holdings))
    }

    fn check_removals(&mut self, next: &mut Forecast, remove: &[Id]) -> Result<()> {
        for (index, id) in remove.iter().enumerate() {
            let checked = self.state.names.kind().check(id);
            checked.map_err(|fault| Error::invalid(format!("remove[{index}]: {fault}")))?;
            next.change(id, self.holdings_of(next, id), None);
            self.drafts.remove(index, id);
        }
        Ok(())
    }

    fn check_entities(
        &mut self,
        next: &mut Forecast,
        list: &[EntitySpec],
        mode: Mode,
    ) -> Result<()> {
        for (index, entity) in list.iter().enumerate() {
            let missing = || Error::invalid(format!("{}[{index}]: `id` is missing", mode.list()));
            let id = entity.id.as_ref().ok_or_else(missing)?;
            let within =
                |error: Error| error.within(format_args!("{}[{index}], id {id}", mode.list()));
            if self.check_entity(next, id, entity, mode).map_err(within)? {
                self.drafts.insert(
                    (mode.list(), index),
                    id,
                    entity.parent.iter().flatten().next(),
                )?;
            }
        }
        Ok(())
    }

    /// Returns whether it adds the entity, or sets or clears its parent.
    #[inline]
    fn check_entity(
        &mut self,
        next: &mut Forecast,
        id: &Id,
        entity: &EntitySpec,
        mode: Mode,
    ) -> Result<bool> {
        entity.check(self.state.names.kind()).map_err(Error::invalid)?;
        match entity.ttl_ticks.flatten() {
            Some(0) => return Err(Error::invalid("`ttl_ticks` must be at least 1")),
            ttl => self.sets_ttl |= ttl.is_some(),
        }
        let exists = self.will_exist(next, id);
        if !exists && mode == Mode::Update {
            return values_after(entity, Values::default()).map(|_| false);
        }
        if !exists && entity.position().is_none() {
            return Err(Error::invalid("a new entity needs `x` and `y`"));
        }
        if !exists || mode == Mode::Replace || Usage::is_changed_by(entity) {
            let before = self.holdings_of(next, id);
            let Holdings { usage: mut after, mut values } =
                before.clone().filter(|_| mode != Mode::Replace).unwrap_or_default();
            if entity.rules.is_some() {
                after.listed = entity.lists().map(<[Id]>::len).iter().sum();
            }
            if let Some(parent) = &entity.parent {
                after.parents = parent.iter().count();
            }
            if entity.view.is_some() {
                after.points = entity.points().len();
            }
            if changes_values(entity) {
                values = values_after(entity, values)?;
                after.data_bytes = bytes_of(&values);
            }
            next.change(id, before, Some(Holdings { usage: after, values }));
        }
        Ok(!exists || mode == Mode::Replace || entity.parent.is_some())
    }

    fn check_events(&self, next: &mut Forecast, events: &[Emit]) -> Result<()> {
        for (index, event) in events.iter().enumerate() {
            let checked = event.check(self.state.names.kind());
            checked.map_err(|error| error.within(format_args!("emit[{index}]")))?;
            next.event_bytes += event.weight();
        }
        if !events.is_empty() && next.event_bytes > MAX_STAGED_EVENT_BYTES {
            return Err(Error::conflict(
                "full: the limit is 32 MiB of events for one tick, where each counts 128 bytes more than its `data`",
            ));
        }
        Ok(())
    }

    /// Unless it passes one of the world's limits.
    fn adopt(&mut self, next: Forecast) -> Result<()> {
        if next.usage.linked() > MAX_LISTED {
            return Err(Error::conflict(format!(
                "full: the limit is {MAX_LISTED} ids in all of a world's `hide` and `show` lists and `parent` fields"
            )));
        }
        if next.usage.points > MAX_WORLD_POINTS {
            return Err(Error::conflict(format!(
                "full: the limit is {MAX_WORLD_POINTS} points in all of a world's polygons"
            )));
        }
        // A world that was stored under a higher limit may still shrink.
        if next.usage.data_bytes > self.forecast.usage.data_bytes {
            self.limits.check_world_data(next.usage.data_bytes)?;
        }
        // This comes last, because the core's forecast keeps a write that it accepts.
        self.drafts.finish()?;
        self.forecast.changes.extend(next.changes);
        (self.forecast.usage, self.forecast.event_bytes) = (next.usage, next.event_bytes);
        Ok(())
    }

    fn check_moves(&self, moves: &[u8]) -> Result<()> {
        if self.state.names.kind() != IdKind::Integer {
            return Err(Error::conflict("the binary form needs a world with integer ids"));
        }
        for (index, (id, to)) in read_moves(moves).enumerate() {
            let refuse =
                |fault: &dyn Display| Error::invalid(format!("move[{index}], id {id}: {fault}"));
            to.check().map_err(|fault| refuse(&fault))?;
            if !self.exists(&Id::Number(id)) {
                return Err(refuse(&"there is no such entity; add it with a JSON batch"));
            }
        }
        Ok(())
    }

    fn check_tiles(&self, tiles: &[Tile]) -> Result<()> {
        let layout = self.state.core.wall_layout();
        let (columns, rows) = layout.map_or((0, 0), |layout| (layout.columns(), layout.rows()));
        match tiles.iter().position(|tile| tile.column >= columns || tile.row >= rows) {
            Some(index) => Err(Error::invalid(format!(
                "tiles[{index}] is outside the walls, which are {columns} by {rows} tiles"
            ))),
            None => Ok(()),
        }
    }
}
