//! Worlds on disk.

use std::path::Path;
use std::time::Duration;

use super::*;

fn start(folder: &Path) -> Server {
    Server::start(&["--data-dir", folder.to_str().unwrap()])
}

fn refusal(folder: &Path) -> String {
    Server::try_start(&["--data-dir", folder.to_str().unwrap()]).err().expect("it refuses to start")
}

/// Uses every kind of stored command, in a world of each kind of id.
fn fill(server: &Server) {
    arena(server);
    server.put("w/walls", json!({"x": 100, "rows": ["..", "@."]}));
    server
        .send("PATCH", "w/walls", json!({"tiles": [{"column": 1, "row": 0, "wall": true}]}))
        .json();
    server.put("w/entities/3", json!({"x": 1, "y": 1, "ttl_ticks": 2}));
    let mut socket = server.socket("w/socket");
    socket.send(sockets::moves(2, &[(2, 11.0)])).unwrap();
    assert_eq!([(); 3].map(|()| sockets::receive(&mut socket))[2]["type"], "ack");
    server.post("w/batch", place(4, 5.0));
    server.put("w", json!({"max_entities": 50}));
    server.put("named", json!({"ids": "string", "default_view": view()}));
    server.post("named/tick", json!({"upsert": [{"id": "a", "x": 0, "y": 0, "rules": {"hide": ["b"]}}, {"id": "b", "x": 1, "y": 0}]}));
    server.put("deleted", json!({}));
    server.send("DELETE", "deleted", "").json();
}

fn assert_filled(server: &Server) {
    assert_eq!(server.get("/v1/worlds")["worlds"].as_array().unwrap().len(), 2);
    assert_eq!(
        server.get("named/visible")["visible"],
        json!([{"observer": "a", "ids": []}, {"observer": "b", "ids": ["a"]}])
    );
    assert_eq!(
        [&server.get("w/walls")["rows"], &server.get("w")["max_entities"]],
        [&json!([".@", "@."]), &json!(50)]
    );
    assert_eq!(server.get("w/entities/1/sees/2")["rule"], "held_by_band");
    let enters = |number: u64| server.post("w/tick", json!({"tick": number}))["diffs"].clone();
    let diff = |leave: &[u8], enter: &[u8]| json!([{"observer": 1, "leave": leave, "gone": leave, "enter": enter}]);
    let mut socket = server.socket("w/socket?since=1");
    assert_eq!(sockets::receive(&mut socket)["diffs"], diff(&[], &[3]));
    socket.send(sockets::moves(2, &[(2, 11.0)])).unwrap();
    assert_eq!(sockets::receive(&mut socket), json!({"type": "ack", "tick": 2}));
    assert_eq!([3, 4].map(enters), [diff(&[], &[4]), diff(&[3], &[])]);
}

#[test]
fn a_restart_causes_no_false_event() {
    let folder = tempfile::tempdir().unwrap();
    fill(&start(folder.path()));
    assert_filled(&start(folder.path()));
}

/// The fixture was written once by `fill`, and is never regenerated.
#[test]
fn the_stored_format_1_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let mut stored =
        flate2::read::GzDecoder::new(&include_bytes!("../fixtures/worlds-format-1.redb.gz")[..]);
    std::io::copy(
        &mut stored,
        &mut std::fs::File::create(folder.path().join("worlds.redb")).unwrap(),
    )
    .unwrap();
    assert_filled(&start(folder.path()));
}

#[test]
fn kill_9_loses_no_acknowledged_write_and_leaves_no_half_batch() {
    let (folder, mut rng, mut acknowledged) =
        (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1), 0);
    // Each batch gives all entities its number, and every other one ticks.
    let batch = |number: u64| json!({"upsert": (0..400).map(|id| json!({"id": id, "x": id, "y": 0, "tag": number})).collect::<Vec<_>>()});
    for round in 0..12 {
        let server = start(folder.path());
        if round == 0 {
            server.put("w", json!({"default_view": view()}));
            server.post("w/batch", batch(0));
        }
        let entities = server.get("w/entities")["entities"].as_array().unwrap().clone();
        let stored = entities[0]["tag"].as_u64().unwrap_or(0);
        assert!(entities.len() == 400 && entities.iter().all(|it| it["tag"] == entities[0]["tag"]));
        assert!(
            (acknowledged..=acknowledged + 1).contains(&stored),
            "{stored} is stored, and {acknowledged} was acknowledged"
        );
        assert_eq!(server.get("w")["tick"], stored / 2);

        let (process, delay) = (server.process.id(), Duration::from_millis(rng.u64(20..300)));
        let killer = std::thread::spawn(move || {
            (std::thread::sleep(delay), aoi_tests::signal("KILL", process))
        });
        acknowledged = stored;
        let path = |number: u64| if number.is_multiple_of(2) { "w/tick" } else { "w/batch" };
        while let Ok(reply) = server.try_send(
            "POST",
            path(acknowledged + 1),
            &[],
            &batch(acknowledged + 1).to_string(),
        ) {
            acknowledged += 1;
            assert!(
                acknowledged <= 2 || reply.json()["diffs"].as_array().is_none_or(Vec::is_empty)
            );
        }
        killer.join().unwrap();
    }
    assert!(acknowledged > 12);
}

