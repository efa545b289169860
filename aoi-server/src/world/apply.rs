//! Applying a command that has passed its check. Only a lack of memory can fail here.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use aoi_core::{Diff, World};
use aoi_formats::{EntitySpec, read_moves};

use super::command::{Command, Settings};
use super::frame::Frame;
use super::state::{WorldState, count_listed};
use crate::limits::Limits;

/// From this many entities on, a tick is shared among the cores.
const PARALLEL_FROM: usize = 30_000;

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
            Command::Batch { batch, .. } => {
                for id in &batch.remove {
                    self.names.find(id).into_iter().for_each(|number| self.remove(number));
                }
                batch.upsert.iter().try_for_each(|entity| self.upsert(entity, false))?;
            }
            Command::Replace(entity) => self.upsert(entity, true)?,
            Command::Move { moves, .. } => {
                for (id, to) in read_moves(moves) {
                    self.core.move_to(id, to)?;
                    self.extras.expiry.renew(id, None, self.core.last_tick());
                }
            }
            Command::Walls(walls) => walls.stage(&walls.tiles()?, &mut self.core)?,
            Command::Tiles(tiles) => tiles
                .iter()
                .try_for_each(|tile| self.core.set_wall(tile.column, tile.row, tile.wall))?,
        }
        self.forget_unused_names();
        Ok(())
    }

    pub(super) fn configure(&mut self, settings: &Settings) -> Result<()> {
        let mut config = self.core.config().clone();
        if let Some(view) = &settings.default_view {
            config = config.with_default_view(view.as_ref().map(|view| view.view()).transpose()?);
        }
        self.core.configure(
            settings.max_entities.into_iter().fold(config, aoi_core::Config::with_max_entities),
        )?;
        self.extras.tick_hz = settings.tick_hz.unwrap_or(self.extras.tick_hz);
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
        self.extras.expiry.renew(id, ttl, self.core.last_tick());
        Ok(())
    }

    fn remove(&mut self, id: u64) {
        self.listed -= count_listed(&self.core, id);
        self.extras.expiry.renew(id, Some(None), 0);
        // An unknown id is ignored.
        let _ = self.core.remove(id);
    }

    fn tick(&mut self, limits: &Limits) {
        while let Some(id) = self.extras.expiry.overdue(self.core.last_tick()) {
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

    /// Keeps a world in which text ids come and go from growing. A source may yet use any of its own.
    fn forget_unused_names(&mut self) {
        if self.source.is_some() || self.names.count() < 1_024 + 2 * self.names_in_use {
            return;
        }
        let world = &self.core;
        let mut used: HashSet<_> = world.all_seen().map(|seen| seen.id).collect();
        for id in world.ids() {
            let owner = world.get(id).and_then(|entity| entity.owner());
            used.extend(
                [id].into_iter().chain(owner).chain(world.hidden(id)).chain(world.shown(id)),
            );
        }
        self.names.retain(|id| used.contains(&id));
        self.names_in_use = self.names.count();
    }
}
