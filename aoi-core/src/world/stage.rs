//! Staging changes, and reading what is staged.
//!
//! Each call does all that can fail before it changes anything.

use super::World;
use crate::entity::{Entity, Traits};
use crate::error::{Error, check_coordinate};
use crate::geometry::Point;
use crate::storage::{Column, PerEntity, Storage, next_capacity};
use crate::tables::{Flags, Kind, KindTable, Link, Look, Record, State, Tie, WallLayout, When};
use crate::view::View;

impl<S: Storage> World<S> {
    /// Adds an entity, or replaces the fields of the one that has this id.
    ///
    /// A replaced entity keeps its identity: its watchers, its band history and its hidden and
    /// shown ids.
    pub fn insert(&mut self, id: u64, entity: Entity) -> Result<(), Error> {
        entity.check()?;
        let view = entity.view.unwrap_or(self.config().default_view());
        if entity.z != 0.0 || Kind::needs_rules(view.as_ref(), &entity.traits) {
            self.enable_rules()?;
        }
        let slot = match self.slot(id) {
            Ok(slot) => {
                let kind = self.tables.entities.records[slot as usize].next.kind;
                if !self.tables.kinds.table().is(kind, view, &entity.traits) {
                    let kind = self.acquire(Some(slot), view, &entity.traits)?;
                    self.restyle(slot, kind);
                }
                slot
            }
            Err(_) => {
                self.make_room()?;
                let kind = self.acquire(None, view, &entity.traits)?;
                let slot = self.tables.entities.claim(id);
                self.restyle(slot, kind);
                self.census.entities += 1;
                slot
            }
        };
        self.tables.entities.enqueue(slot, Flags::DRESSED).next.position = entity.position;
        self.tables.entities.looks[slot as usize][When::Next as usize] =
            Look { facing: entity.facing, tag: entity.tag };
        if let Some(z) = self.tables.entities.z.get_mut(slot as usize) {
            z[When::Next as usize] = entity.z;
        }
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

    /// Moves an entity, by any distance. This is the fast way to do so.
    #[inline]
    pub fn move_to(&mut self, id: u64, position: impl Into<Point>) -> Result<(), Error> {
        let position = position.into();
        position.check()?;
        let slot = self.slot(id)?;
        self.tables.entities.enqueue(slot, Flags::empty()).next.position = position;
        Ok(())
    }

    /// [`move_to`](Self::move_to), with a new elevation too.
    #[inline]
    pub fn move_to_3d(&mut self, id: u64, position: impl Into<Point>, z: f32) -> Result<(), Error> {
        let position = position.into();
        position.check()?;
        check_coordinate("z", z)?;
        let slot = self.slot(id)?;
        if z != 0.0 {
            self.enable_rules()?;
        }
        self.tables.entities.enqueue(slot, Flags::DRESSED).next.position = position;
        if let Some(versions) = self.tables.entities.z.get_mut(slot as usize) {
            versions[When::Next as usize] = z;
        }
        Ok(())
    }

    /// Turns an entity to face `degrees`. This is the fast way to do so.
    #[inline]
    pub fn turn_to(&mut self, id: u64, degrees: f32) -> Result<(), Error> {
        check_coordinate("facing", degrees)?;
        let slot = self.slot(id)?;
        self.tables.entities.enqueue(slot, Flags::DRESSED);
        self.tables.entities.looks[slot as usize][When::Next as usize].facing = degrees;
        Ok(())
    }

    /// Marks an entity as changed without moving it, so that its watchers are
    /// [due an update](Self::for_each_due).
    pub fn touch(&mut self, id: u64) -> Result<(), Error> {
        let slot = self.slot(id)?;
        self.tables.entities.enqueue(slot, Flags::UPDATED);
        Ok(())
    }

    /// Removes an entity. Adding the id again makes a new entity, even within the same tick.
    pub fn remove(&mut self, id: u64) -> Result<(), Error> {
        let slot = self.slot(id)?;
        self.restyle(slot, 0);
        self.clear_list(slot, Tie::Hides);
        self.clear_list(slot, Tie::Shows);
        self.census.entities -= 1;
        let record = &mut self.tables.entities.records[slot as usize];
        record.next = State::ABSENT;
        if !record.last.exists() {
            self.tables.entities.release(slot);
        }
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

    /// Whether an entity has this id, as staged.
    pub fn contains(&self, id: u64) -> bool {
        self.slot(id).is_ok()
    }

    /// The ids of all entities, as staged, in no promised order.
    pub fn ids(&self) -> impl Iterator<Item = u64> + '_ {
        let (roster, slots) = (self.tables.entities.roster(), 0..self.tables.entities.used as u32);
        slots.filter(move |&slot| roster.get(slot).next.exists()).map(move |slot| roster.id(slot))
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
        Some(*self.tables.walls.map(When::Next).layout)
            .filter(|layout| layout.columns().min(layout.rows()) > 0)
    }

    /// Whether a tile is a wall, as staged.
    pub fn is_wall(&self, column: u32, row: u32) -> bool {
        self.tables.walls.map(When::Next).is_wall(column, row)
    }

    #[inline(always)]
    pub(super) fn slot(&self, id: u64) -> Result<u32, Error> {
        self.tables.entities.roster().find(id, When::Next).ok_or(Error::UnknownEntity { id })
    }

    pub(super) fn describe(&self, slot: u32, when: When) -> Entity {
        let (roster, kinds) = (self.tables.entities.roster(), self.tables.kinds.table());
        let State { position, kind } = *roster.get(slot).state(when);
        let Look { facing, tag } = roster.look(slot, when);
        let (view, traits) = (Some(kinds.get(kind).view()), *kinds.traits(kind));
        Entity { position, z: roster.z(slot, when), facing, tag, view, traits }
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

    /// Takes hold of a kind for `slot`, and makes room for the links that it adds.
    fn acquire(
        &mut self,
        slot: Option<u32>,
        view: Option<View>,
        traits: &Traits,
    ) -> Result<u32, Error> {
        let tables = &mut self.tables;
        let kind = tables.kinds.acquire(view, traits, tables.config.cell())?;
        if kind > 1 {
            tables.index.expect_varied_views().inspect_err(|_| tables.kinds.release(kind))?;
        }
        if !tables.has_rules() {
            return Ok(kind);
        }
        let links = links_of(tables.kinds.table(), kind, slot.unwrap_or(u32::MAX));
        let added = links.filter(|&link| !tables.links.table().knows(link)).count();
        tables.links.reserve(added).inspect_err(|_| tables.kinds.release(kind))?;
        Ok(kind)
    }

    /// Gives `slot` the `kind` that was acquired for it.
    fn restyle(&mut self, slot: u32, kind: u32) {
        let (tables, census) = (&mut self.tables, &mut self.census);
        let kinds = tables.kinds.table();
        let ruled = if kinds.get(kind).ruled { Flags::RULED } else { Flags::empty() };
        let old = core::mem::replace(
            &mut tables.entities.enqueue(slot, Flags::RESTYLED | ruled).next.kind,
            kind,
        );
        census.count(kinds.get(old), -1);
        census.count(kinds.get(kind), 1);
        if tables.has_rules() {
            links_of(kinds, old, slot).for_each(|link| tables.links.stage(link, false));
            links_of(kinds, kind, slot).for_each(|link| tables.links.stage(link, true));
        }
        tables.kinds.release(old);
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
    pub(super) fn make_room_in_list(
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

    pub(super) fn extend_list(&mut self, slot: u32, tie: Tie, ids: &[u64]) {
        self.tables.entities.enqueue(slot, Flags::RESTYLED | Flags::RULED | Flags::LISTS);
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

/// The links that being of `kind` gives to `slot`.
pub(super) fn links_of(
    kinds: KindTable<'_>,
    kind: u32,
    slot: u32,
) -> impl Iterator<Item = Link> + use<> {
    let traits = kinds.traits(kind);
    let membership = if kinds.get(kind).observes { Tie::GroupObserver } else { Tie::GroupOther };
    let origins = [
        (Tie::Owns, traits.owner),
        (membership, traits.group),
        (Tie::Global, traits.global.then_some(0)),
    ];
    origins.into_iter().filter_map(move |(tie, from)| Some(Link::new(tie, from?, slot)))
}

/// The links that stand for `id` in one of the lists of `slot`.
pub(super) fn list_links(tie: Tie, slot: u32, id: u64) -> impl Iterator<Item = Link> {
    let reverse = (tie == Tie::Shows).then_some(Link::new(Tie::ShownBy, id, slot));
    [Link::new(tie, slot, id)].into_iter().chain(reverse)
}
