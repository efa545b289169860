//! The npm package.

use std::path::Path;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::cross;
use crate::tools::{debian_program, missing, push_path, require};
use crate::workspace::{build_binaries, target_dir};

pub const PACKAGE: &str = "bindings/js";
/// On Windows it is a script, which is found only by its whole name.
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const WASM: &str = "wasm32-unknown-unknown";
/// The section that is kept tells wasm tools, and a test, that the module has SIMD.
const WASM_FLAGS: &str = "-Ctarget-feature=+simd128 -Clink-arg=--keep-section=target_features";

/// Builds the package, ready for `npm pack`.
pub fn build(sh: &Shell) -> Result<()> {
    let small = [("LTO", "true"), ("CODEGEN_UNITS", "1"), ("STRIP", "true"), ("PANIC", "abort")];
    cross::cargo(sh, "build", WASM, "std,panic_abort")?
        .args(["-p", "aoi-c"])
        .envs(small.map(|(key, value)| (format!("CARGO_PROFILE_RELEASE_{key}"), value)))
        .env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS", WASM_FLAGS)
        .run()?;

    sh.remove_path(Path::new(PACKAGE).join("dist"))?;
    compile_scripts(sh)?;
    let _inside = sh.push_dir(PACKAGE);
    for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
        sh.copy_file(format!("../../{licence}"), "dist")?;
    }
    Ok(sh.copy_file(target_dir(sh).join(WASM).join("release/aoi.wasm"), "dist")?)
}

fn compile_scripts(sh: &Shell) -> Result<()> {
    require(sh, "node", "nodejs")?;
    require(sh, NPM, "npm")?;
    let _inside = sh.push_dir(PACKAGE);
    cmd!(sh, "{NPM} ci --no-audit --no-fund")
        .run()
        .with_context(|| missing("packages from npm", &format!("cd {PACKAGE} && npm ci")))?;
    Ok(cmd!(sh, "{NPM} run build").run()?)
}

/// Runs until it is interrupted. The game needs no wasm module, so none is built.
pub fn play(sh: &Shell) -> Result<()> {
    compile_scripts(sh)?;
    cmd!(sh, "cargo build -p aoi-server").run()?;
    let server = target_dir(sh).join("debug/aoi-server");
    Ok(cmd!(sh, "node {PACKAGE}/example/game/server.js").env("AOI_SERVER_BINARY", server).run()?)
}

pub fn test(sh: &Shell) -> Result<()> {
    {
        // As many users have it set. It must not cost the module its SIMD.
        let _flags = sh.push_env("RUSTFLAGS", "-Ctarget-cpu=native");
        build(sh)?;
        let _inside = sh.push_dir(PACKAGE);
        cmd!(
            sh,
            "npx prettier --check src test bench vendor.js example/main.js example/room.js example/game/*.js"
        )
        .run()?;
        cmd!(sh, "npx eslint --max-warnings 0 .").run()?;
    }
    run_programs(sh)
}

/// Runs the tests and the example, once `dist` is built.
fn run_programs(sh: &Shell) -> Result<()> {
    let _server = sh.push_env("AOI_SERVER_BINARY", build_binaries(sh)?.join("aoi-server"));
    require(sh, "openssl", "openssl")?;
    let _nginx = push_path(sh, &debian_program(sh, "nginx", "usr/sbin/nginx")?)?;
    let _inside = sh.push_dir(PACKAGE);
    let mut tests = sh.read_dir("test")?;
    tests.retain(|path| path.to_string_lossy().ends_with(".test.js"));
    let (in_browser, in_node): (Vec<_>, Vec<_>) =
        tests.iter().partition(|path| path.to_string_lossy().ends_with("page.test.js"));
    cmd!(sh, "node --test --test-timeout=300000 {in_node...}").run()?;
    cmd!(sh, "node example/room.js").run()?;

    // The tests look for it on the PATH.
    let _chromium = push_path(sh, &debian_program(sh, "chromium", "usr/lib/chromium/chromium")?)?;
    Ok(cmd!(sh, "node --test --test-timeout=300000 {in_browser...}").run()?)
}
