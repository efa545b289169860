//! What a studio gets under the default settings: no leak, no silent loss, and a server that keeps its word.

use std::process::Command;
use std::time::{Duration, Instant};

use aoi_tests::eventually;
use tungstenite::Message;

use super::players::{follow, join, next, settle, step};
use super::sockets::{moves, receive, send};
use super::*;

fn ticket(server: &Server, id: u64, grant: Value) -> String {
    server.post(&format!("w/entities/{id}/ticket"), grant)["ticket"].as_str().unwrap().into()
}

fn acting() -> Value {
    json!({"may": ["move", "emit"], "max_step": 100})
}

#[test]
fn a_ticket_ends_with_its_entity_even_if_the_id_is_back_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["--data-dir", folder.path().to_str().unwrap()];
    let server = arena_with(&flags);
    let (old, mut socket) = (ticket(&server, 1, acting()), join(&server, 1, acting()));
    let mut events = server.stream(&format!("w/entities/1/stream?ticket={old}"), &[]);
    events.next();
    let before = events.last_id.clone();

    let heir = json!([{"id": 1, "x": 50, "y": 0, "view": view()}, {"id": 3, "x": 51, "y": 0}]);
    server.post("w/batch", json!({"remove": [1], "upsert": heir}));
    send(&mut socket, json!({"type": "emit", "data": "from the grave"}));
    assert!(step(&mut socket, 1.0).is_empty());
    // The new entity's ticket must not show the last tick, at which the id was still the old one's.
    let new = ticket(&server, 1, json!({}));
    let mut heirs = server.stream(&format!("w/entities/1/stream?ticket={new}&since={before}"), &[]);
    assert_eq!(next(&mut heirs), json!({"tick": 1, "entities": []}));

    server.post("w/tick", json!({}));
    let own = json!({"id": 1, "x": 50.0, "y": 0.0});
    let picture = json!({"tick": 2, "entities": [{"id": 3, "x": 51.0, "y": 0.0}], "observer": own});
    assert_eq!(next(&mut heirs), picture);
    assert_eq!(receive(&mut socket), json!({"type": "closed", "tick": 2}));
    assert_eq!(events.next().unwrap().0, "closed");

    drop(server);
    let server = Server::start(&flags);
    let status = |query| server.send("GET", &format!("w/entities/1/{query}"), "").status;
    assert_eq!(status(format!("stream?ticket={old}&since={before}")), 401);
    assert_eq!(status(format!("stream?ticket={old}&since={}", events.last_id)), 204);
    assert_eq!(status(format!("socket?ticket={old}&since={}", events.last_id)), 401);
    assert_eq!(
        next(&mut server.stream(&format!("w/entities/1/stream?ticket={new}"), &[])),
        picture
    );
}

#[test]
fn an_entity_has_one_acting_socket_one_allowance_and_a_limit_on_listeners() {
    let server = arena_with(&["--max-player-rate=1", "--max-entity-streams=2"]);
    let mut first = join(&server, 1, acting());
    (0..2).for_each(|count| send(&mut first, json!({"type": "emit", "data": count})));
    send(&mut first, json!({"type": "emit", "data": "x".repeat(300)}));
    assert_eq!(receive(&mut first)["status"], 429);
    let path = format!("w/entities/1/socket?ticket={}", ticket(&server, 1, acting()));
    server.send("GET", &path, "").assert_problem(400, "is a WebSocket");
    server.post("w/tick", json!({}));
    assert_eq!(receive(&mut first)["type"], "diff");

    let mut second = join(&server, 1, acting());
    assert!(matches!(first.read(), Ok(Message::Close(Some(frame))) if frame.code == 4_000.into()));
    send(&mut second, json!({"type": "emit", "data": "x".repeat(300)}));
    assert_eq!(receive(&mut second)["status"], 429);

    let _listeners = [(); 2].map(|()| join(&server, 1, json!({})));
    let path = format!("w/entities/1/stream?ticket={}", ticket(&server, 1, json!({})));
    server.send("GET", &path, "").assert_problem(429, "--max-entity-streams");
    let mut refusals = (0..1_000).map(|_| server.send("GET", &path, "").text);
    assert!(refusals.any(|text| text.contains("new connections a second")));
    join(&server, 1, acting());
}

#[test]
fn a_gateway_is_not_told_where_a_lingering_target_is() {
    let server = arena_with(&[]);
    server.post("w/tick", json!({"update": [{"id": 1, "rules": {"linger": 5}}]}));
    let mut gateways = ["json", "binary"]
        .map(|format| server.socket(&format!("w/socket?frames=true&observers=1&format={format}")));
    gateways.iter_mut().for_each(|gateway| drop(gateway.read()));
    server.post("w/tick", json!({"update": [{"id": 2, "x": 777, "tag": 9, "data": "hurt"}]}));
    assert_eq!(receive(&mut gateways[0])["entities"][1], json!({"id": 2, "data": "hurt"}));
    let bytes = gateways[1].read().unwrap().into_data();
    assert!(!bytes.windows(4).any(|it| it == 777_f32.to_le_bytes()) && bytes[0] == 7);
}

