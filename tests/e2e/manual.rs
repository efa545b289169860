//! What the manual and `--help` show, done as written. Its Rust examples are doctests of this crate.
//!
//! `cargo xtask test scripts` runs the tests that need another program.

use std::process::Command;

use aoi_tests::{Server, binary};
use serde_json::{Value, json};

use crate::{tui, view};

const README: &str = include_str!("../../README.md");

/// The fenced block of `page` that holds `marker`, without its first line.
fn block<'a>(page: &'a str, marker: &str) -> &'a str {
    let block = page.split("```").skip(1).step_by(2).find(|block| block.contains(marker));
    block.unwrap().split_once('\n').unwrap().1
}

fn output(command: &mut Command) -> String {
    let output = command.env("no_proxy", "*").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs curl"]
fn the_readmes_requests_get_its_reply() {
    let (server, script) = (Server::start(&[]), block(README, "curl"));
    let (requests, reply) = script[script.find("curl").unwrap()..].split_once("# ").unwrap();
    let printed = output(
        Command::new("sh").args(["-ec", &requests.replace("localhost:7070", &server.address)]),
    );
    assert!(printed.ends_with(reply.trim()), "{printed}");
}

#[test]
#[ignore = "needs curl"]
fn a_server_that_is_deployed_by_the_manual_is_backed_up_restored_and_restarted() {
    let page = include_str!("../../docs/deployment.md");
    let unit = include_str!("../../deploy/aoi-server.service");
    let settings = block(page, "AOI_ALLOW_HOST").replace("$(openssl rand -hex 32)", "secret");
    let settings = || settings.lines().filter_map(|it| it.split_once('='));
    let folder = tempfile::tempdir().unwrap();
    let start = |machine: &str| {
        let line = unit.lines().find(|line| line.starts_with("ExecStart=")).unwrap();
        let line = line.replace("%S", folder.path().join(machine).to_str().unwrap());
        let mut command = Command::new(binary("aoi-server"));
        command.args(line.split(' ').skip(1)).envs(settings()).env("AOI_LISTEN", "127.0.0.1:0");
        Server::spawn(&mut command).unwrap()
    };
    let run = |server: &Server, script: &str| {
        let script = script.replace("localhost:7070", &server.address);
        output(Command::new("sh").args(["-ec", &script]).envs(settings()).current_dir(&folder))
    };
    let curl =
        r#"curl -fsS -H "Authorization: Bearer $AOI_TOKEN" localhost:7070/v1/worlds/village"#;

    let first = start("first");
    let entity = r#"{"id":1,"x":3,"y":4,"private":"gold"}"#;
    run(&first, &format!(r#"{curl} -X PUT; {curl}/tick -d '{{"upsert":[{entity}]}}'"#));
    run(&first, block(page, "village.part"));
    run(&start("second"), block(page, "-T village.image"));
    let [before, after] =
        [first, start("second")].map(|it| run(&it, &format!("{curl}/entities/1")));
    assert!(before == after && after.contains("gold"), "{before} {after}");
}

#[test]
fn the_worked_tick_gives_its_diff() {
    let (_, section) = include_str!("../../docs/visibility.md").split_once("### One tick").unwrap();
    let rows = section.lines().skip_while(|line| !line.starts_with("|-")).skip(1);
    let rows: Vec<Vec<_>> =
        rows.take_while(|row| !row.is_empty()).map(|row| row.split('|').collect()).collect();
    let places = |column: usize| {
        let place = |row: &Vec<&str>| {
            let (x, y) = row[column].trim_matches([' ', '(', ')']).split_once(',')?;
            serde_json::from_str(&format!(r#"{{"id":{},"x":{x},"y":{y}}}"#, row[1])).ok()
        };
        json!({"upsert": rows.iter().filter_map(place).collect::<Vec<Value>>()})
    };
    let server = Server::start(&[]);
    server.put("w", json!({}));
    server.put("w/entities/1", json!({"x": 0, "y": 0, "view": view()}));
    assert_eq!(server.post("w/tick", places(2))["diffs"][0]["enter"], json!([4, 5, 6]));
    let mut stream = server.stream("w/entities/1/stream", &[]);
    server.post("w/tick", places(3));

    let (_, diff) = stream.nth(1).unwrap();
    let shown: Value = serde_json::from_str(block(section, "leave")).unwrap();
    for list in ["leave", "gone", "enter", "moved"] {
        assert_eq!(diff[list], shown[list], "{list}");
    }
    assert!(stream.held.keys().eq(["2", "4", "6"]));
}

#[test]
fn the_scene_of_the_formats_page_plays() {
    let folder = tempfile::tempdir().unwrap();
    let [scene, map] = ["scene.toml", "keep.map"].map(|name| folder.path().join(name));
    std::fs::write(&scene, block(include_str!("../../docs/formats.md"), "[[entities]]")).unwrap();
    std::fs::write(map, "type octile\nheight 1\nwidth 2\nmap\n.@\n").unwrap();
    assert!(tui(&format!("{} --events", scene.display()), b"").unwrap().0.contains(",enter,wolf-"));
}

#[test]
#[ignore = "needs Python"]
fn the_python_example_passes_its_own_checks() {
    let (server, script) = (
        Server::start(&[]),
        concat!(env!("CARGO_MANIFEST_DIR"), "/../aoi-server/examples/patrol.py"),
    );
    let printed =
        output(Command::new("python3").args([script, &format!("http://{}", server.address)]));
    assert!(!printed.is_empty() && server.get("/v1/worlds")["worlds"][0].is_null());
}

#[test]
fn the_saved_openapi_document_is_the_one_served() {
    let saved: Value = serde_json::from_str(include_str!("../../docs/openapi.json")).unwrap();
    assert!(Server::start(&[]).get("/openapi.json") == saved, "run `cargo xtask generate`");
}

#[test]
fn both_binaries_describe_themselves() {
    for name in ["aoi-server", "aoi-tui"] {
        let run = |arguments: &[&str]| output(Command::new(binary(name)).args(arguments));
        assert_eq!(run(&["--version"]).trim(), format!("{name} {}", env!("CARGO_PKG_VERSION")));
        assert!(run(&["--help"]).contains("--band <B>"));
        for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
            assert!(run(&["--completions", shell]).contains("keep-gaps"));
        }
    }
}