#[test]
fn disk_use_stays_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let server = start(folder.path());
    server.put("w", json!({}));
    let batch = json!({"upsert": (0..2_000).map(|id| json!({"id": id, "x": 0.123_456, "y": 0.123_456})).collect::<Vec<_>>()});
    (0..300).for_each(|_| drop(server.post("w/tick", batch.clone())));
    let (written, size) = (
        300 * batch.to_string().len() as u64,
        folder.path().join("worlds.redb").metadata().unwrap().len(),
    );
    assert!(size < written / 4, "{size} bytes on disk for {written} written");
}

#[test]
fn a_full_disk_refuses_the_write_and_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut limited = Command::new("sh");
    limited
        .args(["-c", r#"ulimit -f 8192; exec "$0" --data-dir "$1""#])
        .arg(binary("aoi-server"))
        .arg(folder.path());
    let server = Server::spawn(&mut limited).unwrap();
    arena(&server);
    let crowd: Vec<_> =
        (10..300_000).map(|id| format!(r#"{{"id":{id},"x":1234.5,"y":1234.5}}"#)).collect();
    server
        .send("POST", "w/tick", format!(r#"{{"remove":[2],"upsert":[{}]}}"#, crowd.join(",")))
        .assert_problem(507, "was not applied");
    assert_eq!(
        server.post("w/tick", place(3, 1.0)),
        json!({"tick": 2, "diffs": [{"observer": 1, "leave": [], "gone": [], "enter": [3]}]})
    );
    drop(server);
    assert_eq!(start(folder.path()).get("w/entities/1/visible"), json!({"tick": 2, "ids": [2, 3]}));
}

#[test]
fn a_directory_in_use_or_a_damaged_file_is_left_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let (server, path) = (start(folder.path()), folder.path().join("worlds.redb"));
    fill(&server);
    assert!(refusal(folder.path()).contains("in use by another server"));
    drop(server);

    let whole = std::fs::read(&path).unwrap();
    let mut flipped = whole.clone();
    (0..whole.len() - 6)
        .filter(|&at| whole[at..].starts_with(b"upsert"))
        .for_each(|at| flipped[at] ^= 1);
    for damaged in [&flipped[..], &whole[..5_000], b"not a database", b""] {
        std::fs::write(&path, damaged).unwrap();
        assert!(refusal(folder.path()).contains("was left untouched"));
        assert!(std::fs::read(&path).unwrap() == damaged);
    }
}

#[test]
fn a_restart_keeps_the_order_in_which_text_ids_rank() {
    let folder = tempfile::tempdir().unwrap();
    let server = start(folder.path());
    let at = |id: &str, x: i32| json!({"id": id, "x": x, "y": 0});
    let far = |ids: std::ops::Range<i32>| Vec::from_iter(ids.map(|id| at(&id.to_string(), 900)));
    server.put("w", json!({"ids": "string"}));
    server
        .put("w/entities/o", json!({"x": 0, "y": 0, "view": view(), "rules": {"max_visible": 1}}));
    server.post("w/batch", json!({"upsert": [at("a", 900), at("b", 900)]}));
    server.post("w/tick", json!({"upsert": far(0..1_000)}));
    server.post("w/tick", json!({"remove": ["a"]}));
    // Enough for an image to replace the log, and then enough names for the unused to be dropped.
    (0..505).for_each(|_| drop(server.post("w/tick", json!({}))));
    server.post("w/batch", json!({"upsert": far(1_000..1_030)}));
    server.post("w/tick", json!({"upsert": [at("a", 5), at("b", -5)]}));
    assert_eq!(server.get("w/entities/o/visible")["ids"], json!(["b"]));
    drop(server);
    assert_eq!(start(folder.path()).get("w/entities/o/visible")["ids"], json!(["b"]));
}

#[test]
fn the_space_of_deleted_worlds_comes_back_at_the_next_start() {
    let folder = tempfile::tempdir().unwrap();
    let size = || folder.path().join("worlds.redb").metadata().unwrap().len();
    let server = start(folder.path());
    let walls = json!({"rows": vec![".".repeat(1_000); 1_000]});
    for world in 0..13 {
        server.put(&format!("w{world}"), json!({}));
        server.put(&format!("w{world}/walls"), walls.clone());
    }
    let full = size();
    (0..12).for_each(|world| drop(server.send("DELETE", &format!("w{world}"), "").json()));
    drop(server);
    assert_eq!(start(folder.path()).get("w12/walls")["rows"], walls["rows"]);
    assert!(size() < full / 4, "{full} bytes became {}", size());
}
