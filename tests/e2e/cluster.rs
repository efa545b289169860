//! Several nodes as one server. These need NATS, so `cargo xtask test cluster` runs them.

use std::collections::BTreeSet;

use aoi_tests::{Nats, Server, eventually, signal};
use serde_json::{Value, json};
use tungstenite::Message;

use crate::{arena, place, view};

pub fn owner(server: &Server, world: &str) -> String {
    server.send("GET", world, "").headers["aoi-node"].to_str().unwrap().into()
}

/// Two nodes, of which the first owns the [`arena`].
pub fn pair(nats: &Nats, arguments: &[&str]) -> [Server; 2] {
    let mut nodes = [(); 2].map(|()| nats.node(arguments));
    nodes.iter_mut().for_each(|node| node.token = Some("secret"));
    arena(&nodes[0]);
    let owner = owner(&nodes[0], "w");
    nodes.sort_by_key(|node| node.address != owner);
    nodes
}

fn state(nats: &Nats) -> Value {
    nats.request("$JS.API.STREAM.INFO.aoi_logs", "")["state"].take()
}

#[test]
#[ignore = "needs NATS"]
fn new_worlds_spread_and_every_node_has_them_all() {
    let nats = Nats::start(&[]);
    let nodes = [(); 3].map(|()| nats.node(&[]));
    let names = [".a", "a", "a..b", "a.b:c@d", "b-1", "b_1"];
    for (name, node) in names.iter().zip(nodes.iter().cycle()) {
        assert_eq!(nodes[0].send("PUT", name, "").status, 201);
        assert_eq!(node.send("PUT", name, "").status, 200);
    }
    nodes[1].send("PUT", "bad", json!({"tick_hz": -1})).assert_problem(422, "tick_hz");
    nodes[1].send("PUT", "a%20b", "").assert_problem(422, "name");
    for node in &nodes {
        let listed = node.get("/v1/worlds")["worlds"].take();
        assert!(listed.as_array().unwrap().iter().map(|world| &world["name"]).eq(&names));
        assert_eq!(node.metric("aoi_worlds"), 2.0);
        node.send("GET", "bad", "").assert_problem(404, "no world");
        node.send("GET", "a/entities/7", "").assert_problem(404, "no entity");
    }

    let epoch = nodes[0].get("a")["epoch"].take();
    names.iter().for_each(|name| assert_eq!(nodes[1].send("DELETE", name, "").status, 204));
    nodes[2].send("GET", "a", "").assert_problem(404, "no world");
    assert_eq!(nodes[0].get("/v1/worlds"), json!({"worlds": []}));
    eventually(|| (state(&nats)["messages"] == 1).then_some(()))
        .expect("deleted worlds leave nothing but the mark of the generation");
    assert_ne!(nodes[2].put("a", json!({}))["epoch"], epoch);
}

#[test]
#[ignore = "needs NATS"]
fn racing_to_make_a_world_makes_one() {
    let nats = Nats::start(&[]);
    let nodes = [(); 3].map(|()| nats.node(&[]));
    for name in (0..20).map(|number| format!("w{number}")) {
        let replies = std::thread::scope(|scope| {
            nodes
                .each_ref()
                .map(|node| scope.spawn(|| node.send("PUT", &name, "")))
                .map(|it| it.join().unwrap())
        });
        assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 1);
        assert_eq!(BTreeSet::from(replies.map(|reply| reply.json()["epoch"].as_u64())).len(), 1);
    }
}

#[test]
#[ignore = "needs NATS"]
fn streams_sockets_and_tickets_pass_through() {
    let nats = Nats::start(&[]);
    let [mut near, mut far] = pair(&nats, &["--token", "secret"]);
    let mut socket = far.socket("w/socket");
    let ticket = far.post("w/entities/1/ticket", json!({}))["ticket"].take();
    far.token = None;
    far.send("GET", "w", "").assert_problem(401, "token");
    let refusal = far.send("GET", "w/entities/1/stream?ticket=1.2", "");
    refusal.assert_problem(401, "ticket");
    assert!(!refusal.headers.contains_key("aoi-node"));
    let mut events =
        far.stream(&format!("w/entities/1/stream?ticket={}", ticket.as_str().unwrap()), &[]);
    assert_eq!(events.next().unwrap().0, "snapshot");

    socket.send(Message::text(json!({"type": "tick", "remove": [2]}).to_string())).unwrap();
    let mut read =
        || serde_json::from_str::<Value>(socket.read().unwrap().to_text().unwrap()).unwrap();
    assert_eq!([(); 3].map(|()| read()["type"].take()), ["snapshot", "diffs", "ack"]);
    assert_eq!(events.next().unwrap().1["gone"], json!([2]));

    // A world that moves has not closed. Its socket is to come back, and a copy's stream goes on.
    signal("TERM", near.process.id());
    assert!(
        matches!(socket.read().unwrap(), Message::Close(Some(frame)) if u16::from(frame.code) == 1012)
    );
    assert!(near.process.wait().unwrap().success());
    far.token = Some("secret");
    far.post("w/tick", place(3, 1.0));
    assert_eq!(events.next().unwrap().1["enter"][0]["id"], 3);
    assert_eq!(far.metric("aoi_worlds_taken_total"), 1.0);
}

