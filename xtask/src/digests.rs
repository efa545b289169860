//! The scenes of `tests/digests`, which must give the same results wherever they are played.

use anyhow::{Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::workspace::enter;

pub const CRATE: &str = "tests/digests";

/// Compares what `platform` printed with what the native build prints.
pub fn check(sh: &Shell, platform: &str, printed: &str) -> Result<()> {
    let _inside = enter(sh, CRATE, "embedded");
    let expected = cmd!(sh, "cargo run --quiet --example host").read()?;
    if let Some((other, host)) = printed.lines().zip(expected.lines()).find(|(a, b)| a != b) {
        bail!("{platform} gave `{other}`, and the native build `{host}`");
    }
    let count = expected.lines().count();
    ensure!(printed.lines().count() == count, "{platform} did not give {count} digests");
    println!("All {count} digests from {platform} equal the native build's.");
    Ok(())
}
