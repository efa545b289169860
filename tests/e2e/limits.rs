//! Each limit refuses by name, and ordinary large requests fit.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;

#[test]
fn each_limit_is_named() {
    let server = arena_with(&[
        "--max-body-bytes=300",
        "--max-batch=2",
        "--max-worlds=1",
        "--max-entities=9",
        "--max-streams=1",
    ]);
    server.send("POST", "w/batch", " ".repeat(301)).assert_problem(413, "--max-body-bytes");
    server.send("POST", "w/batch", " ".repeat(30 << 20)).assert_problem(413, "--max-body-bytes");
    server.send("POST", "typo/batch", " ".repeat(30 << 20)).assert_problem(404, "no world");
    server.send("POST", "w/batch", json!({"remove": [1, 2, 3]})).assert_problem(413, "--max-batch");
    server.send("PUT", "second", "").assert_problem(409, "--max-worlds");
    server.send("PUT", "w", json!({"max_entities": 10})).assert_problem(422, "--max-entities");
    let open = server.stream("w/entities/1/stream", &[]);
    server.send("GET", "w/entities/2/stream", "").assert_problem(429, "--max-streams");
    drop(open);
    assert!(
        aoi_tests::eventually(|| (server.metric("aoi_streams") == 0.0).then_some(())).is_some()
    );
}

#[test]
fn a_connection_that_idles_or_dawdles_is_closed() {
    let server = arena_with(&["--idle-seconds=1"]);
    let head = "POST /v1/worlds/w/tick HTTP/1.1\r\nhost: localhost\r\ncontent-length: 2\r\n\r\n";
    let replies = ["", &head[..20], head, &format!("{head}{{}}")].map(|sent| {
        let mut connection = TcpStream::connect(&server.address).unwrap();
        connection
            .set_read_timeout(Some(aoi_tests::PATIENCE))
            .and_then(|()| connection.write_all(sent.as_bytes()))
            .unwrap();
        connection
    });
    let statuses = replies.map(|mut connection| {
        let mut reply = String::new();
        connection.read_to_string(&mut reply).unwrap();
        reply.split(' ').nth(1).unwrap_or_default().to_owned()
    });
    assert_eq!(statuses, ["", "", "408", "200"]);
}

#[test]
fn a_tick_past_the_limit_commits_and_resynchronises_its_readers() {
    let server = arena_with(&["--max-tick-events=2"]);
    let (mut events, mut socket) =
        (server.stream("w/entities/1/stream", &[]), server.socket("w/socket"));
    sockets::receive(&mut socket);
    let crowd = [3, 4, 5].map(|id| json!({"id": id, "x": 0, "y": 0}));
    assert_eq!(server.post("w/tick", json!({"upsert": crowd})), json!({"tick": 2, "resync": true}));
    assert_eq!((events.nth(1).unwrap().0.as_str(), events.held.len()), ("snapshot", 4));
    assert_eq!(sockets::receive(&mut socket), json!({"type": "resync", "tick": 2}));
    assert_eq!(server.get("w/diffs?since=1")["resync"], true);
}

#[test]
fn a_batch_of_100_000_and_its_five_million_enters_are_ordinary() {
    let server = Server::start(&[]);
    server.put("w", json!({"default_view": {"shape": "rect", "w": 200, "h": 200, "band": 10}}));
    let mut rng = fastrand::Rng::with_seed(1);
    let entities: Vec<_> = (0..100_000)
        .map(|id| format!(r#"{{"id":{id},"x":{},"y":{}}}"#, rng.u32(..8_850), rng.u32(..8_850)))
        .collect();
    let reply = server.send("POST", "w/tick", format!(r#"{{"upsert":[{}]}}"#, entities.join(",")));
    let enters: usize = reply
        .text
        .split(r#""enter":["#)
        .skip(1)
        .map(|rest| rest.split(']').next().unwrap().split(',').count())
        .sum();
    assert!(enters > 5_000_000 && server.get("w")["stats"]["enters"] == enters);
}

#[test]
fn an_oversized_batch_is_refused_before_all_of_it_is_sent() {
    let server = arena_with(&[]);
    let start = format!(r#"{{"upsert":[{}"#, r#"{"id":1},"#.repeat(1_000_001));
    let mut connection = TcpStream::connect(&server.address).unwrap();
    connection.set_read_timeout(Some(aoi_tests::PATIENCE / 2)).unwrap();
    let head = "POST /v1/worlds/w/batch HTTP/1.1\r\nhost: localhost\r\ncontent-length: 63000000";
    write!(connection, "{head}\r\n\r\n{start}").unwrap();
    let mut status = [0; 12];
    connection.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    let mut socket = server.socket("w/socket?since=1");
    socket.send(format!(r#"{start}{{}}],"type":"batch"}}"#).into()).unwrap();
    assert!(sockets::receive(&mut socket)["detail"].as_str().unwrap().contains("--max-batch"));
    let hide = format!(r#"{{"x":0,"y":0,"rules":{{"hide":[{}1]}}}}"#, "1,".repeat(17_000_000));
    server.send("PUT", "w/entities/1", hide).assert_problem(413, "768 MiB");
    assert!(server.memory_kb("VmHWM").is_none_or(|peak| peak < 150_000), "none of it was parsed");
}

#[test]
fn sockets_count_as_connections_and_files_never_run_out() {
    // The second limit is more than the files allow.
    for (limit, allowed) in [(20, 20), (1_000, 32)] {
        let mut limited = Command::new("sh");
        limited.args(["-c", r#"ulimit -n 64; exec "$0" chase --max-connections "$1""#]);
        let server =
            Server::spawn(limited.arg(binary("aoi-server")).arg(limit.to_string())).unwrap();
        let open = |_| {
            let url = server.url("chase/socket?observers=").replacen("http", "ws", 1);
            match tungstenite::client(url, TcpStream::connect(&server.address).unwrap()) {
                Ok((socket, _)) => Some(socket),
                Err(error) => {
                    assert!(error.to_string().contains("429"), "{error}");
                    None
                }
            }
        };
        let mut sockets: Vec<_> = (0..300).filter_map(open).collect();
        assert_eq!(sockets.len(), allowed);
        if limit == allowed {
            server.send("GET", "chase", "").assert_problem(429, "--max-connections");
        }
        sockets.pop();
        assert_eq!(server.get("chase")["name"], "chase");
        assert_eq!(server.log().contains("lowered to 32"), limit > allowed);
        assert!(!server.log().contains("cannot accept"));
    }
}
