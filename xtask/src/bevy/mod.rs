//! The plugin for Bevy and replicon, which is a workspace of its own.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace::{enter, first_example, root, target_dir};

const PLUGIN: &str = "bindings/bevy";

pub fn test(sh: &Shell) -> Result<()> {
    let manual = first_example(sh, "docs/bevy.md", "rust")?;
    let _inside = enter(sh, PLUGIN, "bevy");
    cmd!(sh, "cargo fmt --check").run()?;
    cmd!(sh, "cargo clippy --all-targets -- -D warnings").run()?;
    cmd!(sh, "cargo test").run()?;
    run_from_package(sh, &manual)
}

/// Builds the manual's code and runs the example in a new crate outside the checkout.
fn run_from_package(sh: &Shell, manual: &str) -> Result<()> {
    // This stands in for the registry, until the core is published there.
    let patch = format!("--config=patch.crates-io.aoi-core.path={:?}", root().join("aoi-core"));
    cmd!(sh, "cargo package --quiet --no-verify --allow-dirty --exclude-lockfile").run()?;
    let id = cmd!(sh, "cargo pkgid").read()?;
    let name = format!("aoi-replicon-{}", id.rsplit(['@', '#']).next().unwrap_or_default());
    let package = target_dir(sh).join(format!("package/{name}.crate"));

    let outside = sh.create_temp_dir()?;
    // With the same versions and features, Bevy is built already.
    sh.copy_file("Cargo.lock", outside.path())?;
    let _outside = sh.push_dir(outside.path());
    cmd!(sh, "tar -xzf {package} --one-top-level=plugin --strip-components=1").run()?;
    sh.write_file("Cargo.toml", include_str!("user.toml"))?;
    sh.write_file("src/lib.rs", format!("#![allow(dead_code)]\n{manual}"))?;
    sh.copy_file("plugin/examples/meadow.rs", "src/main.rs")?;
    let printed = cmd!(sh, "cargo run {patch}").read()?;
    ensure!(printed.contains("The wolf has seen") && printed.contains("of 500 sheep"), "{printed}");
    Ok(())
}

pub fn bench(sh: &Shell) -> Result<()> {
    let _inside = enter(sh, PLUGIN, "bevy");
    Ok(cmd!(sh, "cargo run --release --example bench").run()?)
}
