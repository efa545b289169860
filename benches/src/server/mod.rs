//! `cargo xtask bench server`: the real server on loopback, driven from this process.

pub mod bare;
mod client;
pub mod cluster;
mod colyseus;
pub mod listeners;
pub mod players;
mod writers;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use aoi_tests::Server;
use serde_json::json;
use tungstenite::{Message, WebSocket};

use crate::engine::{Digest, Engine};
use crate::herd::{BAND, Herd};
use crate::load::PLAINS;
use crate::ours::Ours;
use crate::walls::Tiles;

const PERIOD: Duration = Duration::from_millis(50);
const STREAMS: usize = 1_000;
const STREAMED_TICKS: u32 = 200;

/// A keep-alive connection with no client library, so that the client's time hides little.
struct Connection(BufReader<TcpStream>, Vec<u8>);

impl Connection {
    fn open(server: &Server) -> Self {
        let stream = TcpStream::connect(&server.address).unwrap();
        stream
            .set_nodelay(true)
            .and_then(|()| stream.set_read_timeout(Some(aoi_tests::PATIENCE)))
            .unwrap();
        Self(BufReader::with_capacity(1 << 16, stream), Vec::new())
    }

    fn send(&mut self, method: &str, path: &str, body: &str) {
        let request = format!(
            "{method} {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
    }

    fn ask(&mut self, method: &str, path: &str, body: &str) {
        self.send(method, path, body);
        let head: Vec<_> = self
            .0
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        assert!(head[0].contains(" 200 "), "{head:?}");
        self.1.resize(
            head.iter()
                .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                .unwrap(),
            0,
        );
        self.0.read_exact(&mut self.1).unwrap();
    }
}

/// `plains` in a world of the server.
struct Driver {
    herd: Herd,
    path: String,
    socket: Option<WebSocket<TcpStream>>,
    connection: Connection,
}

impl Driver {
    fn new(server: &Server, binary: bool) -> Self {
        let name = if binary { "binary" } else { "json" };
        server.put(
            name,
            json!({"default_view": {"shape": "rect", "w": 200, "h": 200, "band": BAND}}),
        );
        let mut driver = Self {
            herd: Herd::new(PLAINS),
            path: format!("/v1/worlds/{name}/tick"),
            socket: None,
            connection: Connection::open(server),
        };
        driver.tick();
        driver.socket = binary.then(|| server.socket("binary/socket?format=binary&since=1"));
        (0..50).for_each(|_| _ = driver.tick());
        driver
    }

