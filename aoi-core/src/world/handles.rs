//! Handles: moving entities without looking their ids up.

use super::World;
use crate::error::Error;
use crate::geometry::Point;
use crate::storage::Storage;
use crate::tables::When;

/// Stands for one entity of one world, from [`World::handle`] until the entity is removed.
///
/// An entity that is added later under the same id has another handle. No handle ever moves
/// an entity with another id, even in another world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    id: u64,
    /// Where the entity was when the handle was made.
    slot: u32,
    life: u32,
}

impl<S: Storage> World<S> {
    /// A handle for [`move_many`](Self::move_many), if an entity has this id, as staged.
    pub fn handle(&self, id: u64) -> Option<Handle> {
        let slot = self.slot(id).ok()?;
        Some(Handle { id, slot, life: self.tables.entities.lives[slot as usize] })
    }

    /// The [`handle`](Self::handle) of each id. This is much faster where the ids come in about the same order
    /// as they did the last time, since the world remembers that.
    #[inline]
    pub fn handles(
        &mut self,
        ids: impl IntoIterator<Item = u64>,
    ) -> impl Iterator<Item = Option<Handle>> {
        let (entities, mut slot) = (&mut self.tables.entities, 0);
        ids.into_iter().map(move |id| {
            slot = entities.find_after(slot, id)?;
            Some(Handle { id, slot, life: entities.lives[slot as usize] })
        })
    }

    /// Moves entities in the plane, by any distance. This is the fastest way to do so.
    ///
    /// It stops at the first item whose handle is stale or whose position is out of range, and names
    /// that item. The moves before it stay staged.
    ///
    /// ```
    /// # use aoi_core::{Entity, World};
    /// # let mut world = World::new();
    /// # world.insert(1, Entity::at(0.0, 0.0))?;
    /// # world.insert(2, Entity::at(0.0, 0.0))?;
    /// let handles = [1, 2].map(|id| world.handle(id).unwrap());
    /// let positions = [(4.0, 0.0), (0.0, 7.5)];
    /// world.move_many(handles.into_iter().zip(positions))?;
    /// # Ok::<(), aoi_core::Error>(())
    /// ```
    #[inline]
    pub fn move_many<P: Into<Point>>(
        &mut self,
        moves: impl IntoIterator<Item = (Handle, P)>,
    ) -> Result<(), Error> {
        let entities = &mut self.tables.entities;
        let (lives, positions) = (&*entities.lives, &mut *entities.positions[When::Next as usize]);
        let (ids, by_id) = (&*entities.ids, entities.by_id.table());
        let moves = moves.into_iter();
        let is_listing = entities.movers.expect(moves.size_hint().0);
        for (item, (Handle { id, mut slot, life }, position)) in moves.enumerate() {
            let position = position.into();
            let is_at =
                |slot: u32| lives.get(slot as usize) == Some(&life) && ids[slot as usize] == id;
            if !is_at(slot) {
                // `shrink_to_fit` gives entities new slots.
                slot = by_id.find(id, is_at).ok_or(Error::StaleHandle { item })?;
            }
            if let Err(Error::Invalid { field, value, .. }) = position.check() {
                return Err(Error::InvalidMove { item, id, field, value });
            }
            positions[slot as usize] = position;
            if is_listing {
                entities.movers.push(slot);
            }
        }
        Ok(())
    }
}
