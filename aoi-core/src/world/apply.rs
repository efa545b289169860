//! Applying a batch: check it, make room for all of it, and only then stage it.

use alloc::vec::Vec;

use super::World;
use super::forecast::Forecast;
use crate::batch::{Batch, BatchError, Change};
use crate::entity::Entity;
use crate::error::Error;
use crate::storage::next_capacity;
use crate::tables::{Archetype, Points, Tie, When, links_of, list_links};

impl World {
    /// Stages all of a [`Batch`], or none of it, even if the allocator refuses. A [`Forecast`] checks a
    /// batch without applying it.
    pub fn apply(&mut self, batch: &Batch) -> Result<(), BatchError> {
        Forecast::new(self).check(batch)?;
        let mut held = Vec::new();
        let outcome = self.make_room_for(batch, &mut held).and_then(|()| self.stage(batch));
        held.into_iter().for_each(|key| self.tables.archetypes.release(key));
        // Only inserts need room, so only a batch that has one can fail here.
        outcome.map_err(|cause| {
            batch.inserts().next_back().map_or(&batch.changes[0], |it| it.0).refuse(cause)
        })
    }

    /// Does all that can fail, and changes nothing that a caller can see. Each archetype that the batch
    /// needs is made now, and goes into `held` until the entities hold it.
    fn make_room_for(&mut self, batch: &Batch, held: &mut Vec<u32>) -> Result<(), Error> {
        held.try_reserve_exact(batch.inserts().count()).map_err(|_| Error::OutOfMemory)?;
        let (mut newcomers, mut links, mut needs_rules, mut has_child) = (0, 0, false, false);
        for (change, entity) in batch.inserts() {
            let slot = self.slot(change.id).ok().filter(|_| !change.removes);
            let view = entity.view.unwrap_or(self.config().default_view());
            let given = &batch.points[change.points.clone()];
            let points = match slot {
                Some(slot) if given.is_empty() => {
                    Points::Of(self.tables.entities.table().record(slot).archetype(When::Next))
                }
                _ => Points::Given(given.len(), &|index| given[index]),
            };
            let key = self.tables.archetypes.acquire(
                view,
                &entity.traits,
                points,
                self.config().cell(),
            )?;
            held.push(key);
            links += self.new_links(batch, change, entity, key, slot.unwrap_or(u32::MAX));
            newcomers += usize::from(slot.is_none());
            needs_rules |= entity.z != 0.0 || Archetype::needs_rules(view.as_ref(), &entity.traits);
            has_child |= entity.parent.is_some();
        }
        self.make_room_for_newcomers(newcomers)?;
        if needs_rules || links > 0 {
            self.enable_rules()?;
        }
        if has_child {
            self.tables.families.grow(self.tables.entities.capacity())?;
        }
        self.tables.links.reserve(links)
    }

    fn new_links(
        &self,
        batch: &Batch,
        change: &Change,
        entity: &Entity,
        key: u32,
        slot: u32,
    ) -> usize {
        let [hidden, shown] = change.lists.clone().map(|list| &batch.listed[list.unwrap_or(0..0)]);
        let lists =
            [(Tie::Hides, hidden), (Tie::Shows, shown), (Tie::ChildOf, entity.parent.as_slice())];
        let listed = lists
            .into_iter()
            .flat_map(|(tie, ids)| ids.iter().flat_map(move |&id| list_links(tie, slot, id)));
        let links = links_of(self.tables.archetypes.table(), key, slot).chain(listed);
        links.filter(|&link| !self.tables.links.table().knows(link)).count()
    }

    fn make_room_for_newcomers(&mut self, newcomers: usize) -> Result<(), Error> {
        let (entities, limit) = (&self.tables.entities, self.config().max_entities());
        // A removed entity keeps its slot until the tick, so the entities of both versions may have one.
        let needed = entities.used.min(self.census.committed + self.len()) + newcomers;
        if needed <= entities.capacity() {
            return Ok(());
        }
        let ceiling = if needed <= limit { limit } else { usize::MAX };
        self.grow(next_capacity(entities.capacity(), needed).min(ceiling))
    }

    /// No call here fails, once the batch is checked and has room. The removals and the cuts of old parent
    /// links come first, so every later step leaves only parts of the families that were checked.
    fn stage(&mut self, batch: &Batch) -> Result<(), Error> {
        for change in &batch.changes {
            let Ok(slot) = self.slot(change.id) else { continue };
            if change.removes {
                self.remove(change.id)?;
            } else if change.entity.is_some_and(|it| it.parent != self.parent_of(slot, When::Next))
            {
                self.set_parent(slot, None);
            }
        }
        for (change, &entity) in batch.inserts() {
            match &batch.points[change.points.clone()] {
                [] => self.insert(change.id, entity)?,
                points => self.insert_with_points(change.id, entity, points)?,
            }
            let [hidden, shown] = change.lists.clone().map(|list| Some(&batch.listed[list?]));
            hidden.map_or(Ok(()), |ids| self.set_hidden(change.id, ids))?;
            shown.map_or(Ok(()), |ids| self.set_shown(change.id, ids))?;
            if change.touches {
                self.touch(change.id)?;
            }
        }
        Ok(())
    }
}
