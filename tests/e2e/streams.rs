//! Server-sent events.

use super::*;

const STREAM: &str = "w/entities/1/stream";

#[test]
fn an_entity_staged_before_subscribing_arrives_once() {
    let server = arena_with(&[]);
    server.post("w/batch", json!({"upsert": [{"id": 3, "x": 1, "y": 0, "tag": 5, "z": 2}]}));
    let mut events = server.stream(STREAM, &[]);
    let me = json!({"id": 1, "x": 0.0, "y": 0.0});
    assert_eq!(
        events.next().unwrap(),
        (
            "snapshot".into(),
            json!({"tick": 1, "entities": [{"id": 2, "x": 6.0, "y": 8.0}], "observer": me})
        )
    );
    server.post("w/tick", place(2, 4.0));
    let diff = json!({"tick": 2, "leave": [], "gone": [], "enter": [{"id": 3, "x": 1.0, "y": 0.0, "tag": 5, "z": 2.0}], "moved": [{"id": 2, "x": 4.0, "y": 0.0}], "observer": me});
    assert_eq!(events.next().unwrap(), ("diff".into(), diff));

    server.post("w/tick", json!({}));
    server.post("w/tick", place(1, 1.0));
    assert_eq!(
        events.next().unwrap().1["observer"]["x"],
        1.0,
        "a quiet tick says nothing, and its own move is news"
    );
    server.post("w/tick", json!({"remove": [1]}));
    assert_eq!(events.by_ref().map(|(name, _)| name).collect::<Vec<_>>(), ["diff", "closed"]);
    assert!(events.held.is_empty());
    server.send("GET", STREAM, "").assert_problem(404, "no entity 1");
}

#[test]
fn a_reconnect_resumes_or_gets_a_snapshot() {
    let server = arena_with(&["--history-ticks", "8"]);
    let (mut rng, mut events, mut starts) =
        (fastrand::Rng::with_seed(1), server.stream(STREAM, &[]), Vec::new());
    events.next();
    for _ in 0..60 {
        let (held, last_id) = (events.held.clone(), events.last_id.clone());
        for _ in 0..rng.u8(1..12) {
            let mut batch = place(rng.u64(2..6), rng.i32(0..16).into());
            batch["remove"] = json!([rng.u64(2..12)]);
            server.post("w/tick", batch);
        }
        events = server.stream(STREAM, &[("last-event-id", &last_id)]);
        events.held = held;
        starts.push(events.next().unwrap().0);
        let mut fresh = server.stream(STREAM, &[]);
        fresh.next();
        assert_eq!(events.held, fresh.held);
    }
    assert!(starts.contains(&"diff".into()) && starts.contains(&"snapshot".into()));
}

#[test]
fn a_new_world_of_the_same_name_is_not_resumed() {
    let server = arena_with(&[]);
    let mut events = server.stream(STREAM, &[]);
    server.send("DELETE", "w", "").json();
    assert_eq!(events.by_ref().last().unwrap().0, "closed");
    arena(&server);
    assert_eq!(
        server.stream(STREAM, &[("last-event-id", &events.last_id)]).next().unwrap().0,
        "snapshot"
    );
}

#[test]
fn a_reader_that_stalls_for_100_000_ticks_is_resynchronised() {
    let server = arena_with(&[]);
    let (mut events, mut driver) =
        (server.stream(STREAM, &[]), server.socket("w/socket?observers="));
    sockets::receive(&mut driver);
    let resident_kb = || {
        let status =
            std::fs::read_to_string(format!("/proc/{}/statm", server.process.id())).ok()?;
        Some(4 * status.split(' ').nth(1)?.parse::<u64>().ok()?)
    };
    let mut early = None;
    for round in 0..1_000 {
        for x in [50.0, 1.0].repeat(50) {
            driver.write(sockets::moves(0, &[(2, x)])).unwrap();
        }
        driver.flush().unwrap();
        (0..200).for_each(|_| drop(driver.read().unwrap()));
        early = early.or(resident_kb().filter(|_| round == 100));
    }
    assert!(
        resident_kb() <= early.map(|kb| kb + 4_000),
        "{early:?} kB grew to {:?}",
        resident_kb()
    );
    assert_eq!(server.metric("aoi_lagging_readers_total"), 1.0);

    let mut snapshots = events.by_ref().filter(|(name, _)| name == "snapshot");
    assert_eq!(snapshots.nth(1).unwrap().1["tick"], 100_001);
    assert_eq!(
        events.held.into_values().collect::<Vec<_>>(),
        [json!({"id": 2, "x": 1.0, "y": 0.0})]
    );
}

#[test]
fn sigterm_ends_streams_and_exits_cleanly() {
    let mut server = arena_with(&[]);
    let (events, mut socket) = (server.stream(STREAM, &[]), server.socket("w/socket"));
    sockets::receive(&mut socket);
    aoi_tests::signal("TERM", server.process.id());
    assert!(events.count() <= 1 && socket.read().unwrap().is_close());
    assert!(server.process.wait().unwrap().success());
}
