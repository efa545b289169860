//! Building for another target, whether or not its standard library is installed.

use std::path::Path;

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::tools::{fetched, has, missing};

/// A board with no devices, whose program prints and exits by semihosting.
#[rustfmt::skip]
pub const QEMU_OPTIONS: [&str; 10] = [
    "-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none",
    "-semihosting-config", "enable=on,target=native",
];

/// `cargo VERB --release` for `target`, with `library` as the crates of the standard library that
/// it may use. Where they are built from source, that list also proves that no more is needed.
pub fn cargo<'a>(sh: &'a Shell, verb: &str, target: &str, library: &str) -> Result<Cmd<'a>> {
    // These are meant for the host, and cargo would take them in place of the target's own flags.
    let cargo = cmd!(sh, "cargo {verb} --release --target {target}")
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS");
    if Path::new(&cmd!(sh, "rustc --print target-libdir --target {target}").quiet().read()?)
        .exists()
    {
        return Ok(cargo);
    }
    let install = format!("rustup target add {target}");
    if !has(sh, "micromamba") {
        cmd!(sh, "rustup target add {target}")
            .run()
            .with_context(|| missing(&format!("the target {target}"), &install))?;
        return Ok(cargo);
    }
    let version = cmd!(sh, "rustc --version").quiet().read()?;
    let version = version.split(' ').nth(1).context("rustc gives no version")?;
    let source = fetched(sh, &format!("rust-src-{version}"), &install, |folder| {
        Ok(cmd!(
            sh,
            "micromamba create -q -y -p {folder} -c conda-forge --no-deps rust-src={version}"
        )
        .run()?)
    })?;
    Ok(cargo
        .args([&format!("-Zbuild-std={library}"), "-Zbuild-std-features=compiler-builtins-mem"])
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", source.join("lib/rustlib/src/rust/library")))
}
