//! Inserting a batch of entities. It is checked whole before any of it is staged.

use std::collections::{HashMap, HashSet};

use aoi_core::{Entity, View, World};

use crate::pointers::{Growing, array};
use crate::status::{AOI_FULL, AoiStatus, Failure, Outcome, item};
use crate::structs::{AOI_SHAPE_POLYGON, AoiEntity, AoiRules, AoiView};
use crate::world::{AoiWorld, call};

/// By id, the parent that a batch leaves it with.
type Parents = HashMap<u64, Option<u64>>;

/// One entity of a batch, with all that it points to.
struct Item<'a> {
    id: u64,
    entity: Entity,
    /// For a polygon.
    points: Option<&'a [[f32; 2]]>,
    hide: &'a [u64],
    show: &'a [u64],
}

impl Item<'_> {
    /// Refuses all that is wrong in any world.
    unsafe fn read(place: *const AoiEntity) -> Outcome<Self> {
        unsafe {
            let given = AoiEntity::read(place)?;
            let rules = if given.rules.is_null() {
                AoiRules::default()
            } else {
                AoiRules::read(given.rules)?
            };
            let (mut entity, mut points) = (given.entity()?.with_rules(rules.rules()?), None);
            if !given.view.is_null() {
                let view = AoiView::read(given.view)?;
                entity = entity.with_view(view.view()?);
                if view.shape == AOI_SHAPE_POLYGON {
                    let given = array("view.points", view.points.cast(), view.point_count)?;
                    View::check_points(given)?;
                    points = Some(given);
                }
            }
            entity.check()?;
            Ok(Self {
                id: given.id,
                entity,
                points,
                hide: array("rules.hide", rules.hide, rules.hide_count as usize)?,
                show: array("rules.show", rules.show, rules.show_count as usize)?,
            })
        }
    }

    fn stage(&self, world: &mut World) -> Outcome {
        match self.points {
            Some(points) => world.insert_with_points(self.id, self.entity, points)?,
            None => world.insert(self.id, self.entity)?,
        }
        world.set_hidden(self.id, self.hide)?;
        Ok(world.set_shown(self.id, self.show)?)
    }
}

/// Tries each id's parent on a copy of the families that the batch touches, since whether it closes
/// a loop, or makes one too deep, depends on the others.
fn rehearse(world: &World, batch: &[Item], parents: &Parents) -> Outcome {
    let member = |parent| Entity::at(0.0, 0.0).with_parent(parent);
    let (mut copy, mut met) = (World::new(), HashSet::new());
    let mut open: Vec<_> = parents.keys().chain(parents.values().flatten()).copied().collect();
    while let Some(id) = open.pop() {
        if met.insert(id) {
            open.extend(world.children(id));
            if let Some(entity) = world.get(id).filter(|_| !parents.contains_key(&id)) {
                open.extend(entity.parent());
                copy.insert(id, member(entity.parent()))?;
            }
        }
    }
    (0..)
        .zip(batch)
        .try_for_each(|(index, it)| item(index, copy.insert(it.id, member(parents[&it.id]))))
}

/// Only the families that the batch leaves are judged. Old ties are cut first, so that every step on
/// the way is a part of those.
fn stage_families(world: &mut World, batch: Vec<Item>) -> Outcome {
    let parents: Parents = batch.iter().map(|it| (it.id, it.entity.parent())).collect();
    rehearse(world, &batch, &parents)?;
    for Item { id, .. } in &batch {
        if world.get(*id).is_some_and(|old| old.parent() != parents[id]) {
            world.update(*id, |old| old.with_parent(None))?;
        }
    }
    (0..).zip(batch).try_for_each(|(index, it)| {
        let entity = it.entity.with_parent(parents[&it.id]);
        item(index, Item { entity, ..it }.stage(world))
    })
}

/// Adds entities, or replaces all fields of those that exist. A replaced one keeps its watchers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_insert(
    world: *mut AoiWorld,
    entities: *const AoiEntity,
    count: usize,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, .. }| {
            let stride = if count == 0 { 0 } else { AoiEntity::size_at(entities)? };
            let batch =
                (0..count).map(|index| item(index, Item::read(entities.byte_add(index * stride))));
            let (mut added, mut has_family) = (HashSet::new(), false);
            for given in batch.clone() {
                let Item { id, entity, .. } = given?;
                added.extend(Some(id).filter(|&id| !core.contains(id)));
                has_family |= entity.parent().is_some() || core.children(id).next().is_some();
            }
            let limit = core.config().max_entities();
            if core.len() + added.len() > limit {
                return Err(Failure(AOI_FULL, format!("full: the limit is {limit} entities")));
            }
            // The world itself refuses a lone item whole.
            if has_family && count > 1 {
                return stage_families(core, batch.collect::<Outcome<_>>()?);
            }
            batch.enumerate().try_for_each(|(index, given)| item(index, given?.stage(core)))
        })
    }
}
