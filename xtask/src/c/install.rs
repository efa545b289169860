//! Installing the C library, with what pkg-config and CMake need to find it.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::tools::debian_program;
use crate::workspace::target_dir;

/// The number never changes, since every later library serves an earlier program.
const SONAME: &str = "libaoi.so.0";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// No file names `prefix`, so the tree may be moved or packaged.
pub fn install(sh: &Shell, prefix: &Path) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "this is for Linux; docs/c.md says what to copy elsewhere");
    let built = target_dir(sh).join("release");
    let lib = sh.create_dir(prefix.join("lib"))?;

    cmd!(sh, "cargo rustc --release -p aoi-c -- -Clink-arg=-Wl,-soname,{SONAME}").run()?;
    // Unlike a copy, `install` leaves alone a library that a running program has mapped.
    cmd!(sh, "install -m 755 {built}/libaoi.so {lib}/libaoi.so.{VERSION}").run()?;
    cmd!(sh, "ln -sf libaoi.so.{VERSION} {lib}/{SONAME}").run()?;
    cmd!(sh, "ln -sf {SONAME} {lib}/libaoi.so").run()?;
    // The library in `target` must have no soname, since programs load it from there as libaoi.so.
    cmd!(sh, "cargo build --release -p aoi-c").run()?;
    sh.copy_file(built.join("libaoi.a"), &lib)?;

    for (source, destination) in [
        ("include/aoi.h", "include/aoi.h"),
        ("install/aoi.pc", "lib/pkgconfig/aoi.pc"),
        ("install/aoi-config.cmake", "lib/cmake/aoi/aoi-config.cmake"),
        ("install/aoi-config-version.cmake", "lib/cmake/aoi/aoi-config-version.cmake"),
    ] {
        let text = sh.read_file(Path::new("bindings/c").join(source))?;
        let text = text.replace("@VERSION@", VERSION).replace("@SONAME@", SONAME);
        sh.write_file(prefix.join(destination), text)?;
    }
    Ok(())
}

/// Builds the example on an installed library in each way, and gives what each program printed.
pub fn run_example(sh: &Shell) -> Result<Vec<String>> {
    let cmake = debian_program(sh, "cmake", "usr/bin/cmake")?;
    let pkg_config = debian_program(sh, "pkgconf-bin", "usr/bin/pkgconf")?;
    let scratch = sh.create_temp_dir()?;
    let (prefix, build) = (scratch.path().join("a prefix"), scratch.path().join("a build"));
    install(sh, &prefix)?;

    cmd!(
        sh,
        "{cmake} --log-level=WARNING -S bindings/c/examples -B {build} -DCMAKE_PREFIX_PATH={prefix}"
    )
    .run()?;
    cmd!(sh, "{cmake} --build {build}").run()?;
    // The flags are quoted for a shell, as a Makefile would hand them to one.
    let flags = cmd!(sh, "{pkg_config} --cflags --libs aoi")
        .env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"))
        .read()?;
    let compile = format!("cc bindings/c/examples/first.c {flags} -o \"$0\"");
    cmd!(sh, "sh -c {compile} {build}/first-pkg-config").run()?;

    // Only the linker may need this name; a program asks for the soname.
    sh.remove_path(prefix.join("lib/libaoi.so"))?;
    let run =
        |name| Ok(cmd!(sh, "{build}/{name}").env("LD_LIBRARY_PATH", prefix.join("lib")).read()?);
    ["first", "first-static", "first-pkg-config"].into_iter().map(run).collect()
}
