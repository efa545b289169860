//! What `ChildOf` gives an entity: its place in the scene, and its family.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_replicon::prelude::*;

use crate::components::Sight;

/// Bevy lets `ChildOf` form a loop, so a walk needs an end. The world then refuses the loop.
const MOST_ANCESTORS: usize = 256;

/// The entities of the world. A disabled one that was left out would go to every client once it is
/// enabled.
pub(crate) type Belongs = (With<Transform>, Or<(With<Replicated>, With<Sight>)>, Allow<Disabled>);

pub(crate) struct Standing {
    /// In the scene. A headless app may never update `GlobalTransform`.
    pub transform: Transform,
    /// The id of its nearest ancestor in the world, since bones and sockets are seldom replicated.
    pub parent: Option<u64>,
}

#[derive(SystemParam)]
pub(crate) struct Hierarchy<'w, 's> {
    parents: Query<'w, 's, &'static ChildOf, Allow<Disabled>>,
    transforms: Query<'w, 's, &'static Transform, Allow<Disabled>>,
    members: Query<'w, 's, (), Belongs>,
}

impl Hierarchy<'_, '_> {
    pub fn depth(&self, entity: Entity) -> usize {
        self.parents.iter_ancestors(entity).take(MOST_ANCESTORS).count()
    }

    pub fn standing(&self, entity: Entity, own: &Transform) -> Standing {
        let mut standing = Standing { transform: *own, parent: None };
        let mut global = GlobalTransform::from(*own);
        for ancestor in self.parents.iter_ancestors(entity).take(MOST_ANCESTORS) {
            if let Ok(&transform) = self.transforms.get(ancestor) {
                global = transform * global;
            }
            if standing.parent.is_none() && self.members.contains(ancestor) {
                standing.parent = Some(ancestor.to_bits());
            }
        }
        if self.parents.contains(entity) {
            standing.transform = global.compute_transform();
        }
        standing
    }
}
