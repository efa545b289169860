//! Whether all that an earlier commit offered is still offered.

mod header;
mod openapi;

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::c::HEADER;
use crate::tools::cargo_tool;
use crate::workspace::{export, target_dir};

/// A test keeps it equal to what the server serves.
const OPENAPI: &str = "docs/openapi.json";

/// What the C header and the OpenAPI document in the checkout `earlier` had, and today's lack.
fn broken_declarations(sh: &Shell, earlier: &Path) -> Result<Vec<String>> {
    let mut breaks = Vec::new();
    for (path, compare) in
        [(HEADER, header::breaks as fn(&str, &str) -> _), (OPENAPI, openapi::breaks)]
    {
        if sh.path_exists(earlier.join(path)) {
            let found = compare(&sh.read_file(earlier.join(path))?, &sh.read_file(path)?)?;
            breaks.extend(found.into_iter().map(|cause| format!("{path}: {cause}")));
        } else {
            eprintln!("!!! NOT CHECKED: that commit has no {path}");
        }
    }
    Ok(breaks)
}

pub fn check(sh: &Shell, revision: &str) -> Result<()> {
    let commit = format!("{revision}^{{commit}}");
    let commit = cmd!(sh, "git rev-parse --verify --end-of-options {commit}").read()?;
    let scratch = sh.create_temp_dir()?;
    let earlier = scratch.path();
    export(sh, &commit, earlier)?;

    let breaks = broken_declarations(sh, earlier)?;
    breaks.iter().for_each(|cause| eprintln!("{cause}"));

    // Every release counts as a minor one, whatever its version number.
    let tool = cargo_tool(sh, "cargo-semver-checks")?;
    let rust = cmd!(
        sh,
        "{tool} semver-checks -p aoi-core --all-features --release-type minor --baseline-root {earlier}"
    );
    let rust = rust.env("CARGO_TARGET_DIR", target_dir(sh)).run();
    ensure!(breaks.is_empty() && rust.is_ok(), "the checks against {revision} failed; see above");
    eprintln!("Nothing that {revision} offered is broken.");
    Ok(())
}
