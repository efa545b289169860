//! The C library and the npm package.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cross;
use crate::tools::{require, target_dir};

pub const HEADER: &str = "bindings/c/include/aoi.h";
const WASM: &str = "wasm32-unknown-unknown";

pub fn header(sh: &Shell) -> Result<String> {
    Ok(cmd!(sh, "cargo run --quiet -p aoi-c-header").read()? + "\n")
}

pub fn test_c(sh: &Shell) -> Result<()> {
    ensure!(
        sh.read_file(HEADER)? == header(sh)?,
        "{HEADER} is out of date; run `cargo xtask generate`"
    );
    require(sh, &["cc", "c++", "valgrind"])?;
    cmd!(sh, "cargo build --release -p aoi-c").run()?;
    cmd!(sh, "c++ -fsyntax-only -Wall -Werror -x c++ {HEADER}").run()?;

    let (built, scratch) = (target_dir(sh).join("release"), sh.create_temp_dir()?);
    let program = scratch.path().join("program");
    let [fixed, shared] = [
        format!("{}/libaoi.a -lm -lpthread -ldl", built.display()),
        format!("-L{0} -laoi -Wl,-rpath,{0}", built.display()),
    ];
    for (source, library, expected) in
        [("examples/first.c", fixed, "1 sees 2\n1 loses 2"), ("tests/api.c", shared, "")]
    {
        let library = library.split(' ');
        cmd!(sh, "cc -std=c11 -Wall -Wextra -Wpedantic -Werror -Ibindings/c/include bindings/c/{source} {library...} -o {program}").run()?;
        let output =
            cmd!(sh, "valgrind --quiet --error-exitcode=1 --leak-check=full {program}").read()?;
        ensure!(output == expected, "{source} printed {output:?}");
    }
    Ok(())
}

/// Builds the npm package in `bindings/js`, ready for `npm pack`.
pub fn build_js(sh: &Shell) -> Result<()> {
    require(sh, &["node", "npm"])?;
    let cargo = cross::cargo(sh, "build", WASM, "std,panic_abort")?.args(["-p", "aoi-c"]);
    let small = [("LTO", "true"), ("CODEGEN_UNITS", "1"), ("STRIP", "true"), ("PANIC", "abort")];
    let cargo =
        cargo.envs(small.map(|(key, value)| (format!("CARGO_PROFILE_RELEASE_{key}"), value)));
    cargo
        .env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS", "-Ctarget-feature=+simd128")
        .run()?;

    let (module, _inside) =
        (target_dir(sh).join(WASM).join("release/aoi.wasm"), sh.push_dir("bindings/js"));
    cmd!(sh, "npm ci --no-audit --no-fund")
        .run()
        .with_context(|| crate::tools::Missing("packages from npm".into()))?;
    sh.remove_path("dist")?;
    cmd!(sh, "npx tsc").run()?;
    for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
        sh.copy_file(format!("../../{licence}"), "dist")?;
    }
    Ok(sh.copy_file(module, "dist")?)
}

pub fn test_js(sh: &Shell) -> Result<()> {
    build_js(sh)?;
    crate::suites::build_binaries(sh)?;
    let (_server, _inside) = (
        sh.push_env("AOI_SERVER_BINARY", target_dir(sh).join("debug/aoi-server")),
        sh.push_dir("bindings/js"),
    );
    cmd!(sh, "npx prettier --check src test bench example/main.js example/room.js").run()?;
    cmd!(sh, "npx eslint --max-warnings 0 .").run()?;
    cmd!(sh, "node --test test/world.test.js test/client.test.js test/package.test.js").run()?;
    cmd!(sh, "node example/room.js").run()?;
    require(sh, &["chromium"])?;
    Ok(cmd!(sh, "node --test test/page.test.js").run()?)
}
