//! The recent past that a server keeps of each world, with nobody recording.

use std::fmt::Write as _;

use aoi_tests::Screen;
use fastrand::Rng;

use super::*;

/// Any change of any field, so that a step that lost one would replay to other events.
fn change(rng: &mut Rng, id: &dyn Fn(u8) -> Value) -> Value {
    let (own, other) = (rng.u8(..24), id(rng.u8(..24)));
    let size = rng.u8(8..30);
    let views = [
        json!({"shape": "circle", "radius": size, "band": 3, "line_of_sight": rng.bool()}),
        json!({"shape": "cone", "radius": 30, "angle": 100, "band": 1, "height": 2}),
        json!({"shape": "polygon", "points": [[0, -size.cast_signed()], [30, 0], [0, 20]], "band": 1}),
        json!(null),
    ];
    let rules = [
        json!({"hide": [other], "linger": 2}),
        json!({"show": [other], "dwell": 1}),
        json!({"max_visible": 3, "tiers": [{"beyond": 5, "every": 3}]}),
        json!({"group_sight": true, "detects": 1}),
        json!(null),
    ];
    let fields = [
        ("view", rng.choice(views)),
        ("rules", rng.choice(rules)),
        ("z", Some(json!(rng.u8(..4)))),
        ("facing", Some(json!(rng.f32() * 360.0))),
        ("stealth", Some(json!(rng.u8(..2)))),
        ("group", rng.choice([json!(1), json!(null), json!(null)])),
        ("owner", rng.choice([other.clone(), json!(null), json!(null)])),
        // Parents have higher numbers, so there is no loop.
        ("parent", rng.choice([id(own + 6), json!(null)])),
        ("update_every", Some(json!(rng.u8(1..4)))),
        ("ttl_ticks", rng.choice([json!(4), json!(null)])),
        ("data", Some(json!(rng.u8(..)))),
    ];
    let mut entity = json!({"id": id(own), "x": rng.i8(-20..20), "y": rng.f32() * 40.0});
    fields
        .into_iter()
        .filter(|_| rng.u8(..8) == 0)
        .for_each(|(name, value)| entity[name] = value.unwrap());
    entity
}

#[test]
fn replaying_the_past_gives_the_events_that_the_server_gave() {
    // With so little room, a new image comes every few dozen ticks.
    let server = Server::start(&["--past-bytes=400000"]);
    for seed in 0..4 {
        let (mut rng, world, mut expected) = (Rng::with_seed(seed), format!("w{seed}"), Vec::new());
        let id =
            |number: u8| if seed % 2 == 0 { json!(number) } else { json!(format!("e{number}")) };
        server.put(&world, json!({"ids": if seed % 2 == 0 { "integer" } else { "string" }, "default_view": view()}));
        server.put(
            &format!("{world}/walls"),
            json!({"x": -20, "tile": 10, "rows": ["....", ".@..", "....", "..@."]}),
        );
        for tick in 1..=150 {
            let tile =
                json!({"tiles": [{"column": rng.u8(..4), "row": rng.u8(..4), "wall": rng.bool()}]});
            let mut whole = change(&mut rng, &id);
            let path =
                format!("{world}/entities/{}", whole["id"].take().to_string().trim_matches('"'));
            match rng.u8(..6) {
                0 => drop(server.send("PATCH", &format!("{world}/walls"), tile.to_string()).json()),
                1 => drop(server.put(&path, whole)),
                2 => {
                    drop(server.post(
                        &format!("{world}/batch"),
                        json!({"upsert": [change(&mut rng, &id)]}),
                    ))
                }
                _ => {}
            }
            let remove = Vec::from_iter((0..rng.u8(..3)).map(|_| id(rng.u8(..24))));
            let upsert = Vec::from_iter((0..rng.u8(..16)).map(|_| change(&mut rng, &id)));
            let reply =
                server.post(&format!("{world}/tick"), json!({"remove": remove, "upsert": upsert}));
            let mut rows = String::new();
            for diff in reply["diffs"].as_array().unwrap() {
                for event in ["leave", "enter"] {
                    for target in diff[event].as_array().unwrap() {
                        writeln!(rows, "{tick},{event},{},{target}", diff["observer"]).unwrap();
                    }
                }
            }
            expected.push(rows.replace('"', ""));
        }
        let (events, notes) = tui(&format!("{} --events", server.url(&world)), b"").unwrap();
        assert!(expected.concat().lines().count() > 3_000 && notes.is_empty(), "{notes}");
        let differs = events
            .lines()
            .skip(1)
            .zip(expected.concat().lines().map(str::to_owned))
            .find(|(a, b)| a != b);
        assert!(events.ends_with(&expected.concat()), "seed {seed}: {differs:?}");
    }
}

