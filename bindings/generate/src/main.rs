//! Writes the bindings' generated files: `cargo xtask generate`.
//!
//! The C binding's Rust source gives the header, and from that the raw declarations of the other languages.
//! The core's tables of settings give the fields that their users see.

mod header;
mod java;
mod layouts;
mod pinvoke;
mod python;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use aoi_core::{Entity, Rules, View};

use crate::header::Header;

/// Each one's path, and what it should hold.
fn files() -> Result<[(PathBuf, String); 9]> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let config = cbindgen::Config::from_file(folder.join("c/cbindgen.toml"));
    let bindings = cbindgen::Builder::new()
        .with_config(config.map_err(anyhow::Error::msg)?)
        .with_src(folder.join("c/src/lib.rs"))
        .generate()?;
    let (header, mut text) = (Header::of(&bindings)?, Vec::new());
    bindings.write(&mut text);
    Ok([
        ("c/include/aoi.h", String::from_utf8(text)?),
        ("js/src/layouts.ts", layouts::typescript(&header)?),
        ("js/src/settings.ts", settings::typescript()?),
        ("csharp/src/Native.cs", pinvoke::csharp(&header)?),
        ("csharp/src/Settings.cs", settings::csharp(&header)?),
        ("java/src/aoi/engine/EntitySettings.java", java::java("Entity", Entity::SETTINGS)?),
        ("java/src/aoi/engine/RulesSettings.java", java::java("Rules", Rules::SETTINGS)?),
        ("java/src/aoi/engine/ViewSettings.java", java::java("View", View::SETTINGS)?),
        ("python/src/aoi_engine/_fields.py", python::python()?),
    ]
    .map(|(path, text)| (folder.join(path), text)))
}

fn main() -> Result<()> {
    files()?.into_iter().try_for_each(|(path, text)| Ok(std::fs::write(path, text)?))
}

#[test]
fn the_generated_files_are_up_to_date() {
    for (path, text) in files().unwrap() {
        let is_same = std::fs::read_to_string(&path).unwrap() == text;
        assert!(is_same, "{} is out of date; run `cargo xtask generate`", path.display());
    }
}
