//! Release 1's own tests and examples, run against today's libraries and binaries.

mod exceptions;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::tools::Missing;
use crate::workspace::{build_binaries, export, root, target_dir};
use crate::{c, compat, js};
use exceptions::{CORRECTIONS, LEFT_OUT};

const COMMIT: &str = "dc5bc73439189cb225be7328ebfaec098a975f8a";

pub fn test(sh: &Shell) -> Result<()> {
    cmd!(sh, "git cat-file -e {COMMIT}").quiet().ignore_stderr().run().with_context(|| {
        Missing(format!("the git history back to {COMMIT:.7}: try `git fetch --unshallow`"))
    })?;
    let release = target_dir(sh).join("release-1");
    export(sh, COMMIT, &release)?;
    correct(sh, &release)?;

    let binaries = build_binaries(sh)?;
    let mut breaks = compat::broken_declarations(sh, &release)?;
    for (program, pinned) in [
        ("aoi-server", include_str!("aoi-server.flags")),
        ("aoi-tui", include_str!("aoi-tui.flags")),
    ] {
        let help = cmd!(sh, "{binaries}/{program} --help").read()?;
        let lost = compat::flags::breaks(pinned, &help);
        breaks.extend(lost.iter().map(|cause| format!("{program}: {cause}")));
    }
    ensure!(breaks.is_empty(), "release 1 offered more:\n{}", breaks.join("\n"));

    rust(sh, &release)?;
    c::run_programs(sh, &release.join("bindings/c"))?;
    javascript(sh, &release.join(js::PACKAGE))
}

fn correct(sh: &Shell, release: &Path) -> Result<()> {
    for correction in CORRECTIONS {
        let path = release.join(correction.file);
        let text = sh.read_file(&path)?;
        let count = text.matches(correction.old).count();
        ensure!(count == 1, "{} has {:?} {count} times", correction.file, correction.old);
        eprintln!("Corrected in {}: {}", correction.file, correction.why);
        sh.write_file(path, text.replace(correction.old, correction.new))?;
    }
    Ok(())
}

fn rust(sh: &Shell, release: &Path) -> Result<()> {
    // JSON's quoting is valid in TOML.
    let manifest = include_str!("manifest.toml")
        .replace("TODAYS_CORE", &serde_json::to_string(&root().join("aoi-core"))?)
        .replace("TODAYS_VERSION", &serde_json::to_string(env!("CARGO_PKG_VERSION"))?);
    sh.write_file(release.join("tests/Cargo.toml"), manifest)?;
    sh.copy_file("Cargo.lock", release.join("tests"))?;

    let mut skips = Vec::new();
    for (test, why) in LEFT_OUT {
        eprintln!("Left out, {test}: {why}");
        skips.extend(["--skip", test]);
    }
    // The tests look for the binaries in the folders above their own, and so find today's.
    let _shared = sh.push_env("CARGO_TARGET_DIR", target_dir(sh));
    let _inside = sh.push_dir(release.join("tests"));
    Ok(cmd!(sh, "cargo test --no-fail-fast -- {skips...}").run()?)
}

fn javascript(sh: &Shell, package: &Path) -> Result<()> {
    js::build(sh)?;
    let today = root().join(js::PACKAGE);
    cmd!(sh, "cp -R {today}/dist {today}/package.json {package}").run()?;
    cmd!(sh, "ln -s {today}/node_modules {package}").run()?;
    js::run_programs(sh, package)
}
