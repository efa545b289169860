//! Entity data, one-off events, updates, and the player's socket.

use std::net::TcpStream;

use aoi_tests::{Events, eventually};
use tungstenite::{Message, WebSocket};

use super::sockets::{receive, send};
use super::*;

type Socket = WebSocket<TcpStream>;

/// Opens the socket of `id` in `w` with a ticket, and reads its snapshot.
pub fn join(server: &Server, id: u64, grant: Value) -> Socket {
    let ticket = server.post(&format!("w/entities/{id}/ticket"), grant);
    let ticket = ticket["ticket"].as_str().unwrap();
    let mut socket = server.socket(&format!("w/entities/{id}/socket?ticket={ticket}"));
    assert_eq!(receive(&mut socket)["type"], "snapshot");
    socket
}

/// Returns once the server has taken all that was sent, with the refusals.
pub fn settle(socket: &mut Socket) -> Vec<Value> {
    send(socket, json!({"type": "settle"}));
    let messages = std::iter::repeat_with(|| receive(socket));
    messages.take_while(|it| !it["detail"].as_str().unwrap().contains("settle")).collect()
}

pub fn step(socket: &mut Socket, x: f64) -> Vec<Value> {
    send(socket, json!({"type": "move", "x": x, "y": 0}));
    settle(socket).iter().map(|refusal| refusal["status"].clone()).collect()
}

pub fn follow(server: &Server, id: u64) -> Events {
    let mut events = server.stream(&format!("w/entities/{id}/stream"), &[]);
    events.next();
    events
}

pub fn next(events: &mut Events) -> Value {
    events.next().unwrap().1
}

#[test]
fn data_is_stored_as_given_and_told_only_once_it_is_ticked() {
    let server = arena_with(&[]);
    let body = "{\"data\": {\n \"z\": 1.50,\n \"a\": [18446744073709551616, \"x y\"]}}";
    let compact = r#""data":{"z":1.50,"a":[18446744073709551616,"x y"]}"#;
    assert!(server.send("PATCH", "w/entities/2", body).text.contains(compact));
    let mut events = server.stream("w/entities/1/stream", &[]);
    assert_eq!(next(&mut events)["entities"], json!([{"id": 2, "x": 6.0, "y": 8.0}]));

    let update = json!([{"id": 2, "data": "two"}, {"id": 1, "data": "me"}, {"id": 9, "data": 9}]);
    let upsert =
        json!([{"id": 3, "x": 1, "y": 1, "data": 3}, {"id": 4, "x": 99, "y": 0, "data": 4}]);
    server.post("w/tick", json!({"upsert": upsert, "update": update}));
    let diff = next(&mut events);
    assert_eq!(diff["changed"], json!([{"id": 1, "data": "me"}, {"id": 2, "data": "two"}]));
    assert_eq!(diff["enter"], json!([{"id": 3, "x": 1.0, "y": 1.0, "data": 3}]));
    assert_eq!(diff["moved"], json!([]));
    server.send("GET", "w/entities/9", "").assert_problem(404, "no entity 9");

    server.post("w/tick", json!({"update": [{"id": 2, "data": "two"}]}));
    server.put("w/entities/3", json!({"x": 1, "y": 1}));
    server.post("w/tick", json!({}));
    assert_eq!(next(&mut events)["changed"], json!([{"id": 3, "data": null}]));
    let snapshot = next(&mut server.stream("w/entities/1/stream", &[]));
    assert_eq!([&snapshot["observer"]["data"], &snapshot["entities"][0]["data"]], ["me", "two"]);
}

#[test]
fn tiers_and_budgets_never_delay_data() {
    let server = arena_with(&[]);
    let rules = json!({"max_updates": 1, "tiers": [{"beyond": 1, "every": 50}]});
    let upsert = json!([{"id": 1, "rules": rules}, {"id": 3, "x": 5, "y": 0}]);
    server.post("w/tick", json!({"upsert": upsert}));
    let mut events = follow(&server, 1);
    for hp in 0..5 {
        let changes = json!([{"id": 2, "data": hp}, {"id": 3, "data": hp}]);
        server.post("w/tick", json!({"update": changes}));
        assert_eq!(next(&mut events)["changed"], changes);
    }
}

