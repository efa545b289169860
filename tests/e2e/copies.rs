//! Streams and players that a node serves from its own copy of another node's world.

use aoi_tests::{Nats, eventually};
use serde_json::{Value, json};

use crate::cluster::{owner, pair};
use crate::sockets::{receive, send};
use crate::{place, view};

#[test]
#[ignore = "needs NATS"]
fn a_copy_is_fresh_for_each_new_client_agrees_with_its_owner_and_goes_when_unused() {
    let nats = Nats::start(&[]);
    let [near, far] = pair(&nats, &[]);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut streams = [&near, &far].map(|node| node.stream("w/entities/1/stream", &[]));
    let relayed = far.metric("aoi_relayed_requests_total");
    // Enough for images to replace the log.
    for tick in 2..1_200 {
        let rules = json!({"max_visible": 4, "linger": rng.u8(..3), "max_updates": 2});
        let upsert = json!([
            {"id": 1, "z": tick, "rules": rules},
            {"id": rng.u8(2..12), "x": rng.u8(..15), "y": 0, "view": view(), "data": tick, "ttl_ticks": 20},
        ]);
        near.post(
            "w/tick",
            json!({"upsert": upsert, "emit": [{"x": rng.u8(..15), "y": 0, "data": tick}]}),
        );
        if tick % 10 == 0 {
            assert_eq!(far.stream("w/entities/1/stream", &[]).next().unwrap().1["tick"], tick);
        }
        let [original, copied] = streams.each_mut().map(|it| (it.next(), it.last_id.clone()));
        assert_eq!(original, copied);
    }
    let metrics = ["aoi_relayed_requests_total", "aoi_reloaded_copies_total", "aoi_world_copies"];
    assert_eq!(metrics.map(|name| far.metric(name)), [relayed, 0.0, 1.0]);
    assert_eq!(near.metric("aoi_streams"), 1.0);

    drop(streams);
    eventually(|| (far.metric("aoi_world_copies") == 0.0).then_some(())).unwrap();
    let events = far.stream("w/entities/1/stream", &[]);
    near.send("DELETE", "w", "").json();
    assert_eq!(events.last().unwrap().0, "closed");
}

#[test]
#[ignore = "needs NATS"]
fn a_player_on_another_node_plays_on_when_the_owner_dies() {
    let nats = Nats::start(&[]);
    let [near, far] = pair(&nats, &[]);
    let ticket = far.post("w/entities/1/ticket", json!({"may": ["move", "emit"], "max_step": 2}));
    let mut player =
        far.socket(&format!("w/entities/1/socket?ticket={}", ticket["ticket"].as_str().unwrap()));
    assert_eq!(receive(&mut player)["type"], "snapshot");
    far.post("w/batch", json!({"update": [{"id": 1, "ttl_ticks": 40}]}));
    far.put("w", json!({"tick_hz": 20}));
    let mut play = |x: f64| {
        send(&mut player, json!({"type": "move", "x": x, "y": 0}));
        send(&mut player, json!({"type": "emit", "data": x}));
        let (mut at, mut heard) = (Value::Null, Vec::new());
        while at != x || heard.is_empty() {
            let mut diff = receive(&mut player);
            // The owner may die after it has stored the second event, and before it has confirmed that.
            // The node then warns the player, once its request has timed out.
            if x >= 3.0 && diff["status"] == 503 {
                continue;
            }
            assert_eq!(diff["type"], "diff", "{diff}");
            at = diff["observer"]["x"].take();
            heard.extend(diff["events"].as_array().cloned().unwrap_or_default());
        }
        assert_eq!(heard, [json!({"from": 1, "by": "player", "data": x})]);
    };
    play(1.0);
    let outlive_ttl = || {
        let end = far.get("w")["tick"].as_u64().unwrap() + 60;
        eventually(|| (far.get("w")["tick"].as_u64() > Some(end)).then_some(())).unwrap();
    };
    outlive_ttl();
    play(2.0);

    drop(near);
    eventually(|| (far.metric("aoi_worlds") == 1.0).then_some(())).unwrap();
    play(3.0);
    outlive_ttl();
    play(4.0);
    drop(player);
    eventually(|| (far.send("GET", "w/entities/1", "").status == 404).then_some(())).unwrap();
}

