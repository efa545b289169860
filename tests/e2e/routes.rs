//! Worlds, entities, batches, ticks and queries.

use super::*;

#[test]
fn the_first_tick_answers_as_the_manual_says() {
    let server = Server::start(&[]);
    assert!(server.log().contains("in memory only"));
    assert_eq!(server.send("PUT", "arena", "").status, 201);
    let body = r#"{"upsert":[{"id":1,"x":0,"y":0,"view":{"shape":"circle","radius":10,"band":2}},{"id":2,"x":6,"y":8}]}"#;
    assert_eq!(
        server.send("POST", "arena/tick", body).text,
        r#"{"tick":1,"diffs":[{"observer":1,"leave":[],"gone":[],"enter":[2]}]}"#
    );
    assert_eq!(server.get("arena/entities/1/visible"), json!({"tick": 1, "ids": [2]}));
    assert_eq!(server.get("arena/entities/2/watchers"), json!({"tick": 1, "ids": [1]}));
    let why = json!({"tick": 1, "visible": true, "reason": "it is inside the view (10 against a limit of 10)", "rule": "in_view", "measured": 10.0, "limit": 10.0});
    assert_eq!(server.get("arena/entities/1/sees/2"), why);
    assert_eq!(server.send("GET", "/healthz", "").status, 200);
    assert_eq!(server.metric("aoi_enters_total"), 1.0);
    assert!(server.send("GET", "/docs/", "").text.contains("swagger-ui"));
}

#[test]
fn settings_that_are_left_out_stay() {
    let server = Server::start(&[]);
    server.put("w", json!({"cell": {"w": 4, "h": 8}, "default_view": view()}));
    server.post(
        "w/batch",
        json!({"upsert": [{"id": 1, "x": 0, "y": 0}, {"id": 2, "x": 0, "y": 0, "view": null}]}),
    );
    let world = server.put("w", json!({"max_entities": 5}));
    assert_eq!(
        [&world["cell"]["h"], &world["entities"], &world["default_view"]["band"]],
        [&json!(8.0), &json!(2), &json!(2.0)]
    );
    assert_eq!(server.post("w/tick", json!({}))["diffs"].as_array().unwrap().len(), 1);
    server
        .send("PUT", "w", json!({"cell": {"w": 5, "h": 8}}))
        .assert_problem(409, "`cell` is fixed");
    server.send("PUT", "w", json!({"ids": "string"})).assert_problem(409, "`ids` is fixed");
    server.send("PUT", "w", json!({"max_entities": 1})).assert_problem(409, "holds 2");
    server.send("PUT", "other", json!({"tick_hz": -1})).assert_problem(422, "`tick_hz`");
    server.send("PUT", "other", json!({"ids": 1})).assert_problem(422, "ids: expected a name");
    server.send("PUT", "a%20b", "").assert_problem(422, "a world's name");
    assert_eq!(
        server.get("/v1/worlds"),
        json!({"worlds": [{"name": "w", "tick": 1, "entities": 2, "tick_hz": 0.0}]})
    );
    assert_eq!(server.send("DELETE", "w", "").status, 204);
    server.send("GET", "w", "").assert_problem(404, "no world \"w\"");
}

#[test]
fn put_replaces_and_patch_merges() {
    let server = arena_with(&[]);
    server.send("PATCH", "w/entities/2", json!({"x": 11, "y": 0, "tag": 7, "group": 3})).json();
    assert_eq!(
        server.send("PATCH", "w/entities/2", json!({"group": null})).json(),
        json!({"id": 2, "x": 11.0, "y": 0.0, "tag": 7})
    );
    assert_eq!(
        server.put("w/entities/2", json!({"x": 11.5, "y": 0})),
        json!({"id": 2, "x": 11.5, "y": 0.0})
    );
    assert_eq!(
        server.post("w/tick", json!({}))["diffs"],
        json!([]),
        "it keeps its place in the band"
    );
    server
        .send("PATCH", "w/entities/9", json!({"x": 0, "y": 0}))
        .assert_problem(404, "no entity 9");
    server
        .send("PUT", "w/entities/2", json!({"id": 3, "x": 0, "y": 0}))
        .assert_problem(422, "3 in the body");
    assert_eq!(server.send("PUT", "w/entities/9", json!({"x": 0, "y": 0})).status, 201);
    assert_eq!(server.get("w/entities/9/visible"), json!({"tick": 2, "ids": []}));
    assert_eq!(server.send("DELETE", "w/entities/2", "").status, 204);
    assert_eq!(
        server.post("w/tick", json!({}))["diffs"],
        json!([{"observer": 1, "leave": [2], "gone": [2], "enter": [9]}])
    );
}

