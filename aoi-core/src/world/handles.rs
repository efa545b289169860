//! Handles: moving entities without looking their ids up.

use super::World;
use crate::error::Error;
use crate::geometry::Point;
use crate::storage::{Column, Spare, Storage};
use crate::tables::When;

/// Stands for one entity of one world, from [`World::handle`] until the entity is removed.
///
/// An entity that is added later under the same id has another handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    slot: u32,
    life: u32,
}

/// Where [`World::shrink_to_fit`] moved each entity, as its life and its new slot, ascending.
pub(crate) struct Forwarding<S: Storage>(pub Spare<S, [u32; 2]>);

impl<S: Storage> Forwarding<S> {
    pub const EMPTY: Self = Self(Column::EMPTY);
}

impl<S: Storage> World<S> {
    /// A handle for [`move_many`](Self::move_many), if an entity has this id, as staged.
    pub fn handle(&self, id: u64) -> Option<Handle> {
        let slot = self.slot(id).ok()?;
        Some(Handle { slot, life: self.tables.entities.lives[slot as usize] })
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
            Some(Handle { slot, life: entities.lives[slot as usize] })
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
        let forwarding = &*self.forwarding.0;
        let moves = moves.into_iter();
        let is_listing = entities.movers.expect(moves.size_hint().0);
        for (index, (Handle { mut slot, life }, position)) in moves.enumerate() {
            let position = position.into();
            if lives.get(slot as usize) != Some(&life) {
                slot = forwarded(forwarding, lives, life).ok_or(Error::StaleHandle { index })?;
            }
            if let Err(Error::Invalid { field, value, .. }) = position.check() {
                return Err(Error::InvalidMove {
                    index,
                    id: entities.ids[slot as usize],
                    field,
                    value,
                });
            }
            positions[slot as usize] = position;
            if is_listing {
                entities.movers.push(slot);
            }
        }
        Ok(())
    }
}

#[cold]
fn forwarded(forwarding: &[[u32; 2]], lives: &[u32], life: u32) -> Option<u32> {
    let [_, slot] = forwarding[forwarding.binary_search_by_key(&life, |&[life, _]| life).ok()?];
    (lives[slot as usize] == life).then_some(slot)
}
