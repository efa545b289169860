//! Hosts, origins, tokens and tickets.

use super::*;

#[test]
fn a_web_page_cannot_drive_a_loopback_server() {
    let server =
        arena_with(&["--allow-origin", "https://game.example", "--allow-host", "proxy.example"]);
    let send =
        |method, headers: &[(&str, &str)]| server.try_send(method, "w/tick", headers, "").unwrap();
    send("POST", &[("host", "rebound.example")]).assert_problem(403, "`Host`");
    send("POST", &[("host", "localhost.rebound.example:7070")]).assert_problem(403, "`Host`");
    for origin in ["https://other.example", "http://localhost:1", "null"] {
        send("POST", &[("origin", origin)]).assert_problem(403, "`Origin`");
    }
    assert_eq!(server.get("w")["tick"], 1);

    for header in [
        ("host", "localhost:1"),
        ("host", "[::1]:1"),
        ("host", "proxy.example"),
        ("origin", &*format!("http://{}", server.address)),
    ] {
        send("POST", &[header]).json();
    }
    for method in ["OPTIONS", "POST"] {
        let reply = send(
            method,
            &[("origin", "https://game.example"), ("access-control-request-method", "POST")],
        );
        assert_eq!(
            (reply.status, &reply.headers["access-control-allow-origin"]),
            (200, &"https://game.example".parse().unwrap())
        );
    }
}

#[test]
fn another_address_needs_a_token_or_a_flag() {
    assert!(
        Server::try_start(&["--listen", "0.0.0.0:0"]).err().unwrap().contains("--allow-anonymous")
    );
}

#[test]
fn tokens_and_tickets_open_only_what_they_should() {
    let mut server = Server::start(&[
        "--token",
        "write-secret",
        "--read-token",
        "read-secret",
        "--log",
        "debug",
    ]);
    server.token = Some("write-secret");
    arena(&server);
    server.put("other", json!({}));
    let [ticket, brief] = [60, 2].map(|seconds| {
        server.post("w/entities/1/ticket", json!({"seconds": seconds}))["ticket"]
            .as_str()
            .unwrap()
            .to_owned()
    });

    let brief = format!("w/entities/1/stream?ticket={brief}");
    let mut opened_in_time = server.stream(&brief, &[]);
    opened_in_time.next();

    server.token = Some("read-secret");
    server.get("w/entities/1/visible");
    server.send("POST", "w/tick", "").assert_problem(403, "reading only");
    let mut socket = server.socket("w/socket");
    sockets::send(&mut socket, json!({"type": "tick"}));
    assert_eq!([(); 2].map(|()| sockets::receive(&mut socket))[1]["status"], 403);

    for token in [None, Some("wrong")] {
        server.token = token;
        for path in ["w", "w/entities/1/stream", "w/socket", "/metrics", "nowhere"] {
            server.send("GET", path, "").assert_problem(401, "token");
        }
    }
    assert_eq!(server.send("GET", "/healthz", "").status, 200);
    assert_eq!(
        server.stream(&format!("w/entities/1/stream?ticket={ticket}"), &[]).next().unwrap().0,
        "snapshot"
    );
    for path in [
        "w/entities/2/stream",
        "other/entities/1/stream",
        "nowhere/entities/1/stream",
        "w/entities/1/visible",
        "w/image",
    ] {
        assert_eq!(
            server.send("GET", &format!("{path}?ticket={ticket}"), "").status,
            401,
            "{path}"
        );
    }
    server
        .send("GET", &format!("w/entities/1/stream?ticket=9{ticket}"), "")
        .assert_problem(401, "not for this stream");
    std::thread::sleep(std::time::Duration::from_millis(3_100));
    server.send("GET", &brief, "").assert_problem(401, "expired");
    server.send("GET", &format!("{brief}&since=1"), "").assert_problem(401, "expired");
    server.stream(&brief, &[("last-event-id", &opened_in_time.last_id)]);
    server.stream(&format!("{brief}&since={}", opened_in_time.last_id), &[]);

    let log = server.log();
    assert!(
        log.contains("/stream") && !log.contains("secret") && !log.contains(&ticket[12..]),
        "{log}"
    );
}