#[test]
fn the_past_of_a_trace_has_those_who_come_and_go() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("walk.csv");
    std::fs::write(
        &path,
        "frame,id,x,y\n1,a,0,0\n2,a,0,0\n2,b,1,0\n3,a,9,0\n3,b,1,0\n3,c,2,0\n4,c,2,0\n",
    )
    .unwrap();
    let server = Server::start(&[path.to_str().unwrap(), "--view=circle:5", "--tick-hz=0"]);
    (0..3).for_each(|_| drop(server.post("walk/tick", json!({}))));
    let events = |source: &str| tui(&format!("{source} --events"), b"").unwrap().0;
    assert_eq!(events(&server.url("walk")), events(&format!("{} --view circle:5", path.display())));
}

#[test]
fn all_pasts_stay_within_their_limit_and_a_world_that_is_too_large_is_still_followed() {
    let server = Server::start(&["--max-past-bytes=300000"]);
    let crowd = |count: u32, tick: u32| {
        let entity = |id: u32| json!({"id": id, "x": f64::from(id * tick).sin(), "y": id});
        json!({"upsert": Vec::from_iter((0..count).map(entity))})
    };
    for world in ["a", "b", "c"] {
        server.put(world, json!({}));
        for tick in 0..200 {
            server.post(&format!("{world}/tick"), crowd(100, tick));
            assert!(server.metric("aoi_past_bytes") <= 300_000.0);
        }
    }
    let first_tick = |world: &str| {
        let row = tui(&format!("{} --why 0 1 --at 0", server.url(world)), b"").unwrap().0;
        row.lines().nth(1).unwrap().split(',').next().unwrap().parse::<u32>().unwrap()
    };
    assert!((2..190).contains(&first_tick("b")));
    server.put("large", json!({}));
    (0..3).for_each(|tick| drop(server.post("large/tick", crowd(3_000, tick))));
    assert_eq!(first_tick("large"), 3);
    (3..6).for_each(|tick| drop(server.post("large/tick", crowd(3_000, tick))));
    assert_eq!(first_tick("large"), 4);
    ["a", "b", "c", "large"].into_iter().for_each(|world| drop(server.send("DELETE", world, "")));
    aoi_tests::eventually(|| (server.metric("aoi_past_bytes") == 0.0).then_some(())).unwrap();
}

#[test]
fn the_live_view_goes_back_explains_a_pair_and_returns() {
    let server = arena_with(&[]);
    for stealth in [0, 1, 1, 0] {
        server.post("w/tick", json!({"upsert": [{"id": 2, "stealth": stealth}]}));
    }
    let mut screen = Screen::open(&[&server.url("w")], 120, 30);
    screen.wait_for("tick 5 │ attached");
    screen.press("T2\rg4\r");
    screen.wait_for("Unseen: its stealth is not detected");
    screen.wait_for("Timeline: 2 of 3");
    server.post("w/tick", place(2, 11.0));
    screen.press("\x1b[F");
    screen.wait_for("tick 6 │ attached");
    screen.wait_for("Seen: it is held by the band");

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("past.aoir");
    tui(&format!("{} --save {}", server.url("w"), file.display()), b"").unwrap();
    let why = tui(&format!("{} --why 1 2 --at 3", file.display()), b"").unwrap().0;
    assert_eq!(why, "frame,event,reason\n3,unseen,its stealth is not detected\n");
}

#[test]
fn a_pair_that_never_meets_is_explained_at_its_closest() {
    let why = |options: &str| {
        tui(
            &format!("- --view circle:2 --why {options}"),
            b"7,1,0,0\n7,2,9,0\n8,1,0,0\n8,2,3,0\n9,1,0,0\n9,2,8,0\n",
        )
        .unwrap()
    };
    assert_eq!(
        why("1 2").0,
        "frame,event,reason\n8,closest,it is outside the view (3 against a limit of 2)\n"
    );
    assert!(
        why("1 2 --at 9")
            .0
            .ends_with("\n9,unseen,it is outside the view (8 against a limit of 2)\n")
    );
    assert!(why("1 5").1.contains("there is never an entity 5"));
}