#[test]
#[ignore = "needs NATS"]
fn a_write_behind_the_owners_back_fences_it() {
    let nats = Nats::start(&[]);
    let [near, _far] = pair(&nats, &[]);
    let last = state(&nats)["last_seq"].as_u64().unwrap();
    nats.request(
        "aoi.logs.w",
        &format!("\0{}", String::from_utf8(last.to_le_bytes().into()).unwrap()),
    );
    let reply = near.post("w/tick", place(2, 50.0));
    assert_eq!((&reply["tick"], &reply["diffs"][0]["leave"]), (&json!(2), &json!([2])));
    assert_eq!(
        (near.metric("aoi_store_failures_total"), near.metric("aoi_worlds_taken_total")),
        (1.0, 1.0)
    );
}

#[test]
#[ignore = "needs NATS"]
fn a_world_that_lost_a_write_is_refused_and_kept() {
    let nats = Nats::start(&[]);
    let [mut near, far] = pair(&nats, &[]);
    let last = state(&nats)["last_seq"].take();
    near.post("w/tick", place(2, 50.0));
    nats.request("$JS.API.STREAM.MSG.DELETE.aoi_logs", &json!({"seq": last}).to_string());
    signal("TERM", near.process.id());
    near.process.wait().unwrap();
    for method in ["GET", "PUT"] {
        far.send(method, "w", "").assert_problem(500, &format!("lost or changed message {last}"));
    }

    nats.request("$JS.API.STREAM.PURGE.aoi_logs", r#"{"filter":"aoi.logs.w"}"#);
    far.send("GET", "w", "").assert_problem(404, "no world");
}

#[test]
#[ignore = "needs NATS"]
fn batches_and_images_may_be_larger_than_a_message() {
    let nats = Nats::start(&[]);
    let [near, far] = pair(&nats, &[]);
    let crowd = |y: u64| {
        let entity = |id: u64| json!({"id": id, "x": id * 4, "y": y, "view": view()});
        json!({"upsert": (10..40_000).map(entity).collect::<Vec<_>>()})
    };
    assert!(crowd(0).to_string().len() > 2 << 20);
    (0..4).for_each(|y| drop(far.post("w/tick", crowd(y))));
    let state = || ["w/visible?after=39000", "w/entities?after=39000"].map(|path| far.get(path));
    let before = state();
    drop(near);
    assert_eq!(state(), before);
    assert_eq!(
        (owner(&far, "w"), &far.get("w")["entities"]),
        (far.address.clone(), &json!(39_992))
    );
}

#[test]
#[ignore = "needs NATS"]
fn an_image_replaces_the_log_and_the_clock_goes_on_elsewhere() {
    let nats = Nats::start(&[]);
    let [near, far] = pair(&nats, &[]);
    far.put("w", json!({"tick_hz": 500}));
    let pass =
        |tick| eventually(|| far.get("w")["tick"].as_u64().filter(|&now| now > tick)).unwrap();
    let tick = pass(1_100);
    assert!(state(&nats)["messages"].as_u64().unwrap() < 700);
    drop(near);
    pass(tick + 600);
    assert_eq!(far.get("w/entities/1/visible")["ids"], json!([2]));
}

#[test]
#[ignore = "needs NATS"]
fn diffs_are_published_by_world_and_observer() {
    let nats = Nats::start(&[]);
    let node = nats.node(&["--publish-diffs", "--cluster", "eu"]);
    let (mut diffs, mut ticks) = (nats.subscribe("eu.diffs.>"), nats.subscribe("eu.ticks.*"));
    let epoch = node.put("a.b", json!({"ids": "string"}))["epoch"].take();
    node.post("a.b/tick", json!({"upsert": [{"id": "é *>", "x": 0, "y": 0, "view": view()}, {"id": "b", "x": 1, "y": 0}]}));
    let diff = json!({"tick": 1, "observer": "é *>", "leave": [], "gone": [], "enter": ["b"]});
    assert_eq!(diffs.message(), ("eu.diffs.a=2Eb.=C3=A9=20=2A=3E".into(), diff));
    assert_eq!(
        ticks.message(),
        ("eu.ticks.a=2Eb".into(), json!({"tick": 1, "epoch": epoch, "diffs": 1, "resync": false}))
    );
}

#[test]
#[ignore = "needs NATS"]
fn credentials_and_settings_are_checked_and_never_repeated() {
    let nats = Nats::start(&["--user", "ops", "--pass", "p@ss"]);
    let start = |password: &str, more: &[&str]| {
        Server::try_start(
            &[&["--nats", &format!("nats://ops:{password}@{}", nats.address)], more].concat(),
        )
    };
    let refusal = start("hunter2", &[]).err().unwrap();
    assert!(refusal.contains("authorization") && !refusal.contains("hunter2"), "{refusal}");
    for (more, cause) in [
        (["--nats-replicas", "3"], "replicas"),
        (["--data-dir", "x"], "cannot be used"),
        (["--nats-creds", "absent"], "absent"),
    ] {
        assert!(start("p%40ss", &more).err().unwrap().contains(cause));
    }
    arena(&start("p%40ss", &[]).unwrap());
}