#[test]
fn bad_data_and_events_are_refused_whole() {
    let server = arena_with(&["--max-data-bytes=20000"]);
    let text = |bytes: usize| "x".repeat(bytes - 2);
    let deep = (0..101).fold(json!(1), |inner, _| json!([inner]));
    server.post("w/batch", json!({"update": [{"id": 1, "data": text(16_384)}]}));
    for (list, item, status, detail) in [
        (
            "upsert",
            json!({"id": 2, "data": text(16_385)}),
            413,
            "upsert[0], id 2: `data` has 16385",
        ),
        ("update", json!({"id": 2, "data": deep}), 422, "update[0], id 2: `data` nests"),
        ("update", json!({"id": 2, "data": text(4_000)}), 409, "--max-data-bytes"),
        ("update", json!({"id": 9, "x": 1e30}), 422, "update[0], id 9: `x`"),
        ("update", json!({"x": 1}), 422, "update[0]: `id` is missing"),
        ("emit", json!({"from": 1, "data": text(16_385)}), 413, "emit[0]: `data`"),
        ("emit", json!({"from": 1}), 422, "missing field `data`"),
        ("emit", json!({"x": 1, "data": 1}), 422, "needs `from`, or `to`, or else"),
        ("emit", json!({"from": 1, "layers": 2, "data": 1}), 422, "do not go with `from`"),
        ("emit", json!({"from": "a", "data": 1}), 422, "integers"),
        ("emit", json!({"x": 1e30, "y": 0, "data": 1}), 422, "`x`"),
        ("emit", json!({"from": 1, "range": -1, "data": 1}), 422, "`range`"),
    ] {
        let batch = json!({"remove": [7], list: [item]});
        server.send("POST", "w/tick", batch).assert_problem(status, detail);
    }
    let flood = json!({"emit": vec![json!({"from": 1, "data": text(16_000)}); 1_100]});
    server.post("w/batch", flood.clone());
    server.send("POST", "w/batch", flood).assert_problem(409, "32 MiB of events");

    let mut events = follow(&server, 1);
    let swap = json!([{"id": 2, "data": text(4_000)}, {"id": 1, "data": null}]);
    assert_eq!(server.post("w/tick", json!({"update": swap}))["tick"], 2);
    let diff = next(&mut events);
    let received = diff["events"].as_array().unwrap().len();
    assert_eq!(diff["missed"], 1_035);
    assert_eq!([received, server.metric("aoi_dropped_events_total") as usize], [65, 1_035]);
}

#[test]
fn events_reach_those_who_see_them_in_order_and_once() {
    let server = arena_with(&[]);
    let others = [(3, 3), (4, 40)].map(|(id, x)| json!({"id": id, "x": x, "y": 0, "view": view()}));
    server.post("w/tick", json!({"upsert": others}));
    let mut streams = [1, 3, 4].map(|id| follow(&server, id));
    let (resume_from, held) = (streams[0].last_id.clone(), streams[0].held.clone());
    // The last event goes to all, so that each stream has a diff.
    let mut heard = |mut batch: Value| {
        let marks = [1, 3, 4].map(|id| json!({"from": id, "range": 0, "data": "end"}));
        batch["emit"].as_array_mut().unwrap().extend(marks);
        server.post("w/tick", batch);
        json!(streams.each_mut().map(|stream| {
            let events = next(stream)["events"].take();
            events.as_array().unwrap().split_last().unwrap().1.to_vec()
        }))
    };

    let (hello, boom) = (json!({"from": 1, "data": null}), json!({"x": 13.0, "y": 0.0, "data": 2}));
    server.post("w/batch", json!({"emit": [hello]}));
    let emit = json!([
        boom, {"from": 1, "range": 2.9, "data": 3}, {"x": 0, "y": 0, "layers": 2, "data": 4},
        {"from": 77, "data": 5}, {"x": 2, "y": 0, "z": 1, "layers": 3, "range": 1, "data": 6},
    ]);
    let (whisper, near) =
        (json!({"from": 1, "data": 3}), json!({"x": 2.0, "y": 0.0, "z": 1.0, "data": 6}));
    assert_eq!(heard(json!({"emit": emit})), json!([[hello, whisper], [hello, boom, near], []]));

    // Its last words go to those that saw it, even if its id is taken over elsewhere.
    let [last, first] = ["last", "first"].map(|words| json!({"from": 2, "data": words}));
    server.post("w/batch", json!({"emit": [last]}));
    let reborn = json!({"remove": [2], "upsert": [{"id": 2, "x": 41, "y": 0}], "emit": [first]});
    assert_eq!(heard(reborn), json!([[last], [last], [first]]));
    assert_eq!(heard(json!({"remove": [2], "emit": [last]})), json!([[], [], [last]]));

    let mut resumed = server.stream("w/entities/1/stream", &[("last-event-id", &resume_from)]);
    resumed.held = held;
    let resumed = next(&mut resumed);
    let events = resumed["events"].as_array().unwrap().iter().filter(|it| it["data"] != "end");
    assert_eq!(
        (json!(Vec::from_iter(events)), resumed.get("missed")),
        (json!([hello, whisper, last]), None)
    );
}

