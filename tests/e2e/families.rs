//! Parents and children on each path out of the server, and in scenes and recordings.

use aoi_tests::read_binary_event;

use super::sockets::receive;
use super::*;

const STREAM: &str = "w/entities/1/stream";

/// A gem in a sword in the hand of a knight, who stands beside a lone 5.
fn knight_at(x: f64) -> Value {
    json!({"upsert": [
        {"id": 2, "x": 500, "y": 0, "parent": 3}, {"id": 3, "x": 500, "y": 0, "parent": 9},
        {"id": 9, "x": x, "y": 0}, {"id": 5, "x": x, "y": 0},
    ]})
}

fn lone_observer(arguments: &[&str]) -> Server {
    let server = arena_with(arguments);
    server.post("w/tick", json!({"remove": [2]}));
    server
}

/// Each entry's id and parent.
fn links(entries: &Value) -> Value {
    entries.as_array().unwrap().iter().map(|it| json!([it["id"], it["parent"]])).collect()
}

#[test]
fn a_parent_enters_before_its_child_and_leaves_after_it_on_every_path() {
    let server = lone_observer(&[]);
    let (enter, leave) = (json!([5, 9, 3, 2]), json!([2, 3, 5, 9]));
    let entries = json!([[5, null], [9, null], [3, 9], [2, 3]]);
    let mut live = server.stream(STREAM, &[]);
    live.next();
    let resumed = |id: &str, held| {
        let mut events = server.stream(STREAM, &[("last-event-id", id)]);
        events.held = held;
        events.next().unwrap().1
    };

    let before = live.last_id.clone();
    assert_eq!(server.post("w/tick", knight_at(5.0))["diffs"][0]["enter"], enter);
    assert_eq!(links(&live.next().unwrap().1["enter"]), entries);
    assert_eq!(links(&resumed(&before, Default::default())["enter"]), entries);
    assert_eq!(links(&server.stream(STREAM, &[]).next().unwrap().1["entities"]), entries);
    let mut binary = server.socket("w/entities/1/socket?format=binary");
    let mut read_binary = || read_binary_event(&binary.read().unwrap().into_data());
    assert_eq!(links(&read_binary()["entities"]), entries);
    assert_eq!(receive(&mut server.socket("w/socket"))["visible"][0]["ids"], enter);
    let frame = receive(&mut server.socket("w/socket?frames=true&observers=1"));
    assert_eq!(
        (&frame["observers"][0]["enter"], &frame["entities"][1]["parent"]),
        (&enter, &json!(3))
    );
    assert_eq!(server.get("w/entities/1/visible")["ids"], json!([2, 3, 5, 9]));
    assert_eq!(server.get("w/entities/1/sees/2")["rule"], "family");

    // Depths count as they were, and here none of them is as it will be.
    let (before, held) = (live.last_id.clone(), live.held.clone());
    let upsert = json!([{"id": 5, "parent": 2}, {"id": 2, "parent": 9}, {"id": 9, "x": 99}]);
    let diff = &server.post("w/tick", json!({"remove": [3], "upsert": upsert}))["diffs"][0];
    for diff in [diff, &live.next().unwrap().1, &resumed(&before, held), &read_binary()] {
        assert_eq!((&diff["leave"], &diff["gone"]), (&leave, &json!([3])));
    }

    server.post("w/tick", place(9, 5.0));
    live.next();
    let (before, held) = (live.last_id.clone(), live.held.clone());
    server.post("w/tick", json!({"remove": [5]}));
    server.post("w/tick", json!({"remove": [9]}));
    let diff = resumed(&before, held);
    assert_eq!((&diff["leave"], &diff["gone"]), (&json!([5, 2, 9]), &json!([5, 9])));
}

#[test]
fn a_loop_or_too_deep_a_chain_is_named_and_its_batch_changes_nothing() {
    let server = arena_with(&[]);
    let child = |id: u64, parent: u64| json!({"id": id, "x": 0, "y": 50, "parent": parent});
    // 11 to 27 hang from 10, which does not exist yet.
    let chain = Vec::from_iter((11..28).map(|id| child(id, id - 1)));
    server.post("w/tick", json!({"upsert": chain}));
    let before = server.get("w/entities");
    for (upsert, fault) in [
        (json!([child(1, 1)]), "upsert[0], id 1: `parent` would close a loop: 1 -> 1"),
        (
            json!([child(3, 4), child(4, 3)]),
            "upsert[1], id 4: `parent` would close a loop: 4 -> 3 -> 4",
        ),
        (json!([child(28, 27)]), "28 would be more than 16 below its root"),
        (json!([{"id": 10, "x": 0, "y": 0}]), "id 10: by `parent`, 27 would be more than 16"),
    ] {
        let batch = json!({"remove": [2], "upsert": upsert});
        server.send("POST", "w/tick", batch).assert_problem(422, fault);
    }
    server.send("PUT", "w/entities/11", child(11, 12)).assert_problem(422, "11 -> 12 -> 11");
    assert_eq!(server.get("w/entities"), before);
}

