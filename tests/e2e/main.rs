//! The two binaries, as their users run them.

mod access;
mod cluster;
mod compact;
mod conventions;
mod copies;
mod crowds;
mod durability;
mod failover;
mod families;
mod files;
mod gateways;
mod inputs;
mod limits;
mod live_view;
mod logic;
mod manual;
mod nats_faults;
mod past;
mod players;
mod recordings;
mod releases;
mod replication;
mod reports;
mod routes;
mod rules;
mod safety;
mod sockets;
mod streams;
mod tiled;
mod traces;
mod traffic;

use std::io::Write;
use std::process::{Command, Stdio};

use aoi_tests::{Server, binary};
use serde_json::{Value, json};

fn view() -> Value {
    json!({"shape": "circle", "radius": 10, "band": 2})
}

/// Makes the world `w`, in which 1 at (0, 0) sees 2 at (6, 8), at tick 1.
fn arena(server: &Server) {
    server.put("w", json!({}));
    server.post(
        "w/tick",
        json!({"upsert": [{"id": 1, "x": 0, "y": 0, "view": view()}, {"id": 2, "x": 6, "y": 8}]}),
    );
}

fn arena_with(arguments: &[&str]) -> Server {
    let server = Server::start(arguments);
    arena(&server);
    server
}

/// A batch that puts `id` at (`x`, 0).
fn place(id: u64, x: f64) -> Value {
    json!({"upsert": [{"id": id, "x": x, "y": 0}]})
}

/// Runs `aoi-tui` with no terminal. Gives its output and its notes, or else its error.
fn tui(arguments: &str, input: &[u8]) -> Result<(String, String), String> {
    let mut command = Command::new(binary("aoi-tui"));
    command
        .args(arguments.split_whitespace())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let [out, notes] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() {
        return Ok((out, notes));
    }
    assert!(out.is_empty() && !notes.contains("panicked"), "{notes}");
    Err(notes)
}