#[test]
fn a_change_of_parent_is_told_and_names_only_a_parent_that_the_client_has() {
    let server = arena_with(&[]);
    let mut events = follow(&server, 1);
    let start = events.last_id.clone();
    let mut tick = |batch| {
        server.post("w/tick", batch);
        next(&mut events)
    };
    let entered = tick(json!({"upsert": [{"id": 3, "x": 0, "y": 0, "parent": 9}]}));
    assert_eq!(entered["enter"], json!([{"id": 3, "x": 0.0, "y": 0.0}]));
    let [under_2, loose] = [json!(2), json!(null)].map(|it| json!([{"id": 3, "parent": it}]));
    assert_eq!(tick(json!({"update": under_2}))["parents"], under_2);
    let reborn = tick(json!({"remove": [2], "upsert": [{"id": 2, "x": 1, "y": 1}]}));
    assert_eq!((&reborn["leave"], &reborn["parents"]), (&json!([2]), &under_2));
    let mounted = json!([{"id": 1, "parent": 2}]);
    assert_eq!(tick(json!({"update": mounted}))["parents"], mounted);
    let both = json!([{"id": 1, "parent": null}, loose[0]]);
    assert_eq!(tick(json!({"remove": [2]}))["parents"], both);

    let mut resumed = server.stream("w/entities/1/stream", &[("last-event-id", &start)]);
    resumed.held.insert("2".into(), json!({}));
    assert_eq!(next(&mut resumed)["parents"], json!([both[0]]));
}

#[test]
fn a_client_that_cannot_be_given_what_it_missed_is_told_so() {
    let server = arena_with(&["--history-ticks=2"]);
    let resume =
        |id: &str| next(&mut server.stream("w/entities/1/stream", &[("last-event-id", id)]));
    let start = follow(&server, 1).last_id;
    (0..3).for_each(|_| drop(server.post("w/tick", json!({}))));
    assert_eq!(resume(&start).get("missed"), None);
    let say = |words| drop(server.post("w/tick", json!({"emit": [{"from": 2, "data": words}]})));
    (0..3).for_each(say);
    let snapshot = resume(&start);
    assert_eq!(snapshot["events"], json!([{"from": 2, "data": 1}, {"from": 2, "data": 2}]));
    assert_eq!(snapshot.get("missed"), Some(&Value::Null));
}

#[test]
fn a_tick_that_is_sent_again_with_another_body_is_refused() {
    let server = arena_with(&[]);
    let tick = |x| json!({"tick": 2, "update": [{"id": 2, "x": x}]});
    assert_eq!(server.post("w/tick", tick(50)), server.post("w/tick", tick(50)));
    for other in [tick(5), json!({"tick": 2}), json!({"tick": 1, "remove": [2]})] {
        server.send("POST", "w/tick", other).assert_problem(409, "with another body");
    }
    let mut socket = server.socket("w/socket?observers=");
    let answers = [1.0, 1.0, 2.0].map(|x| {
        socket.send(moves(3, &[(2, x)])).unwrap();
        let mut messages = std::iter::repeat_with(|| receive(&mut socket));
        messages.find(|it| it["type"] == "ack" || it["type"] == "error").unwrap()["status"].take()
    });
    assert_eq!(json!(answers), json!([null, null, 409]));
}

#[test]
fn every_route_refuses_an_unknown_query_parameter() {
    let server = arena_with(&[]);
    for (path, methods) in server.get("/openapi.json")["paths"].as_object().unwrap() {
        let path = path.replace("{world}", "w").replace("{id}", "1").replace("{target}", "2");
        for method in methods.as_object().unwrap().keys() {
            let reply = server.send(&method.to_uppercase(), &format!("{path}?dry_run=true"), "");
            reply.assert_problem(400, "unknown query parameter `dry_run`");
        }
    }
    assert_eq!(server.get("w")["entities"], 2);
}

#[test]
fn an_image_that_is_larger_than_any_other_body_can_be_put_back() {
    let server = arena_with(&["--max-body-bytes=100000", "--max-image-bytes=3000000"]);
    let add = |id| {
        server.put(&format!("w/entities/{id}"), json!({"x": 0, "y": 0, "data": "x".repeat(15_000)}))
    };
    (10..110).for_each(|id| drop(add(id)));
    assert_eq!(server.put_bytes("copy/image", &server.bytes("w/image")).json()["entities"], 102);
    server.put_bytes("huge/image", &vec![0; 3_000_001]).assert_problem(413, "--max-image-bytes");
}

