//! A world's socket, as a gateway that holds its own clients uses it.

use super::sockets::{receive, send};
use super::*;

#[test]
fn a_frame_has_each_entity_once_and_lists_for_each_observer() {
    let mut server = Server::start(&["--token=secret", "--read-token=read"]);
    server.token = Some("secret");
    arena(&server);
    server.post(
        "w/tick",
        json!({"upsert": [{"id": 3, "x": 6, "y": 17, "view": view(), "data": "c"}]}),
    );
    server.token = Some("read");
    let mut gateway = server.socket("w/socket?frames=true&observers=1");
    server.token = Some("secret");
    let at = |id, x: f32, y: f32| json!({"id": id, "x": x, "y": y});
    assert_eq!(
        receive(&mut gateway),
        json!({
            "type": "frame", "tick": 2, "entities": [at(1, 0.0, 0.0), at(2, 6.0, 8.0)], "events": [],
            "observers": [{"observer": 1, "snapshot": true, "enter": [2]}],
        })
    );

    send(&mut gateway, json!({"type": "observe", "add": [9, 3]}));
    let frame = receive(&mut gateway);
    let added = json!([{"observer": 3, "snapshot": true, "enter": [2]}, {"observer": 9, "snapshot": true, "closed": true}]);
    assert_eq!((&frame["observers"], &frame["entities"][1]["data"]), (&added, &json!("c")));
    assert_eq!(receive(&mut gateway), json!({"type": "ack", "tick": 2}));

    let emit =
        json!([{"x": 99, "y": 0, "data": 0}, {"from": 3, "data": 1}, {"from": 2, "data": 2}]);
    server.post("w/tick", json!({"update": [{"id": 2, "x": 5, "data": "b"}], "emit": emit}));
    assert_eq!(
        receive(&mut gateway),
        json!({
            "type": "frame", "tick": 3,
            "entities": [at(1, 0.0, 0.0), {"id": 2, "x": 5.0, "y": 8.0, "data": "b"}, at(3, 6.0, 17.0)],
            "events": [emit[1], emit[2]],
            "observers": [
                {"observer": 1, "moved": [2], "changed": [2], "events": [1]},
                {"observer": 3, "moved": [2], "changed": [2], "events": [0, 1]},
            ],
        })
    );

    for (message, status) in [
        (json!({"type": "tick"}), 403),
        (json!({"type": "observe", "drop": [3], "add": ["a"]}), 422),
        (json!({"type": "observe", "remove": [1]}), 422),
    ] {
        send(&mut gateway, message);
        assert_eq!(receive(&mut gateway)["status"], status);
    }
    send(&mut gateway, json!({"type": "observe", "drop": [1]}));
    assert_eq!(receive(&mut gateway)["type"], "ack");
    server.post("w/tick", json!({"remove": [2, 3]}));
    let last = json!([{"observer": 3, "leave": [2], "gone": [2], "closed": true}]);
    assert_eq!(receive(&mut gateway)["observers"], last);
    server.send("DELETE", "w", "").json();
    assert!(gateway.read().unwrap().is_close());
}

#[test]
fn a_binary_frame_is_as_documented() {
    let server = arena_with(&[]);
    let mut gateway = server.socket("w/socket?frames=true&format=binary&observers=1");
    gateway.read().unwrap();
    send(
        &mut gateway,
        json!({"type": "tick", "update": [{"id": 2, "x": 5}], "emit": [{"from": 2, "data": 0}]}),
    );
    let (long, short, float) = (u64::to_le_bytes, u32::to_le_bytes, f32::to_le_bytes);
    let epoch = short(server.get("w")["epoch"].as_u64().unwrap() as u32);
    let entry = |id, x, y| [&long(id)[..], &[0], &float(x), &float(y)].concat();
    let entities = [&short(2)[..], &entry(1, 0.0, 0.0), &entry(2, 5.0, 8.0)].concat();
    let events = [&short(1)[..], &short(19), br#"{"from":2,"data":0}"#].concat();
    let lists = [0, 0, 1, 1, 0, 1, 0].map(short).concat();
    assert_eq!(
        gateway.read().unwrap().into_data(),
        [&[7, 0][..], &epoch, &long(2), &entities, &events, &short(1), &long(1), &[0], &lists]
            .concat()
    );
    assert_eq!(receive(&mut gateway), json!({"type": "ack", "tick": 2}));
}

#[test]
fn a_gateway_that_stalls_gets_a_snapshot_for_each_observer() {
    let server = arena_with(&[]);
    let crowd = Vec::from_iter((2..66).map(|id| json!({"id": id, "x": 1, "y": 1})));
    server.post("w/tick", json!({"upsert": crowd}));
    let mut gateway = server.socket("w/socket?frames=true&observers=1");
    receive(&mut gateway);
    for round in (0..200).take_while(|_| server.metric("aoi_lagging_readers_total") == 0.0) {
        let update =
            Vec::from_iter((2..66).map(|id| json!({"id": id, "data": format!("{round:16000}")})));
        server.post("w/tick", json!({"update": update}));
    }
    let mut frames = std::iter::repeat_with(|| receive(&mut gateway));
    let fresh = frames.find(|frame| frame["observers"][0]["snapshot"] == true).unwrap();
    assert_eq!(fresh["entities"][1]["data"], server.get("w/entities/2")["data"]);
}

#[test]
fn observers_come_and_go_on_a_socket_of_diffs_too() {
    let server = arena_with(&[]);
    let mut socket = server.socket("w/socket?observers=");
    receive(&mut socket);
    send(&mut socket, json!({"type": "observe", "add": [1]}));
    let added = json!({"type": "added", "tick": 1, "visible": [{"observer": 1, "ids": [2]}]});
    assert_eq!(
        [receive(&mut socket), receive(&mut socket)],
        [added, json!({"type": "ack", "tick": 1})]
    );
    server.post("w/tick", place(2, 50.0));
    assert_eq!(receive(&mut socket)["diffs"][0]["leave"], json!([2]));
    send(&mut socket, json!({"type": "observe", "drop": [1]}));
    assert_eq!(receive(&mut socket)["type"], "ack");
    server.post("w/tick", place(2, 5.0));
    assert_eq!(receive(&mut socket)["diffs"], json!([]));

    let mut all = server.socket("w/socket?since=3");
    send(&mut all, json!({"type": "observe", "drop": [1]}));
    assert_eq!(receive(&mut all)["status"], 409);
}
