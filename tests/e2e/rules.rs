//! The further rules through HTTP and scene files.

use super::*;

#[test]
fn every_field_comes_back_as_it_was_put() {
    let server = arena_with(&[]);
    let entity = json!({
        "id": 5, "x": 1.0, "y": 2.0, "z": 3.0, "facing": 90.0, "tag": 4, "layers": 6, "stealth": 1, "global": true,
        "owner": 1, "group": 8, "radius": 0.5, "seen_from": 40.0, "priority": -2, "watch_events": true, "ttl_ticks": 9,
        "parent": 2, "seen_within": 3.0, "update_every": 4,
        "view": {"shape": "cone", "radius": 9.0, "angle": 60.0, "band": 1.0, "band_angle": 5.0, "height": 2.0, "line_of_sight": true, "peek": 0.0},
        "rules": {
            "hide": [7, 8], "show": [9], "layers": 2, "detects": 3, "group_sight": true, "diffs": false, "linger": 4,
            "dwell": 2, "sensor": true, "detects_within": 1.5,
            "max_enters": 5, "max_visible": 6, "max_updates": 7, "tiers": [{"beyond": 5.0, "every": 2}],
        },
    });
    assert_eq!(server.put("w/entities/5", entity.clone()), entity);
    let points = json!([[0.0, 0.0], [4.0, 0.5], [0.0, -3.0]]);
    for view in [
        json!({"shape": "sphere", "radius": 9.0, "band": 1.0}),
        json!({"shape": "polygon", "points": points, "band": 0.0}),
    ] {
        server.post("w/tick", json!({"upsert": [{"id": 5, "view": view}, {"id": 5, "tag": 1}]}));
        assert_eq!(server.get("w/entities/5")["view"], view);
    }
    let cleared: serde_json::Map<_, _> = entity
        .as_object()
        .unwrap()
        .keys()
        .filter(|key| !["id", "x", "y"].contains(&key.as_str()))
        .map(|key| (key.clone(), Value::Null))
        .collect();
    assert_eq!(
        server.send("PATCH", "w/entities/5", json!(cleared)).json(),
        json!({"id": 5, "x": 1.0, "y": 2.0})
    );
}

#[test]
fn a_zoom_keeps_a_hide_and_watch_events_follow() {
    let server = arena_with(&[]);
    let tick = |entity| server.post("w/tick", json!({"upsert": [entity]}));
    assert_eq!(tick(json!({"id": 2, "watch_events": true}))["watched"], json!([2]));
    assert_eq!(tick(json!({"id": 1, "rules": {"hide": [2]}}))["unwatched"], json!([2]));
    assert_eq!(
        tick(json!({"id": 1, "view": {"shape": "circle", "radius": 99}}))["diffs"],
        json!([])
    );
    assert_eq!(server.get("w/entities/1/sees/2")["rule"], "hidden");
    tick(json!({"id": 1, "rules": null}));
    tick(json!({"id": 2, "touch": true}));
    assert_eq!(server.get("w/entities/1/due")["entities"], json!([{"id": 2, "x": 6.0, "y": 8.0}]));
}

/// Ticks once with each of `places` for entity 2, and gives the rule that decides whether 1 sees it.
fn rules_along(observer: Value, target: Value, places: &[[f32; 3]]) -> Vec<Value> {
    let server = arena_with(&[]);
    server.put("w/walls", json!({"rows": ["....", "...@"]}));
    server.post("w/tick", json!({"remove": [2], "upsert": [observer]}));
    let rule = |[x, y, z]: &[f32; 3]| {
        server.post("w/tick", json!({"upsert": [{"id": 2, "x": x, "y": y, "z": z}, target]}));
        let why = server.get("w/entities/1/sees/2");
        json!([why["visible"], why["rule"]])
    };
    places.iter().map(rule).collect()
}

#[test]
fn each_shape_and_rule_is_named_when_it_decides() {
    let (seen, unseen) = (|rule| json!([true, rule]), |rule| json!([false, rule]));
    let (inside, plain) = (seen("in_view"), json!({"id": 2}));

    let sphere = json!({"id": 1, "view": {"shape": "sphere", "radius": 10, "band": 2}});
    assert_eq!(
        rules_along(sphere, plain.clone(), &[[6.0, 0.0, 8.0], [6.0, 0.0, 11.0]]),
        [inside.clone(), unseen("out_of_sphere")]
    );
    let points = [[0, 0], [20, 0], [20, 5], [5, 5], [5, 20], [0, 20]];
    let ell = json!({"id": 1, "facing": 90, "view": {"shape": "polygon", "points": points}});
    assert_eq!(
        rules_along(ell, plain.clone(), &[[-2.0, 15.0, 0.0], [-15.0, 15.0, 0.0]]),
        [inside.clone(), unseen("out_of_polygon")]
    );
    let coin = json!({"id": 2, "seen_within": 3});
    assert_eq!(
        rules_along(json!({"id": 1}), coin, &[[4.0, 0.0, 0.0], [3.0, 0.0, 0.0]]),
        [unseen("seen_within"), inside.clone()]
    );
    assert_eq!(
        rules_along(json!({"id": 1, "rules": {"dwell": 2}}), plain, &[[4.0, 0.0, 0.0]; 3]),
        [unseen("dwelling"), unseen("dwelling"), inside]
    );
    let (zone, boss) =
        (json!({"id": 1, "rules": {"sensor": true}}), json!({"id": 2, "global": true}));
    assert_eq!(rules_along(zone, boss, &[[900.0, 0.0, 0.0]]), [unseen("sensor")]);
    for (peek, rule) in [(None, unseen("wall")), (Some(0), seen("peek"))] {
        let view = json!({"shape": "circle", "radius": 20, "line_of_sight": true, "peek": peek});
        let eye = json!({"id": 1, "x": 0.5, "y": 1.5, "view": view});
        assert_eq!(rules_along(eye, json!({"id": 2, "radius": 2}), &[[6.5, 1.5, 0.0]]), [rule]);
    }
}

