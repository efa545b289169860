//! `--record`, and what can be learnt from the file once the server is gone.

use std::path::PathBuf;
use std::process::Child;

use aoi_tests::{Screen, eventually, signal};
use tempfile::TempDir;

use super::*;

struct Recording {
    path: PathBuf,
    _folder: TempDir,
}

/// It ends with the test, whatever happens.
struct Recorder(Child);

impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Recording {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("night.aoir"), _folder: folder }
    }

    fn name(&self) -> &str {
        self.path.to_str().unwrap()
    }

    /// With no terminal.
    fn start(&self, url: &str) -> Recorder {
        let mut command = Command::new(binary("aoi-tui"));
        command.args([url, "--record", self.name()]).stdout(Stdio::null()).stderr(Stdio::piped());
        let recorder = Recorder(command.spawn().unwrap());
        eventually(|| self.print("--events").ok()).expect("it records the first tick");
        recorder
    }

    fn print(&self, options: &str) -> Result<(String, String), String> {
        tui(&format!("{} {options}", self.name()), b"")
    }

    /// Makes a change, and waits until one more record is in the file.
    fn after(&self, change: impl FnOnce() -> Value) {
        let size = || self.path.metadata().unwrap().len();
        let before = size();
        change();
        eventually(|| {
            (size() > before && !self.print("--events").ok()?.1.contains("cut short")).then_some(())
        })
        .expect("it records the tick");
    }
}

#[test]
fn a_past_leave_is_explained_after_server_and_recorder_are_killed() {
    let (server, file) = (arena_with(&[]), Recording::new());
    let recorder = file.start(&server.url("w"));
    for body in [
        place(2, 11.0),
        json!({"upsert": [{"id": 2, "stealth": 1, "ttl_ticks": 77, "data": {"hp": 9}}]}),
        json!({"upsert": [{"id": 2, "stealth": 0, "x": 3, "data": {"hp": 4}}]}),
        json!({"remove": [2]}),
    ] {
        file.after(|| server.post("w/tick", body));
    }
    drop((server, recorder));

    let (why, notes) = file.print("--why 1 2").unwrap();
    assert_eq!(
        why.lines().skip(2).collect::<Vec<_>>(),
        [
            "3,leave,its stealth is not detected",
            "4,enter,it is inside the view (3 against a limit of 10)",
            "5,leave,it was removed from the world"
        ]
    );
    assert_eq!(notes, "");
    assert!(file.print("--contacts").unwrap().0.ends_with("\n1,2,1,2,2,10\n1,2,4,4,1,3\n"));

    let mut screen = Screen::open(&[file.name()], 120, 30);
    screen.wait_for("tick 5 (5 of 5)");
    screen.press("T2\r");
    screen.wait_for("Timeline: 4 of 4");
    screen.press("NN");
    ["tick 3 (3 of 5)", "Unseen: its stealth is not detected"]
        .into_iter()
        .for_each(|text| screen.wait_for(text));
    screen.press(",");
    screen.wait_for("Seen: it is held by the band");
    screen.press(".e");
    screen.wait_for("ttl_ticks: 77");
    screen.wait_for("data.hp: 9");
}

