//! From the world's diffs to replicon's visibility, and to messages.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::server::PriorityMap;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;

use crate::Interest;
use crate::components::Watching;
use crate::stage::{FormerAncestors, Rejected, Tracked, reject};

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
    tracked: Query<'w, 's, Ref<'static, Tracked>, Allow<Disabled>>,
    watching: Query<'w, 's, (Entity, Ref<'static, Watching>), With<ClientVisibility>>,
    visibility: Query<'w, 's, (&'static mut ClientVisibility, &'static mut PriorityMap)>,
    former_ancestors: ResMut<'w, FormerAncestors>,
    /// What each client is to get or to lose, in order.
    changes: Local<'s, Vec<(Entity, Entity, bool)>>,
    /// What each client was to lose at the last tick, and kept.
    kept: Local<'s, Vec<(Entity, Entity)>>,
}

impl Clients<'_, '_> {
    fn bit(&self) -> FilterBit {
        self.registry.get_bit::<Tracked>().expect("the plugin adds the filter")
    }

    /// Replicon sends no despawn of a hidden entity, so hiding a dead one would leave a ghost.
    fn can_hide(&self, target: Entity) -> bool {
        self.tracked.contains(target)
    }

    fn set(&mut self, client: Entity, targets: impl IntoIterator<Item = u64>, visible: bool) {
        for target in targets.into_iter().map(Entity::from_bits) {
            if visible || self.can_hide(target) {
                self.changes.push((client, target, visible));
            }
        }
    }

    /// Makes the changes. Each waits for memory, and in a loop of their own those waits overlap.
    ///
    /// A client despawns before it applies anything else, and a parent takes its children with it. So one that
    /// has just lost a child, as a mount its rider, stays for one more tick, without its changes.
    fn flush(&mut self) {
        let bit = self.bit();
        for (client, target) in std::mem::take(&mut *self.kept) {
            let can_hide = self.can_hide(target);
            let Ok((mut visibility, mut priorities)) = self.visibility.get_mut(client) else {
                continue;
            };
            priorities.remove(&target);
            if can_hide {
                visibility.set(target, bit, false);
            }
        }
        for changes in self.changes.chunk_by(|a, b| a.0 == b.0) {
            let Ok((mut visibility, mut priorities)) = self.visibility.get_mut(changes[0].0) else {
                continue;
            };
            for &(client, target, visible) in changes {
                let is_former = self.former_ancestors.0.contains(&target);
                if is_former && !visible {
                    priorities.insert(target, 0.0);
                    self.kept.push((client, target));
                    continue;
                }
                if is_former && self.kept.extract_if(.., |it| *it == (client, target)).count() > 0 {
                    priorities.remove(&target);
                }
                visibility.set(target, bit, visible);
            }
        }
        self.changes.clear();
        self.former_ancestors.0.clear();
    }

    /// Each observer's id with a client that watches it, sorted.
    fn pairs(&mut self, rejected: &mut MessageWriter<Rejected>) -> Vec<(u64, Entity)> {
        let (mut pairs, mut hidden) = (Vec::new(), Vec::new());
        for (client, watching) in &self.watching {
            if let Ok(tracked) = self.tracked.get(watching.0) {
                pairs.push((watching.0.to_bits(), client));
                hidden.extend(tracked.is_added().then_some((client, watching.0.to_bits())));
            } else if watching.is_changed() {
                let cause =
                    format!("it watches {}, which needs a Transform and a Sight", watching.0);
                reject(rejected, client, cause);
            }
        }
        // An observer that has left the world and come back is in no diff of its own.
        hidden.into_iter().for_each(|(client, observer)| self.set(client, [observer], true));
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
    if now != *before {
        for (these, others, visible) in [(&*before, &now, false), (&now, &*before, true)] {
            for &(observer, client) in these.iter().filter(|it| others.binary_search(it).is_err()) {
                clients.set(client, world.visible(observer).into_iter().chain([observer]), visible);
            }
        }
    }

    world.tick(|diff| {
        let first = now.partition_point(|pair| pair.0 < diff.observer());
        for &(_, client) in now[first..].iter().take_while(|pair| pair.0 == diff.observer()) {
            clients.set(client, diff.leaves().filter(|it| it.gone).map(|it| it.id), false);
            let lost = diff.leaves().filter(|it| !it.gone).map(|it| (it.id, false));
            let changes = lost.chain(diff.enter().map(|it| (it.id, true)));
            clients
                .changes
                .extend(changes.map(|(id, shown)| (client, Entity::from_bits(id), shown)));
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
    clients.flush();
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

/// Replicon applies its filters for a new client only to the entities that are enabled.
pub(crate) fn hide_disabled(
    client: On<Insert, ClientVisibility>,
    disabled: Query<Entity, (With<Tracked>, With<Disabled>)>,
    registry: Res<FilterRegistry>,
    mut clients: Query<&mut ClientVisibility>,
) {
    if let (Some(bit), Ok(mut visibility)) =
        (registry.get_bit::<Tracked>(), clients.get_mut(client.entity))
    {
        disabled.iter().for_each(|entity| visibility.set(entity, bit, false));
    }
}
