//! Staging changes, and reading what is staged.
//!
//! Each call does all that can fail before it changes anything.

use super::World;
use crate::entity::{Entity, Seen, Traits};
use crate::error::{Error, check_coordinate};
use crate::geometry::Point;
use crate::storage::{Column, PerEntity, Storage, next_capacity};
use crate::tables::{
    Appearance, Archetype, Flags, Points, Record, Tie, WallLayout, When, links_of, list_links,
};
use crate::view::View;

impl<S: Storage> World<S> {
    /// Adds an entity, or replaces the fields of the one that has this id.
    ///
    /// A replaced entity keeps its identity: its watchers, its band history and its hidden and
    /// shown ids. If its view stays a polygon, it keeps its points.
    pub fn insert(&mut self, id: u64, entity: Entity) -> Result<(), Error> {
        self.insert_from(id, entity, None)
    }

    /// [`insert`](Self::insert) for an entity whose view is a [polygon](View::polygon). The points
    /// count from the entity, before it is turned. They may wind either way, and be concave.
    ///
    /// ```
    /// # use aoi_core::{Entity, View, World};
    /// # let mut world = World::new();
    /// let camera = Entity::at(50.0, 50.0).with_view(View::polygon().with_band(2.0));
    /// world.insert_with_points(1, camera, &[(-10.0, 0.0), (10.0, 0.0), (30.0, 40.0), (-30.0, 40.0)])?;
    /// # Ok::<(), aoi_core::Error>(())
    /// ```
    pub fn insert_with_points(
        &mut self,
        id: u64,
        entity: Entity,
        points: &[impl Into<Point> + Copy],
    ) -> Result<(), Error> {
        entity.check_points(points)?;
        self.insert_from(
            id,
            entity,
            Some(Points::Given(points.len(), &|index| points[index].into())),
        )
    }

    pub(crate) fn insert_from(
        &mut self,
        id: u64,
        entity: Entity,
        points: Option<Points<'_>>,
    ) -> Result<(), Error> {
        entity.check()?;
        let (view, traits) = (entity.view.unwrap_or(self.config().default_view()), &entity.traits);
        if entity.z != 0.0
            || entity.parent.is_some()
            || Archetype::needs_rules(view.as_ref(), traits)
        {
            self.enable_rules()?;
        }
        let known = self.slot(id).ok();
        let links =
            if self.tables.has_rules() { self.check_parent(id, known, entity.parent)? } else { 0 };
        let slot = match known {
            Some(slot) => {
                let key = self.tables.entities.records[slot as usize].archetype(When::Next);
                let points = points.unwrap_or(Points::Of(key));
                if self.tables.archetypes.is(key, view, traits, points) {
                    if S::HAS_RULES {
                        self.tables.links.reserve(links)?;
                    }
                } else {
                    let key = self.acquire(known, view, traits, points, links)?;
                    self.set_archetype(slot, key);
                }
                slot
            }
            None => {
                self.make_room()?;
                let key =
                    self.acquire(None, view, traits, points.unwrap_or(Points::Of(0)), links)?;
                let slot = self.tables.entities.claim(id, self.tables.tick);
                self.set_archetype(slot, key);
                self.census.entities += 1;
                slot
            }
        };
        if self.tables.has_rules() {
            self.set_parent(slot, entity.parent);
        }
        self.tables.entities.enqueue(slot, Flags::EXISTS);
        self.tables.entities.move_to_3d(slot, entity.position, entity.z);
        self.tables.entities.appearances[slot as usize][When::Next as usize] =
            Appearance { facing: entity.facing, tag: entity.tag };
        Ok(())
    }

    /// Changes some of an entity's fields.
    ///
    /// ```
    /// # use aoi_core::{Entity, View, World};
    /// # let mut world = World::new();
    /// # world.insert(1, Entity::at(0.0, 0.0))?;
    /// world.update(1, |entity| entity.with_view(View::circle(30.0)).with_stealth(1))?;
    /// # Ok::<(), aoi_core::Error>(())
    /// ```
    pub fn update(&mut self, id: u64, change: impl FnOnce(Entity) -> Entity) -> Result<(), Error> {
        let entity = self.describe(self.slot(id)?, When::Next);
        self.insert(id, change(entity))
    }

    /// Moves an entity, by any distance. Only [`move_many`](Self::move_many) is faster.
    #[inline]
    pub fn move_to(&mut self, id: u64, position: impl Into<Point>) -> Result<(), Error> {
        let position = position.into();
        position.check()?;
        let slot = self.visit(id)?;
        self.tables.entities.move_to(slot, position);
        Ok(())
    }

