//! Outgoing memory, when many players are sent much at once and some of them do not read.

use std::collections::BTreeMap;
use std::net::TcpStream;

use aoi_tests::eventually;
use tungstenite::WebSocket;

use super::*;

const DATA_BYTES: usize = 16_000;
/// The crowd's ids start here.
const CROWD: u64 = 1 << 20;

/// Players far from a crowd, each on a layer that the others do not see.
fn town(server: &Server, players: u64, crowd: u64) -> Vec<WebSocket<TcpStream>> {
    server.put("w", json!({}));
    let player = |id| json!({"id": id, "x": 500, "y": 0, "view": view(), "layers": 2});
    let member =
        |id| json!({"id": CROWD + id, "x": 1, "y": 1, "data": format!("{id:DATA_BYTES$}")});
    let all = (0..players).map(player).chain((0..crowd).map(member));
    server.post("w/tick", json!({"upsert": Vec::from_iter(all)}));
    let join = |id| {
        let mut socket = server.socket(&format!("w/entities/{id}/socket?format=binary"));
        socket.read().unwrap();
        socket
    };
    (0..players).map(join).collect()
}

fn walk_in(server: &Server, players: u64) {
    let update = Vec::from_iter((0..players).map(|id| json!({"id": id, "x": 0})));
    server.post("w/tick", json!({"update": update}));
}

/// Reads until a binary event has entries that enter, and gives the number in each one's data.
fn newcomers(socket: &mut WebSocket<TcpStream>) -> BTreeMap<u64, u64> {
    loop {
        let message = socket.read().unwrap();
        let bytes = message.clone().into_data();
        // After the header come the observer, and the counts of the leaves and of the enters.
        let entries = bytes.get(39..).filter(|_| message.is_binary() && bytes[35..39] != [0; 4]);
        let Some(entries) = entries else { continue };
        let read = |entry: &[u8]| {
            let end = str::from_utf8(&entry[entry.len() - 9..entry.len() - 1]).unwrap();
            (u64::from_le_bytes(*entry.first_chunk().unwrap()), end.trim().parse().unwrap())
        };
        return entries.chunks_exact(23 + DATA_BYTES).map(read).collect();
    }
}

fn all_walk_into_a_crowd(players: u64, crowd: u64) -> u64 {
    // They take turns to read, which those who come last would otherwise be closed for.
    let server = Server::start(&["--idle-seconds=600"]);
    let mut sockets = town(&server, players, crowd);
    walk_in(&server, players);
    let expected = BTreeMap::from_iter((0..crowd).map(|id| (CROWD + id, id)));
    sockets.iter_mut().for_each(|socket| assert!(newcomers(socket) == expected));
    server.memory_kb("VmHWM").unwrap_or(0) >> 10
}

#[test]
fn players_who_walk_into_a_crowd_share_its_data() {
    // Copies would take 320 MB.
    let megabytes = all_walk_into_a_crowd(100, 200);
    assert!(megabytes < 100, "{megabytes} MB");
}

#[test]
#[ignore = "sends 16 GB through loopback"]
fn a_thousand_players_walk_into_a_crowd_of_a_thousand_within_a_gigabyte() {
    let megabytes = all_walk_into_a_crowd(1_000, 1_000);
    println!("the server's peak was {megabytes} MB");
    assert!(megabytes < 1_000);
}

#[test]
fn stalled_readers_lose_their_share_of_a_full_outbox_and_the_others_catch_up() {
    let server = Server::start(&["--max-outgoing-bytes=24000000"]);
    let mut sockets = town(&server, 2, 1_000);
    walk_in(&server, 1);
    // Player 0 reads nothing, and so keeps the crowd's old data alive. The new data has no room beside it.
    let member = |id| json!({"id": CROWD + id, "data": format!("{:DATA_BYTES$}", id + 1)});
    let update = (0..1_000).map(member).chain([json!({"id": 1, "x": 0})]);
    let reply = std::thread::scope(|scope| {
        let tick = scope.spawn(|| server.post("w/tick", json!({"update": Vec::from_iter(update)})));
        let picture = newcomers(&mut sockets[1]);
        assert!(picture == BTreeMap::from_iter((0..1_000).map(|id| (CROWD + id, id + 1))));
        tick.join().unwrap()
    });
    assert_eq!(reply["tick"], 3);
    assert!(server.metric("aoi_lagging_readers_total") > 0.0);
    eventually(|| (server.metric("aoi_outgoing_bytes") < 18e6).then_some(())).unwrap();
}

#[test]
fn a_reply_that_nobody_reads_counts_until_the_memory_is_needed() {
    use std::io::Write;
    let server = Server::start(&["--max-outgoing-bytes=20000000"]);
    town(&server, 0, 1_000);
    let mut idler = TcpStream::connect(&server.address).unwrap();
    write!(idler, "GET /v1/worlds/w/entities HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    eventually(|| (server.metric("aoi_outgoing_bytes") > 15e6).then_some(())).unwrap();
    assert_eq!(server.get("w/entities")["entities"].as_array().unwrap().len(), 1_000);
    assert_eq!(server.metric("aoi_stalled_readers_total"), 1.0);
}
