//! Has a release's own binaries store a world in every way that they can, and keeps the files for
//! `e2e/releases.rs`, with the answers that the release gave about that world.
//!
//! `AOI_BINARIES=DIR cargo run -p aoi-tests --example keep_stored_data tests/fixtures/release-N.tar.gz`

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use aoi_tests::{Nats, Server, binary, signal};
use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

const ENTITIES: usize = 60;

fn id(index: usize) -> String {
    format!("é{index}")
}

fn place(rng: &mut Rng, index: usize) -> Value {
    let [x, y, z] = [60.0, 60.0, 6.0].map(|size| (rng.f32() * size * 8.0).round() / 8.0);
    json!({"id": id(index), "x": x, "y": y, "z": z, "facing": rng.u16(..360)})
}

/// The three lists have no common period, so the entities have many mixtures of them.
fn entity(rng: &mut Rng, index: usize) -> Value {
    let views = json!([
        {"shape": "circle", "radius": 20, "band": 6, "line_of_sight": true},
        {"shape": "rect", "w": 40, "h": 20, "dx": 3, "band": 8, "height": 3},
        {"shape": "cone", "radius": 30, "angle": 120, "band": 5, "band_angle": 20},
        {"shape": "cells", "range": 16, "band": 4},
        // Release 2 could peek through a wall, so its `peek` is stored where it has no effect.
        {"shape": "sphere", "radius": 18, "band": 9, "peek": 1},
        {"shape": "polygon", "points": [[0, -5], [30, -20], [30, 20]], "band": 5},
        null,
    ]);
    let rules = json!([
        {},
        {"linger": 3},
        {"dwell": 2},
        {"max_visible": 4, "max_enters": 2},
        {"max_updates": 2, "tiers": [{"beyond": 10, "every": 3}]},
        {"hide": [id(1), id(2)], "show": [id(3)]},
        {"layers": 3, "detects": 1},
        {"group_sight": true},
        {"sensor": true},
    ]);
    let traits = json!([
        {"data": {"name": "Zoë", "bag": [1, 2.5, null]}, "tag": 7},
        {"group": 1 + index % 2},
        {"stealth": 1},
        {"layers": 2},
        {"owner": id(0)},
        {"parent": id(index / 2)},
        {"seen_from": 35, "priority": 5},
        {"seen_within": 9, "radius": 2},
        {"ttl_ticks": 3, "watch_events": true},
        {"global": index < 20},
        {},
    ]);
    let mut entity = place(rng, index);
    entity["view"] = views[index % 7].clone();
    entity["rules"] = rules[index % 9].clone();
    entity.as_object_mut().unwrap().extend(traits[index % 11].as_object().unwrap().clone());
    entity
}

fn moves(rng: &mut Rng) -> Value {
    let movers = Vec::from_iter((0..ENTITIES).filter(|_| rng.u8(..3) == 0));
    json!({"update": Vec::from_iter(movers.into_iter().map(|index| place(rng, index)))})
}

fn populate(server: &Server, rng: &mut Rng) {
    server.put("w", json!({"ids": "string", "cell": {"w": 8, "h": 12}, "max_entities": 500}));
    server
        .put("w/walls", json!({"x": 10, "y": 10, "tile": 8, "rows": ["..@..", ".@@..", "....@"]}));
    let entities = Vec::from_iter((0..ENTITIES).map(|index| entity(rng, index)));
    server.post("w/tick", json!({"upsert": entities}));
}

/// It ends with changes that are staged, and not yet ticked.
fn play(server: &Server, rng: &mut Rng) {
    for _ in 0..6 {
        // A recorder that polls needs time to see each tick.
        std::thread::sleep(Duration::from_millis(500));
        server.post("w/tick", moves(rng));
    }
    std::thread::sleep(Duration::from_millis(500));
    server.post("w/batch", moves(rng));
    server.post("w/batch", json!({"remove": [id(59)]}));
}

/// Reads the whole world, and then plays on, so that the hidden state shows too.
fn transcript(server: &Server, rng: &mut Rng) -> Value {
    let reads = ["w", "w/entities", "w/walls", "w/visible"].map(|path| ("GET", path, json!(null)));
    let ticks = (0..6).map(|_| ("POST", "w/tick", moves(rng)));
    let exchanges = reads.into_iter().chain(ticks).map(|(method, path, body)| {
        let text = if body.is_null() { String::new() } else { body.to_string() };
        let mut answer = server.send(method, path, &text).json();
        let fields = answer.as_object_mut().unwrap();
        fields.retain(|name, _| !["epoch", "stats", "tick_ms"].contains(&name.as_str()));
        json!({"method": method, "path": path, "body": text, "answer": answer})
    });
    exchanges.collect()
}

fn keep_one_node(folder: &Path) {
    let (store, recording) = (tempfile::tempdir().unwrap(), folder.join("recording.aoir"));
    let server = Server::start(&["--data-dir", store.path().to_str().unwrap()]);
    let rng = &mut Rng::with_seed(1);
    populate(&server, rng);
    let tui = || Command::new(binary("aoi-tui"));
    let mut recorder = tui()
        .args([&server.url("w"), "--record"])
        .arg(&recording)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    play(&server, rng);
    signal("TERM", recorder.id());
    recorder.wait().unwrap();

    let events = tui().arg(&recording).arg("--events").output().unwrap().stdout;
    std::fs::write(folder.join("events.csv"), events).unwrap();
    std::fs::write(folder.join("image"), server.bytes("w/image")).unwrap();
    std::fs::copy(store.path().join("worlds.redb"), folder.join("worlds.redb")).unwrap();
    std::fs::write(folder.join("transcript.json"), transcript(&server, rng).to_string()).unwrap();
}

/// The same world as that of [`keep_one_node`], as NATS has it after a crash of everything.
fn cluster() -> Nats {
    let mut nats = Nats::start(&[]);
    let (node, rng) = (nats.node(&[]), &mut Rng::with_seed(1));
    populate(&node, rng);
    play(&node, rng);
    drop(node);
    nats.kill();
    nats
}

fn main() -> std::io::Result<()> {
    let file = File::create_new(std::env::args().nth(1).expect("the archive's path"))?;
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::best()));
    archive.mode(tar::HeaderMode::Deterministic);
    archive.sparse(false);
    let folder = tempfile::tempdir()?;
    keep_one_node(folder.path());
    archive.append_dir_all(".", folder.path())?;
    let nats = cluster();
    archive.append_dir_all("jetstream", nats.store())?;
    archive.into_inner()?.finish().map(drop)
}
