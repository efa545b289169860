//! Finding every reason to refuse a command, before any of it is applied.

use std::collections::HashSet;

use aoi_core::Entity;
use aoi_formats::{EntitySpec, Id, IdKind, is_tick_rate, read_moves};

use super::command::{Command, Settings, Tile};
use super::state::WorldState;
use crate::error::{Error, Result};
use crate::limits::Limits;

/// The most hidden and shown ids in one world.
const MAX_LISTED: usize = 4_000_000;

fn check_length(items: usize, limits: &Limits) -> Result<()> {
    if items > limits.max_batch {
        return Err(Error::too_large(format!(
            "the batch has {items} items, and the limit is {} (--max-batch)",
            limits.max_batch
        )));
    }
    Ok(())
}

impl WorldState {
    pub(super) fn check(&self, command: &Command, limits: &Limits) -> Result<()> {
        match command {
            Command::Configure(settings) => self.check_settings(settings, limits),
            Command::Batch { batch, .. } => {
                check_length(batch.remove.len() + batch.upsert.len(), limits)?;
                self.check_batch(&batch.remove, &batch.upsert)
            }
            Command::Replace(entity) => self.check_batch(&[], std::slice::from_ref(entity)),
            Command::Move { moves, .. } => {
                check_length(read_moves(moves).len(), limits).and_then(|()| self.check_moves(moves))
            }
            Command::Walls(walls) => walls
                .tiles()
                .and_then(|tiles| walls.layout(&tiles))
                .map(drop)
                .map_err(Error::invalid),
            Command::Tiles(tiles) => {
                check_length(tiles.len(), limits).and_then(|()| self.check_tiles(tiles))
            }
        }
    }

    pub(super) fn check_settings(&self, settings: &Settings, limits: &Limits) -> Result<()> {
        let cell = settings.cell.map(|cell| cell.size()).transpose().map_err(Error::invalid)?;
        if let Some(Some(view)) = &settings.default_view {
            view.view()
                .map(drop)
                .map_err(|error| Error::invalid(error.context("`default_view`")))?;
        }
        if let Some(rate) = settings.tick_hz.filter(|&rate| !is_tick_rate(rate)) {
            return Err(Error::invalid(format!(
                "`tick_hz` must be 0, or from 0.01 to 1000, not {rate:?}"
            )));
        }
        match settings.max_entities {
            Some(most) if !(1..=limits.max_entities).contains(&most) => {
                Err(Error::invalid(format!(
                    "`max_entities` must be from 1 to {} (--max-entities), not {most}",
                    limits.max_entities
                )))
            }
            Some(most) if most < self.core.len() => Err(Error::conflict(format!(
                "`max_entities` is {most}, but the world holds {}",
                self.core.len()
            ))),
            _ if cell.is_some_and(|cell| cell != self.core.config().cell()) => {
                Err(Error::conflict("`cell` is fixed when a world is made"))
            }
            _ if settings.ids.is_some_and(|ids| ids != self.names.kind()) => {
                Err(Error::conflict("`ids` is fixed when a world is made"))
            }
            _ => Ok(()),
        }
    }

    fn check_batch(&self, remove: &[Id], upsert: &[EntitySpec]) -> Result<()> {
        let exists = |id: &Id| self.names.find(id).is_some_and(|number| self.core.contains(number));
        for (index, id) in remove.iter().enumerate() {
            self.names
                .kind()
                .check(id)
                .map_err(|fault| Error::invalid(format!("remove[{index}]: {fault}")))?;
        }
        let removed: HashSet<_> = remove.iter().filter(|id| exists(id)).collect();
        let (mut added, mut listed) = (HashSet::new(), self.listed);
        for (index, entity) in upsert.iter().enumerate() {
            let id = entity
                .id
                .as_ref()
                .ok_or_else(|| Error::invalid(format!("upsert[{index}]: `id` is missing")))?;
            let refuse = |fault: &dyn std::fmt::Display| {
                Error::invalid(format!("upsert[{index}], id {id}: {fault:#}"))
            };
            entity.check(self.names.kind()).map_err(|fault| refuse(&fault))?;
            if entity.ttl_ticks == Some(Some(0)) {
                return Err(refuse(&"`ttl_ticks` must be at least 1"));
            }
            if (!exists(id) || removed.contains(id))
                && added.insert(id)
                && entity.position().is_none()
            {
                return Err(refuse(&"a new entity needs `x` and `y`"));
            }
            listed += entity.lists().map(<[Id]>::len).iter().sum::<usize>();
        }

        let (after, limit) =
            (self.core.len() - removed.len() + added.len(), self.core.config().max_entities());
        if after > limit {
            return Err(Error::conflict(format!(
                "full: this would make {after} entities, and the world's `max_entities` is {limit}"
            )));
        }
        if listed > MAX_LISTED {
            return Err(Error::conflict(format!(
                "full: the limit is {MAX_LISTED} ids in all of a world's `hide` and `show` lists"
            )));
        }
        Ok(())
    }

    fn check_moves(&self, moves: &[u8]) -> Result<()> {
        if self.names.kind() != IdKind::Integer {
            return Err(Error::conflict("the binary form needs a world with integer ids"));
        }
        for (index, (id, to)) in read_moves(moves).enumerate() {
            let refuse = |fault: &dyn std::fmt::Display| {
                Error::invalid(format!("move[{index}], id {id}: {fault}"))
            };
            Entity::at(to.x, to.y).check().map_err(|fault| refuse(&fault))?;
            if !self.core.contains(id) {
                return Err(refuse(&"there is no such entity; add it with a JSON batch"));
            }
        }
        Ok(())
    }

    fn check_tiles(&self, tiles: &[Tile]) -> Result<()> {
        let (columns, rows) =
            self.core.wall_layout().map_or((0, 0), |layout| (layout.columns(), layout.rows()));
        match tiles.iter().position(|tile| tile.column >= columns || tile.row >= rows) {
            Some(index) => Err(Error::invalid(format!(
                "tiles[{index}] is outside the walls, which are {columns} by {rows} tiles"
            ))),
            None => Ok(()),
        }
    }
}
