//! The loop of a zone server. Players walk past monsters, which sleep until someone sees them, chase
//! whoever comes close, die and respawn. Each player's client builds a replica from its messages
//! alone, and every tick checks that the replica is exactly what the player sees.
//!
//! Run it with `cargo run -p aoi-core --features std --example zone_server`.

use std::collections::{BTreeMap, BTreeSet};

use aoi_core::{DiffBuffer, Entity, Error, Point, Rules, View, World};

const TICKS: u64 = 600;
const RESPAWN_TICKS: u64 = 80;
const PLAYERS: [u64; 3] = [1, 2, 3];
const PLAYER_LAYER: u32 = 1;
const MONSTER_LAYER: u32 = 2;

/// All that a client is ever told.
#[derive(Clone, Copy)]
enum Message {
    Spawn(u64, Point),
    Move(u64, Point),
    Despawn(u64),
}

#[derive(Default)]
struct Client {
    replica: BTreeMap<u64, Point>,
    received: usize,
}

impl Client {
    /// Enters and leaves strictly alternate, so any surprise here is a bug.
    fn receive(&mut self, message: Message) {
        self.received += 1;
        match message {
            Message::Spawn(id, at) => assert!(self.replica.insert(id, at).is_none()),
            Message::Move(id, at) => assert!(self.replica.insert(id, at).is_some()),
            Message::Despawn(id) => assert!(self.replica.remove(&id).is_some()),
        }
    }
}

/// Each player walks its own ring around the middle of the zone.
fn path(player: u64, tick: u64) -> Point {
    let radius = 45.0 * player as f32;
    let angle = player as f32 + tick as f32 / radius;
    Point::new(radius * angle.cos(), radius * angle.sin())
}

/// A monster at its lair. Its view is its aggro range, and the band is its leash. It looks only at
/// the players' layer, so monsters never wake each other.
fn monster(id: u64) -> Entity {
    Entity::at((id % 10) as f32 * 30.0 - 135.0, (id / 10 % 10) as f32 * 30.0 - 135.0)
        .with_view(View::circle(12.0).with_band(6.0))
        .with_layers(MONSTER_LAYER)
        .with_rules(Rules::new().with_layers(PLAYER_LAYER))
        .with_watch_events(true)
}

/// Steps toward the nearest player that the monster sees, and returns whether they have met.
fn chase(world: &mut World, id: u64) -> Result<bool, Error> {
    let here = world.seen(id).expect("an awake monster is in the world").position;
    let players = world.visible(id).into_iter().filter_map(|player| world.seen(player));
    let nearest = players
        .map(|player| player.position)
        .min_by(|a, b| here.distance(*a).total_cmp(&here.distance(*b)));
    let Some(prey) = nearest else { return Ok(false) };
    let step = (0.8 / here.distance(prey)).min(1.0);
    world.move_to(id, (here.x + (prey.x - here.x) * step, here.y + (prey.y - here.y) * step))?;
    Ok(here.distance(prey) < 2.0)
}

fn main() -> Result<(), Error> {
    let mut world = World::new();
    let mut clients = BTreeMap::from(PLAYERS.map(|id| (id, Client::default())));
    for id in PLAYERS {
        let player = Entity::at(0.0, 0.0)
            .with_view(View::circle(35.0).with_band(5.0))
            .with_layers(PLAYER_LAYER)
            .with_rules(Rules::new().with_layers(PLAYER_LAYER | MONSTER_LAYER));
        world.insert(id, player)?;
    }
    // The tick at which each absent monster is to appear.
    let mut spawns: BTreeMap<u64, u64> = (100..200).map(|id| (id, 1)).collect();
    let (mut awake, mut diffs, mut encoded) = (BTreeSet::new(), DiffBuffer::new(), Vec::new());
    let (mut wakes, mut sleeps, mut kills) = (0, 0, 0);

    for tick in 1..=TICKS {
        // Play. All of this is staged, so everyone acts on what the last tick showed.
        for id in PLAYERS {
            world.move_to(id, path(id, tick))?;
        }
        for (id, _) in spawns.extract_if(.., |_, due| *due == tick) {
            world.insert(id, monster(id))?;
        }
        for id in awake.clone() {
            if chase(&mut world, id)? {
                // The player always wins. A removed entity gets no watch event, so forget it here.
                world.remove(id)?;
                awake.remove(&id);
                spawns.insert(id, tick + RESPAWN_TICKS);
                kills += 1;
            }
        }
        world.tick_into(&mut diffs);

        // A monster that nobody sees costs no AI time.
        for event in world.watch_events() {
            if event.watched {
                awake.insert(event.id);
                wakes += 1;
            } else {
                awake.remove(&event.id);
                sleeps += 1;
            }
        }

        // Replicate: leaves, then enters, then updates. Monsters get diffs too, but have no client.
        for diff in diffs.iter() {
            let Some(client) = clients.get_mut(&diff.observer) else { continue };
            diff.leave.iter().for_each(|&id| client.receive(Message::Despawn(id)));
            diff.enter.iter().for_each(|it| client.receive(Message::Spawn(it.id, it.position)));
        }
        // Each change is encoded once, and then only copied for each who sees it.
        encoded.resize(world.index_bound(), None);
        world
            .for_each_changed(|index, it| encoded[index] = Some(Message::Move(it.id, it.position)));
        world.for_each_update(|updates| {
            let Some(client) = clients.get_mut(&updates.observer()) else { return };
            updates.indices().filter_map(|index| encoded[index]).for_each(|it| client.receive(it));
        });

        for (&player, client) in &clients {
            let mut visible = BTreeMap::new();
            world.for_each_visible(player, |it| _ = visible.insert(it.id, it.position));
            assert_eq!(client.replica, visible, "player {player} at tick {tick}");
        }
    }

    println!("In {TICKS} ticks monsters woke {wakes} times, slept {sleeps} and died {kills}.");
    println!("{} are awake now, and {} wait to respawn.", awake.len(), spawns.len());
    for (player, Client { replica, received }) in &clients {
        println!("Player {player} got {received} messages and holds {} entities.", replica.len());
    }
    println!("Every replica matched its visible set at every tick.");
    Ok(())
}
