//! Applying a command that has passed its check. Only a lack of memory can fail here.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use aoi_core::{Diff, World};
use aoi_formats::{EntitySpec, read_moves};

use super::command::{Batch, Command, Settings, Tile};
use super::frame::Frame;
use super::state::{WorldState, count_listed};
use crate::limits::Limits;

/// From this many entities on, a tick is shared among the cores.
const PARALLEL_FROM: usize = 30_000;
/// Unused names are dropped once there are this many more than twice those last in use.
const SPARE_NAMES: usize = 1_024;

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
            Command::Batch { batch: Batch { remove, upsert, tick: _ }, tick: _ } => {
                for id in remove {
                    self.names.find(id).into_iter().for_each(|number| self.remove(number));
                }
                upsert.iter().try_for_each(|entity| self.upsert(entity, false))?;
            }
            Command::Replace(entity) => self.upsert(entity, true)?,
            Command::Move { moves, tick: _ } => {
                for (id, to) in read_moves(moves) {
                    self.core.move_to(id, to)?;
                    self.stored.expiry.renew(id, None, self.core.last_tick());
                }
            }
            Command::Walls(walls) => walls.stage(&walls.tiles()?, &mut self.core)?,
            Command::Tiles(tiles) => tiles.iter().try_for_each(|&Tile { column, row, wall }| {
                self.core.set_wall(column, row, wall)
            })?,
        }
        self.forget_unused_names();
        Ok(())
    }

    pub(super) fn configure(&mut self, settings: &Settings) -> Result<()> {
        // `cell` and `ids` are fixed when the world is made.
        let Settings { cell: _, ids: _, tick_hz, default_view, max_entities } = settings;
        let mut config = self.core.config().clone();
        if let Some(view) = default_view {
            config = config.with_default_view(view.as_ref().map(|view| view.view()).transpose()?);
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
        let listed = |world: &World| {
            if replace || entity.rules.is_some() { count_listed(world, id) } else { 0 }
        };
        self.listed -= listed(&self.core);
        entity.stage(id, replace, &mut self.core, &mut self.names)?;
        self.listed += listed(&self.core);
        let ttl = entity.ttl_ticks.or(replace.then_some(None));
        self.stored.expiry.renew(id, ttl, self.core.last_tick());
        Ok(())
    }

    fn remove(&mut self, id: u64) {
        self.listed -= count_listed(&self.core, id);
        self.stored.expiry.renew(id, Some(None), 0);
        // An unknown id is ignored.
        let _ = self.core.remove(id);
    }

    fn tick(&mut self, limits: &Limits) {
        while let Some(id) = self.stored.expiry.overdue(self.core.last_tick()) {
            self.remove(id);
        }
        let Self { core: world, names, .. } = self;
        let mut frame = Frame::new(world.last_tick() + 1, self.history.last_size());
        let record = |diff: Diff<'_>| frame.push(&diff, names, limits.max_tick_events);
        self.stats = if world.len() >= PARALLEL_FROM {
            world.tick_parallel(record)
        } else {
            world.tick(record)
        };
        let frame = Arc::new(frame.finish(world.watch_events(), names));
        self.history.push(frame, limits);
    }

    /// Keeps a world in which text ids come and go from growing.
    fn forget_unused_names(&mut self) {
        let in_use = self.stored.names_in_use.unwrap_or_default();
        if self.stored.keeps_names || self.names.count() < SPARE_NAMES + 2 * in_use {
            return;
        }
        let mut used: HashSet<_> = self.core.all_seen().map(|seen| seen.id).collect();
        for entity in self.core.ids().filter_map(|number| self.describe(number)) {
            used.extend(entity.ids().filter_map(|id| self.names.find(id)));
        }
        self.names.retain(|number| used.contains(&number));
        self.stored.names_in_use = Some(self.names.count());
    }
}