#[test]
fn a_parent_and_its_child_change_places_in_either_order_and_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let flag = format!("--data-dir={}", folder.path().display());
    let server = lone_observer(&[&flag]);
    server.post("w/tick", knight_at(5.0));
    let [under, free] = [json!({"id": 9, "parent": 3}), json!({"id": 3, "parent": null})];
    for upsert in [[&under, &free], [&free, &under]] {
        server.post(
            "w/batch",
            json!({"upsert": [{"id": 3, "parent": 9}, {"id": 9, "parent": null}]}),
        );
        server.post("w/batch", json!({"upsert": upsert}));
    }
    drop(server);
    let server = Server::start(&[&flag]);
    assert_eq!(server.get("w/entities/9")["parent"], 3);
    assert_eq!(server.post("w/tick", json!({}))["diffs"][0]["leave"], json!([2, 3, 9]));
}

#[test]
fn no_stream_tells_where_the_family_of_a_lingering_root_is() {
    let server = lone_observer(&[]);
    server.post("w/batch", json!({"upsert": [{"id": 1, "rules": {"linger": 9}}]}));
    server.post("w/tick", knight_at(5.0));
    let mut old = server.stream(STREAM, &[]);
    old.next();
    server.post("w/tick", place(9, 50.0));
    let mut new = server.stream(STREAM, &[]);
    assert_eq!(links(&new.next().unwrap().1["entities"]), json!([[5, null]]));

    // The observer's own move makes an event of the tick.
    let shield = json!({"id": 4, "x": 50, "y": 0, "parent": 9});
    server.post("w/tick", json!({"upsert": [shield, {"id": 3, "x": 50}, {"id": 1, "z": 1}]}));
    for events in [&mut old, &mut new] {
        let diff = events.next().unwrap().1;
        assert_eq!((&diff["enter"], &diff["moved"]), (&json!([]), &json!([])));
    }
    server.post("w/tick", place(9, 6.0));
    assert_eq!(links(&old.next().unwrap().1["enter"]), json!([[4, 9]]));
    assert_eq!(old.held["3"]["x"], 50.0);
    assert_eq!(links(&new.next().unwrap().1["enter"]), json!([[9, null], [3, 9], [4, 9], [2, 3]]));
}

#[test]
fn a_scene_prints_its_families_in_order_and_names_a_loop() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ride.toml");
    let scene = "ids = 'string'\n\
        [[entities]]\nid = 'eye'\nx = 0\ny = 0\nview = { shape = 'polygon', points = [[0, -5], [6, 0], [0, 5]] }\n\
        [[entities]]\nid = 'horse'\nx = 4\ny = 0\nmotion = { speed = 9, patrol = [[99, 0]] }\n\
        [[entities]]\nid = 'axe'\nx = 500\ny = 0\nparent = 'rider'\n\
        [[entities]]\nid = 'rider'\nx = 500\ny = 0\nparent = 'horse'\n";
    let events = |scene: &str| {
        std::fs::write(&path, scene).unwrap();
        tui(&format!("{} --events --ticks 3", path.display()), b"").map(|it| it.0)
    };
    assert_eq!(
        events(scene).unwrap(),
        "frame,event,observer,target\n0,enter,eye,horse\n0,enter,eye,rider\n0,enter,eye,axe\n\
        1,leave,eye,axe\n1,leave,eye,rider\n1,leave,eye,horse\n"
    );
    for (good, bad, fault) in [
        ("parent = 'horse'", "parent = 'axe'", "line 17: the `parent` of rider closes a loop"),
        (", [0, 5]]", "]", "line 2: `view.points`"),
        ("[6, 0]", "[6, 0, 1]", "point 1 must be [x, y]"),
    ] {
        let error = events(&scene.replace(good, bad)).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn an_image_prints_its_families_in_order() {
    let server = lone_observer(&[]);
    server.post("w/tick", knight_at(5.0));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.image");
    std::fs::write(&path, server.bytes("w/image")).unwrap();
    assert_eq!(
        tui(&format!("{} --events", path.display()), b"").unwrap().0,
        "frame,event,observer,target\n3,enter,1,5\n3,enter,1,9\n3,enter,1,3\n3,enter,1,2\n"
    );
}