    /// [`move_to`](Self::move_to), with a new elevation too.
    #[inline]
    pub fn move_to_3d(&mut self, id: u64, position: impl Into<Point>, z: f32) -> Result<(), Error> {
        let position = position.into();
        position.check()?;
        check_coordinate("z", z)?;
        let slot = self.visit(id)?;
        if z != 0.0 {
            self.enable_rules()?;
        }
        self.tables.entities.move_to_3d(slot, position, z);
        Ok(())
    }

    /// Turns an entity to face `degrees`. This is the fast way to do so.
    #[inline]
    pub fn turn_to(&mut self, id: u64, degrees: f32) -> Result<(), Error> {
        check_coordinate("facing", degrees)?;
        let slot = self.visit(id)?;
        self.tables.entities.enqueue(slot, Flags::empty());
        self.tables.entities.appearances[slot as usize][When::Next as usize].facing = degrees;
        Ok(())
    }

    /// Marks an entity as changed without moving it, so that its watchers are
    /// [due an update](Self::for_each_due).
    pub fn touch(&mut self, id: u64) -> Result<(), Error> {
        let slot = self.slot(id)?;
        self.tables.entities.enqueue(slot, Flags::TOUCHED);
        Ok(())
    }

    /// Removes an entity. Adding the id again makes a new entity, even within the same tick.
    pub fn remove(&mut self, id: u64) -> Result<(), Error> {
        let slot = self.slot(id)?;
        self.set_archetype(slot, 0);
        self.clear_list(slot, Tie::Hides);
        self.clear_list(slot, Tie::Shows);
        self.clear_list(slot, Tie::ChildOf);
        self.census.entities -= 1;
        self.tables.entities.remove(slot);
        Ok(())
    }

    /// Replaces the ids that `observer` never sees. They apply to whichever entity holds them.
    pub fn set_hidden(&mut self, observer: u64, ids: &[u64]) -> Result<(), Error> {
        self.set_list(observer, Tie::Hides, ids)
    }

    /// Replaces the ids that `observer` always sees, unless it hides them.
    pub fn set_shown(&mut self, observer: u64, ids: &[u64]) -> Result<(), Error> {
        self.set_list(observer, Tie::Shows, ids)
    }

    /// Replaces the walls: `is_wall` is asked about each column and row of `layout`.
    pub fn set_walls(
        &mut self,
        layout: WallLayout,
        mut is_wall: impl FnMut(u32, u32) -> bool,
    ) -> Result<(), Error> {
        self.enable_rules()?;
        self.tables.walls.replace(layout, &mut is_wall)
    }

    /// Closes or opens one tile, as a door does.
    pub fn set_wall(&mut self, column: u32, row: u32, wall: bool) -> Result<(), Error> {
        self.tables.walls.set(column, row, wall)
    }

    /// The entity with this id, as staged.
    pub fn get(&self, id: u64) -> Option<Entity> {
        Some(self.describe(self.slot(id).ok()?, When::Next))
    }

    /// The points of the entity's polygon, as staged; none if it has no such view.
    pub fn points(&self, id: u64) -> &[Point] {
        let record = self.slot(id).map(|slot| self.tables.entities.table().record(slot));
        self.tables.archetypes.table().points(record.map_or(0, |it| it.archetype(When::Next)))
    }

    /// Whether an entity has this id, as staged.
    pub fn contains(&self, id: u64) -> bool {
        self.slot(id).is_ok()
    }

