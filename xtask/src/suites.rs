//! The suites of `cargo xtask test`.

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::tools::{Missing, cargo_tool, nats_server};
use crate::workspace::{PRODUCT, build_binaries};
use crate::{arm, bevy, c, colyseus, cross, csharp, firmware, generated, js, openapi, release_1};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Suite {
    /// rustfmt, clippy and rustdoc, with warnings denied
    Lint,
    /// The model test, the scenes, the screens, both binaries end to end, and the docs' examples
    Rust,
    /// Several servers on a real NATS, through failures
    Cluster,
    /// The core for microcontrollers, and the firmware under QEMU
    Firmware,
    /// The core with NEON on 64-bit Arm, under QEMU
    Arm,
    /// The C library, under valgrind and as installed
    C,
    /// The npm package, in Node and in Chromium
    Js,
    /// The Colyseus adapter, with a real room and real clients
    Colyseus,
    /// The C# package, on .NET and on Mono
    Csharp,
    /// The Bevy plugin, with a real server app and real client apps
    Bevy,
    /// Release 1's own tests, flags and routes, against today's libraries and binaries
    #[value(name = "release-1")]
    Release1,
    /// schemathesis against the server
    Openapi,
    /// cargo-deny, on the licences of all dependencies
    Licences,
}

pub fn run(sh: &Shell, only: Option<Suite>) -> Result<()> {
    let mut skipped = Vec::new();
    for suite in only.map_or(Suite::value_variants().to_vec(), |suite| vec![suite]) {
        let result = match suite {
            Suite::Lint => lint(sh),
            Suite::Rust => {
                build_binaries(sh).and_then(|_| Ok(cmd!(sh, "cargo test {PRODUCT...}").run()?))
            }
            Suite::Cluster => cluster(sh),
            Suite::Firmware => no_std(sh).and_then(|()| firmware::test(sh)),
            Suite::Arm => arm::test(sh),
            Suite::C => generated::check(sh).and_then(|()| c::test(sh)),
            Suite::Js => js::test(sh),
            Suite::Colyseus => colyseus::test(sh),
            Suite::Csharp => csharp::test(sh),
            Suite::Bevy => bevy::test(sh),
            Suite::Release1 => release_1::test(sh),
            Suite::Openapi => openapi::test(sh),
            Suite::Licences => cargo_tool(sh, "cargo-deny")
                .and_then(|deny| Ok(cmd!(sh, "{deny} check licenses").run()?)),
        };
        match result.with_context(|| format!("the {suite:?} suite")) {
            Err(error) if error.is::<Missing>() && sh.var_os("CI").is_none() => skipped.push(error),
            result => result?,
        }
    }
    skipped.iter().for_each(|error| eprintln!("\n!!! SKIPPED {error:#}"));
    eprintln!(
        "\n{}",
        if skipped.is_empty() {
            "All passed."
        } else {
            "NOT ALL SUITES RAN. Those that did passed."
        }
    );
    Ok(())
}

fn cluster(sh: &Shell) -> Result<()> {
    let nats = nats_server(sh)?;
    build_binaries(sh)?;
    let tests =
        cmd!(sh, "cargo test {PRODUCT...} --test e2e -- --ignored --show-output --test-threads=4");
    Ok(tests.env("NATS_SERVER", nats).run()?)
}

fn lint(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets --features aoi-fuzz/libfuzzer -- -D warnings")
        .run()?;
    for features in ["", "alloc", "serde"] {
        cmd!(sh, "cargo clippy -p aoi-core --features={features} -- -D warnings").run()?;
    }
    cmd!(sh, "cargo clippy -p aoi-server --no-default-features -- -D warnings").run()?;
    Ok(cmd!(sh, "cargo doc -p aoi-core --all-features --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?)
}

fn no_std(sh: &Shell) -> Result<()> {
    for target in ["thumbv6m-none-eabi", "riscv32imac-unknown-none-elf"] {
        for features in ["", "serde"] {
            cross::cargo(sh, "build", target, "core")?
                .args(["-p", "aoi-core", "--features", features])
                .run()?;
        }
    }
    Ok(())
}
