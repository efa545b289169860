//! From Bevy's entities to the world's.

use std::fmt::Display;
use std::iter::successors;
use std::slice::from_ref;

use aoi_core::{Point, View};
use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_replicon::prelude::*;

use crate::Interest;
use crate::axes::{Axes, Up};
use crate::components::{RuleQuery, RuleQueryItem, Sight};
use crate::hierarchy::{Belongs, Hierarchy, Standing};

/// The world refused an entity's place or rules, or a client watches an entity that it lacks. This is
/// logged too.
///
/// An entity with a bad place stays where it last was. One with bad rules is hidden and blind until they are mended.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct Rejected {
    /// The entity whose component is at fault.
    pub entity: Entity,
    /// Why, as a sentence.
    pub cause: String,
}

#[cold]
pub(crate) fn reject(rejected: &mut MessageWriter<Rejected>, entity: Entity, cause: impl Display) {
    log::warn!("area of interest: {entity}: {cause}");
    rejected.write(Rejected { entity, cause: cause.to_string() });
}

/// On every entity that belongs in the world. It hides it from all clients, until a tick shows it.
#[derive(Component)]
#[component(immutable)]
pub(crate) struct Tracked;

impl VisibilityFilter for Tracked {
    type ClientComponent = AuthorizedClient;
    type Scope = Entity;

    fn is_visible(&self, _: Entity, _: Option<&AuthorizedClient>) -> bool {
        false
    }
}

/// Those that have lost a descendant since the last tick.
#[derive(Resource, Default)]
pub(crate) struct FormerAncestors(pub EntityHashSet);

/// The entities to read again whole.
#[derive(Resource, Default)]
pub(crate) struct Dirty(EntityHashSet);

pub(crate) fn mark_dirty<E: EntityEvent, B: Bundle>(event: On<E, B>, mut dirty: ResMut<Dirty>) {
    dirty.0.insert(event.event_target());
}

/// How the world has a root, once it has moved. With this, a step in the plane needs no look-up.
#[derive(Component, Default)]
pub(crate) struct Staged(Option<(aoi_core::Handle, f32)>);

