//! From Bevy's entities to the world's.

use std::fmt::Display;

use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_replicon::prelude::*;

use crate::Interest;
use crate::components::{RuleQuery, Sight};

/// The axis that is height. The other two are the plane of the views.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
pub enum Up {
    /// As in Bevy's 3D: the plane is x and z, and an observer faces its `forward()`.
    #[default]
    Y,
    /// As in Bevy's 2D: the plane is x and y, and an observer faces its `local_x()`.
    Z,
}

impl Up {
    /// The plane's x and y, and the height.
    fn axes(self, vector: Vec3) -> Vec3 {
        match self {
            Self::Y => vector.xzy(),
            Self::Z => vector,
        }
    }

    fn facing(self, rotation: Quat) -> f32 {
        let ahead = self.axes(rotation * if self == Self::Y { Vec3::NEG_Z } else { Vec3::X });
        ahead.y.atan2(ahead.x).to_degrees()
    }
}

/// The world refused an entity's place or rules, or a client watches an entity that it lacks. The
/// entity stays as it last was, or unseen if it is new. This is logged too.
#[derive(Message, Clone, Debug)]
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

/// An entity's place in the scene. A headless app may never update `GlobalTransform`.
fn place(entity: Entity, own: &Transform, helper: &TransformHelper) -> Transform {
    helper.compute_global_transform(entity).map_or(*own, |global| global.compute_transform())
}

type Placed = (Entity, &'static Transform, Has<Sight>);
type MovedRoot = (With<Tracked>, Without<ChildOf>, Changed<Transform>, Allow<Disabled>);
type Child = (With<Tracked>, With<ChildOf>, Allow<Disabled>);

pub(crate) fn moves(
    mut world: ResMut<Interest>,
    mut dirty: ResMut<Dirty>,
    up: Res<Up>,
    roots: Query<Placed, MovedRoot>,
    children: Query<Placed, Child>,
    helper: TransformHelper,
) {
    let world = &mut world.0;
    let mut stage = |entity: Entity, transform: &Transform, is_observer: bool| {
        let Vec3 { x, y, z } = up.axes(transform.translation);
        let mut result = world.move_to_3d(entity.to_bits(), (x, y), z);
        // Only a view depends on the facing, which is slow to work out.
        if is_observer {
            result = result
                .and_then(|()| world.turn_to(entity.to_bits(), up.facing(transform.rotation)));
        }
        // Reading it whole adds one that was refused earlier, or else reports the cause.
        if result.is_err() {
            dirty.0.insert(entity);
        }
    };
    roots.iter().for_each(|(entity, own, is_observer)| stage(entity, own, is_observer));
    for (entity, own, is_observer) in &children {
        stage(entity, &place(entity, own, &helper), is_observer);
    }
}

/// A disabled entity that was left out would go to every client once it is enabled.
type Belongs = (Or<(With<Replicated>, With<Sight>)>, Allow<Disabled>);

pub(crate) fn dirty_entities(
    mut world: ResMut<Interest>,
    mut dirty: ResMut<Dirty>,
    up: Res<Up>,
    entities: Query<(&Transform, RuleQuery), Belongs>,
    helper: TransformHelper,
    mut rejected: MessageWriter<Rejected>,
    mut commands: Commands,
) {
    for entity in dirty.0.drain() {
        let id = entity.to_bits();
        let result = if let Ok((own, rules)) = entities.get(entity) {
            commands.entity(entity).try_insert_if_new(Tracked);
            let Transform { translation, rotation, .. } = place(entity, own, &helper);
            let Vec3 { x, y, z } = up.axes(translation);
            let facing = rules.sight.map_or(0.0, |_| up.facing(rotation));
            rules.insert(&mut world, id, aoi_core::Entity::at(x, y).with_z(z).with_facing(facing))
        } else {
            commands.entity(entity).try_remove::<Tracked>();
            if world.contains(id) { world.remove(id) } else { Ok(()) }
        };
        result.unwrap_or_else(|error| reject(&mut rejected, entity, error));
    }
}