    /// The time from a request that is ready to send until all of its reply is read.
    fn tick(&mut self) -> Duration {
        self.herd.advance();
        let positions = self.herd.positions.iter().zip(0_u64..);
        let Some(socket) = &mut self.socket else {
            let items: Vec<_> =
                positions.map(|([x, y], id)| format!(r#"{{"id":{id},"x":{x},"y":{y}}}"#)).collect();
            let body = format!(r#"{{"upsert":[{}]}}"#, items.join(","));
            return timed(|| self.connection.ask("POST", &self.path, &body));
        };
        let items = positions.flat_map(|([x, y], id)| {
            id.to_le_bytes().into_iter().chain(x.to_le_bytes()).chain(y.to_le_bytes())
        });
        let message = Message::binary(
            [2, 0, 0, 0, 0, 0, 0, 0, 0].into_iter().chain(items).collect::<Vec<_>>(),
        );
        timed(|| {
            socket.send(message).unwrap();
            assert!(socket.read().unwrap().is_binary() && socket.read().unwrap().is_text());
        })
    }

    /// Ticks at 20 Hz. Returns each tick's time, and how many ended after the next was due.
    fn keep_time(&mut self, ticks: u32) -> (Vec<Duration>, usize) {
        let (start, mut late) = (Instant::now(), 0);
        let times = (1..=ticks).map(|tick| {
            let time = self.tick();
            match (start + tick * PERIOD).checked_duration_since(Instant::now()) {
                Some(rest) => thread::sleep(rest),
                None => late += 1,
            }
            time
        });
        (times.collect(), late)
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

fn round_trips(tiles: &Tiles) {
    let folder = tempfile::tempdir().unwrap();
    let servers =
        [Server::start(&[]), Server::start(&["--data-dir", folder.path().to_str().unwrap()])];
    let mut drivers = [(0, true), (0, false), (1, true), (1, false)]
        .map(|(server, binary)| (Driver::new(&servers[server], binary), Vec::new()));
    let mut herd = Herd::new(PLAINS);
    let (mut core, mut core_times) = (Ours::new(&herd, 1, tiles).unwrap(), Vec::new());
    let mut tick_core = || {
        herd.advance();
        timed(|| core.tick(&herd, std::hint::black_box(&mut Digest::default())))
    };
    (0..50).for_each(|_| _ = tick_core());
    for _ in 0..20 {
        core_times.extend((0..10).map(|_| tick_core()));
        drivers.iter_mut().for_each(|(driver, times)| times.extend((0..10).map(|_| driver.tick())));
    }

    let core = median_ms(core_times);
    println!("A plains tick, median\n  {:<28}{core:>7.2} ms", "the core alone");
    for (name, (_, times)) in
        ["binary", "JSON", "binary, --data-dir", "JSON, --data-dir"].into_iter().zip(drivers)
    {
        let millis = median_ms(times);
        println!("  {name:<28}{millis:>7.2} ms{:>6.1}x", millis / core);
    }
    for (name, server) in
        ["one entity, in memory", "one entity, --data-dir"].into_iter().zip(&servers)
    {
        let mut connection = Connection::open(server);
        let times = (0..200)
            .map(|_| timed(|| connection.ask("PATCH", "/v1/worlds/json/entities/1", r#"{"x":1}"#)));
        println!("  {name:<28}{:>7.2} ms", median_ms(times.collect()));
    }
}

/// Counts the diffs of one stream, up to the event of the tick `last`.
fn count_diffs(Connection(mut input, mut line): Connection, last: u64) -> usize {
    let (end, mut diffs) = (format!("id: {last}@"), 0);
    while !line.starts_with(end.as_bytes()) {
        line.clear();
        assert!(input.read_until(b'\n', &mut line).unwrap() > 0);
        diffs += usize::from(line == b"event: diff\n");
    }
    diffs
}

fn streams() {
    let server = Server::start(&[]);
    let mut driver = Driver::new(&server, true);
    let last = server.get("binary")["tick"].as_u64().unwrap() + u64::from(STREAMED_TICKS);
    let open = |id| {
        let mut connection = Connection::open(&server);
        connection.send("GET", &format!("/v1/worlds/binary/entities/{id}/stream"), "");
        connection.0.fill_buf().unwrap();
        thread::spawn(move || count_diffs(connection, last))
    };
    let readers: Vec<_> = (0..STREAMS).map(open).collect();
    let (times, late) = driver.keep_time(STREAMED_TICKS);
    let missed: usize =
        readers.into_iter().map(|reader| STREAMED_TICKS as usize - reader.join().unwrap()).sum();
    println!(
        "{STREAMS} streams on plains, {STREAMED_TICKS} ticks at 20 Hz\n  {missed} diffs missed, {late} ticks late, median tick {:.1} ms",
        median_ms(times)
    );
}

fn queries() {
    let server = Server::start(&[]);
    let mut driver = Driver::new(&server, true);
    let count = |path: fn(usize) -> String| {
        let (mut connection, start) = (Connection::open(&server), Instant::now());
        (0..)
            .take_while(|_| start.elapsed() < 10 * PERIOD)
            .map(|index| connection.ask("GET", &path(index), ""))
            .count()
    };
    let paths: [fn(usize) -> String; 2] = [
        |_| "/healthz".into(),
        |index| format!("/v1/worlds/binary/entities/{}/visible", index % PLAINS.entities),
    ];
    let mut totals = [0, 0];
    for turn in 0..12 {
        totals[turn % 2] += thread::scope(|scope| {
            let clients: Vec<_> = (0..8).map(|_| scope.spawn(|| count(paths[turn % 2]))).collect();
            driver.keep_time(10);
            clients.into_iter().map(|client| client.join().unwrap()).sum::<usize>()
        });
    }
    let [health, visible] = totals.map(|total| total as f64 / 3.0);
    println!(
        "Requests a second on 8 connections, while plains ticks at 20 Hz\n  /healthz {health:.0}, visible {visible:.0}: {:.2} of it",
        visible / health
    );
}

fn small_worlds() {
    let (server, mut rng) = (Server::start(&[]), fastrand::Rng::with_seed(1));
    let (mut connection, mut positions) =
        (Connection::open(&server), [(); 50].map(|()| [rng.f32() * 100.0, rng.f32() * 100.0]));
    let mut batch = || {
        positions.as_flattened_mut().iter_mut().for_each(|at| *at += rng.f32() * 2.0 - 1.0);
        json!({"upsert": positions.iter().zip(0..).map(|([x, y], id)| json!({"id": id, "x": x, "y": y})).collect::<Vec<_>>()}).to_string()
    };
    let batches: Vec<_> = (0..250).map(|_| batch()).collect();
    for world in 0..1_000 {
        server.put(
            &format!("w{world}"),
            json!({"default_view": {"shape": "circle", "radius": 20, "band": 2}}),
        );
        batches
            .iter()
            .for_each(|batch| connection.ask("POST", &format!("/v1/worlds/w{world}/tick"), batch));
    }
    let peak = server.memory_kb("VmHWM").map_or("not known".into(), |kb| format!("{kb} kB"));
    println!("1,000 worlds of 50 walkers, after 250 ticks each\n  peak resident memory {peak}");
}

pub fn run(tiles: &Tiles) {
    round_trips(tiles);
    writers::run();
    streams();
    queries();
    small_worlds();
}