#[test]
#[ignore = "needs NATS"]
fn inputs_that_are_larger_than_a_message_arrive_in_order() {
    let nats = Nats::with_config("max_payload: 4KB");
    let [near, far] = pair(&nats, &[]);
    let mut player = far.socket("w/entities/1/socket");
    receive(&mut player);
    let words = Vec::from_iter((0..40).map(|count| json!(format!("{count:500}"))));
    words.iter().for_each(|data| send(&mut player, json!({"type": "emit", "data": data})));
    let mut heard = Vec::new();
    for tick in 0..10_000 {
        near.post("w/tick", place(2, f64::from(tick % 2)));
        let events = receive(&mut player)["events"].as_array().cloned().unwrap_or_default();
        heard.extend(events.into_iter().map(|mut event| event["data"].take()));
        if heard.len() >= words.len() {
            break;
        }
    }
    assert_eq!(heard, words);
}

#[test]
#[ignore = "needs NATS"]
fn an_image_can_be_put_through_any_node() {
    let nats = Nats::start(&[]);
    let [near, far] = pair(&nats, &[]);
    let image = far.bytes("w/image");
    assert_eq!(near.put_bytes("copy/image", &image).status, 201);
    near.put_bytes("copy/image", &image).assert_problem(409, "already");
    assert_eq!(owner(&near, "copy"), far.address);
    assert_eq!(near.get("copy/visible"), near.get("w/visible"));
}

#[test]
#[ignore = "needs NATS"]
fn a_copy_whose_consumer_is_lost_makes_another() {
    let nats = Nats::start(&[]);
    let [near, far] = pair(&nats, &[]);
    let mut events = far.stream("w/entities/1/stream", &[]);
    events.next();
    let names = || nats.request("$JS.API.CONSUMER.NAMES.aoi_logs", "")["consumers"].take();
    for name in names().as_array().unwrap().iter().filter(|name| *name != "generation") {
        nats.request(&format!("$JS.API.CONSUMER.DELETE.aoi_logs.{}", name.as_str().unwrap()), "");
    }
    near.post("w/tick", place(2, 1.0));
    // The client library would notice only after ten seconds without a heartbeat.
    let start = std::time::Instant::now();
    assert_eq!(events.next().unwrap().1["moved"][0]["x"], 1.0);
    assert!(start.elapsed().as_secs() < 8);
}

#[test]
#[ignore = "needs NATS"]
fn a_socket_on_one_node_replaces_that_on_another_and_hears_the_owners_refusals() {
    let nats = Nats::start(&[]);
    let [near, far] = pair(&nats, &[]);
    let grant = json!({"may": ["move"], "max_step": 2});
    let is_replaced = |socket: &mut tungstenite::WebSocket<_>| matches!(socket.read(), Ok(tungstenite::Message::Close(Some(it))) if it.code == 4_000.into());
    let mut first = crate::players::join(&far, 1, grant.clone());
    let mut second = crate::players::join(&near, 1, grant.clone());
    assert!(is_replaced(&mut first));
    let mut third = crate::players::join(&far, 1, grant);
    assert!(is_replaced(&mut second));

    // The owner drops this move at the tick, since by then it is too long.
    near.post("w/tick", json!({}));
    let epoch = near.get("w")["epoch"].take();
    let to = json!({"x": 9, "y": 0, "pace": {"max_step": 2}});
    let inputs = json!({"present": [], "moves": [[1, to]], "said": []});
    let subject = format!("aoi.players.{}", near.address.replace('.', "=2E").replace(':', "=3A"));
    nats.subscribe("nothing")
        .publish(&subject, &json!({"world": "w", "epoch": epoch, "inputs": inputs}));
    let refusal = eventually(|| {
        near.post("w/tick", json!({"emit": [{"from": 1, "data": 0}]}));
        Some(receive(&mut third)).filter(|it| it["type"] == "error")
    });
    assert_eq!(refusal.unwrap()["status"], 403);
}
