//! The real binary in a pseudo-terminal.

use aoi_tests::Screen;

use super::*;

#[test]
fn it_opens_the_chase_survives_resizes_and_restores_the_terminal() {
    let mut screen = Screen::open(&[], 80, 24);
    screen.wait_for("circle:14 band 3");
    screen.press(" ]t");
    screen.resize(160, 40);
    ["paused", "band 3.5", "Why "].into_iter().for_each(|text| screen.wait_for(text));
    [(2, 2), (300, 3), (80, 24)]
        .into_iter()
        .for_each(|(columns, rows)| screen.resize(columns, rows));
    screen.press("?");
    screen.wait_for("swap observer and target");
    screen.press("q");
    screen.assert_restored();
}

#[test]
fn a_signal_restores_the_terminal_too() {
    let mut screen = Screen::open(&["fog"], 80, 24);
    screen.wait_for("Observer you");
    aoi_tests::signal("TERM", screen.process.process_id().unwrap());
    screen.assert_restored();
}

#[test]
fn it_attaches_to_a_server_and_reconnects() {
    let folder = tempfile::tempdir().unwrap();
    let start = |address: &str| {
        let mut server = Server::start(&[
            "--token=secret",
            "--listen",
            address,
            "--data-dir",
            folder.path().to_str().unwrap(),
        ]);
        server.token = Some("secret");
        server
    };
    let server = start("127.0.0.1:0");
    arena(&server);
    Screen::open(&[&server.url("w")], 200, 24).wait_for("see --token");

    let mut screen = Screen::open(&[&server.url("w"), "--token", "secret"], 160, 30);
    screen.wait_for("sees 1: 2");
    screen.press("T2\r");
    server.post("w/tick", place(2, 11.0));
    screen.wait_for("Seen: it is held by the band");

    let address = server.address.clone();
    drop(server);
    screen.wait_for("reconnecting");
    let server = start(&address);
    server.post("w/tick", json!({"upsert": [{"id": 2, "stealth": 1}]}));
    screen.wait_for("Unseen: its stealth is not detected");
    screen.wait_for("1 - loses 2");
    screen.press("\x03");
    screen.assert_restored();
}

#[test]
fn with_no_terminal_it_says_what_to_do() {
    assert!(tui("", b"").unwrap_err().contains("--events"));
    assert!(tui("chace --events", b"").unwrap_err().contains("the demos are chase"));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let mut child = Command::new(binary("aoi-tui"))
        .args(["crowd", "--events"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