#[test]
#[cfg(target_os = "linux")]
fn players_and_the_load_balancer_are_told_of_a_full_disk() {
    let folder = tempfile::tempdir().unwrap();
    // The log goes nowhere, since the limit holds for every file.
    let mut command = Command::new("sh");
    command.args(["-c", r#"exec "$0" --data-dir "$1" 2>/dev/null"#]).arg(binary("aoi-server"));
    let server = Server::spawn(command.arg(folder.path())).unwrap();
    arena(&server);
    let (mut player, mut idle) = (join(&server, 1, acting()), join(&server, 2, json!({})));
    let limit_files = |bytes: &str| {
        let arguments = [format!("--pid={}", server.process.id()), format!("--fsize={bytes}:")];
        assert!(Command::new("prlimit").args(arguments).status().unwrap().success());
    };
    assert!(step(&mut player, 1.0).is_empty());
    limit_files("0");
    server.send("POST", "w/tick", "").assert_problem(507, "not applied");
    assert!(receive(&mut player)["status"] == 507 && receive(&mut idle)["status"] == 507);
    server.send("GET", "/readyz", "").assert_problem(503, "frozen");
    settle(&mut player);
    assert_eq!(step(&mut player, 2.0), [507]);

    limit_files("unlimited");
    eventually(|| (server.send("GET", "/readyz", "").status == 200).then_some(())).unwrap();
    assert!(step(&mut player, 3.0).is_empty());
    server.post("w/tick", json!({}));
    assert_eq!(receive(&mut player)["observer"]["x"], 3.0);
}

#[test]
fn sigterm_does_not_wait_for_a_long_tick() {
    let mut server = arena_with(&[]);
    // Each of billions of pairs takes a walk through the walls, and none is seen.
    server.put("w/walls", json!({"rows": vec![".@".repeat(200); 400]}));
    let view = json!({"shape": "circle", "radius": 999, "line_of_sight": true});
    let at = |id: u32| json!({"id": id, "x": 2 * (id % 200), "y": id / 200, "view": view});
    server.post("w/batch", json!({"upsert": Vec::from_iter((0..80_000).map(at))}));
    let (mut driver, idle) = (server.socket("w/socket?observers="), server.process.id());
    let before = aoi_tests::cpu_time(idle);
    send(&mut driver, json!({"type": "tick"}));
    let is_ticking =
        || aoi_tests::cpu_time(idle) >= before.map(|it| it + Duration::from_millis(300));
    eventually(|| is_ticking().then_some(())).unwrap();
    aoi_tests::signal("TERM", server.process.id());
    let start = Instant::now();
    assert!(eventually(|| server.process.try_wait().unwrap()).unwrap().success());
    assert!(start.elapsed() < Duration::from_secs(8), "{:?}", start.elapsed());
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_memory_of_a_deleted_world_comes_back() {
    let server = Server::start(&[]);
    let empty = server.memory_kb("VmRSS").unwrap();
    server.put("w", json!({}));
    for part in 0..10 {
        let at = |id| json!({"id": 20_000 * part + id, "x": id, "y": part, "data": {"name": id}});
        server.post("w/tick", json!({"upsert": Vec::from_iter((0..20_000).map(at))}));
    }
    let full = server.memory_kb("VmRSS").unwrap();
    server.send("DELETE", "w", "").json();
    let is_back = || server.memory_kb("VmRSS").unwrap() < empty + (full - empty) / 4;
    assert!(eventually(|| is_back().then_some(())).is_some(), "{:?}", server.memory_kb("VmRSS"));
}

#[test]
fn a_peer_that_ignores_pings_is_dropped_from_the_worlds_socket() {
    let server = arena_with(&["--idle-seconds=1"]);
    let _deaf = server.socket("w/socket");
    assert_eq!(server.metric("aoi_streams"), 1.0);
    eventually(|| (server.metric("aoi_streams") == 0.0).then_some(())).unwrap();
}

/// It takes the first steps, then all other requests, and the deletions last, each as the page fills it in.
#[test]
fn each_request_of_the_docs_page_runs_as_given() {
    let server = Server::start(&[]);
    let api = server.get("/openapi.json");
    let mut requests = Vec::new();
    for (index, (path, methods)) in (0..).zip(api["paths"].as_object().unwrap()) {
        for (method, operation) in methods.as_object().unwrap() {
            let order = match &**method {
                _ if operation["tags"][1] == api["tags"][0]["name"] => (0, index),
                "put" => (1, index),
                "delete" => (3, -index),
                _ => (2, index),
            };
            requests.push((order, method.to_uppercase(), path, operation));
        }
    }
    requests.sort_by_key(|request| request.0);
    for (_, method, path, operation) in requests {
        let mut url = format!("{path}?");
        for parameter in operation["parameters"].as_array().into_iter().flatten() {
            let name = parameter["name"].as_str().unwrap();
            match (parameter["example"].as_str(), parameter["in"] == "path") {
                (example, true) => url = url.replace(&format!("{{{name}}}"), example.unwrap()),
                (Some(example), false) => url += &format!("{name}={example}&"),
                (None, false) => assert_ne!(parameter["required"], true, "{path}"),
            }
        }
        let content = &operation["requestBody"]["content"];
        let schema = content["application/json"]["schema"]["$ref"].as_str();
        let body = schema.map(|it| api.pointer(&format!("{}/example", &it[1..])).expect(it));
        // The page cannot show a stream, and an image comes from a file.
        if url.contains("/stream")
            || url.contains("/socket")
            || content.is_object() && body.is_none()
        {
            continue;
        }
        let reply = server.send(&method, &url, body.map(Value::to_string).unwrap_or_default());
        assert!((200..300).contains(&reply.status), "{method} {url}: {}", reply.text);
    }
}
