//! What a game's logic is told of its players, and the authority that it has over them.

use aoi_tests::{Nats, eventually};

use super::players::{follow, join, next, settle, step};
use super::sockets::{receive, send};
use super::*;

/// Ticks until the reply has `name`, and gives that.
fn told(server: &Server, name: &str) -> Value {
    eventually(|| server.post("w/tick", json!({})).get(name).cloned()).expect(name)
}

/// The logic is on `owner`, and its player on `node`.
fn converse(owner: &Server, node: &Server) {
    let mut bystander = follow(node, 1);
    let mut player = join(node, 2, json!({"may": ["input", "emit"]}));
    assert_eq!(told(owner, "connected"), json!([2]));
    send(&mut player, json!({"type": "input", "seq": 7, "data": {"hit": 1}}));
    assert_eq!(told(owner, "inputs"), json!([{"from": 2, "seq": 7, "data": {"hit": 1}}]));
    let polled = node.get("w/diffs?since=1")["ticks"].take();
    assert_eq!(polled.as_array().unwrap().last().unwrap()["inputs"][0]["seq"], 7);
    assert_eq!(receive(&mut node.socket("w/socket"))["connected"], json!([2]));

    send(&mut player, json!({"type": "sent", "seq": 8}));
    assert_eq!(told(owner, "missed_inputs"), json!([2]));
    owner.post("w/tick", json!({"emit": [{"to": [2, 2, 9], "data": "yours"}]}));
    assert_eq!(receive(&mut player)["events"], json!([{"data": "yours"}]));
    send(&mut player, json!({"type": "sent", "seq": 7}));
    send(&mut player, json!({"type": "emit", "data": "a claim"}));
    eventually(|| {
        let reply = owner.post("w/tick", json!({"emit": [{"to": [1], "data": 0}]}));
        assert!(reply.get("missed_inputs").is_none());
        let claim = json!([{"from": 2, "by": "player", "data": "a claim"}, {"data": 0}]);
        let events = next(&mut bystander)["events"].take();
        (events != json!([{"data": 0}])).then(|| assert_eq!(events, claim))
    })
    .unwrap();
    assert_eq!(receive(&mut player)["events"][0]["by"], "player");

    let ticket = owner.post("w/entities/2/ticket", json!({}))["ticket"].take();
    let mut stream = follow(node, 2);
    owner.send("DELETE", "w/entities/2/sessions?redirect=ws://next/door%3Fa%3D1", "").json();
    assert_eq!(receive(&mut player)["url"], "ws://next/door?a=1");
    assert_eq!(receive(&mut player)["type"], "closed");
    assert!(player.read().unwrap().is_close());
    assert_eq!([(); 2].map(|()| stream.next().unwrap().0), ["redirect", "closed"]);
    let path = format!("w/entities/2/stream?ticket={}", ticket.as_str().unwrap());
    node.send("GET", &path, "").assert_problem(401, "sessions were closed");
    assert_eq!(told(owner, "disconnected"), json!([2]));

    let player = join(node, 2, json!({"may": ["input"]}));
    assert_eq!(told(owner, "connected"), json!([2]));
    drop(player);
    assert_eq!(told(owner, "disconnected"), json!([2]));
}

#[test]
fn the_logic_hears_inputs_and_connections_and_has_the_last_word() {
    let server = arena_with(&[]);
    converse(&server, &server);
    for (body, cause) in [
        (json!({"to": [1], "from": 1, "data": 0}), "`to` goes with `data` alone"),
        (json!({"from": 1, "by": "player", "data": 0}), "only by the server"),
    ] {
        server.send("POST", "w/batch", json!({"emit": [body]})).assert_problem(422, cause);
    }
    let path = "w/entities/2/sessions?redirect=javascript:alert(1)";
    server.send("DELETE", path, "").assert_problem(422, "`redirect` must be");

    let mut mute = join(&server, 2, json!({"may": ["emit"]}));
    send(&mut mute, json!({"type": "input", "seq": 3, "data": 0}));
    let refusal = receive(&mut mute);
    assert_eq!([&refusal["status"], &refusal["seq"]], [403, 3]);
    let names = ["aoi_players", "aoi_refusals_total{status=\"403\"}"];
    assert_eq!(names.map(|name| server.metric(name)), [1.0, 1.0]);
    assert!(server.metric("aoi_sent_bytes_total") > 500.0);
}

#[test]
#[ignore = "needs NATS"]
fn it_does_so_for_a_player_on_another_node() {
    let nats = Nats::start(&[]);
    let [near, far] = crate::cluster::pair(&nats, &[]);
    converse(&near, &far);
}

