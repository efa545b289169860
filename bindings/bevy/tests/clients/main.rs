//! A real server app and real client apps.

mod components;
mod families;
mod model;

use aoi_replicon::*;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use serde::{Deserialize, Serialize};

const RADIUS: i32 = 25;
const BAND: i32 = 5;
const SIGHT: Sight = Sight(View::circle(RADIUS as f32).with_band(BAND as f32));

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Number(u32);

/// `ChildOf` on the wire. Its own form would need all of Bevy built with serde.
#[derive(Serialize, Deserialize)]
struct Parent(u64);

impl From<ChildOf> for Parent {
    fn from(child: ChildOf) -> Self {
        Self(child.0.to_bits())
    }
}

impl From<Parent> for ChildOf {
    fn from(parent: Parent) -> Self {
        Self(Entity::from_bits(parent.0))
    }
}

/// It sends only when told to, so frames can pass with no tick.
fn new_app(plugin: Option<InterestPlugin>) -> App {
    let mut app = App::new();
    let server = ServerPlugin { tick_schedule: None, ..default() };
    app.add_plugins((MinimalPlugins, StatesPlugin, RepliconPlugins.set(server)))
        .replicate::<Number>()
        .replicate_as::<ChildOf, Parent>();
    if let Some(plugin) = plugin {
        app.add_plugins(plugin);
    }
    app.finish();
    app
}

struct Server {
    app: App,
}

impl Server {
    fn new(up: Up) -> Self {
        let mut app = new_app(Some(InterestPlugin { up }));
        // The first frame always ticks.
        app.update();
        Self { app }
    }

    fn spawn(&mut self, number: u32, bundle: impl Bundle) -> Entity {
        self.app.world_mut().spawn((Replicated, Number(number), bundle)).id()
    }

    fn entity(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.app.world_mut().entity_mut(entity)
    }

    fn connect(&mut self, observer: Entity) -> App {
        let mut client = new_app(None);
        self.app.connect_client(&mut client);
        self.watch(&client, observer);
        client
    }

    fn watch(&mut self, client: &App, observer: Entity) {
        self.entity(**client.world().resource::<TestClientEntity>()).insert(Watching(observer));
    }

    fn tick(&mut self) {
        self.app.world_mut().resource_mut::<ServerTick>().increment();
        self.app.update();
    }

    /// The numbers that the client holds, once it has all that was sent.
    fn deliver(&mut self, client: &mut App) -> Vec<u32> {
        self.app.exchange_with_client(client);
        client.update();
        let mut numbers: Vec<_> =
            client.world_mut().query::<&Number>().iter(client.world()).map(|it| it.0).collect();
        numbers.sort_unstable();
        numbers
    }

    fn round(&mut self, client: &mut App) -> Vec<u32> {
        self.tick();
        self.deliver(client)
    }

    fn messages<M: Message>(&mut self) -> Vec<M> {
        self.app.world_mut().resource_mut::<Messages<M>>().drain().collect()
    }

    /// The entities that were rejected, which must all be for this cause.
    fn culprits(&mut self, cause: &str) -> Vec<Entity> {
        let rejected = self.messages::<Rejected>();
        assert!(rejected.iter().all(|it| it.cause.contains(cause)), "{rejected:?}");
        rejected.iter().map(|it| it.entity).collect()
    }
}

fn at(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}
