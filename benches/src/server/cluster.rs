//! `cargo xtask bench cluster`: what a cluster costs beside a lone server, all on loopback.

use std::thread;
use std::time::{Duration, Instant};

use aoi_tests::{Nats, Server, eventually, signal};
use serde_json::json;

use super::{Connection, Driver, median_ms, timed};

const WORLDS: usize = 1_000;
const WALKERS: usize = 50;
const TICKS: usize = 100;

fn round_trips() {
    let (nats, lone) = (Nats::start(&[]), Server::start(&[]));
    let mut nodes = [(); 2].map(|()| nats.node(&[]));
    let mut in_cluster = Driver::new(&nodes[0], false);
    nodes.sort_by_key(|node| node.metric("aoi_worlds") == 0.0);
    let mut alone = Driver::new(&lone, false);

    let mut times = [(); 3].map(|()| [(); 3].map(|()| Vec::new()));
    for _ in 0..20 {
        for (index, server) in [&lone, &nodes[0], &nodes[1]].into_iter().enumerate() {
            let driver = if index == 0 { &mut alone } else { &mut in_cluster };
            driver.connection = Connection::open(server);
            let [ticks, writes, reads] = &mut times[index];
            ticks.extend((0..10).map(|_| driver.tick()));
            let mut ask = |method, path, body| timed(|| driver.connection.ask(method, path, body));
            writes.extend(
                (0..10).map(|_| ask("PATCH", "/v1/worlds/json/entities/1", r#"{"tag":1}"#)),
            );
            reads.extend((0..10).map(|_| ask("GET", "/v1/worlds/json/entities/1/visible", "")));
        }
    }
    println!("{:<22}{:>14}{:>14}{:>14}", "Median ms", "a plains tick", "one write", "one read");
    for (name, times) in ["a lone server", "the owner", "another node"].into_iter().zip(times) {
        let [tick, write, read] = times.map(median_ms);
        println!("  {name:<20}{tick:>14.2}{write:>14.2}{read:>14.2}");
    }
}

/// Fills one node with small worlds, and returns how many ticks a second it stored.
fn fill(node: &Server) -> f64 {
    let each = |work: &(dyn Fn(&mut Connection, String) + Sync)| {
        thread::scope(|scope| {
            for first in 0..8 {
                let mut connection = Connection::open(node);
                scope.spawn(move || {
                    (first..WORLDS)
                        .step_by(8)
                        .for_each(|world| work(&mut connection, format!("/v1/worlds/w{world}")))
                });
            }
        });
    };
    each(&|_, path| {
        drop(node.put(&path, json!({"default_view": {"shape": "circle", "radius": 10, "band": 2}})))
    });
    let bodies: Vec<_> = (0..TICKS)
        .map(|tick| {
            let walker = |id| json!({"id": id, "x": (id * 7 + tick * (id % 3)) % 60, "y": id});
            json!({"upsert": (0..WALKERS).map(walker).collect::<Vec<_>>()}).to_string()
        })
        .collect();
    let took = timed(|| {
        each(&|connection, path| {
            bodies.iter().for_each(|body| connection.ask("POST", &format!("{path}/tick"), body))
        })
    });
    (WORLDS * TICKS) as f64 / took.as_secs_f64()
}

fn takeovers() {
    let nats = Nats::start(&[]);
    let mut owner = nats.node(&[]);
    let rate = fill(&owner);
    println!(
        "{WORLDS} worlds of {WALKERS} walkers, with {TICKS} ticks in each log\n  {rate:.0} ticks stored a second"
    );
    for name in ["TERM", "KILL"] {
        let (heir, start) = (nats.node(&[]), Instant::now());
        signal(name, owner.process.id());
        let [first, all] = [1, WORLDS].map(|count| {
            let has = || {
                thread::sleep(Duration::from_millis(40));
                (heir.metric("aoi_worlds") >= count as f64).then(|| start.elapsed())
            };
            eventually(has).expect("the worlds are taken")
        });
        println!(
            "  after SIG{name}, one other node has the first in {first:.1?} and all in {all:.1?}"
        );
        owner = heir;
    }
}

pub fn run() {
    round_trips();
    takeovers();
}
