//! Applying a command that has passed its check. Only a lack of memory can fail here.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use anyhow::{Context, Result};
use aoi_core::Diff;
use aoi_formats::past::WallEdit;
use aoi_formats::{EntitySpec, read_moves};

use super::command::{Batch, Command, Settings, Tile, Turn};
use super::data::{Values, changes_values, values_after};
use super::emit::Emit;
use super::frame::Frame;
use super::heard::Heard;
use super::shifts::{Shifts, Standing};
use super::state::{Usage, WorldState};
use crate::limits::Limits;

/// From this many entities on, a tick is shared among the cores.
const PARALLEL_FROM: usize = 30_000;
/// Unused names are dropped once there are this many more than twice those last in use.
const SPARE_NAMES: usize = 1_024;
/// The core gives memory back once it has this many more slots than four times its entities.
const SPARE_SLOTS: usize = 4_096;

impl WorldState {
    pub(super) fn apply(&mut self, command: &Command, limits: &Limits) -> Result<()> {
        let start = Instant::now();
        self.stage(command)?;
        self.overhead.busy += start.elapsed();
        if command.ticks() {
            self.tick(command.fingerprint(), limits);
        }
        Ok(())
    }

    /// Does all of the command but its tick.
    fn stage(&mut self, command: &Command) -> Result<()> {
        match command {
            Command::Configure(settings) => self.configure(settings)?,
            Command::Batch { batch: Batch { remove, upsert, update, emit, tick: _ }, tick: _ } => {
                for id in remove {
                    self.names.find(id).into_iter().for_each(|number| self.remove(number));
                }
                self.stage_entities(upsert, update, false)?;
                self.stage_events(emit);
            }
            Command::Turn(Turn { update, seqs, emit, doings }) => {
                self.stage_entities(&[], update, false)?;
                self.stage_events(emit);
                let (players, number) = (&mut self.stored.players, |id: &_| self.names.find(id));
                players
                    .last_moves
                    .extend(seqs.iter().filter_map(|it| Some((number(&it.0)?, it.1))));
                players.stage(doings, number);
            }
            Command::Dismiss { id, redirect: _ } => {
                self.names
                    .find(id)
                    .into_iter()
                    .for_each(|number| self.stored.lives.end(number, false));
            }
            Command::Replace(entity) => {
                self.stage_entities(std::slice::from_ref(entity), &[], true)?
            }
            Command::Move { moves, tick: _ } => {
                for (id, to) in read_moves(moves) {
                    self.core.move_to(id, to)?;
                    self.stored.expiry.renew(id, None, self.core.last_tick());
                }
            }
            Command::Walls(walls) => {
                walls.stage(&walls.tiles()?, &mut self.core)?;
                self.notes.walls(|| WallEdit::All(walls.clone()));
            }
            Command::Tiles(tiles) => {
                for &Tile { column, row, wall } in tiles {
                    self.core.set_wall(column, row, wall)?;
                    self.notes.walls(|| WallEdit::Tile(column, row, wall));
                }
            }
            Command::Mark { id, mark } => {
                if let Some(number) = self.find_staged(id) {
                    self.stored.lives.mark(number, *mark, self.core.last_tick());
                }
            }
        }
        self.forget_unused_names();
        Ok(())
    }

    pub(super) fn configure(&mut self, settings: &Settings) -> Result<()> {
        // `cell` and `ids` are fixed when the world is made.
        let Settings {
            cell: _,
            ids: _,
            tick_hz,
            default_view,
            max_entities,
            precision,
            solid_walls,
        } = settings;
        let mut config = self.core.config().clone();
        if let Some(view) = default_view {
            config = config
                .with_default_view(view.as_ref().map(|view| view.default_view()).transpose()?);
        }
        if let Some(most) = max_entities {
            config = config.with_max_entities(*most);
        }
        self.core.configure(config)?;
        self.stored.tick_hz = tick_hz.unwrap_or(self.stored.tick_hz);
        self.stored.precision = precision.unwrap_or(self.stored.precision);
        self.stored.solid_walls = solid_walls.unwrap_or(self.stored.solid_walls);
        Ok(())
    }

    fn stage_events(&mut self, events: &[Emit]) {
        self.stored.events.extend(events);
        self.event_bytes += events.iter().map(Emit::weight).sum::<usize>();
    }

