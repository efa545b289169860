//! The firmware under QEMU: that it gives the host's events, and what it costs.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cross::{self, QEMU_OPTIONS};
use crate::tools::debian_program;
use crate::workspace::{enter, target_dir};

struct Board {
    name: &'static str,
    target: &'static str,
    machine: &'static str,
    walkers: &'static str,
    /// With `-icount shift=0` an instruction takes a nanosecond, so this is the timer's period.
    instructions_per_count: f64,
}

const BOARDS: [Board; 2] = [
    Board {
        name: "Cortex-M0",
        target: "thumbv6m-none-eabi",
        machine: "microbit",
        walkers: "64",
        instructions_per_count: 62.5,
    },
    Board {
        name: "Cortex-M4F",
        target: "thumbv7em-none-eabihf",
        machine: "mps2-an386",
        walkers: "1000",
        instructions_per_count: 40.0,
    },
];

/// The bytes that a 32-bit ELF file loads, which are what goes into flash.
fn flash_bytes(elf: &[u8]) -> usize {
    let field = |at: usize, len: usize| {
        elf[at..at + len].iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
    };
    let segments = (0..field(44, 2)).map(|index| field(28, 4) + index * field(42, 2));
    segments
        .filter(|&at| field(at, 4) == 1 && field(at + 4, 4) != 0)
        .map(|at| field(at + 16, 4))
        .sum()
}

/// What the boards do not show: `serde` on a chip with no atomics, and RISC-V.
fn build_for_other_chips(sh: &Shell) -> Result<()> {
    let _inside = enter(sh, "aoi-core", "embedded");
    for (target, features) in [(BOARDS[0].target, "serde"), ("riscv32imac-unknown-none-elf", "")] {
        cross::cargo(sh, "build", target, "core")?.args(["--features", features]).run()?;
    }
    Ok(())
}

pub fn test(sh: &Shell) -> Result<()> {
    let qemu = debian_program(sh, "qemu-system-arm", "usr/bin/qemu-system-arm")?;
    build_for_other_chips(sh)?;
    let _inside = enter(sh, "tests/firmware", "embedded");
    cmd!(sh, "cargo fmt --check").run()?;
    cmd!(sh, "cargo clippy --example expected -- -D warnings").run()?;

    let mut table = format!(
        "{:<24}{:>9}{:>9}{:>9}{:>9}{:>22}{:>20}\n",
        "", "entities", "flash", "RAM", "stack", "instructions a tick", "share of all pairs"
    );
    for Board { name, target, machine, walkers, instructions_per_count } in BOARDS {
        // The digests share this target folder and may run meanwhile, so the two examples need different names.
        let expected = cmd!(sh, "cargo run --quiet --example expected -- {walkers}").read()?;
        let mut all_pairs = None;
        for (binary, features) in [("example", ""), ("measure", "all-pairs"), ("measure", "")] {
            let which = ["--bin", binary, "--features", features];
            cross::cargo(sh, "clippy", target, "core")?
                .args(which)
                .args(["--", "-D", "warnings"])
                .run()?;
            cross::cargo(sh, "build", target, "core")?.args(which).run()?;
            let elf = target_dir(sh).join(target).join("release").join(binary);
            let output = cmd!(
                sh,
                "{qemu} -M {machine} {QEMU_OPTIONS...} -icount shift=0,sleep=off -kernel {elf}"
            )
            .read()?;
            let words: Vec<_> = output.split_whitespace().collect();
            ensure!(
                words.get(..2).is_some_and(|digest| digest.join(" ") == expected),
                "{name} gave `{output}`, and the host `{expected}`"
            );
            if let [_, _, _, counts, _, ram, _, stack] = words[..] {
                let instructions =
                    counts.parse::<f64>().context("a count")? * instructions_per_count;
                let (label, flash) = (
                    format!("{name}, {}", if features.is_empty() { "aoi-core" } else { features }),
                    flash_bytes(&sh.read_binary_file(&elf)?),
                );
                let share = instructions / *all_pairs.get_or_insert(instructions);
                table += &format!(
                    "{label:<24}{walkers:>9}{flash:>9}{ram:>9}{stack:>9}{instructions:>22.0}{share:>20.3}\n"
                );
            }
        }
    }
    println!("\nEvery digest equals the host's. Sizes are in bytes.\n{table}");
    Ok(())
}