#[test]
fn a_player_saves_up_speed_goes_around_walls_and_learns_where_it_really_is() {
    let server = arena_with(&[]);
    let mut player = join(&server, 1, json!({"may": ["move"], "max_step": 6, "max_speed": 2}));
    for (x, is_allowed) in [(6.0, true), (8.5, false), (10.0, true), (12.0, true), (15.0, false)] {
        assert_eq!(step(&mut player, x).is_empty(), is_allowed, "{x}");
        server.post("w/tick", json!({"emit": [{"to": [1], "data": 0}]}));
        assert_eq!(receive(&mut player)["observer"]["x"] == x, is_allowed);
    }

    server.put("w", json!({"solid_walls": true}));
    server.put("w/walls", json!({"rows": ["@."], "tile": 2, "x": 13, "y": -1}));
    let mut player = join(&server, 1, json!({"may": ["move"], "max_step": 9}));
    let mut walk = |moves: &[[i32; 3]]| {
        for [x, y, seq] in moves {
            send(&mut player, json!({"type": "move", "x": x, "y": y, "seq": seq}));
        }
        let refusals = settle(&mut player);
        server.post("w/tick", json!({"emit": [{"to": [1], "data": 0}]}));
        (refusals, receive(&mut player)["observer"].take())
    };
    let refusal = json!({"type": "error", "status": 403, "detail": "the move's path touches a wall", "seq": 1, "x": 12.0, "y": 0.0});
    assert_eq!(walk(&[[16, 0, 1]]), (vec![refusal], json!({"id": 1, "x": 12.0, "y": 0.0})));
    // A network may bunch up the moves around a corner.
    let around = walk(&[[12, 2, 2], [16, 2, 3], [16, 0, 4]]);
    assert_eq!(around, (vec![], json!({"id": 1, "x": 16.0, "y": 0.0, "seq": 4})));

    for (grant, cause) in [
        (
            json!({"may": ["move"], "max_step": "unlimited", "max_speed": 1}),
            "needs a number as `max_step`",
        ),
        (json!({"max_step": 1, "max_speed": 0}), "more than 0"),
        (json!({"max_bytes": 3}), "at least 32"),
    ] {
        server.send("POST", "w/entities/1/ticket", grant).assert_problem(422, cause);
    }
}

#[test]
fn a_patch_is_checked_by_its_result_and_images_keep_all_the_new_fields() {
    let server = arena_with(&[]);
    server.put("w", json!({"precision": 0.25, "solid_walls": true}));
    let half = "x".repeat(9_000);
    let patch = |body| server.send("PATCH", "w/entities/2", body);
    patch(json!({"private": {"a": half, "n": 1}, "data_patch": {"hp": 1}})).json();
    let refused = patch(json!({"x": 0, "private_patch": {"b": half}}));
    refused.assert_problem(413, "with `private_patch`: `private` has 18021 bytes");
    let entity = json!({"id": 2, "x": 6.0, "y": 8.0, "data": {"hp": 1}, "private": {"n": 1}});
    assert_eq!(patch(json!({"private_patch": {"a": null}})).json(), entity);

    let copy = server.put_bytes("copy/image", &server.bytes("w/image")).json();
    assert_eq!((&copy["precision"], &copy["solid_walls"]), (&json!(0.25), &json!(true)));
    assert_eq!(server.get("copy/entities/2"), entity);
    server.send("PUT", "w", json!({"precision": 0})).assert_problem(422, "`precision` must be");
}

#[test]
fn a_client_that_resumes_after_its_observer_became_a_sensor_starts_over() {
    let server = arena_with(&[]);
    server.post("w/tick", json!({"upsert": [{"id": 3, "x": 1, "y": 1, "parent": 2}]}));
    let since = follow(&server, 1).last_id.clone();
    server.post("w/tick", json!({"update": [{"id": 1, "rules": {"sensor": true}}]}));
    let mut resumed = server.stream(&format!("w/entities/1/stream?since={since}"), &[]);
    let (name, snapshot) = resumed.next().unwrap();
    assert_eq!(
        (&*name, &snapshot["entities"][1]),
        ("snapshot", &json!({"id": 3, "x": 1.0, "y": 1.0}))
    );
}

#[test]
fn no_damaged_message_harms_the_server_or_moves_a_player_past_its_limits() {
    let server = arena_with(&["--max-player-rate=1000000"]);
    server.put("w", json!({"solid_walls": true}));
    server.put("w/walls", json!({"rows": ["@@@", "@.@", "@@@"], "tile": 4, "x": -6, "y": -6}));
    let grant = json!({"may": ["move", "emit", "input"], "max_step": "unlimited"});
    let (mut player, mut rng) = (join(&server, 1, grant), fastrand::Rng::with_seed(1));
    let seeds: [&[u8]; 4] = [
        br#"{"type":"move","x":1.5,"y":-1e0,"z":3,"facing":90,"seq":12}"#,
        br#"{"type":"input","seq":9007199254740991,"data":{"a":["\u00e9",null]}}"#,
        br#"{"type":"sent","seq":1}"#,
        b"\x08\x07\0\0\x80\x3f\0\0\x80\xbf\0\0\0\0\0\0\0\0\x01\0\0\0",
    ];
    let mut inputs = 0;
    for _ in 0..200 {
        for _ in 0..50 {
            let mut bytes = seeds[rng.usize(..4)].to_vec();
            let (at, is_text) = (rng.usize(1..bytes.len()), bytes[0] != 8);
            let any = |rng: &mut fastrand::Rng| {
                if is_text { *rng.choice(b"019e-.,\"[{\\u").unwrap() } else { rng.u8(..) }
            };
            let (cut, new) = (rng.usize(..3).min(bytes.len() - at), [any(&mut rng), any(&mut rng)]);
            bytes.splice(at..at + cut, new.into_iter().take(rng.usize(..3)));
            let text = String::from_utf8(bytes.clone()).ok().filter(|_| is_text);
            player.send(text.map_or(tungstenite::Message::binary(bytes), Into::into)).unwrap();
        }
        send(&mut player, json!({"type": "settle"}));
        while !player.read().unwrap().to_string().contains("settle") {}
        let reply = server.send("POST", "w/tick", "{}");
        inputs += reply.text.matches("\"seq\":").count();
        let entity = server.get("w/entities/1");
        assert!(
            reply.status == 200
                && ["x", "y"].iter().all(|it| entity[it].as_f64().unwrap().abs() < 2.0)
        );
    }
    assert!(inputs > 100, "{inputs}");
}