#[test]
fn a_bad_view_is_named_and_its_batch_changes_nothing() {
    let server = arena_with(&[]);
    let polygon = |points: Value| json!({"shape": "polygon", "points": points});
    let triangle = json!([[0, 0], [1, 0], [0, 1]]);
    for (view, fault) in [
        (polygon(json!([[0, 0], [1, 1]])), "view.points"),
        (polygon(json!(vec![[0, 0]; 1_025])), "view.points"),
        (polygon(json!([[0, 0], [1, 1], [1e30, 0]])), "view.points"),
        (polygon(json!([[0, 0], [1, 1], [1, 2, 3]])), "point 2 must be [x, y]"),
        (polygon(Value::Null), "`view.points` is needed"),
        (json!({"shape": "circle", "radius": 1, "points": triangle}), "`view.points` does not go"),
        (json!({"shape": "sphere", "radius": 1, "height": 0}), "view.height"),
        (json!({"shape": "circle", "radius": 1, "peek": -1}), "view.peek"),
    ] {
        let batch = json!({"remove": [2], "upsert": [{"id": 1, "view": view}]});
        server.send("POST", "w/tick", batch).assert_problem(422, fault);
    }
    let settings = json!({"default_view": polygon(triangle)});
    server.send("PUT", "w", settings).assert_problem(422, "`default_view`: a `polygon` cannot");
    assert_eq!(server.post("w/tick", json!({})), json!({"tick": 2, "diffs": []}));
}

const MAP: &str = "type octile\r\nheight 2\r\nwidth 4\r\nmap\r\n..T.\r\n.S@W\r\n";

#[test]
fn a_door_in_a_map_opens_at_the_next_tick() {
    let server = arena_with(&[]);
    server.send("PUT", "w/walls", MAP).json();
    assert_eq!(server.get("w/walls")["rows"], json!(["..@.", "..@."]));
    let eye = json!({"id": 1, "x": 0.5, "y": 0.5, "view": {"shape": "circle", "radius": 9, "line_of_sight": true}});
    server.post("w/tick", json!({"upsert": [eye, {"id": 2, "x": 3.5, "y": 0.5}]}));
    server
        .send("PATCH", "w/walls", json!({"tiles": [{"column": 2, "row": 0, "wall": false}]}))
        .json();
    assert_eq!(server.get("w/entities/1/sees/2")["rule"], "wall");
    assert_eq!(server.post("w/tick", json!({}))["diffs"][0]["enter"], json!([2]));
    server
        .send("PATCH", "w/walls", json!({"tiles": [{"column": 4, "row": 0, "wall": true}]}))
        .assert_problem(422, "tiles[0] is outside");
    server.send("PUT", "w/walls", json!({"rows": ["..", "."]})).assert_problem(422, "rows[1]");
    server
        .send("PUT", "w/walls", MAP.replace('W', "?"))
        .assert_problem(422, "line 6: '?' is no tile");
    server.send("DELETE", "w/walls", "").json();
    assert_eq!(server.get("w/walls")["rows"], json!([]));
}

#[test]
fn a_scene_file_gives_both_binaries_the_same_world() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keep.toml");
    let scene = "\u{feff}ids = 'string'\r\nwalls = { file = 'keep.map', tile = 2 }\r\n\
        [[entities]]\nid = 'guard'\nx = 1\ny = 1\nview = { shape = 'circle', radius = 9, line_of_sight = true }\nrules.show = ['king']\n\
        [[entities]]\nid = 'thief'\nx = 7\ny = 1\n\
        [[entities]]\nid = 'king'\nx = 500\ny = 1\n\
        [[entities]]\nid = 'rat'\ncount = 2\narea = [0, 0, 3, 3]\n";
    std::fs::write(folder.path().join("keep.map"), MAP).unwrap();
    std::fs::write(&path, scene).unwrap();
    let events = |path: &std::path::Path| tui(&format!("{} --events", path.display()), b"");
    assert_eq!(
        events(&path).unwrap().0,
        "frame,event,observer,target\n0,enter,guard,king\n0,enter,guard,rat1\n0,enter,guard,rat2\n"
    );
    let server = Server::start(&[path.to_str().unwrap()]);
    assert_eq!(
        server.get("keep/entities/guard/visible"),
        json!({"tick": 1, "ids": ["king", "rat1", "rat2"]})
    );

    for (good, bad, fault) in [
        ("radius = 9", "radius = -9", "line 3: `view.radius` must be"),
        ("x = 7", "ex = 7", "line 9: unknown field `ex`"),
        ("'king'\nx", "'thief'\nx", "line 13: the id thief is used twice"),
        ("keep.map", "lost.map", "lost.map: No such file"),
        ("ids =", "format = 2\nids =", "format 2, which needs a later release"),
        ("count = 2", "count = ", "line 19"),
    ] {
        std::fs::write(&path, scene.replace(good, bad)).unwrap();
        let error = events(&path).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn each_demo_is_an_ordinary_scene_file() {
    let folder = tempfile::tempdir().unwrap();
    for demo in ["chase", "crowd", "dungeon", "fog"] {
        let copy = folder.path().join("mine.toml");
        std::fs::write(&copy, tui(&format!("{demo} --print-scene"), b"").unwrap().0).unwrap();
        let [built_in, copied] = [demo, copy.to_str().unwrap()]
            .map(|source| tui(&format!("{source} --events --ticks 3"), b"").unwrap().0);
        assert!(built_in == copied && built_in.lines().count() > 3, "{demo}");
    }
}
