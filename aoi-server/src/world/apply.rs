//! Applying a command that has passed its check. Only a lack of memory can fail here.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use aoi_core::Diff;
use aoi_formats::{EntitySpec, read_moves};

use super::command::{Batch, Command, Settings, Tile};
use super::emit::Emit;
use super::frame::Frame;
use super::state::{Usage, WorldState};
use crate::limits::Limits;

/// From this many entities on, a tick is shared among the cores.
const PARALLEL_FROM: usize = 30_000;
/// Unused names are dropped once there are this many more than twice those last in use.
const SPARE_NAMES: usize = 1_024;

/// For each id, the last of `entities` that names `parent`.
fn last_parents<'a>(
    entities: impl DoubleEndedIterator<Item = &'a EntitySpec>,
) -> Vec<&'a EntitySpec> {
    let mut ids = HashSet::new();
    entities.rev().filter(|entity| entity.parent.is_some() && ids.insert(&entity.id)).collect()
}

impl WorldState {
    pub(super) fn apply(&mut self, command: &Command, limits: &Limits) -> Result<()> {
        self.stage(command)?;
        if command.ticks() {
            let start = Instant::now();
            self.tick(limits);
            self.tick_time = start.elapsed();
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
                // Between the two steps each family is a part of what it will be, so the core finds
                // no loop and no depth that the net result does not have.
                let parents = last_parents(upsert.iter().chain(update));
                parents.iter().try_for_each(|entity| self.detach(entity))?;
                upsert.iter().try_for_each(|entity| self.upsert(entity, false))?;
                for entity in update {
                    if self.number_of(entity).is_some() {
                        self.upsert(entity, false)?;
                    }
                }
                parents.iter().try_for_each(|entity| self.attach(entity))?;
                self.stored.events.extend(emit);
                self.event_bytes += emit.iter().map(Emit::weight).sum::<usize>();
            }
            Command::Replace(entity) => {
                self.upsert(entity, true)?;
                self.attach(entity)?;
            }
            Command::Move { moves, tick: _ } => {
                for (id, to) in read_moves(moves) {
                    self.core.move_to(id, to)?;
                    self.stored.expiry.renew(id, None, self.core.last_tick());
                }
            }
            Command::Walls(walls) => walls.stage(&walls.tiles()?, &mut self.core)?,
            Command::Tiles(tiles) => {
                for &Tile { column, row, wall } in tiles {
                    self.core.set_wall(column, row, wall)?;
                }
            }
        }
        self.forget_unused_names();
        Ok(())
    }

    pub(super) fn configure(&mut self, settings: &Settings) -> Result<()> {
        // `cell` and `ids` are fixed when the world is made.
        let Settings { cell: _, ids: _, tick_hz, default_view, max_entities } = settings;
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
        Ok(())
    }

    fn upsert(&mut self, entity: &EntitySpec, replace: bool) -> Result<()> {
        let id = self.names.intern(entity.id.as_ref().context("an upsert has no id")?);
        let changes_usage = replace || Usage::is_changed_by(entity);
        let usage = |state: &Self| match changes_usage {
            true => Usage::of(&state.core, &state.stored, id),
            false => Usage::default(),
        };
        let before = usage(self);
        entity.stage(id, replace, &mut self.core, &mut self.names)?;
        if let Some(data) = entity.data.clone().or(replace.then_some(None)) {
            self.stored.data.stage(id, data);
        }
        self.usage = self.usage + usage(self) - before;
        let ttl = entity.ttl_ticks.or(replace.then_some(None));
        self.stored.expiry.renew(id, ttl, self.core.last_tick());
        Ok(())
    }

    /// `None` if the entity does not exist.
    fn number_of(&self, entity: &EntitySpec) -> Option<u64> {
        self.find_staged(entity.id.as_ref()?)
    }

    /// Clears a parent that is about to change.
    fn detach(&mut self, entity: &EntitySpec) -> Result<()> {
        let Some(id) = self.number_of(entity) else { return Ok(()) };
        let new = entity.parent.iter().flatten().find_map(|parent| self.names.find(parent));
        if self.core.get(id).and_then(|it| it.parent()).is_some_and(|old| Some(old) != new) {
            self.core.update(id, |it| it.with_parent(None))?;
            self.usage.parents -= 1;
        }
        Ok(())
    }

    fn attach(&mut self, entity: &EntitySpec) -> Result<()> {
        let Some(id) = self.number_of(entity) else { return Ok(()) };
        if let Some(Some(_)) = entity.parent {
            self.children.add(id);
        }
        let before = Usage::of(&self.core, &self.stored, id);
        entity.stage_parent(id, &mut self.core, &mut self.names)?;
        self.usage = self.usage + Usage::of(&self.core, &self.stored, id) - before;
        Ok(())
    }

    fn remove(&mut self, id: u64) {
        self.stored.expiry.renew(id, Some(None), 0);
        // An unknown id is ignored.
        if self.core.contains(id) {
            self.usage = self.usage - Usage::of(&self.core, &self.stored, id);
            self.stored.data.stage(id, None);
            self.stored.events.note_removal(id);
            let _ = self.core.remove(id);
        }
    }

    fn tick(&mut self, limits: &Limits) {
        while let Some(id) = self.stored.expiry.overdue(self.core.last_tick()) {
            self.remove(id);
        }
        self.events = self.stored.events.take(&self.core, &self.names);
        self.event_bytes = 0;
        let changed = self.stored.data.commit();

        let Self { core: world, names, children, .. } = self;
        let depths_before = children.depths(world);
        let mut frame = Frame::new(world.last_tick() + 1, self.history.last_size());
        let record = |diff: Diff<'_>| frame.push(&diff, names, limits.max_tick_events);
        self.stats = if world.len() >= PARALLEL_FROM {
            world.tick_parallel(record)
        } else {
            world.tick(record)
        };
        if children.any() {
            frame.sort_by_depth(names, &depths_before, world);
        }
        let frame = Arc::new(frame.finish(world.watch_events(), &changed, names));
        self.history.push(frame, limits);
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
