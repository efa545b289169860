//! Thousands of players on binary sockets in an `mmo` world, beside a bare server.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use aoi_tests::Server;
use serde_json::json;

use super::bare::{self, PERIOD};
use super::client::Client;
use crate::herd::{BAND, Herd};
use crate::load::{self, Load, Motion};

pub const WARM_UP_TICKS: u32 = 20;
pub const TICKS: u32 = 200;
/// Players are not in step with the server, so their moves are spread over this many moments.
const MOMENTS: u32 = 20;

/// The players are the first entities, and all walk. So do three in ten of the rest.
pub fn herd(players: usize) -> Herd {
    let mmo = load::all().into_iter().find(|load| load.name == "mmo").expect("it is a load");
    Herd::new(Load { observers: players, motion: Motion::Walk(1.0), ..mmo })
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
        let walkers = (senders..herd.ids.len()).filter(|&it| it < herd.sights.len() || it % 10 < 3);
        let moves = walkers.flat_map(|it| herd.ids[it].to_le_bytes().into_iter().chain(place(it)));
        game.send(&Vec::from_iter([1, 0, 0, 0, 0, 0, 0, 0, 0].into_iter().chain(moves)));
        game.receive(&mut buffer);
        for (moment, some) in (0..).zip(players.chunks_mut(share)) {
            for (index, player) in (moment as usize * share..).zip(some) {
                if index < senders {
                    player.send(&Vec::from_iter([8, 0].into_iter().chain(place(index))));
                }
                player.receive(&mut buffer);
            }
            let next = start + PERIOD * (tick * MOMENTS + moment + 1) / MOMENTS;
            thread::sleep(next.saturating_duration_since(Instant::now()));
        }
    }
}

/// Of the timed ticks.
struct Run {
    took: Duration,
    cpu: Duration,
    messages: usize,
    /// By client, the mean.
    sizes: Vec<usize>,
}

fn measure(
    server: &Server,
    mut herd: Herd,
    paths: &[String],
    once_connected: impl FnOnce(&Server),
    mut at_each_end: impl FnMut(),
) -> Run {
    let mut clients: Vec<_> = paths.iter().map(|path| Client::open(server, path)).collect();
    once_connected(server);
    play(&mut herd, &mut clients, paths.len() - 1, WARM_UP_TICKS);
    clients.iter_mut().for_each(|client| (client.messages, client.bytes) = (0, 0));
    at_each_end();
    let cpu_time =
        || aoi_tests::cpu_time(server.process.id()).expect("this benchmark needs Linux's /proc");
    let (start, cpu) = (Instant::now(), cpu_time());
    play(&mut herd, &mut clients, paths.len() - 1, TICKS);
    let (took, cpu) = (start.elapsed(), cpu_time() - cpu);
    at_each_end();
    let sizes = clients.iter().map(|client| client.bytes / client.messages.max(1)).collect();
    let messages = clients[..clients.len() - 1].iter().map(|client| client.messages).sum();
    Run { took, cpu, messages, sizes }
}

/// Makes the world, and gives the paths of the players' sockets and of the game's. The tickets of
/// all but the first `senders` are only for listening.
pub fn populate(server: &Server, herd: &Herd, senders: usize) -> Vec<String> {
    server.put("mmo", json!({}));
    let entity = |(index, (id, [x, y])): (usize, (&u64, &[f32; 2]))| {
        let view = herd
            .sights
            .get(index)
            .map(|it| json!({"shape": "circle", "radius": it.reach, "band": BAND}));
        let data = json!({"name": format!("entity {index}"), "hp": 100});
        json!({"id": id, "x": x, "y": y, "view": view, "data": data, "ttl_ticks": view.as_ref().map(|_| 6_000)})
    };
    let upsert: Vec<_> = herd.ids.iter().zip(&herd.positions).enumerate().map(entity).collect();
    server.post("mmo/tick", json!({"upsert": upsert}));
    let path = |(index, id): (usize, &u64)| {
        let may: &[_] = if index < senders { &["move", "emit"] } else { &[] };
        let grant = json!({"may": may, "max_step": 100, "seconds": 600});
        let ticket = server.post(&format!("mmo/entities/{id}/ticket"), grant)["ticket"].take();
        format!(
            "/v1/worlds/mmo/entities/{id}/socket?format=binary&ticket={}",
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

fn run_with(players: usize) {
    let (server, entities) = (Server::start(&["--max-streams=20000"]), herd(players));
    let paths = populate(&server, &entities, players);
    let names =
        ["tick_seconds_count", "tick_seconds_sum", "tick_overruns_total", "lagging_readers_total"];
    let mut counts = [0.0; 4];
    let ours = measure(&server, entities, &paths, start_clock, || {
        counts =
            std::array::from_fn(|it| server.metric(&format!("aoi_{}", names[it])) - counts[it]);
    });
    let [ticks, tick_seconds, late, lagging] = counts;
    let memory_kb = server.memory_kb("VmHWM").unwrap_or_default() as f64 / players as f64;
    drop(server);

    let mut command = Command::new(std::env::current_exe().unwrap());
    let server = Server::spawn(command.env(bare::VARIABLE, "1")).unwrap();
    let paths: Vec<_> = ours.sizes.iter().map(|bytes| format!("/{bytes}")).collect();
    let bare = measure(&server, herd(players), &paths, |_| {}, || {});

    let due = ours.took.div_duration_f64(PERIOD);
    let [our_cost, bare_cost] =
        [&ours, &bare].map(|run| run.cpu.as_secs_f64() * 1e6 / run.messages as f64);
    println!(
        "{players} players in mmo at 10 Hz, for {:.1?}\n  \
         {late} of {ticks} ticks late, {:.1} ms each; {lagging} players cut off\n  \
         {:.1}% of a diff for each player and period arrived, of {} bytes\n  \
         {memory_kb:.1} kB of peak memory for each player, with the world\n  \
         CPU for each diff and move: {our_cost:.1} µs, bare axum {bare_cost:.1} µs: {:.2}x",
        ours.took,
        tick_seconds / ticks * 1e3,
        100.0 * ours.messages as f64 / (due * players as f64),
        ours.sizes.iter().sum::<usize>() / players,
        our_cost / bare_cost,
    );
}

pub fn run() {
    let files = rlimit::increase_nofile_limit(11_000).unwrap();
    for players in [5_000, 10_000] {
        match files > players as u64 + 100 {
            true => run_with(players),
            false => println!("{players} players SKIPPED: `ulimit -n` allows only {files} files"),
        }
    }
}
