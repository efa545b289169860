//! The C library: building, installing and testing it.

mod install;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::tools::require;
use crate::workspace::{first_example, target_dir};
pub use install::install;

pub const HEADER: &str = "bindings/c/include/aoi.h";
const EXAMPLE_PRINTS: &str = "1 sees 2\n1 loses 2";

/// Builds the static and the shared library, and gives their folder.
pub fn build(sh: &Shell) -> Result<PathBuf> {
    cmd!(sh, "cargo build --release -p aoi-c").run()?;
    Ok(target_dir(sh).join("release"))
}

pub fn test(sh: &Shell) -> Result<()> {
    for (program, package) in [("cc", "gcc"), ("c++", "g++"), ("valgrind", "valgrind")] {
        require(sh, program, package)?;
    }
    cmd!(sh, "c++ -fsyntax-only -Wall -Werror -x c++ {HEADER}").run()?;
    for output in install::run_example(sh)? {
        ensure!(
            output == EXAMPLE_PRINTS,
            "on the installed library, the example printed {output:?}"
        );
    }
    run_manual(sh)?;
    run_programs(sh)
}

fn run_manual(sh: &Shell) -> Result<()> {
    let (built, scratch) = (build(sh)?, sh.create_temp_dir()?);
    let [source, program] = ["main.c", "program"].map(|name| scratch.path().join(name));
    sh.write_file(&source, first_example(sh, "docs/c.md", "c")?)?;
    cmd!(sh, "cc -Wall -Werror -Ibindings/c/include {source} {built}/libaoi.a -lm -lpthread -ldl -o {program}").run()?;
    let output = cmd!(sh, "{program}").read()?;
    ensure!(output == "1 sees 2", "the manual's program printed {output:?}");
    Ok(())
}

/// Compiles the example and the test, and runs them under valgrind.
fn run_programs(sh: &Shell) -> Result<()> {
    let built = build(sh)?;
    let archive: Vec<OsString> =
        vec![built.join("libaoi.a").into(), "-lm".into(), "-lpthread".into(), "-ldl".into()];
    let shared: Vec<OsString> = vec!["-L".into(), built.clone().into(), "-laoi".into()];

    let scratch = sh.create_temp_dir()?;
    let program = scratch.path().join("program");
    for (source, library, expected) in
        [("examples/first.c", archive, EXAMPLE_PRINTS), ("tests/api.c", shared, "")]
    {
        cmd!(sh, "cc -std=c11 -Wall -Wextra -Wpedantic -Werror -Ibindings/c/include bindings/c/{source} {library...} -o {program}").run()?;
        let output = cmd!(sh, "valgrind --quiet --error-exitcode=1 --leak-check=full {program}")
            .env("LD_LIBRARY_PATH", &built)
            .read()?;
        ensure!(output == expected, "{source} printed {output:?}");
    }
    Ok(())
}
