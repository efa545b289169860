//! The same players in a real Colyseus room, which `bindings/colyseus/walkers.js` serves.

use std::process::Command;

use aoi_tests::Server;
use serde_json::json;

use super::bare::PERIOD;
use super::client::Client;
use super::players::{PRECISION, Run, entities, herd, measure};

/// `cargo xtask bench players` sets it to the room's script, in a project that has its packages.
const VARIABLE: &str = "AOI_BENCH_COLYSEUS";
/// The first bytes of Colyseus's messages.
const JOIN_ROOM: u8 = 10;
const ROOM_DATA_BYTES: u8 = 17;

/// `None` if there is no room to run.
pub fn run(players: usize) -> Option<Run> {
    let (script, herd) = (std::env::var_os(VARIABLE)?, herd(players));
    let file = tempfile::NamedTempFile::new().unwrap();
    let world = json!({"entities": entities(&herd), "precision": PRECISION, "period_ms": PERIOD.as_millis()});
    std::fs::write(&file, world.to_string()).unwrap();
    let server = Server::spawn(Command::new("node").arg(script).arg(file.path())).unwrap();
    let paths: Vec<String> = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();

    let mut clients = Vec::from_iter(paths.iter().map(|path| Client::open(&server, path)));
    for client in &mut clients {
        while client.messages == 0 {
            client.receive(&mut [0; 4_096]);
        }
        client.send(&[JOIN_ROOM]);
        client.prefix = &[ROOM_DATA_BYTES];
    }
    Some(measure(&server, herd, clients, || {}))
}
