//! A trace gives the same events through `--events`, through the server, and by brute force.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use super::*;

/// By frame, then id.
type Frames = BTreeMap<u64, BTreeMap<u64, (f32, f32)>>;

const HEADER: &str = "frame,event,observer,target\n";

fn brute_force(frames: &Frames) -> String {
    let (mut csv, mut before) = (HEADER.to_owned(), BTreeSet::new());
    for (frame, entities) in frames {
        let pairs = entities.iter().flat_map(|a| entities.iter().map(move |b| (a, b))).filter(
            |((a, from), (b, to))| {
                let reach = if before.contains(&(**a, **b)) { 12.0 } else { 10.0 };
                a != b && (to.0 - from.0).powi(2) + (to.1 - from.1).powi(2) <= reach * reach
            },
        );
        let now: BTreeSet<_> = pairs.map(|((a, _), (b, _))| (*a, *b)).collect();
        let events: BTreeSet<_> = now
            .symmetric_difference(&before)
            .map(|pair| (pair.0, now.contains(pair), pair.1))
            .collect();
        for (observer, enters, target) in events {
            writeln!(csv, "{frame},{},{observer},{target}", if enters { "enter" } else { "leave" })
                .unwrap();
        }
        before = now;
    }
    csv
}

fn append_diffs(csv: &mut String, frame: u64, reply: &Value) {
    for diff in reply["diffs"].as_array().unwrap() {
        for event in ["leave", "enter"] {
            diff[event].as_array().unwrap().iter().for_each(|target| {
                writeln!(csv, "{frame},{event},{},{target}", diff["observer"]).unwrap()
            });
        }
    }
}

fn through_server(frames: &Frames, settings: Value) -> String {
    let (server, mut csv, mut before) = (Server::start(&[]), HEADER.to_owned(), &BTreeMap::new());
    server.put("w", settings);
    for (&frame, entities) in frames {
        let remove: Vec<_> = before.keys().filter(|id| !entities.contains_key(id)).collect();
        let upsert: Vec<_> =
            entities.iter().map(|(id, (x, y))| json!({"id": id, "x": x, "y": y})).collect();
        append_diffs(
            &mut csv,
            frame,
            &server.post("w/tick", json!({"remove": remove, "upsert": upsert})),
        );
        before = entities;
    }
    csv
}

#[test]
fn every_way_gives_the_same_events() {
    let (mut rng, mut frames, mut rows) = (fastrand::Rng::with_seed(1), Frames::new(), Vec::new());
    for id in 0..30 {
        let (mut x, mut y) = (rng.f32() * 40.0, rng.f32() * -40.0);
        for frame in (0..400).step_by(10) {
            (x, y) = (x + rng.f32() * 4.0 - 2.0, y + rng.f32() * 4.0 - 2.0);
            if rng.u8(..20) > 0 {
                frames.entry(frame).or_default().insert(id, (x, y));
                rows.push(format!("{frame}.0\t{id}.0\t{x}\t{y}\n"));
            }
        }
    }
    rng.shuffle(&mut rows);
    let (expected, file) = (brute_force(&frames), tempfile::tempdir().unwrap());
    assert!(expected.lines().count() > 1_000);
    assert_eq!(
        tui("- --view circle:10 --band 2 --events", rows.concat().as_bytes()).unwrap().0,
        expected
    );
    assert_eq!(through_server(&frames, json!({"default_view": view()})), expected);

    let path = file.path().join("walk.txt");
    std::fs::write(&path, rows.concat()).unwrap();
    let (server, mut csv) = (
        Server::start(&[path.to_str().unwrap(), "--view=circle:10", "--band=2", "--tick-hz=0"]),
        HEADER.to_owned(),
    );
    (1..).zip(frames.keys()).for_each(|(tick, &frame)| {
        append_diffs(&mut csv, frame, &server.post("walk/tick", json!({"tick": tick})))
    });
    assert_eq!(csv, expected);
}

#[test]
fn a_sphere_reads_z_and_no_other_view_does() {
    let rows = "0,1,0,0,0\n0,2,6,0,8\n2,1,0,0,0\n2,2,6,0,14\n";
    let run = |header: &str, options: &str| {
        tui(&format!("- --view sphere:10 {options}"), format!("{header}\n{rows}").as_bytes())
    };
    let contacts = |last: &str| {
        format!("observer,target,start,end,frames,min_distance\n1,2,{last}\n2,1,{last}\n")
    };
    for (header, options) in [
        ("frame,id,x,y,z", ""),
        ("frame,id,x,y,z", "--every 1"),
        ("frame,id,x,y,z", "--columns y=z"),
        ("frame,id,x,y,alt", "--columns z=alt"),
        ("", "--columns frame,id,x,y,z"),
    ] {
        let (out, notes) = run(header, &format!("--contacts {options}")).unwrap();
        assert_eq!(out, contacts("0,0,1,10"), "{header} {options}");
        assert!(notes.contains("z is"), "{notes}");
    }
    assert!(run("frame,id,x,y,vel_z", "--contacts").unwrap_err().contains("a sphere needs z"));
    assert!(run("frame,id,x,y,z", "--events --columns z=alt").unwrap_err().contains("for z"));

    let gap = b"frame,id,x,y,z\n0,1,0,0,\n";
    assert!(tui("- --view sphere:1 --events", gap).unwrap_err().contains("line 2: z is empty"));
    assert!(tui("- --view circle:1 --events", gap).is_ok());
}
