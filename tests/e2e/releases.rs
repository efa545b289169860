//! What release 2's own binaries stored opens whole. `examples/keep_stored_data.rs` made the archive,
//! which is never made again.

use std::path::Path;

use aoi_tests::{Nats, eventually};
use flate2::read::GzDecoder;
use tempfile::TempDir;

use super::*;

fn unpack_into(folder: &Path) {
    let archive = include_bytes!("../fixtures/release-2.tar.gz");
    tar::Archive::new(GzDecoder::new(&archive[..])).unpack(folder).unwrap();
}

fn unpacked() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    unpack_into(folder.path());
    folder
}

fn read(name: &str) -> Vec<u8> {
    std::fs::read(unpacked().path().join(name)).unwrap()
}

/// An object may have gained fields. All else must be equal.
fn assert_kept(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, value) in fields {
                assert_kept(&now[name], value, &format!("{path}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_kept(now, then, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

fn assert_answers_as_release_2(server: &Server) {
    let transcript: Vec<Value> = serde_json::from_slice(&read("transcript.json")).unwrap();
    assert_eq!(transcript.len(), 10);
    for (index, exchange) in transcript.iter().enumerate() {
        let [method, path, body] =
            ["method", "path", "body"].map(|it| exchange[it].as_str().unwrap());
        let mut answer = server.send(method, path, body).json();
        // Release 2 gave no diff for a change of parent alone.
        if let Some(Value::Array(diffs)) = answer.get_mut("diffs") {
            diffs.retain(|diff| diff["leave"] != json!([]) || diff["enter"] != json!([]));
        }
        assert_kept(&answer, &exchange["answer"], &format!("request {index}: {path}"));
    }
}

#[test]
fn its_store_opens() {
    let folder = unpacked();
    assert_answers_as_release_2(&Server::start(&["--data-dir", folder.path().to_str().unwrap()]));
}

#[test]
fn its_image_and_the_snapshot_in_it_open() {
    let server = Server::start(&[]);
    server.put_bytes("w/image", &read("image")).json();
    assert_answers_as_release_2(&server);
}

#[test]
fn its_recording_gives_the_same_events() {
    let folder = unpacked();
    let recording = folder.path().join("recording.aoir");
    let (events, _) = tui(&format!("{} --events", recording.display()), b"").unwrap();
    assert!(events.lines().count() > 1_000);
    assert_eq!(events, String::from_utf8(read("events.csv")).unwrap());
}

#[test]
#[ignore = "needs NATS"]
fn its_cluster_log_opens() {
    let mut nats = Nats::start(&[]);
    nats.kill();
    unpack_into(nats.store().parent().unwrap());
    nats.revive();
    let node = nats.node(&[]);
    let is_taken_over = || (node.send("GET", "w", "").status == 200).then_some(());
    eventually(is_taken_over).expect("the node takes the world over");
    assert_answers_as_release_2(&node);
}
