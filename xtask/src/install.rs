//! Installing from outside the checkout: from its git URL, and from what `cargo package` makes.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace::target_dir;

const CRATES: [&str; 4] = ["aoi-core", "aoi-formats", "aoi-server", "aoi-tui"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn check(sh: &Shell) -> Result<()> {
    let (url, built) = (format!("file://{}", sh.current_dir().display()), target_dir(sh));
    let packages = CRATES.map(|name| format!("--package={name}"));
    cmd!(sh, "cargo package --no-verify --allow-dirty {packages...}").run()?;

    // With one profile, both ways share their dependencies.
    let _quick = [("OPT_LEVEL", "0"), ("DEBUG", "false")]
        .map(|(key, value)| sh.push_env(format!("CARGO_PROFILE_DEV_{key}"), value));
    let outside = sh.create_temp_dir()?;
    let (_outside, _shared) =
        (sh.push_dir(outside.path()), sh.push_env("CARGO_TARGET_DIR", built.join("install")));
    for name in CRATES {
        cmd!(sh, "tar -xzf {built}/package/{name}-{VERSION}.crate").run()?;
    }
    let unpacked =
        |name: &str| outside.path().join(format!("{name}-{VERSION}")).display().to_string();
    // These stand in for the registry, until the libraries are published there.
    let patches = CRATES[..2]
        .iter()
        .map(|name| format!("--config=patch.crates-io.{name}.path={:?}", unpacked(name)));

    for way in ["git", "package"] {
        let source = |name: &str| match way {
            "git" => vec!["--git".into(), url.clone(), name.into()],
            _ => vec!["--path".into(), unpacked(name)],
        };
        for name in &CRATES[2..] {
            let (source, patches) = (source(name), patches.clone().filter(|_| way == "package"));
            cmd!(sh, "cargo install --debug --root {way} {source...} {patches...}").run()?;
            let version = cmd!(sh, "{way}/bin/{name} --version").read()?;
            ensure!(version == format!("{name} {VERSION}"), "{name} calls itself {version}");
        }
        let events = cmd!(sh, "{way}/bin/aoi-tui dungeon --events --ticks 1").read()?;
        ensure!(events.contains(",enter,"), "a demo printed {events:?}");

        cmd!(sh, "cargo new --vcs none user-of-{way}").run()?;
        let (_inside, core) = (sh.push_dir(format!("user-of-{way}")), source("aoi-core"));
        sh.write_file("src/main.rs", include_str!("../../aoi-core/examples/zone_server.rs"))?;
        cmd!(sh, "cargo add --features std {core...}").run()?;
        cmd!(sh, "cargo run --quiet").ignore_stdout().run()?;
    }
    eprintln!("Both ways install.");
    Ok(())
}
