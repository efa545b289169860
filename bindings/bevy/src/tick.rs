//! From the world's diffs to replicon's visibility, and to messages.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::registry::FilterRegistry;

use crate::Interest;
use crate::components::Watching;
use crate::stage::{Rejected, Tracked, reject};

/// An observer began to see a target.
#[derive(Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entered {
    /// The entity with the [`Sight`](crate::Sight).
    pub observer: Entity,
    /// The one that it sees.
    pub target: Entity,
}

/// An observer stopped seeing a target. Either may be despawned by now.
#[derive(Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Left {
    /// The entity with the [`Sight`](crate::Sight).
    pub observer: Entity,
    /// The one that it saw.
    pub target: Entity,
    /// The target was taken out of the world, rather than lost from sight.
    pub gone: bool,
}

#[derive(SystemParam)]
pub(crate) struct Clients<'w, 's> {
    registry: Res<'w, FilterRegistry>,
    tracked: Query<'w, 's, (), (With<Tracked>, Allow<Disabled>)>,
    watching: Query<'w, 's, (Entity, Ref<'static, Watching>), With<ClientVisibility>>,
    visibility: Query<'w, 's, &'static mut ClientVisibility>,
}

impl Clients<'_, '_> {
    fn set(&mut self, client: Entity, targets: impl IntoIterator<Item = u64>, visible: bool) {
        let Ok(mut visibility) = self.visibility.get_mut(client) else { return };
        let bit = self.registry.get_bit::<Tracked>().expect("the plugin adds the filter");
        for target in targets.into_iter().map(Entity::from_bits) {
            // Replicon sends no despawn of a hidden entity, so hiding a dead one leaves a ghost.
            if visible || self.tracked.contains(target) {
                visibility.set(target, bit, visible);
            }
        }
    }

    /// Each observer's id with a client that watches it, sorted.
    fn pairs(&self, rejected: &mut MessageWriter<Rejected>) -> Vec<(u64, Entity)> {
        let mut pairs = Vec::new();
        for (client, watching) in &self.watching {
            let observer = watching.0.to_bits();
            if self.tracked.contains(watching.0) {
                pairs.push((observer, client));
            } else if watching.is_changed() {
                let cause =
                    format!("it watches {}, which needs a Transform and a Sight", watching.0);
                reject(rejected, client, cause);
            }
        }
        pairs.sort_unstable();
        pairs
    }
}

pub(crate) fn tick(
    mut world: ResMut<Interest>,
    mut clients: Clients,
    mut before: Local<Vec<(u64, Entity)>>,
    mut entered: MessageWriter<Entered>,
    mut left: MessageWriter<Left>,
    mut rejected: MessageWriter<Rejected>,
) {
    // A client that changes its observer gets that one's last set, and the diff brings it up to date.
    let now = clients.pairs(&mut rejected);
    for &(observer, client) in before.iter().filter(|pair| now.binary_search(pair).is_err()) {
        clients.set(client, world.visible(observer).into_iter().chain([observer]), false);
    }
    for &(observer, client) in &now {
        if before.binary_search(&(observer, client)).is_err() {
            clients.set(client, world.visible(observer), true);
        }
        clients.set(client, [observer], true);
    }

    world.tick(|diff| {
        let first = now.partition_point(|pair| pair.0 < diff.observer());
        for &(_, client) in now[first..].iter().take_while(|pair| pair.0 == diff.observer()) {
            clients.set(client, diff.leave(), false);
            clients.set(client, diff.enter().map(|seen| seen.id), true);
        }
        let observer = Entity::from_bits(diff.observer());
        left.write_batch(diff.leaves().map(|it| Left {
            observer,
            target: Entity::from_bits(it.id),
            gone: it.gone,
        }));
        entered.write_batch(
            diff.enter().map(|it| Entered { observer, target: Entity::from_bits(it.id) }),
        );
    });
    *before = now;
}

/// Replicon forgets a despawned entity's visibility only if it was replicated.
pub(crate) fn forget_unreplicated(
    despawn: On<Despawn, Tracked>,
    replicated: Query<(), (With<Replicated>, Allow<Disabled>)>,
    registry: Res<FilterRegistry>,
    mut clients: Query<&mut ClientVisibility>,
) {
    if let (Some(bit), false) = (registry.get_bit::<Tracked>(), replicated.contains(despawn.entity))
    {
        clients.iter_mut().for_each(|mut visibility| visibility.set(despawn.entity, bit, true));
    }
}
