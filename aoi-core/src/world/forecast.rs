//! Judging batches by their net result, without changing the world.
//!
//! The families were sound before a batch, so any loop or over-long chain passes through an entity that
//! the batch adds or gives another parent. The check walks up and down from each such entity, by no more
//! than the greatest depth in all. So only an entity's 16 nearest ancestors can cause a visit to it.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::iter::successors;

use super::World;
use crate::batch::{Batch, BatchError, Change};
use crate::entity::Entity;
use crate::error::Error;
use crate::tables::When;
use crate::view::View;

/// A world as some batches will leave it, against which the next [`Batch`] can be checked.
///
/// Batches that pass [`push`](Self::push) also pass [`World::apply`] in the same order, unless the
/// world changes meanwhile or runs out of room for something other than entities.
///
/// ```
/// # use aoi_core::{Batch, Entity, Forecast, World};
/// let (world, mut first, mut second) = (World::new(), Batch::new(), Batch::new());
/// first.insert(1, Entity::at(0.0, 0.0).with_parent(Some(2)))?;
/// second.insert(2, Entity::at(0.0, 0.0).with_parent(Some(1)))?;
///
/// let mut forecast = Forecast::new(&world);
/// assert!(forecast.check(&second).is_ok());
/// forecast.push(&first)?;
/// assert!(forecast.check(&second).is_err());
/// # Ok::<(), aoi_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Forecast<'a> {
    world: &'a World,
    /// The entities of the batches so far, merged.
    earlier: Batch,
    len: usize,
}

impl<'a> Forecast<'a> {
    /// The world as it is staged now.
    pub fn new(world: &'a World) -> Self {
        Self { world, earlier: Batch::new(), len: world.len() }
    }

    /// Checks `batch` against the world as the batches that were pushed will leave it.
    pub fn check(&self, batch: &Batch) -> Result<(), BatchError> {
        let outcome = Outcome { before: self, batch };
        for (change, entity) in batch.inserts().rev() {
            if entity.has_polygon() && change.points.is_empty() && !self.keeps_polygon(change) {
                View::check_point_count(0).map_err(|cause| change.refuse(cause))?;
            }
            if outcome.relinks(change) {
                outcome.check_family(change)?;
            }
        }
        let limit = self.world.config().max_entities();
        match batch.inserts().rfind(|(change, _)| !self.contains(change.id)) {
            Some((newcomer, _)) if self.len_after(batch) > limit => {
                Err(newcomer.refuse(Error::Full { table: "entities", limit }))
            }
            _ => Ok(()),
        }
    }

    /// [Checks](Self::check) `batch`. If it passes, later checks assume that it was applied.
    pub fn push(&mut self, batch: &Batch) -> Result<(), BatchError> {
        self.check(batch)?;
        self.len = self.len_after(batch);
        for change in batch.changes.iter().filter(|it| it.removes || it.entity.is_some()) {
            self.earlier.put(change.id, change.entity);
        }
        Ok(())
    }

    /// How many entities there would be after `batch`, whether or not it passes.
    pub fn len_after(&self, batch: &Batch) -> usize {
        let changes = batch.changes.iter().filter(|it| it.removes || it.entity.is_some());
        changes.fold(self.len, |len, change| {
            len + usize::from(change.entity.is_some()) - usize::from(self.contains(change.id))
        })
    }

    fn contains(&self, id: u64) -> bool {
        self.earlier.change(id).map_or_else(|| self.world.contains(id), |it| it.entity.is_some())
    }

    fn keeps_polygon(&self, change: &Change) -> bool {
        let old = self
            .earlier
            .change(change.id)
            .map_or_else(|| self.world.get(change.id), |it| it.entity);
        !change.removes && old.is_some_and(|it| it.has_polygon())
    }

    /// The parent that the entity names, or `None` if there is no such entity.
    fn link(&self, id: u64) -> Option<Option<u64>> {
        match self.earlier.change(id) {
            Some(change) => change.entity.as_ref().map(Entity::parent),
            None => Some(self.world.parent_of(self.world.slot(id).ok()?, When::Next)),
        }
    }
}

/// The families as one more batch would leave them.
struct Outcome<'a> {
    before: &'a Forecast<'a>,
    batch: &'a Batch,
}

impl Outcome<'_> {
    fn link(&self, id: u64) -> Option<Option<u64>> {
        let change = self.batch.change(id);
        change.map_or_else(|| self.before.link(id), |it| it.entity.as_ref().map(Entity::parent))
    }

    /// Whether `change` adds an entity or gives one another parent.
    fn relinks(&self, change: &Change) -> bool {
        change.entity.as_ref().map(Entity::parent) != self.before.link(change.id)
    }

    /// `id` and then its ancestors, without end if they form a loop.
    fn upward(&self, id: u64) -> impl Iterator<Item = u64> + '_ {
        let member = |id| Some((id, self.link(id)?));
        successors(member(id), move |&(_, parent)| member(parent?)).map(|(id, _)| id)
    }

    /// Some descendant that is exactly `levels` below `id`.
    fn descendant(&self, id: u64, levels: usize) -> Option<u64> {
        let Some(levels) = levels.checked_sub(1) else { return Some(id) };
        let Forecast { world, earlier, .. } = self.before;
        let staged = world.children(id).filter(|&child| earlier.change(child).is_none());
        let kept =
            staged.chain(earlier.children(id)).filter(|&child| self.batch.change(child).is_none());
        kept.chain(self.batch.children(id)).find_map(|child| self.descendant(child, levels))
    }

    fn check_family(&self, change: &Change) -> Result<(), BatchError> {
        const TOO_DEEP: usize = Entity::MAX_FAMILY_DEPTH + 1;
        let depth = self.upward(change.id).skip(1).take(TOO_DEEP).count();
        let Some(low) = self.descendant(change.id, TOO_DEEP - depth) else { return Ok(()) };

        let mut met = BTreeSet::new();
        let path: Vec<_> = self.upward(low).take_while(|&id| met.insert(id)).collect();
        let relinked = |id: &u64| self.batch.change(*id).filter(|it| self.relinks(it));
        // The path ends at a root, or else just before the id that closes its loop.
        Err(match self.upward(low).nth(path.len()) {
            Some(repeated) => {
                let ring = &path[path.iter().position(|&id| id == repeated).unwrap_or(0)..];
                let culprit =
                    ring.iter().filter_map(relinked).max_by_key(|it| it.item).unwrap_or(change);
                let chain = self.upward(culprit.id).take(ring.len() + 1).collect();
                BatchError { chain, ..culprit.refuse(Error::ParentLoop { id: culprit.id }) }
            }
            None => {
                let chain = path[path.len() - 1 - TOO_DEEP..].to_vec();
                let culprit = chain.iter().find_map(relinked).unwrap_or(change);
                BatchError { chain, ..culprit.refuse(Error::FamilyTooDeep { id: culprit.id }) }
            }
        })
    }
}
