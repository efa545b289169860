//! Thousands of players in an `mmo` world, on the compact form, beside a bare server and a Colyseus room.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use aoi_core::{Entity, View, World};
use aoi_tests::Server;
use serde_json::{Value, json};

use super::bare::{self, PERIOD};
use super::client::Client;
use crate::herd::{BAND, Herd};
use crate::load::{self, Load, Motion};

pub const WARM_UP_TICKS: u32 = 20;
pub const TICKS: u32 = 200;
pub const PRECISION: f64 = 1.0 / 32.0;
/// Players are not in step with the server, so their moves are spread over this many moments.
const MOMENTS: u32 = 20;

/// The players are the first entities, and all walk. So do three in ten of the rest.
pub fn herd(players: usize) -> Herd {
    let mmo = load::all().into_iter().find(|load| load.name == "mmo").expect("it is a load");
    Herd::new(Load { observers: players, motion: Motion::Walk(1.0), ..mmo })
}

fn walkers(herd: &Herd) -> impl Iterator<Item = usize> {
    (0..herd.ids.len()).filter(|&it| it < herd.sights.len() || it % 10 < 3)
}

/// How many others' moves a player is sent in a timed tick, on average.
fn moves_each(mut herd: Herd) -> f64 {
    let (mut world, mut moves) = (World::new(), 0);
    for (index, &[x, y]) in herd.positions.iter().enumerate() {
        let view = herd.sights.get(index).map(|it| View::circle(it.reach).with_band(BAND));
        world
            .insert(index as u64, view.into_iter().fold(Entity::at(x, y), Entity::with_view))
            .unwrap();
    }
    for tick in 0..WARM_UP_TICKS + TICKS {
        herd.advance();
        walkers(&herd).for_each(|it| world.move_to(it as u64, herd.positions[it]).unwrap());
        world.tick(|_| {});
        if tick >= WARM_UP_TICKS {
            world.for_each_update(|updates| moves += updates.targets().len());
        }
    }
    moves as f64 / f64::from(TICKS) / herd.sights.len() as f64
}

/// The last client is the game's own. It moves all but the first `senders` players, who move themselves.
pub fn play(herd: &mut Herd, clients: &mut [Client], senders: usize, ticks: u32) {
    let (game, players) = clients.split_last_mut().unwrap();
    let (start, mut buffer) = (Instant::now(), vec![0; 1 << 16]);
    let share = players.len().div_ceil(MOMENTS as usize);
    // Clients that cannot keep up send fewer moves, and the run takes no longer.
    for tick in (0..ticks).take_while(|_| start.elapsed() < PERIOD * ticks) {
        herd.advance();
        let place = |index: usize| herd.positions[index].into_iter().flat_map(f32::to_le_bytes);
        let walkers = walkers(herd).skip(senders);
        let moves = walkers.flat_map(|it| herd.ids[it].to_le_bytes().into_iter().chain(place(it)));
        game.send(&Vec::from_iter([1, 0, 0, 0, 0, 0, 0, 0, 0].into_iter().chain(moves)));
        game.receive(&mut buffer);
        for (moment, some) in (0..).zip(players.chunks_mut(share)) {
            for (index, player) in (moment as usize * share..).zip(some) {
                if index < senders {
                    let numbered = place(index).chain(tick.to_le_bytes());
                    player.send(&Vec::from_iter([8, 4].into_iter().chain(numbered)));
                }
                player.receive(&mut buffer);
            }
            let next = start + PERIOD * (tick * MOMENTS + moment + 1) / MOMENTS;
            thread::sleep(next.saturating_duration_since(Instant::now()));
        }
    }
}

/// Of the timed ticks.
pub struct Run {
    took: Duration,
    cpu: Duration,
    /// For all players.
    messages: usize,
    bytes: usize,
    /// By client, the mean.
    sizes: Vec<usize>,
}

impl Run {
    fn micros_each(&self) -> f64 {
        self.cpu.as_secs_f64() * 1e6 / self.messages as f64
    }

    fn bytes_each(&self) -> f64 {
        self.bytes as f64 / self.messages as f64
    }

    /// Of a message for each player and period.
    fn percent_arrived(&self) -> f64 {
        100.0 * self.messages as f64
            / self.took.div_duration_f64(PERIOD)
            / (self.sizes.len() - 1) as f64
    }
}

fn connect(server: &Server, paths: &[String]) -> Vec<Client> {
    paths.iter().map(|path| Client::open(server, path)).collect()
}

pub fn measure(
    server: &Server,
    mut herd: Herd,
    mut clients: Vec<Client>,
    mut at_each_end: impl FnMut(),
) -> Run {
    let players = clients.len() - 1;
    play(&mut herd, &mut clients, players, WARM_UP_TICKS);
    clients.iter_mut().for_each(|client| (client.messages, client.bytes) = (0, 0));
    at_each_end();
    let cpu_time =
        || aoi_tests::cpu_time(server.process.id()).expect("this benchmark needs Linux's /proc");
    let (start, cpu) = (Instant::now(), cpu_time());
    play(&mut herd, &mut clients, players, TICKS);
    let (took, cpu) = (start.elapsed(), cpu_time() - cpu);
    at_each_end();
    let sizes = clients.iter().map(|client| client.bytes / client.messages.max(1)).collect();
    let sum = |count: fn(&Client) -> usize| clients[..players].iter().map(count).sum();
    Run { took, cpu, messages: sum(|it| it.messages), bytes: sum(|it| it.bytes), sizes }
}