    /// The ids of all entities, as staged, in no promised order.
    pub fn ids(&self) -> impl Iterator<Item = u64> + '_ {
        let entities = self.tables.entities.table();
        entities
            .records
            .iter()
            .zip(entities.ids)
            .filter(|(record, _)| record.exists(When::Next))
            .map(|(_, &id)| id)
    }

    /// The number of entities that there will be after the next tick.
    pub fn len(&self) -> usize {
        self.census.entities
    }

    /// Whether there will be no entities after the next tick.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ids that `observer` hides, as staged, ascending.
    pub fn hidden(&self, observer: u64) -> impl Iterator<Item = u64> + '_ {
        self.listed(observer, Tie::Hides)
    }

    /// The ids that `observer` shows, as staged, ascending.
    pub fn shown(&self, observer: u64) -> impl Iterator<Item = u64> + '_ {
        self.listed(observer, Tie::Shows)
    }

    /// Where the walls lie, as staged; `None` if there are no tiles.
    pub fn wall_layout(&self) -> Option<WallLayout> {
        Some(self.tables.walls.map(When::Next)).filter(|it| !it.is_empty()).map(|it| *it.layout)
    }

    /// Whether a tile is a wall, as staged.
    pub fn is_wall(&self, column: u32, row: u32) -> bool {
        self.tables.walls.map(When::Next).is_wall(column, row)
    }

    #[inline(always)]
    pub(crate) fn slot(&self, id: u64) -> Result<u32, Error> {
        self.tables.entities.find(id).ok_or(Error::UnknownEntity { id })
    }

    #[inline(always)]
    fn visit(&mut self, id: u64) -> Result<u32, Error> {
        self.tables.entities.visit(id).ok_or(Error::UnknownEntity { id })
    }

    pub(crate) fn describe(&self, slot: u32, when: When) -> Entity {
        let (entities, archetypes) = (self.tables.entities.table(), self.tables.archetypes.table());
        let (key, Seen { position, z, facing, tag, .. }) =
            (entities.record(slot).archetype(when), entities.seen(slot, when));
        let (view, traits) = (Some(archetypes.get(key).view()), *archetypes.traits(key));
        Entity { position, z, facing, tag, view, parent: self.parent_of(slot, when), traits }
    }

    fn make_room(&mut self) -> Result<(), Error> {
        let fixed = PerEntity::<S, Record>::FIXED_ROWS;
        let limit = self.config().max_entities().min(fixed.unwrap_or(usize::MAX));
        if self.len() >= limit {
            return Err(Error::Full { table: "entities", limit });
        }
        if self.tables.entities.has_free_slot() {
            return Ok(());
        }
        if fixed.is_some() {
            return Err(Error::FullUntilTick);
        }
        // Only removed entities that await the tick take the slots past the limit.
        let slots = self.tables.entities.used;
        let ceiling = if slots < limit { limit } else { usize::MAX };
        self.grow(next_capacity(slots, slots + 1).min(ceiling))
    }

    /// Takes hold of an archetype for `slot`, and makes room for its links and `other_links`.
    fn acquire(
        &mut self,
        slot: Option<u32>,
        view: Option<View>,
        traits: &Traits,
        points: Points<'_>,
        other_links: usize,
    ) -> Result<u32, Error> {
        let tables = &mut self.tables;
        let key = tables.archetypes.acquire(view, traits, points, tables.config.cell())?;
        if tables.has_rules() {
            let links = links_of(tables.archetypes.table(), key, slot.unwrap_or(u32::MAX));
            let added = links.filter(|&link| !tables.links.table().knows(link)).count();
            tables
                .links
                .reserve(added + other_links)
                .inspect_err(|_| tables.archetypes.release(key))?;
        }
        Ok(key)
    }

    /// Gives `slot` the archetype that was acquired for it.
    fn set_archetype(&mut self, slot: u32, key: u32) {
        let tables = &mut self.tables;
        let record = tables.entities.enqueue(slot, Flags::REDEFINED);
        let old = core::mem::replace(&mut record.archetypes[When::Next as usize], key);
        let archetypes = tables.archetypes.table();
        self.census.observers += usize::from(archetypes.get(key).observes);
        self.census.observers -= usize::from(archetypes.get(old).observes);
        if tables.has_rules() {
            links_of(archetypes, old, slot).for_each(|link| tables.links.stage(link, false));
            links_of(archetypes, key, slot).for_each(|link| tables.links.stage(link, true));
        }
        tables.archetypes.release(old);
    }

    fn listed(&self, observer: u64, tie: Tie) -> impl Iterator<Item = u64> + '_ {
        let slot = self.slot(observer).into_iter();
        slot.flat_map(move |slot| self.tables.links.table().ends(tie, slot.into(), When::Next))
    }

    fn set_list(&mut self, observer: u64, tie: Tie, ids: &[u64]) -> Result<(), Error> {
        if self.contains(observer) && self.listed(observer, tie).eq(ids.iter().copied()) {
            return Ok(());
        }
        let slot = self.make_room_in_list(observer, tie, ids)?;
        self.clear_list(slot, tie);
        self.extend_list(slot, tie, ids);
        Ok(())
    }

    /// Returns the observer's slot.
    pub(crate) fn make_room_in_list(
        &mut self,
        observer: u64,
        tie: Tie,
        ids: &[u64],
    ) -> Result<u32, Error> {
        let slot = self.slot(observer)?;
        self.enable_rules()?;
        let links = ids.iter().flat_map(|&id| list_links(tie, slot, id));
        let added = links.filter(|&link| !self.tables.links.table().knows(link)).count();
        self.tables.links.reserve(added).map(|()| slot)
    }

    pub(crate) fn extend_list(&mut self, slot: u32, tie: Tie, ids: &[u64]) {
        self.tables.entities.enqueue(slot, Flags::REDEFINED | Flags::LISTS);
        let links = ids.iter().flat_map(|&id| list_links(tie, slot, id));
        links.for_each(|link| self.tables.links.stage(link, true));
    }

    fn clear_list(&mut self, slot: u32, tie: Tie) {
        let (links, mut previous) = (&mut self.tables.links, None);
        while let Some(id) = links.table().after(tie, slot.into(), previous) {
            list_links(tie, slot, id).for_each(|link| links.stage(link, false));
            previous = Some(id);
        }
    }
}