#[test]
fn the_inspector_shows_data_as_it_was_given_live_and_in_an_image() {
    let (server, file) = (arena_with(&[]), Recording::new());
    let data = r#"{"big":1e999,"bag":{"gold":123456789012345678901234567890},"name":"orc"}"#;
    server.send("POST", "w/tick", format!(r#"{{"upsert":[{{"id":2,"data":{data}}}]}}"#)).json();
    std::fs::write(&file.path, server.bytes("w/image")).unwrap();
    for source in [&server.url("w"), file.name()] {
        let mut screen = Screen::open(&[source], 80, 24);
        screen.wait_for("tick 2");
        screen.press("ename:orc");
        for text in ["1 of 2", "data.big: 1e999", "data.bag.gold: 123456789012345678901234567890"] {
            screen.wait_for(text);
        }
    }
}

#[test]
fn a_recorder_that_falls_behind_catches_up_and_says_if_the_past_did_not_reach() {
    let (server, file) = (arena_with(&["--past-bytes=40000"]), Recording::new());
    let mut recorder = file.start(&server.url("w"));
    // Each tick has 2 leave or enter. Those with much data fill the server's past.
    for (ticks, padding) in [(40, 0), (30, 4_000)] {
        file.after(|| {
            signal("STOP", recorder.0.id());
            for tick in 0..ticks {
                let data = format!("{tick}{}", "x".repeat(padding));
                server.post(
                    "w/tick",
                    json!({"upsert": [{"id": 2, "x": 20 - tick % 2 * 15, "y": 0, "data": data}]}),
                );
            }
            signal("CONT", recorder.0.id());
            Value::Null
        });
        eventually(|| (file.print("--events").unwrap().0.lines().count() > 41).then_some(()))
            .unwrap();
    }
    signal("TERM", recorder.0.id());
    let told = std::io::read_to_string(recorder.0.stderr.take().unwrap()).unwrap();
    assert!(recorder.0.wait().unwrap().success());

    let (events, notes) = file.print("--events").unwrap();
    let ticks = Vec::from_iter(
        events.lines().skip(1).map(|it| it.split(',').next().unwrap().parse::<u64>().unwrap()),
    );
    assert!(
        ticks[..41].iter().copied().eq(1..=41) && ticks.ends_with(&[70, 71]) && ticks.len() < 71,
        "{events}"
    );
    assert!(notes.contains("missed ticks 4") && told.contains("missed ticks 4"), "{notes}{told}");
}

#[test]
fn a_recording_stops_at_its_limit_on_a_whole_record() {
    let (server, file) = (Server::start(&["crowd"]), Recording::new());
    let options =
        format!("{} --record {} --max-record-bytes 200000", server.url("crowd"), file.name());
    assert!(tui(&options, b"").unwrap_err().contains("has reached --max-record-bytes"));
    assert!(file.path.metadata().unwrap().len() <= 200_000);
    assert_eq!(file.print("--events --ticks 1").unwrap().1, "");
}

#[test]
fn the_live_view_records_while_it_is_paused_and_across_a_new_world() {
    let (server, file) = (Server::start(&[]), Recording::new());
    let make = |ids: [&str; 2]| {
        server.put("w", json!({"ids": "string", "default_view": view()}));
        server.post("w/tick", json!({"upsert": ids.map(|id| json!({"id": id, "x": 0, "y": 0}))}));
    };
    make(["ann", "bob"]);
    let mut screen = Screen::open(&[&server.url("w"), "--record", file.name()], 80, 24);
    screen.wait_for("│ recording │");
    screen.press(" ");
    screen.wait_for("paused");
    file.after(|| server.post("w/tick", json!({})));
    // The core numbers the ids anew, so that "cat" has the number that "ann" had.
    server.send("DELETE", "w", "").json();
    make(["cat", "bob"]);
    screen.press("q");
    screen.assert_restored();

    let (events, notes) = file.print("--events").unwrap();
    assert!(
        events.contains(",leave,ann,bob\n") && events.ends_with("1,enter,cat,bob\n"),
        "{events}"
    );
    assert!(notes.contains("after tick 2 the world was replaced"), "{notes}");
}

#[test]
fn an_image_opens_and_is_never_recorded_over() {
    let (server, file) = (arena_with(&[]), Recording::new());
    let image = server.bytes("w/image");
    std::fs::write(&file.path, &image).unwrap();
    assert_eq!(file.print("--events").unwrap().0, "frame,event,observer,target\n1,enter,1,2\n");
    Screen::open(&[file.name()], 80, 24).wait_for("sees 1: 2");

    let record =
        |source: &str| tui(&format!("{source} --record {}", file.name()), b"").unwrap_err();
    assert!(record(&server.url("w")).contains("the file exists"));
    assert!(record("chase").contains("needs the URL"));
    assert!(file.print("--summary").unwrap_err().contains("shown as it was"));
    assert_eq!(std::fs::read(&file.path).unwrap(), image);
}

#[test]
fn a_url_with_no_world_lists_the_worlds() {
    let server = arena_with(&[]);
    for path in ["/", "/v1/worlds", "/v1/worlds/"] {
        let (list, _) = tui(&server.url(path), b"").unwrap();
        let row: Vec<_> = list.lines().nth(1).unwrap().split_whitespace().collect();
        assert_eq!(row, ["2", "1", "0", &server.url("w")]);
    }
}