#[test]
fn a_bad_batch_names_its_fault_and_changes_nothing() {
    let server = arena_with(&[]);
    server.put("w", json!({"max_entities": 3}));
    let before = [server.get("w"), server.get("w/entities")];
    for (item, status, detail) in [
        (r#"{"id":3,"x":1e30,"y":0}"#, 422, "upsert[1], id 3: `x` must be a number from"),
        (r#"{"id":3,"x":"1","y":0}"#, 422, "upsert[1].x: invalid type"),
        (r#"{"id":3,"x":null,"y":0}"#, 422, "upsert[1].x"),
        (r#"{"id":3,"x":1}"#, 422, "needs `x` and `y`"),
        (r#"{"id":2,"tag":1}"#, 422, "needs `x` and `y`"),
        (r#"{"x":1,"y":1}"#, 422, "`id` is missing"),
        (r#"{"id":-3}"#, 422, "upsert[1].id"),
        (r#"{"id":"3","x":0,"y":0}"#, 422, "ids are integers"),
        (r#"[3,0,0]"#, 422, "expected an object"),
        (r#"{"id":1,"raduis":1}"#, 422, "unknown field `raduis`"),
        (r#"{"id":1,"view":{"shape":null}}"#, 422, "upsert[1].view.shape: expected a name"),
        (r#"{"id":1,"x":1e999}"#, 422, "upsert[1].x: number out of range"),
        (r#"{"id":1,"view":{"shape":"circle"}}"#, 422, "`view.radius` is needed"),
        (r#"{"id":1,"view":{"shape":"circle","radius":1,"w":1}}"#, 422, "`view.w` does not go"),
        (r#"{"id":1,"rules":{"tiers":[{"beyond":1,"every":0}]}}"#, 422, "`rules.tiers.every`"),
        (r#"{"id":3,"x":NaN}"#, 400, "not JSON"),
        (
            r#"{"id":3,"x":0,"y":0},{"id":4,"x":0,"y":0},{"id":5,"x":0,"y":0}"#,
            409,
            "`max_entities` is 3",
        ),
    ] {
        let body = format!(r#"{{"remove":[2],"upsert":[{{"id":1,"x":5}},{item}]}}"#);
        server.send("POST", "w/tick", body).assert_problem(status, detail);
    }
    assert_eq!([server.get("w"), server.get("w/entities")], before);
    server.send("GET", "/nowhere", "").assert_problem(404, "no such route");
    server.send("POST", "w", "").assert_problem(405, "method");
}

#[test]
fn a_full_world_swaps_and_upserts_apply_in_order() {
    let server = arena_with(&[]);
    server.put("w", json!({"max_entities": 2}));
    let reply = server.post(
        "w/tick",
        json!({"upsert": [{"id": 3, "x": 50, "y": 0}, {"id": 3, "x": 1}], "remove": [2, 2, 77]}),
    );
    assert_eq!(reply["diffs"], json!([{"observer": 1, "leave": [2], "gone": [2], "enter": [3]}]));
}

#[test]
fn a_retried_tick_does_not_tick_twice() {
    let server = arena_with(&[]);
    let body = json!({"tick": 2, "remove": [2], "upsert": [{"id": 2, "x": 1, "y": 0}]});
    let first = server.post("w/tick", body.clone());
    assert_eq!(server.post("w/tick", body), first);
    assert_eq!(server.post("w/tick", Value::Null), json!({"tick": 3, "diffs": []}));
    server.send("POST", "w/tick", json!({"tick": 9})).assert_problem(409, "the next tick is 4");
    assert_eq!(
        server.get("w/diffs?since=1"),
        json!({"tick": 3, "ticks": [first, {"tick": 3, "diffs": []}]})
    );
    assert_eq!(server.get("w/diffs?since=1&observers=2")["ticks"][0]["diffs"], json!([]));
    assert_eq!(server.get("w/diffs?since=7"), json!({"tick": 3, "resync": true}));
}

#[test]
fn a_world_can_tick_by_itself() {
    let server = arena_with(&[]);
    server.put("w", json!({"tick_hz": 100}));
    server.send("POST", "w/tick", "").assert_problem(409, "ticks by itself");
    server.post("w/batch", place(2, 50.0));
    assert!(
        aoi_tests::eventually(
            || (server.get("w/entities/1/visible")["ids"] == json!([])).then_some(())
        )
        .is_some()
    );
    let last = server.put("w", json!({"tick_hz": 0}))["tick"].as_u64().unwrap();
    assert_eq!(server.post("w/tick", json!({}))["tick"], last + 1);
}

#[test]
fn queries_and_pages_answer_as_of_the_last_tick() {
    let server = arena_with(&[]);
    server.post("w/tick", json!({"upsert": [{"id": 3, "x": -1, "y": 0, "view": view()}]}));
    server.post("w/batch", place(3, 900.0));
    let ids = |query: &str| {
        server.get(query)["entities"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(ids("w/query?circle=0,0,10"), [1, 2, 3]);
    assert_eq!(ids("w/query?rect=0,0,6,8"), [1, 2]);
    assert_eq!(ids("w/query?cells=-1,0,-1,0"), [3]);
    assert_eq!(ids("w/query?nearest=-5,0,2"), [3, 1]);
    assert_eq!([ids("w/entities?limit=2"), ids("w/entities?after=2")], [vec![1, 2], vec![3]]);
    assert_eq!(
        server.get("w/visible?limit=1"),
        json!({"tick": 2, "visible": [{"observer": 1, "ids": [2, 3]}], "next": 1})
    );
    assert_eq!(
        server.get("w/visible?after=1"),
        json!({"tick": 2, "visible": [{"observer": 3, "ids": [1]}], "next": null})
    );
    server.send("GET", "w/query?circle=0,0,-1", "").assert_problem(422, "`radius`");
    server.send("GET", "w/query", "").assert_problem(400, "give one of");
}

#[test]
fn string_ids_sort_by_bytes_and_outlive_much_churn() {
    let server = Server::start(&[]);
    server.put("w", json!({"ids": "string"}));
    let me = json!({"id": "a/b é", "x": 0, "y": 0, "view": view(), "rules": {"hide": ["later"]}});
    let reply = server.post(
        "w/tick",
        json!({"upsert": [me, {"id": "9", "x": 1, "y": 0}, {"id": "10", "x": 1, "y": 0}]}),
    );
    assert_eq!(reply["diffs"][0]["enter"], json!(["10", "9"]));
    for round in 0..5 {
        let ids: Vec<_> = (0..900).map(|index| format!("{round}-{index}")).collect();
        server.post("w/tick", json!({"upsert": ids.iter().map(|id| json!({"id": id, "x": 2, "y": 0})).collect::<Vec<_>>()}));
        assert!(
            server.post("w/tick", json!({"remove": ids}))["diffs"][0]["gone"]
                .as_array()
                .unwrap()
                .iter()
                .all(Value::is_string)
        );
    }
    server.post("w/tick", json!({"upsert": [{"id": "later", "x": 1, "y": 0}]}));
    assert_eq!(server.get("w/entities/a%2Fb%20%C3%A9/visible")["ids"], json!(["10", "9"]));
    server
        .send("POST", "w/batch", json!({"remove": ["x".repeat(129)]}))
        .assert_problem(422, "1 to 128 bytes");
}

#[test]
fn an_entity_lives_as_long_as_it_is_written_to() {
    let server = arena_with(&[]);
    server.post("w/tick", json!({"upsert": [{"id": 2, "ttl_ticks": 2}]}));
    let gone = |body| server.post("w/tick", body)["diffs"][0]["gone"].clone();
    assert_eq!(
        [gone(json!({})), gone(place(2, 1.0)), gone(json!({})), gone(json!({}))],
        [Value::Null, Value::Null, Value::Null, json!([2])]
    );
}

#[test]
fn metrics_are_in_the_format_that_their_label_names() {
    let server = arena_with(&[]);
    for (accept, label, counter, ends_with_eof) in [
        ("*/*", "text/plain; version=0.0.4", "aoi_enters_total", false),
        ("application/openmetrics-text", "application/openmetrics-text", "aoi_enters", true),
    ] {
        let reply = server.try_send("GET", "/metrics", &[("accept", accept)], "").unwrap();
        assert!(reply.headers["content-type"].to_str().unwrap().starts_with(label));
        assert!(reply.text.contains(&format!("# TYPE {counter} counter\naoi_enters_total 1\n")));
        assert_eq!(reply.text.ends_with("# EOF\n"), ends_with_eof);
    }
}
