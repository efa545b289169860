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
    // The world's past must be full early, or its growth would be taken for the reader's.
    let server = arena_with(&["--past-bytes", "500000"]);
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

#[test]
fn a_client_that_has_had_closed_is_told_to_stop() {
    let server = arena_with(&[]);
    let mut events = server.stream(STREAM, &[]);
    server.post("w/tick", json!({"remove": [1]}));
    let last_diff = events.nth(1).map(|_| events.last_id.clone()).unwrap();
    assert_eq!(events.next().unwrap().0, "closed");
    let after_closed = [("last-event-id", &*events.last_id)];
    assert_eq!(server.try_send("GET", STREAM, &after_closed, "").unwrap().status, 204);
    let owed = server.stream(STREAM, &[("last-event-id", &last_diff)]);
    assert_eq!(owed.map(|(name, _)| name).collect::<Vec<_>>(), ["closed"]);

    server.post("w/tick", json!({"upsert": [{"id": 1, "x": 0, "y": 0, "view": view()}]}));
    assert_eq!(server.stream(STREAM, &after_closed).next().unwrap().1["enter"][0]["id"], 2);
}

#[test]
fn no_stream_tells_where_a_lingering_target_is() {
    let server = arena_with(&[]);
    server.put("w/walls", json!({"x": 3, "y": -20, "rows": vec!["@"; 40]}));
    let eye = json!({"shape": "circle", "radius": 30, "line_of_sight": true});
    server.post(
        "w/tick",
        json!({"remove": [2], "upsert": [{"id": 1, "view": eye, "rules": {"linger": 3}}]}),
    );
    let (mut rng, mut events) = (fastrand::Rng::with_seed(1), server.stream(STREAM, &[]));
    events.next();
    let mut withheld = 0;
    for round in 0..400 {
        // The observer's own move makes an event of every tick.
        let target = json!({"id": rng.u8(2..6), "x": rng.i8(-5..12), "y": 0});
        server.post("w/tick", json!({"upsert": [target, {"id": 1, "z": round + 1}]}));
        match rng.u8(..6) {
            0 => events = server.stream(STREAM, &[]),
            1 => {
                let mut resumed = server.stream(STREAM, &[("last-event-id", &events.last_id)]);
                resumed.held = events.held;
                events = resumed;
            }
            _ => {}
        }
        events.next().unwrap();

        assert!(events.held.values().all(|entry| entry["x"].as_f64() <= Some(4.0)), "{round}");
        let visible = server.get("w/entities/1/visible")["ids"].as_array().unwrap().clone();
        assert!(events.held.values().all(|entry| visible.contains(&entry["id"])));
        for id in visible {
            let held = events.held.get(&id.to_string());
            if server.get(&format!("w/entities/1/sees/{id}"))["rule"] == "lingering" {
                withheld += usize::from(held.is_none());
            } else {
                assert_eq!(held, Some(&server.get(&format!("w/entities/{id}"))), "{round}");
            }
        }
    }
    assert!(withheld > 20);
}