#[test]
fn a_point_is_watched_by_those_that_would_see_an_entity_there() {
    let (server, mut rng) = (Server::start(&[]), fastrand::Rng::with_seed(1));
    server.put("w", json!({"cell": {"w": 3, "h": 5}}));
    let mut watched = 0;
    for round in 0..150 {
        let shape = rng.choice([
            json!({"shape": "circle", "radius": 9}),
            json!({"shape": "rect", "w": 4, "h": 14, "dx": 9}),
            json!({"shape": "cone", "radius": 14, "angle": 100}),
            json!({"shape": "cells", "range": 6}),
            json!({"shape": "none"}),
        ]);
        let mut view = shape.unwrap();
        view["line_of_sight"] = json!(rng.bool());
        view["height"] = json!(rng.bool().then_some(1));
        let rules =
            json!({"layers": rng.u8(1..4), "group_sight": rng.bool(), "diffs": rng.u8(..5) > 0});
        let change = json!({"upsert": [{
            "id": rng.u8(..12), "x": rng.u8(..24), "y": rng.u8(..24), "z": rng.u8(..3),
            "facing": rng.u16(..360), "view": (rng.u8(..6) > 0).then_some(view), "rules": rules,
            "owner": rng.bool().then(|| rng.u8(..12)), "group": rng.bool().then(|| rng.u8(..3)),
        }], "remove": [rng.u8(..40)]});
        let (x, y, z, layers) = (rng.u8(..24), rng.u8(..24), rng.u8(..3), rng.u8(1..4));
        let probe = json!({"id": 99, "x": x, "y": y, "z": z, "layers": layers});
        server.post("w/tick", json!({"remove": [99], "upsert": [probe]}));

        // What is staged must not count yet.
        server.post("w/batch", change);
        if round % 40 == 0 {
            server.put("w/walls", json!({"tile": 2, "rows": vec!["....@......."; 12]}));
        }
        let door = json!({"column": rng.u8(..12), "row": rng.u8(..12), "wall": rng.bool()});
        server.send("PATCH", "w/walls", json!({"tiles": [door]})).json();
        let watchers = server.get(&format!("w/watchers?point={x},{y}&z={z}&layers={layers}"));
        assert_eq!(watchers, server.get("w/entities/99/watchers"), "{round}");
        watched += watchers["ids"].as_array().unwrap().len();
    }
    assert!(watched > 100, "{watched}");
    server.send("GET", "w/watchers?point=1", "").assert_problem(400, "point=x,y");
    server.send("GET", "w/watchers?point=1,NaN", "").assert_problem(422, "`y`");
}

