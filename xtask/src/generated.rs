//! The files that are made from the C binding's Rust source, and kept in the repository.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::c::HEADER;
use crate::{header, layouts, pinvoke};

/// Each one's path, and what it should hold.
fn files(sh: &Shell) -> Result<[(&'static str, String); 3]> {
    let text = cmd!(sh, "cargo run --quiet -p aoi-c-header").read()? + "\n";
    let header = header::parse(&text)?;
    Ok([
        ("bindings/js/src/layouts.ts", layouts::typescript(&header)?),
        ("bindings/csharp/src/Native.cs", pinvoke::csharp(&header)?),
        (HEADER, text),
    ])
}

pub fn write(sh: &Shell) -> Result<()> {
    files(sh)?.into_iter().try_for_each(|(path, text)| Ok(sh.write_file(path, text)?))
}

pub fn check(sh: &Shell) -> Result<()> {
    for (path, text) in files(sh)? {
        ensure!(sh.read_file(path)? == text, "{path} is out of date; run `cargo xtask generate`");
    }
    Ok(())
}