    fn stage_entities(
        &mut self,
        upsert: &[EntitySpec],
        update: &[EntitySpec],
        replace: bool,
    ) -> Result<()> {
        let Self { core, names, stored, usage, unsettled, notes, .. } = self;
        let (mut batch, mut usage_before) = (aoi_core::Batch::new(), HashMap::new());
        let mut with_parent = Vec::new();
        for (index, entity) in upsert.iter().chain(update).enumerate() {
            let id = entity.id.as_ref().context("an upsert has no id")?;
            let number = match index < upsert.len() {
                true => Some(names.intern(id)),
                false => names.find(id).filter(|&it| core.contains(it) || batch.get(it).is_some()),
            };
            let Some(id) = number else { continue };
            if replace || Usage::is_changed_by(entity) {
                usage_before.entry(id).or_insert_with(|| Usage::of(core, stored, id));
            }
            if replace
                || entity.parent.is_some()
                || entity.owner.is_some()
                || entity.rules.is_some()
            {
                unsettled.insert(id);
            }
            let ttl = entity.ttl_ticks.or(replace.then_some(None));
            let is_whole = replace || (index < upsert.len() && !core.contains(id));
            let had_lists = usage_before.get(&id).is_some_and(|it| it.listed + it.points > 0);
            let has_new_ttl = ttl.is_some_and(|it| it != stored.expiry.ttl(id));
            notes.change(id, entity, is_whole, had_lists || has_new_ttl);
            entity.stage(id, replace, core, &mut batch, names)?;
            with_parent.extend(entity.parent.is_some().then_some((id, entity)));
            if replace || changes_values(entity) {
                let values = if replace { Values::default() } else { stored.values(id) };
                stored.stage_values(id, values_after(entity, values)?);
            }
            stored.expiry.renew(id, ttl, core.last_tick());
        }
        // Parents get their numbers last and in reverse. Numbers break ties, so a log that an earlier
        // release stored replays to the same events only in this order.
        let mut done = HashSet::new();
        for (id, entity) in with_parent.into_iter().rev().filter(|&(id, _)| done.insert(id)) {
            entity.stage_parent(id, core, &mut batch, names)?;
        }
        core.apply(&batch)?;
        for (id, before) in usage_before {
            *usage = *usage + Usage::of(core, stored, id) - before;
        }
        Ok(())
    }

    fn remove(&mut self, id: u64) {
        self.stored.expiry.renew(id, Some(None), 0);
        // An unknown id is ignored.
        if self.core.contains(id) {
            self.usage = self.usage - Usage::of(&self.core, &self.stored, id);
            self.stored.stage_values(id, Values::default());
            self.stored.players.forget(id, self.names.id(id));
            self.rested_at.remove(&id);
            self.stored.events.note_removal(id);
            self.stored.lives.end(id, self.core.seen(id).is_some());
            self.unsettled.extend(self.core.seen(id).map(|_| id));
            match self.core.seen(id) {
                Some(_) => self.notes.removal(id),
                None => self.notes.withdrawal(id),
            }
            let _ = self.core.remove(id);
        }
    }

    fn tick(&mut self, fingerprint: Option<u64>, limits: &Limits) {
        let start = Instant::now();
        while let Some(id) = self.stored.expiry.overdue(self.core.last_tick()) {
            self.remove(id);
        }
        let noted = self.take_notes();
        let events = self.stored.events.take(&self.core, &self.names, &self.stored.lives);
        self.event_bytes = 0;
        self.stored.lives.commit();
        let changed = self.stored.data.commit();
        let confided = self.stored.private.commit();
        self.unsettled.extend(&confided);
        let unsettled = std::mem::take(&mut self.unsettled).into_iter();
        let before = unsettled.map(|it| (it, Standing::ticked(&self.core, it))).collect();

        let Self { core: world, names, history, stored, .. } = self;
        let mut frame = Frame::new(world.last_tick() + 1, history.last().map_or(0, Frame::size));
        let record = |diff: Diff<'_>| frame.push(&diff, names, limits.max_tick_events);
        self.stats = if world.len() >= PARALLEL_FROM {
            world.tick_parallel(record)
        } else {
            world.tick(record)
        };
        let mut frame = frame.finish(world.watch_events(), &changed, names);
        frame.shifts = Shifts::new(before, (world, names), &stored.private);
        frame.doings = stored.players.commit();
        let first = history.last().map_or(0, |it| it.heard.end());
        frame.heard = Heard::new(first, events, world, names, limits.max_tick_events);
        history.push(frame, fingerprint, limits);
        self.tick_time = start.elapsed();
        self.overhead.busy += self.tick_time;
        self.record_tick(noted, [&changed, &confided]);
        self.give_memory_back();
    }

    /// Shrinks the core after a crowd has left. Entities must come and go in proportion to the cost before
    /// it happens again. It changes the core's indices, which no part of the server keeps.
    fn give_memory_back(&mut self) {
        let slots = self.core.index_bound();
        if slots > 4 * self.core.len() + SPARE_SLOTS
            && slots != self.unshrinkable_slots
            && let Err(error) = self.core.shrink_to_fit()
        {
            tracing::warn!("{} keeps its spare memory: {error}", self.name);
            self.unshrinkable_slots = slots;
        }
    }

    /// Keeps a world in which text ids come and go from growing.
    fn forget_unused_names(&mut self) {
        let in_use = self.stored.names_in_use.unwrap_or_default();
        if self.stored.keeps_names || self.names.count() < SPARE_NAMES + 2 * in_use {
            return;
        }
        let mut used: HashSet<_> = self.ticked_numbers().collect();
        for entity in self.core.ids().filter_map(|number| self.describe(number)) {
            used.extend(entity.ids().filter_map(|id| self.names.find(id)));
        }
        self.names.retain(|number| used.contains(&number));
        self.stored.names_in_use = Some(self.names.count());
    }
}
