//! From Bevy's entities to the world's.

use std::fmt::Display;
use std::ops::Range;

use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_replicon::prelude::*;

use crate::Interest;
use crate::axes::{Axes, Up};
use crate::components::{RuleQuery, Sight};
use crate::hierarchy::{Belongs, Hierarchy, Standing};

/// The world refused an entity's place or rules, or a client watches an entity that it lacks. The
/// entity stays as it last was, or unseen if it is new. This is logged too.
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
    mut dirty: ResMut<Dirty>,
    up: Res<Axes>,
    entities: Query<(&Transform, RuleQuery), Belongs>,
    hierarchy: Hierarchy,
    mut rejected: MessageWriter<Rejected>,
    mut commands: Commands,
) {
    let (world, up, mut batch) = (&mut world.0, up.0, aoi_core::Batch::new());
    let mut waiting = Vec::new();
    for entity in dirty.0.drain() {
        if let Ok(parts) = entities.get(entity) {
            commands.entity(entity).try_insert_if_new(Tracked).try_insert(Staged::default());
            waiting.push((entity, parts));
        } else {
            commands.entity(entity).try_remove::<(Tracked, Staged)>();
            // One that was always refused is not there to remove.
            let _ = world.remove(entity.to_bits());
        }
    }
    let mut stage = |range: Range<usize>| -> Result<(), aoi_core::Error> {
        batch.clear();
        for (entity, (own, rules)) in &waiting[range] {
            let Standing { transform, parent } = hierarchy.standing(*entity, own);
            let Vec3 { x, y, z } = up.axes(transform.translation);
            let facing = rules.sight.map_or(0.0, |_| up.facing(transform.rotation));
            let placed =
                aoi_core::Entity::at(x, y).with_z(z).with_facing(facing).with_parent(parent);
            rules.insert(&mut batch, entity.to_bits(), placed, up)?;
        }
        Ok(world.apply(&batch)?)
    };
    if stage(0..waiting.len()).is_ok() {
        return;
    }
    // One entity's fault must not hold back the others, so each goes alone, parents first. A new parent
    // may have to wait for another's, so they go round until no more get in.
    let (mut refused, mut before) = (Vec::from_iter(0..waiting.len()), 0);
    refused.sort_by_cached_key(|&index| hierarchy.depth(waiting[index].0));
    while std::mem::replace(&mut before, refused.len()) != refused.len() {
        refused.retain(|&index| stage(index..index + 1).is_err());
    }
    for index in refused {
        if let Err(error) = stage(index..index + 1) {
            reject(&mut rejected, waiting[index].0, error);
        }
    }
}
