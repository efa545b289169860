//! The core with NEON, under QEMU: that it gives the host's events.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::cross::{self, QEMU_OPTIONS};
use crate::digests;
use crate::tools::debian_program;
use crate::workspace::{enter, target_dir};

const TARGET: &str = "aarch64-unknown-none";

/// How many instructions in `code` compare four floats at once (FCMGE or FCMGT on 4S).
fn vector_comparisons(code: &[u8]) -> usize {
    let words = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    words.filter(|word| word & 0xff60_fc00 == 0x6e20_e400).count()
}

pub fn test(sh: &Shell) -> Result<()> {
    digests::check(sh, "Arm", &run_under_qemu(sh)?)
}

/// Gives what the program printed.
fn run_under_qemu(sh: &Shell) -> Result<String> {
    let qemu = debian_program(sh, "qemu-system-arm", "usr/bin/qemu-system-aarch64")?;
    let _inside = enter(sh, digests::CRATE, "embedded");
    cmd!(sh, "cargo fmt --check").run()?;
    cmd!(sh, "cargo clippy --example host -- -D warnings").run()?;
    cross::cargo(sh, "clippy", TARGET, "core,alloc")?.args(["--", "-D", "warnings"]).run()?;

    cross::cargo(sh, "build", TARGET, "core,alloc")?.run()?;
    let program = target_dir(sh).join(TARGET).join("release/aoi-digests");
    let comparisons = vector_comparisons(&sh.read_binary_file(&program)?);
    ensure!(comparisons > 0, "the kernel was built without NEON");

    // A CPU exception would loop for ever, since the program has no handler.
    Ok(cmd!(sh, "timeout --foreground 300 {qemu} -M virt -cpu cortex-a72 -m 128M {QEMU_OPTIONS...} -kernel {program}").read()?)
}
