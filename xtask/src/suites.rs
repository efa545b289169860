//! The suites of `cargo xtask test`.

use std::env::current_exe;
use std::fs::File;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::tools::{Running, cargo_tool, nats_server, require};
use crate::workspace::{PRODUCT, build_binaries, target_dir};
use crate::{arm, bevy, c, colyseus, csharp, firmware, java, js, openapi, python};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Suite {
    /// rustfmt, clippy and rustdoc, with warnings denied
    Lint,
    /// The model test, the scenes, the screens, both binaries end to end, and the docs' examples
    Rust,
    /// The manual's curl requests and the Python example, against the server
    Scripts,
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
    /// The Python package, as installed from its wheel
    Python,
    /// The Java package, from its jar
    Java,
    /// The Bevy plugin, with a real server app and real client apps
    Bevy,
    /// schemathesis against the server
    Openapi,
    /// cargo-deny, on the licences of all dependencies
    Licences,
}

/// These build nothing in the main workspace's folders, and so can run beside the rest. At the lowest
/// priority, they take only the time in which a core would be idle.
const BACKGROUND: [Suite; 4] = [Suite::Firmware, Suite::Arm, Suite::Licences, Suite::Bevy];
/// The tests in `tests/e2e` that need another program are marked as ignored. Those in this module
/// belong to the suite `scripts`. The rest belong to `cluster`, but for a crowd that is run by hand.
const SCRIPT_TESTS: &str = "manual::";

impl Suite {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    fn run(self, sh: &Shell) -> Result<()> {
        match self {
            Self::Lint => lint(sh),
            Self::Rust => {
                build_binaries(sh).and_then(|_| Ok(cmd!(sh, "cargo test {PRODUCT...}").run()?))
            }
            Self::Scripts => scripts(sh),
            Self::Cluster => cluster(sh),
            Self::Firmware => firmware::test(sh),
            Self::Arm => arm::test(sh),
            Self::C => c::test(sh),
            Self::Js => js::test(sh),
            Self::Colyseus => colyseus::test(sh),
            Self::Csharp => csharp::test(sh),
            Self::Python => python::test(sh),
            Self::Java => java::test(sh),
            Self::Bevy => bevy::test(sh),
            Self::Openapi => openapi::test(sh),
            Self::Licences => cargo_tool(sh, "cargo-deny")
                .and_then(|deny| Ok(cmd!(sh, "{deny} check licenses").run()?)),
        }
    }
}

pub fn run(sh: &Shell, suites: &[Suite]) -> Result<()> {
    run_in_turn(sh, suites)?;
    eprintln!("\nAll passed.");
    Ok(())
}

pub fn run_all(sh: &Shell) -> Result<()> {
    // A whole run builds nearly everything once, so increments would only cost time and disk.
    sh.set_var("CARGO_INCREMENTAL", "0");
    let (names, log) = (BACKGROUND.map(Suite::name), target_dir(sh).join("background.log"));
    let file = File::create(&log)?;
    let xtask = current_exe()?;
    let mut background = Command::from(cmd!(sh, "nice -n 19 {xtask} test").args(&names));
    let mut background = Running(background.stdout(file.try_clone()?).stderr(file).spawn()?);
    eprintln!("Meanwhile, {} run into {}", names.join(", "), log.display());

    let mut rest = Suite::value_variants().to_vec();
    rest.retain(|suite| !BACKGROUND.contains(suite));
    run_in_turn(sh, &rest)?;

    eprintln!("Waiting for those in {}", log.display());
    let (status, printed) = (background.0.wait()?, sh.read_file(&log)?);
    eprintln!("{printed}");
    ensure!(status.success(), "a suite in the background failed; see above");
    eprintln!("\nAll passed.");
    Ok(())
}

fn run_in_turn(sh: &Shell, suites: &[Suite]) -> Result<()> {
    let run =
        |suite: &Suite| suite.run(sh).with_context(|| format!("the suite `{}`", suite.name()));
    suites.iter().try_for_each(run)
}

fn scripts(sh: &Shell) -> Result<()> {
    require(sh, "curl", "curl")?;
    require(sh, "python3", "python3")?;
    build_binaries(sh)?;
    Ok(cmd!(sh, "cargo test {PRODUCT...} --test e2e -- --ignored {SCRIPT_TESTS}").run()?)
}

fn cluster(sh: &Shell) -> Result<()> {
    require(sh, "openssl", "openssl")?;
    let nats = nats_server(sh)?;
    build_binaries(sh)?;
    let tests = cmd!(
        sh,
        "cargo test {PRODUCT...} --test e2e -- --ignored --skip {SCRIPT_TESTS} --skip crowds::"
    );
    Ok(tests.args(["--show-output", "--test-threads=4"]).env("NATS_SERVER", nats).run()?)
}

fn lint(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets --features aoi-fuzz/libfuzzer -- -D warnings")
        .run()?;
    for features in ["", "alloc", "serde"] {
        cmd!(sh, "cargo clippy -p aoi-core --features={features} -- -D warnings").run()?;
    }
    // The server without its cluster. With the same members, most dependencies are checked already.
    cmd!(sh, "cargo clippy --workspace --no-default-features --bin aoi-server --example openapi -- -D warnings").run()?;
    Ok(cmd!(sh, "cargo doc -p aoi-core --all-features --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?)
}