type Placed = (Entity, &'static Transform, Has<Sight>);
type MovedRoot = (Without<ChildOf>, Changed<Transform>, Allow<Disabled>);
type Child = (With<Tracked>, With<ChildOf>, Allow<Disabled>);

pub(crate) fn moves(
    mut world: ResMut<Interest>,
    mut dirty: ResMut<Dirty>,
    up: Res<Axes>,
    mut roots: Query<(Placed, &mut Staged), MovedRoot>,
    children: Query<Placed, Child>,
    hierarchy: Hierarchy,
    mut others: Local<Vec<Entity>>,
) {
    let world = &mut world.0;
    let up = up.0;
    let steps = roots.iter().filter_map(|((entity, own, is_observer), staged)| {
        let Vec3 { x, y, z } = up.axes(own.translation);
        let step = staged.0.filter(|&(_, height)| height == z && !is_observer);
        if step.is_none() {
            others.push(entity);
        }
        Some((step?.0, (x, y)))
    });
    // A bad position stops the steps, and must not hold back those after it.
    if world.move_many(steps).is_err() {
        *others = roots.iter().map(|((entity, ..), _)| entity).collect();
    }
    for entity in others.drain(..) {
        let Ok(((_, own, is_observer), mut staged)) = roots.get_mut(entity) else { continue };
        if move_to(world, entity, own, up, is_observer).is_ok() {
            staged.0 = world.handle(entity.to_bits()).zip(Some(up.axes(own.translation).z));
        } else {
            // Reading an entity whole adds one that was refused earlier, or else reports the cause.
            dirty.0.insert(entity);
        }
    }
    // Any ancestor may have moved, or have joined or left the world.
    for (entity, own, is_observer) in &children {
        let Standing { transform, parent } = hierarchy.standing(entity, own);
        let has_same_parent = world.get(entity.to_bits()).is_some_and(|it| it.parent() == parent);
        if !has_same_parent || move_to(world, entity, &transform, up, is_observer).is_err() {
            dirty.0.insert(entity);
        }
    }
}

#[inline(always)]
fn move_to(
    world: &mut aoi_core::World,
    entity: Entity,
    transform: &Transform,
    up: Up,
    is_observer: bool,
) -> Result<(), aoi_core::Error> {
    let Vec3 { x, y, z } = up.axes(transform.translation);
    world.move_to_3d(entity.to_bits(), (x, y), z)?;
    // Only a view depends on the facing, which is slow to work out.
    if is_observer {
        world.turn_to(entity.to_bits(), up.facing(transform.rotation))
    } else {
        Ok(())
    }
}

pub(crate) fn dirty_entities(
    mut world: ResMut<Interest>,
    (mut dirty, mut former): (ResMut<Dirty>, ResMut<FormerAncestors>),
    up: Res<Axes>,
    entities: Query<(&Transform, RuleQuery), Belongs>,
    hierarchy: Hierarchy,
    mut rejected: MessageWriter<Rejected>,
    mut commands: Commands,
) {
    let (world, up) = (&mut world.0, up.0);
    let mut waiting = Vec::new();
    for entity in dirty.0.drain() {
        let Ok((own, rules)) = entities.get(entity) else {
            commands.entity(entity).try_remove::<(Tracked, Staged)>();
            // One that was always refused is not there to remove.
            let _ = world.remove(entity.to_bits());
            continue;
        };
        commands.entity(entity).try_insert_if_new(Tracked).try_insert(Staged::default());
        let Standing { transform, parent } = hierarchy.standing(entity, own);
        let Vec3 { x, y, z } = up.axes(transform.translation);
        let facing = rules.sight.map_or(0.0, |_| up.facing(transform.rotation));
        let mut place = aoi_core::Entity::at(x, y).with_z(z).with_facing(facing);
        if let Err(error) = place.check() {
            reject(&mut rejected, entity, error);
            let Some(last) = world.get(entity.to_bits()) else { continue };
            let Point { x, y } = last.position();
            place = aoi_core::Entity::at(x, y).with_z(last.z()).with_facing(last.facing());
        }
        let parent_of = |&id: &u64| world.get_ticked(id)?.parent();
        let former_parent = parent_of(&entity.to_bits()).filter(|&it| Some(it) != parent);
        former.0.extend(successors(former_parent, parent_of).map(Entity::from_bits));
        waiting.push(Waiting { entity, place, parent, rules });
    }
    if stage(world, &waiting, up).is_ok() {
        return;
    }
    // One entity's fault must not hold back the others, so each goes alone, parents first. A new parent
    // may have to wait for another's, so they go round until no more get in.
    let mut before = 0;
    waiting.sort_by_cached_key(|it| hierarchy.depth(it.entity));
    while std::mem::replace(&mut before, waiting.len()) != waiting.len() {
        waiting.retain(|it| stage(world, from_ref(it), up).is_err());
    }
    for it in &waiting {
        if let Err(error) = stage(world, from_ref(it), up) {
            reject(&mut rejected, it.entity, error);
            // The new rules may have been meant to hide it. It stays in the world to hide its children too.
            let _ =
                world.insert(it.entity.to_bits(), it.place.with_layers(0).with_view(View::none()));
        }
    }
}

/// An entity as it is to be.
struct Waiting<'w, 's> {
    entity: Entity,
    place: aoi_core::Entity,
    parent: Option<u64>,
    rules: RuleQueryItem<'w, 's>,
}

/// Stages all of them, or none.
fn stage(world: &mut aoi_core::World, all: &[Waiting], up: Up) -> Result<(), aoi_core::Error> {
    let mut batch = aoi_core::Batch::new();
    for Waiting { entity, place, parent, rules } in all {
        rules.insert(&mut batch, entity.to_bits(), place.with_parent(*parent), up)?;
    }
    Ok(world.apply(&batch)?)
}
