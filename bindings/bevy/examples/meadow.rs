//! A server with 500 sheep, and a client that walks through the flock. Both are in this process, and
//! replicon's test link stands in for a network backend.

use aoi_replicon::{Entered, InterestPlugin, Sight, View, Watching};
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::test_app::ServerTestAppExt;
use serde::{Deserialize, Serialize};

#[derive(Component, Serialize, Deserialize)]
struct Sheep;

#[derive(Component)]
struct Wolf;

fn spawn_flock(mut commands: Commands) {
    for n in 0..500 {
        let place = Transform::from_xyz(20.0 * (n % 50) as f32, 0.0, 20.0 * (n / 50) as f32);
        commands.spawn((Replicated, Sheep, place));
    }
    // A server's own observer, for its AI.
    commands.spawn((Wolf, Transform::from_xyz(450.0, 0.0, 90.0), Sight(View::circle(5.0))));
}

fn spawn_player(client: On<Add, AuthorizedClient>, mut commands: Commands) {
    let sight = Sight(View::circle(60.0).with_band(10.0));
    let player = commands.spawn((Replicated, Transform::from_xyz(0.0, 0.0, 90.0), sight)).id();
    commands.entity(client.entity).insert(Watching(player));
}

fn walk(mut players: Query<&mut Transform, (With<Sight>, Without<Wolf>)>) {
    players.iter_mut().for_each(|mut player| player.translation.x += 150.0);
}

fn howl(mut entered: MessageReader<Entered>, wolves: Query<(), With<Wolf>>) {
    for Entered { target, .. } in entered.read().filter(|it| wolves.contains(it.observer)) {
        println!("The wolf has seen {target}.");
    }
}

fn new_app() -> App {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        StatesPlugin,
        RepliconPlugins.set(ServerPlugin::new(PostUpdate)),
    ))
    .replicate::<Sheep>();
    app
}

fn main() {
    let mut server = new_app();
    server
        .add_plugins(InterestPlugin::default())
        .add_observer(spawn_player)
        .add_systems(Startup, spawn_flock)
        .add_systems(Update, (walk, howl))
        .finish();
    let mut client = new_app();
    client.finish();
    server.connect_client(&mut client);

    for step in 1..=7 {
        server.update();
        server.exchange_with_client(&mut client);
        client.update();
        let sheep = client.world_mut().query::<&Sheep>().iter(client.world()).count();
        println!("After step {step} the client has {sheep} of 500 sheep.");
    }
}
