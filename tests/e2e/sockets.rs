//! The WebSocket, in JSON and in binary.

use std::net::TcpStream;

use tungstenite::protocol::CloseFrame;
use tungstenite::{Message, WebSocket};

use super::*;

pub fn receive(socket: &mut WebSocket<TcpStream>) -> Value {
    serde_json::from_str(socket.read().unwrap().to_text().unwrap()).unwrap()
}

pub fn send(socket: &mut WebSocket<TcpStream>, message: Value) {
    socket.send(Message::text(message.to_string())).unwrap();
}

/// A binary message that moves each id to (x, 0), and ticks.
pub fn moves(tick: u64, moves: &[(u64, f32)]) -> Message {
    let items = moves
        .iter()
        .flat_map(|(id, x)| [&id.to_le_bytes()[..], &x.to_le_bytes(), &[0; 4]].concat());
    Message::binary([2].into_iter().chain(tick.to_le_bytes()).chain(items).collect::<Vec<_>>())
}

#[test]
fn batches_and_ticks_go_in_and_diffs_come_out() {
    let server = arena_with(&[]);
    let (mut driver, mut other) =
        (server.socket("w/socket"), server.socket("w/socket?observers=3"));
    assert_eq!(receive(&mut driver)["visible"], json!([{"observer": 1, "ids": [2]}]));
    assert_eq!(receive(&mut other)["visible"], json!([]));

    send(
        &mut driver,
        json!({"type": "batch", "upsert": [{"id": 3, "x": -5, "y": 0, "view": view()}]}),
    );
    assert_eq!(receive(&mut driver), json!({"type": "ack", "tick": 1}));
    send(&mut driver, json!({"type": "tick", "upsert": [{"id": 2, "x": 1e30}]}));
    assert_eq!(receive(&mut driver)["status"], 422);
    send(&mut driver, json!({"type": "tick", "tick": 2}));
    let diffs = [(1, 3), (3, 1)].map(
        |(observer, id)| json!({"observer": observer, "leave": [], "gone": [], "enter": [id]}),
    );
    assert_eq!(receive(&mut driver), json!({"type": "diffs", "tick": 2, "diffs": diffs}));
    assert_eq!(receive(&mut driver), json!({"type": "ack", "tick": 2}));
    assert_eq!(receive(&mut other)["diffs"], json!([diffs[1]]));

    let mut resumed = server.socket("w/socket?since=1");
    assert_eq!(receive(&mut resumed)["diffs"], json!(diffs));
    send(&mut resumed, json!({"type": "tick", "tick": 2}));
    assert_eq!(receive(&mut resumed), json!({"type": "ack", "tick": 2}));
    server.send("DELETE", "w", "").json();
    assert!(driver.read().unwrap().is_close());
}

#[test]
fn the_binary_form_is_as_documented() {
    let server = arena_with(&[]);
    let mut socket = server.socket("w/socket?format=binary");
    let (long, short) = (u64::to_le_bytes, u32::to_le_bytes);
    let epoch = server.get("w")["epoch"].as_u64().unwrap() as u32;
    assert_eq!(
        socket.read().unwrap().into_data(),
        [&[3][..], &long(1), &short(1), &long(1), &short(1), &long(2), &short(epoch)].concat()
    );
    socket.send(moves(2, &[(2, 13.0)])).unwrap();
    assert_eq!(
        socket.read().unwrap().into_data(),
        [&[4][..], &long(2), &short(1), &long(1), &short(1), &short(0), &short(0), &long(2)]
            .concat()
    );
    assert_eq!(receive(&mut socket)["type"], "ack");

    for (message, detail) in [
        (moves(0, &[(2, 1.0), (9, 0.0)]), "move[1], id 9"),
        (moves(0, &[(2, f32::NAN)]), "`x` must be"),
    ] {
        socket.send(message).unwrap();
        assert!(receive(&mut socket)["detail"].as_str().unwrap().contains(detail));
    }
    assert_eq!(server.get("w/entities/2")["x"], 13.0);
}

#[test]
fn random_bytes_get_an_answer_and_never_half_apply() {
    let server = arena_with(&[]);
    let (mut socket, mut rng) = (server.socket("w/socket"), fastrand::Rng::with_seed(1));
    receive(&mut socket);
    for _ in 0..500 {
        let mut bytes = moves(0, &[(1, 3.0), (2, 3.0)]).into_data().to_vec();
        let at = rng.usize(..bytes.len());
        (bytes[0], bytes[at]) = (1, rng.u8(3..));
        bytes.truncate(rng.usize(..2 * bytes.len()));
        let before = server.get("w/entities");
        socket.send(Message::binary(bytes)).unwrap();
        assert!(receive(&mut socket)["type"] == "ack" || server.get("w/entities") == before);
    }
}

#[test]
fn a_close_is_answered_and_a_message_too_large_gets_1009() {
    let server = arena_with(&["--max-body-bytes=1000"]);
    let close_code = |socket: &mut WebSocket<TcpStream>| match socket.read().unwrap() {
        Message::Close(frame) => frame.map(|frame| u16::from(frame.code)),
        message => panic!("{message:?}"),
    };
    let mut socket = server.socket("w/socket?since=1");
    socket.close(Some(CloseFrame { code: 1_000.into(), reason: "".into() })).unwrap();
    assert_eq!(close_code(&mut socket), Some(1_000));
    assert!(matches!(socket.read(), Err(tungstenite::Error::ConnectionClosed)));

    // More than the system buffers, so the server refuses it while it is still being sent.
    let mut socket = server.socket("w/socket?since=1");
    socket.send(Message::binary(vec![1; 20 << 20])).unwrap();
    assert_eq!(close_code(&mut socket), Some(1_009));
}
