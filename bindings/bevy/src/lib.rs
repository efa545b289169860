//! Area of interest for `bevy_replicon`. With [`InterestPlugin`], an entity that has `Replicated` and
//! a `Transform` goes only to the clients that see it. Give a player a [`Sight`], and its connection
//! a [`Watching`].

mod axes;
mod components;
mod hierarchy;
mod stage;
mod tick;

pub use aoi_core::{self, Rules, View};
pub use axes::Up;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
pub use components::*;
pub use stage::Rejected;
pub use tick::{Entered, Left};

/// Add it to the server's app, after `RepliconPlugins`.
#[derive(Default)]
pub struct InterestPlugin {
    /// Which axis of a `Transform` is height.
    pub up: Up,
}

/// The plugin's systems. They run in `PostUpdate`, just before replicon sends.
#[derive(SystemSet, Clone, Debug, Eq, Hash, PartialEq)]
pub struct InterestSystems;

/// The world behind the plugin, for walls, settings, queries and explanations. Its ids are
/// `Entity::to_bits`. Leave entities and ticks to the plugin.
#[derive(Resource, Default, Deref, DerefMut)]
pub struct Interest(aoi_core::World);

impl Plugin for InterestPlugin {
    fn build(&self, app: &mut App) {
        let systems = (
            stage::moves.run_if(resource_changed::<ServerTick>),
            stage::dirty_entities,
            tick::tick.run_if(resource_changed::<ServerTick>),
        );
        app.init_resource::<Interest>()
            .init_resource::<stage::Dirty>()
            .init_resource::<stage::FormerAncestors>()
            .insert_resource(axes::Axes(self.up))
            .add_message::<Entered>()
            .add_message::<Left>()
            .add_message::<Rejected>()
            .add_visibility_filter::<stage::Tracked>()
            .add_observer(stage::mark_dirty::<Insert, (RuleComponents, ChildOf)>)
            .add_observer(stage::mark_dirty::<Add, (Replicated, Transform)>)
            .add_observer(
                stage::mark_dirty::<Remove, (RuleComponents, ChildOf, Replicated, Transform)>,
            )
            .add_observer(tick::forget_unreplicated)
            .add_observer(tick::hide_disabled)
            .configure_sets(
                PostUpdate,
                InterestSystems.after(ServerSystems::IncrementTick).before(ServerSystems::Send),
            )
            .add_systems(PostUpdate, systems.chain().in_set(InterestSystems));
    }
}