pub fn entities(herd: &Herd) -> Vec<Value> {
    let entity = |(index, (id, [x, y])): (usize, (&u64, &[f32; 2]))| {
        let view = herd
            .sights
            .get(index)
            .map(|it| json!({"shape": "circle", "radius": it.reach, "band": BAND}));
        let data = json!({"name": format!("entity {index}"), "hp": 100});
        json!({"id": id, "x": x, "y": y, "view": view, "data": data, "ttl_ticks": view.as_ref().map(|_| 6_000)})
    };
    herd.ids.iter().zip(&herd.positions).enumerate().map(entity).collect()
}

/// Makes the world, and gives the paths of the players' sockets and of the game's. The tickets of
/// all but the first `senders` are only for listening.
pub fn populate(server: &Server, herd: &Herd, senders: usize) -> Vec<String> {
    server.put("mmo", json!({"precision": PRECISION}));
    server.post("mmo/tick", json!({"upsert": entities(herd)}));
    let path = |(index, id): (usize, &u64)| {
        let may: &[_] = if index < senders { &["move", "emit"] } else { &[] };
        let grant = json!({"may": may, "max_step": 100, "seconds": 600});
        let ticket = server.post(&format!("mmo/entities/{id}/ticket"), grant)["ticket"].take();
        format!(
            "/v1/worlds/mmo/entities/{id}/socket?format=compact&ticket={}",
            ticket.as_str().unwrap()
        )
    };
    let players = herd.ids[..herd.sights.len()].iter().enumerate().map(path);
    players.chain(["/v1/worlds/mmo/socket?format=binary&observers=".into()]).collect()
}

/// Its clients should have connected, since a machine that cannot keep up would hardly let them.
pub fn start_clock(server: &Server) {
    server.put("mmo", json!({"tick_hz": 1.0 / PERIOD.as_secs_f64()}));
}

fn run_with(players: usize) -> Run {
    let (server, entities) = (Server::start(&["--max-streams=20000"]), herd(players));
    let paths = populate(&server, &entities, players);
    let names =
        ["tick_seconds_count", "tick_seconds_sum", "tick_overruns_total", "lagging_readers_total"];
    let mut counts = [0.0; 4];
    let clients = connect(&server, &paths);
    start_clock(&server);
    let ours = measure(&server, entities, clients, || {
        counts =
            std::array::from_fn(|it| server.metric(&format!("aoi_{}", names[it])) - counts[it]);
    });
    let [ticks, tick_seconds, late, lagging] = counts;
    let memory_kb = server.memory_kb("VmHWM").unwrap_or_default() as f64 / players as f64;
    drop(server);

    let mut command = Command::new(std::env::current_exe().unwrap());
    let server = Server::spawn(command.env(bare::VARIABLE, "1")).unwrap();
    let paths: Vec<_> = ours.sizes.iter().map(|bytes| format!("/{bytes}")).collect();
    let bare = measure(&server, herd(players), connect(&server, &paths), || {});

    let (cost, bare_cost, moves) =
        (ours.micros_each(), bare.micros_each(), moves_each(herd(players)));
    println!(
        "{players} players in mmo at 10 Hz, for {:.1?}\n  \
         {late} of {ticks} ticks late, {:.1} ms each; {lagging} players cut off\n  \
         {:.1}% of a diff for each player and period arrived, of {:.0} bytes and {moves:.1} moves: {:.2} bytes a move\n  \
         {memory_kb:.1} kB of peak memory for each player, with the world\n  \
         CPU for each diff and move: {cost:.1} µs, bare axum {bare_cost:.1} µs: {:.2}x",
        ours.took,
        tick_seconds / ticks * 1e3,
        ours.percent_arrived(),
        ours.bytes_each(),
        ours.bytes_each() / moves,
        cost / bare_cost,
    );
    ours
}

/// One thread of Node keeps up with this many players.
const COLYSEUS_PLAYERS: usize = 100;

fn compare(ours: &Run, colyseus: Option<Run>) {
    let Some(theirs) = colyseus else {
        return println!("  Colyseus SKIPPED: it runs with `cargo xtask bench players`");
    };
    println!(
        "  Colyseus: {:.1}% of its patches arrived, of {:.0} bytes and {:.1} µs of CPU; we take {:.2} of its bytes and {:.2} of its CPU",
        theirs.percent_arrived(),
        theirs.bytes_each(),
        theirs.micros_each(),
        ours.bytes_each() / theirs.bytes_each(),
        ours.micros_each() / theirs.micros_each(),
    );
}

pub fn run() {
    let files = rlimit::increase_nofile_limit(11_000).unwrap();
    for players in [COLYSEUS_PLAYERS, 5_000, 10_000] {
        if files <= players as u64 + 100 {
            println!("{players} players SKIPPED: `ulimit -n` allows only {files} files");
        } else if let (ours, COLYSEUS_PLAYERS) = (run_with(players), players) {
            compare(&ours, super::colyseus::run(players));
        }
    }
}
