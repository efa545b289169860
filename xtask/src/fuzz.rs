//! Coverage-guided fuzzing, on the stable compiler.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::workspace::target_dir;

pub const TARGETS: [&str; 8] =
    ["trace", "scene", "map", "tiled", "snapshot", "image", "binary", "past"];

const COVERAGE: &str = "--cfg fuzzing -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
/// The workspace leaves dependencies unoptimised, and the readers spend their time in some of them.
const OPTIMISED: &str = r#"--config=profile.dev.package."*".opt-level=1"#;
const LIMITS: [&str; 3] = ["-rss_limit_mb=1024", "-timeout=10", "-max_len=4096"];

pub fn run(sh: &Shell, only: Option<&str>, seconds: u32) -> Result<()> {
    // With a target named, build scripts and macros are left without the instrumentation.
    let (host, home) = (cmd!(sh, "rustc --print host-tuple").read()?, target_dir(sh).join("fuzz"));
    cmd!(sh, "cargo build -p aoi-fuzz --target {host} --target-dir {home}")
        .args(["--features=libfuzzer,libfuzzer-sys/link_libfuzzer", OPTIMISED])
        .env("RUSTFLAGS", COVERAGE)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .run()?;
    let (fuzzer, seconds) = (home.join(host).join("debug/aoi-fuzz"), seconds.to_string());
    for target in TARGETS.into_iter().filter(|&target| only.is_none_or(|only| only == target)) {
        let corpus = sh.create_dir(home.join("corpus").join(target))?;
        cmd!(sh, "{fuzzer} {LIMITS...} -max_total_time={seconds} -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix={home}/ {corpus} tests/fuzz/inputs/{target}")
            .env("AOI_FUZZ", target)
            .run()
            .with_context(|| format!("a finding: mend it, and keep its input in tests/fuzz/inputs/{target}"))?;
    }
    Ok(())
}
