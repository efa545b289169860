//! Removals and inserts that a world takes all together or not at all.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use crate::entity::Entity;
use crate::error::Error;
use crate::geometry::Point;

/// Removals and inserts that [`World::apply`](crate::World::apply) stages all together or not at all.
///
/// The methods mirror the world's, and refuse a bad number at once. Parent links and the limit on
/// entities are judged only by the net result, so a parent and its child can swap in either order.
/// Each call to `remove`, `insert` or `insert_with_points` is one *item*, counted from 0.
///
/// ```
/// # use aoi_core::{Batch, Entity, World};
/// let (mut world, mut batch) = (World::new(), Batch::new());
/// let under = |parent| Entity::at(0.0, 0.0).with_parent(parent);
/// world.insert(1, under(None))?;
/// world.insert(2, under(Some(1)))?;
///
/// batch.insert(1, under(Some(2)))?;
/// assert_eq!(world.apply(&batch).unwrap_err().chain, [1, 2, 1]);
/// batch.insert(2, under(None))?;
/// world.apply(&batch)?;
/// # Ok::<(), aoi_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// One for each id, in the order in which the ids first came.
    pub(crate) changes: Vec<Change>,
    /// By id, the place of its change.
    places: BTreeMap<u64, usize>,
    /// Each parent that a change names, with the child that names it.
    children: BTreeSet<(u64, u64)>,
    pub(crate) points: Vec<Point>,
    pub(crate) listed: Vec<u64>,
    items: usize,
}

/// The net effect of a batch on one id.
#[derive(Clone, Debug, Default)]
pub(crate) struct Change {
    pub id: u64,
    /// The last item that has this id.
    pub item: usize,
    /// Whether the entity that holds the id now is removed first.
    pub removes: bool,
    pub entity: Option<Entity>,
    /// In the batch's `points`. If this is empty, a polygon keeps the points that it has.
    pub points: Range<usize>,
    /// The hidden ids and the shown ids, in the batch's `listed`. `None` keeps that list.
    pub lists: [Option<Range<usize>>; 2],
    pub touches: bool,
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forgets every item, so that the batch and most of its memory can be used again.
    pub fn clear(&mut self) {
        self.changes.clear();
        self.places.clear();
        self.children.clear();
        self.points.clear();
        self.listed.clear();
        self.items = 0;
    }

    /// Removes the entity that has this id, if any does. Inserting the id afterwards makes a new entity.
    pub fn remove(&mut self, id: u64) {
        let change = self.put(id, None);
        *change = Change { id, item: change.item, removes: true, ..Change::default() };
    }

    /// Adds an entity or replaces its fields, as [`World::insert`](crate::World::insert) does.
    pub fn insert(&mut self, id: u64, entity: Entity) -> Result<(), Error> {
        entity.check()?;
        let change = self.put(id, Some(entity));
        if !entity.has_polygon() {
            change.points = 0..0;
        }
        Ok(())
    }

    /// [`insert`](Self::insert) for an entity whose view is a polygon with these points.
    pub fn insert_with_points(
        &mut self,
        id: u64,
        entity: Entity,
        points: &[impl Into<Point> + Copy],
    ) -> Result<(), Error> {
        entity.check_points(points)?;
        entity.check()?;
        let start = self.points.len();
        self.points.extend(points.iter().map(|&point| point.into()));
        self.put(id, Some(entity)).points = start..start + points.len();
        Ok(())
    }

    /// Replaces the ids that `observer` never sees. The batch must already insert `observer`.
    pub fn set_hidden(&mut self, observer: u64, ids: &[u64]) -> Result<(), Error> {
        self.set_list(observer, 0, ids)
    }

    /// Replaces the ids that `observer` always sees. The batch must already insert `observer`.
    pub fn set_shown(&mut self, observer: u64, ids: &[u64]) -> Result<(), Error> {
        self.set_list(observer, 1, ids)
    }

    /// Marks an entity as changed. The batch must already insert it.
    pub fn touch(&mut self, id: u64) -> Result<(), Error> {
        self.inserted(id).map(|change| change.touches = true)
    }

    /// The entity that the batch inserts under this id.
    pub fn get(&self, id: u64) -> Option<Entity> {
        self.change(id)?.entity
    }

    pub(crate) fn change(&self, id: u64) -> Option<&Change> {
        self.places.get(&id).map(|&place| &self.changes[place])
    }

    pub(crate) fn inserts(&self) -> impl DoubleEndedIterator<Item = (&Change, &Entity)> + Clone {
        self.changes.iter().filter_map(|change| Some((change, change.entity.as_ref()?)))
    }

    pub(crate) fn children(&self, parent: u64) -> impl Iterator<Item = u64> + '_ {
        self.children.range((parent, 0)..=(parent, u64::MAX)).map(|&(_, child)| child)
    }

    /// Counts one more item, which leaves `entity` under `id`.
    pub(crate) fn put(&mut self, id: u64, entity: Option<Entity>) -> &mut Change {
        let place = *self.places.entry(id).or_insert(self.changes.len());
        if place == self.changes.len() {
            self.changes.push(Change { id, ..Change::default() });
        }
        let change = &mut self.changes[place];
        if let Some(parent) = change.entity.and_then(|it| it.parent) {
            self.children.remove(&(parent, id));
        }
        self.children.extend(entity.and_then(|it| it.parent).map(|parent| (parent, id)));
        (change.item, change.entity) = (self.items, entity);
        self.items += 1;
        change
    }

    fn inserted(&mut self, id: u64) -> Result<&mut Change, Error> {
        let change = self.places.get(&id).map(|&place| &mut self.changes[place]);
        change.filter(|it| it.entity.is_some()).ok_or(Error::UnknownEntity { id })
    }

    fn set_list(&mut self, observer: u64, list: usize, ids: &[u64]) -> Result<(), Error> {
        let start = self.listed.len();
        self.inserted(observer)?.lists[list] = Some(start..start + ids.len());
        self.listed.extend_from_slice(ids);
        Ok(())
    }
}

/// Why a [`Batch`] was refused, and which insert is at fault. If the world has no room for the batch
/// as a whole, the error names one of its last inserts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BatchError {
    /// The item's place in the batch, from 0. If several items have the id, this is the last of them.
    pub item: usize,
    /// The item's id.
    pub id: u64,
    /// What is wrong.
    pub cause: Error,
    /// Ids, each followed by its parent. For a loop, they lead from `id` back to `id`. For a family that
    /// is too deep, they lead from an entity that is too deep to its root. Otherwise there are none.
    pub chain: Vec<u64>,
}

impl Change {
    pub fn refuse(&self, cause: Error) -> BatchError {
        BatchError { item: self.item, id: self.id, cause, chain: Vec::new() }
    }
}

impl fmt::Display for BatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "item {}: {}", self.item, self.cause)
    }
}

impl core::error::Error for BatchError {}

impl From<BatchError> for Error {
    fn from(error: BatchError) -> Self {
        error.cause
    }
}
