//! What a game puts on its entities. The rules are immutable: insert one again to change it.

use aoi_core::{Rules, Shape, View};
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::query::QueryData;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;
use bevy_replicon::server::ReplicatePriority;

use crate::axes::Up;

/// On a client's connection: it gets this observer, and all that the observer sees.
#[derive(Component, Clone, Copy, Debug)]
pub struct Watching(pub Entity);

/// Makes an entity with a `Transform` an observer. It need not be replicated.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct Sight(pub View);

/// The corners of a [`Sight`] that is a [`View::polygon`], in the observer's own plane: its local x
/// and z where y is up, and else its local x and y. They turn with it, and ignore its scale.
#[derive(Component, Clone, Debug)]
#[component(immutable)]
pub struct SightPolygon(pub Vec<Vec2>);

/// An observer's other settings: the layers that it sees, delays, caps and shared sight.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct SightRules(pub Rules);

/// Those that this observer never sees.
#[derive(Component, Clone, Debug)]
#[component(immutable)]
pub struct Hide(pub Vec<Entity>);

/// Those that this observer always sees.
#[derive(Component, Clone, Debug)]
#[component(immutable)]
pub struct Show(pub Vec<Entity>);

/// The layers that an entity is on, as bits. Without this it is on the first.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct Layers(pub u32);

/// Bits that an observer must detect, all of them, to see the entity.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct Stealth(pub u32);

/// The entity is seen from anywhere.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct Global;

/// The observer that always sees this entity, and borrows its sight.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct Owner(pub Entity);

/// Members of a group always see each other.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct Group(pub u64);

/// A radius, so that a large entity enters by its edge.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct BodyRadius(pub f32);

/// A landmark: it is seen from this far, whatever the view.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct SeenFrom(pub f32);

/// A small thing: it is seen only from this near, however large the view.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct SeenWithin(pub f32);

/// Where an observer has a cap, the highest goes first.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable)]
pub struct Priority(pub i32);

/// Its changes go to each client at most once in this many ticks. It sets the entity's `ReplicatePriority`.
#[derive(Component, Clone, Copy, Debug)]
#[component(immutable, on_insert = set_priority, on_remove = remove_priority)]
pub struct UpdateEvery(pub u16);

/// Replicon sends a change once the priority, times the ticks since the last one, has reached 1.
fn set_priority(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let period = world.get::<UpdateEvery>(entity).map_or(1, |it| it.0.max(1));
    let priority = ReplicatePriority((1.0 / f32::from(period)).next_up());
    world.commands().entity(entity).try_insert(priority);
}

fn remove_priority(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().entity(entity).try_remove::<ReplicatePriority>();
}

pub(crate) type RuleComponents = (
    Sight,
    SightPolygon,
    SightRules,
    Hide,
    Show,
    Layers,
    Stealth,
    Global,
    Owner,
    Group,
    BodyRadius,
    SeenFrom,
    SeenWithin,
    Priority,
    UpdateEvery,
);

#[derive(QueryData)]
pub(crate) struct RuleQuery {
    pub sight: Option<&'static Sight>,
    polygon: Option<&'static SightPolygon>,
    rules: Option<&'static SightRules>,
    hide: Option<&'static Hide>,
    show: Option<&'static Show>,
    layers: Option<&'static Layers>,
    stealth: Option<&'static Stealth>,
    global: Has<Global>,
    owner: Option<&'static Owner>,
    group: Option<&'static Group>,
    body: Option<&'static BodyRadius>,
    seen_from: Option<&'static SeenFrom>,
    seen_within: Option<&'static SeenWithin>,
    priority: Option<&'static Priority>,
    update_every: Option<&'static UpdateEvery>,
}

impl RuleQueryItem<'_, '_> {
    /// Has `batch` add the entity to the world, or replace its fields.
    pub fn insert(
        &self,
        batch: &mut aoi_core::Batch,
        id: u64,
        placed: aoi_core::Entity,
        up: Up,
    ) -> Result<(), aoi_core::Error> {
        let entity = placed
            .with_rules(self.rules.map_or(Rules::new(), |it| it.0))
            .with_layers(self.layers.map_or(placed.layers(), |it| it.0))
            .with_stealth(self.stealth.map_or(0, |it| it.0))
            .with_global(self.global)
            .with_owner(self.owner.map(|it| it.0.to_bits()))
            .with_group(self.group.map(|it| it.0))
            .with_radius(self.body.map_or(0.0, |it| it.0))
            .with_seen_from(self.seen_from.map(|it| it.0))
            .with_seen_within(self.seen_within.map(|it| it.0))
            .with_update_every(self.update_every.map_or(1, |it| it.0))
            .with_priority(self.priority.map_or(0, |it| it.0));
        let entity = self.sight.map_or(entity, |it| entity.with_view(it.0));
        if self.sight.is_some_and(|it| matches!(it.0.shape(), Shape::Polygon { .. })) {
            let corners = self.polygon.iter().flat_map(|it| &it.0);
            let points: Vec<_> = corners.map(|&corner| up.corner(corner).to_array()).collect();
            batch.insert_with_points(id, entity, &points)?;
        } else {
            batch.insert(id, entity)?;
        }
        batch.set_hidden(id, &ids(self.hide.map(|it| &it.0)))?;
        batch.set_shown(id, &ids(self.show.map(|it| &it.0)))
    }
}

fn ids(entities: Option<&Vec<Entity>>) -> Vec<u64> {
    entities.into_iter().flatten().map(|entity| entity.to_bits()).collect()
}