#[test]
fn a_player_moves_and_emits_for_its_own_entity_within_its_ticket() {
    let mut server = Server::start(&["--token=secret", "--read-token=read"]);
    server.token = Some("secret");
    arena(&server);
    let mut mute = join(&server, 1, json!({}));
    let mut player = join(&server, 1, json!({"may": ["move", "emit"], "max_step": 2}));
    send(&mut mute, json!({"type": "emit", "data": 1}));
    assert_eq!(step(&mut mute, 1.0), [403, 403]);
    assert_eq!([1.5, 3.0, 2.0].map(|x| step(&mut player, x)), [vec![], vec![json!(403)], vec![]]);
    send(&mut player, json!({"type": "emit", "data": {"say": "hi"}}));
    for (message, status) in [
        (Message::text(r#"{"type":"move","id":2,"x":0,"y":0}"#), 422),
        (Message::text(r#"{"type":"emit","from":2,"data":0}"#), 422),
        (Message::text(r#"{"type":"tick"}"#), 422),
        (Message::text(r#"{"type":"move","x":1}"#), 422),
        (Message::text(r#"{"type":"move","x":0,"y":0,"z":9}"#), 403),
        (Message::text("{"), 400),
        (Message::binary([&[8, 0][..], &f32::NAN.to_le_bytes(), &[0; 4]].concat()), 422),
        (Message::binary([8, 1, 0, 0, 0, 0, 0, 0, 0, 0].to_vec()), 400),
    ] {
        player.send(message).unwrap();
        assert_eq!(receive(&mut player)["status"], status);
    }

    server.post("w/tick", json!({}));
    let diff = json!({
        "type": "diff", "tick": 2, "leave": [], "gone": [], "enter": [], "moved": [],
        "events": [{"from": 1, "by": "player", "data": {"say": "hi"}}], "observer": {"id": 1, "x": 2.0, "y": 0.0},
    });
    assert_eq!([receive(&mut player), receive(&mut mute)], [diff.clone(), diff]);

    // A move that was on its way does not undo a teleport.
    assert!(step(&mut player, 4.0).is_empty());
    server.post("w/batch", place(1, 50.0));
    server.post("w/tick", json!({}));
    assert_eq!(receive(&mut player)["observer"]["x"], 50.0);

    // Nor does it bring back the dead.
    assert!(step(&mut player, 51.0).is_empty());
    server.post("w/tick", json!({"remove": [1]}));
    assert_eq!(receive(&mut player), json!({"type": "closed", "tick": 4}));
    assert!(player.read().unwrap().is_close());
    server.send("GET", "w/entities/1", "").assert_problem(404, "no entity");

    let ticket = server.post("w/entities/2/ticket", json!({"may": ["emit"]}))["ticket"].take();
    let ticket = ticket.as_str().unwrap();
    server
        .send("POST", "w/entities/2/ticket", json!({"may": ["fly"]}))
        .assert_problem(422, "may[0]");
    server
        .send("POST", "w/entities/2/ticket", json!({"max_step": -1}))
        .assert_problem(422, "max_step");
    for grant in [json!({"may": ["move"]}), json!({"may": ["move"], "max_step": "far"})] {
        server.send("POST", "w/entities/2/ticket", grant).assert_problem(422, "\"unlimited\"");
    }
    server.token = Some("read");
    let mut reader = server.socket("w/entities/2/socket");
    receive(&mut reader);
    assert_eq!(step(&mut reader, 1.0), [403]);
    server.token = None;
    for query in [
        "2/socket".into(),
        format!("1/socket?ticket={ticket}"),
        format!("2/socket?ticket={}", ticket.replace("emit", "move")),
    ] {
        assert_eq!(server.send("GET", &format!("w/entities/{query}"), "").status, 401, "{query}");
    }
}

#[test]
fn the_binary_form_is_as_documented() {
    let server = arena_with(&[]);
    server.post("w/tick", json!({"update": [{"id": 2, "tag": 7, "data": [1]}]}));
    let mut socket = server.socket("w/entities/1/socket?format=binary");
    let (long, short, float) = (u64::to_le_bytes, u32::to_le_bytes, f32::to_le_bytes);
    let epoch = short(server.get("w")["epoch"].as_u64().unwrap() as u32);
    let none = short(0);
    let me = [&long(1)[..], &[0], &float(0.0), &float(0.0)].concat();
    let other =
        [&long(2)[..], &[12], &float(6.0), &float(8.0), &short(7), &short(3), b"[1]"].concat();
    assert_eq!(
        socket.read().unwrap().into_data(),
        [&[5, 4][..], &epoch, &long(2), &me, &none, &short(1), &other, &none, &none, &none]
            .concat()
    );

    let pose = [&[2][..], &float(1.0), &float(2.0), &float(90.0)].concat();
    socket.send(Message::binary([&[8][..], &pose].concat())).unwrap();
    settle(&mut socket);
    let emit = json!([{"from": 1, "data": 0}]);
    server.post("w/tick", json!({"remove": [2], "update": [{"id": 1, "data": 5}], "emit": emit}));
    let leave = [&short(1)[..], &long(2), &[1]].concat();
    let changed = [&short(1)[..], &long(1), &short(1), b"5"].concat();
    let events = [&short(1)[..], &short(19), br#"{"from":1,"data":0}"#].concat();
    assert_eq!(
        socket.read().unwrap().into_data(),
        [&[6, 4][..], &epoch, &long(3), &long(1), &pose, &leave, &none, &none, &changed, &events]
            .concat()
    );
}

#[test]
fn a_player_is_held_to_a_size_and_a_rate() {
    let server = arena_with(&["--max-player-rate=10"]);
    let mut player = join(&server, 1, json!({"may": ["emit"]}));
    (0..25).for_each(|count| send(&mut player, json!({"type": "emit", "data": count})));
    let refusal = receive(&mut player);
    assert!(
        refusal["status"] == 429 && refusal["detail"].to_string().contains("--max-player-rate")
    );
    server.post("w/tick", json!({}));
    let diff = std::iter::repeat_with(|| receive(&mut player)).find(|it| it["type"] == "diff");
    assert!((20..25).contains(&diff.unwrap()["events"].as_array().unwrap().len()));

    let mut player = join(&server, 1, json!({"may": ["emit"]}));
    send(&mut player, json!({"type": "emit", "data": "x".repeat(30_000)}));
    assert!(matches!(player.read(), Ok(Message::Close(Some(frame))) if frame.code == 1_009.into()));
}

#[test]
fn only_a_live_socket_that_may_move_keeps_its_entity_from_expiring() {
    let server = arena_with(&["--idle-seconds=2"]);
    server
        .post("w/tick", json!({"update": [{"id": 1, "ttl_ticks": 2}, {"id": 2, "ttl_ticks": 2}]}));
    let _sockets = [
        join(&server, 1, json!({"may": ["move"], "max_step": "unlimited"})),
        join(&server, 2, json!({"may": ["emit"]})),
    ];
    (0..5).for_each(|_| drop(server.post("w/tick", json!({}))));
    let status = |id| server.send("GET", &format!("w/entities/{id}"), "").status;
    assert_eq!([status(1), status(2)], [200, 404]);
    // It reads nothing, so it answers no ping.
    eventually(|| (server.post("w/tick", json!({})).is_object() && status(1) == 404).then_some(()))
        .unwrap();
}

#[test]
fn moves_are_stored_with_their_tick_and_not_before() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["--data-dir", folder.path().to_str().unwrap()];
    let server = arena_with(&flags);
    let mut player = join(&server, 1, json!({"may": ["move"], "max_step": "unlimited"}));
    let stored = || std::fs::read(folder.path().join("worlds.redb")).unwrap();
    let before = stored();
    (1..=50).for_each(|x| assert!(step(&mut player, x.into()).is_empty()));
    assert!(stored() == before);
    server.post("w/tick", json!({}));
    drop(server);
    assert_eq!(Server::start(&flags).get("w/entities/1")["x"], 50.0);
}

#[test]
fn an_image_makes_a_world_that_goes_on_as_the_first_would() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["--data-dir", folder.path().to_str().unwrap()];
    let server = Server::start(&flags);
    server.put("w", json!({"ids": "string", "default_view": view()}));
    let at = |id, x| json!({"id": id, "x": x, "y": 0, "data": {"at": x}, "ttl_ticks": 3});
    server.post("w/tick", json!({"upsert": [at("a", 0), at("b", 9)]}));
    server.post("w/tick", json!({"upsert": [at("b", 11)]}));
    server.post("w/batch", json!({"upsert": [at("c", 1)]}));
    let image = server.bytes("w/image");
    assert!(!String::from_utf8_lossy(&image).contains("secret"));

    assert_eq!(server.put_bytes("copy/image", &image).status, 201);
    server.put_bytes("copy/image", &image).assert_problem(409, "already");
    drop(server);
    let server = Server::start(&flags);
    assert_ne!(server.get("copy")["epoch"], server.get("w")["epoch"]);
    for _ in 0..3 {
        let [first, copy] = ["w", "copy"].map(|world| {
            [
                server.get(&format!("{world}/entities")),
                server.post(&format!("{world}/tick"), json!({})),
            ]
        });
        assert_eq!(first, copy);
    }

    let line = image.iter().position(|&byte| byte == b'\n').unwrap();
    let head: Value = serde_json::from_slice(&image[..line]).unwrap();
    let with = |pointer: &str, value: Value| {
        let mut head = head.clone();
        *head.pointer_mut(pointer).unwrap() = value;
        [head.to_string().as_bytes(), &image[line..]].concat()
    };
    for (bytes, status, detail) in [
        (Vec::new(), 400, "no image"),
        (image[..image.len() - 3].to_vec(), 400, "snapshot"),
        (with("/format", json!(2)), 400, "later release"),
        (with("/server/tick_hz", json!(1e9)), 422, "`tick_hz`"),
        (with("/server/data/ticked", json!({"77": 1})), 422, "an entity that it lacks"),
        (with("/names/texts", json!({})), 422, "no text id"),
        (with("/names/next", json!(1)), 422, "text ids are damaged"),
    ] {
        server.put_bytes("bad/image", &bytes).assert_problem(status, detail);
    }
    server.send("GET", "bad", "").assert_problem(404, "no world");
    assert_eq!(
        server.put_bytes("release-1/image", &with("/server", json!(7))).json()["entities"],
        3
    );
}
