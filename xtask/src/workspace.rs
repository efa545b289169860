//! The checkout: where it is, where it is built, and its earlier commits.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{PushDir, PushEnv, Shell, cmd};

/// The benchmark is left out of test builds, since its peers take long to compile. So are the packages whose tests
/// are in another language.
pub const PRODUCT: [&str; 4] =
    ["--workspace", "--exclude=aoi-bench", "--exclude=aoi-java", "--exclude=aoi-python"];

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

pub fn target_dir(sh: &Shell) -> PathBuf {
    root().join(sh.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Goes into `folder`, and has cargo build in `built`, below the present target folder. There it waits
/// for no lock of the main workspace.
pub fn enter<'a>(sh: &'a Shell, folder: &str, built: &str) -> (PushEnv<'a>, PushDir<'a>) {
    (sh.push_env("CARGO_TARGET_DIR", target_dir(sh).join(built)), sh.push_dir(root().join(folder)))
}

/// Builds `aoi-server` and `aoi-tui`, and gives their folder.
pub fn build_binaries(sh: &Shell) -> Result<PathBuf> {
    // With an example, cargo picks the features that tests have, and builds no library twice.
    cmd!(sh, "cargo build {PRODUCT...} --bins --example=openapi").run()?;
    Ok(target_dir(sh).join("debug"))
}

/// Fills `folder` with the files of `commit`. They are dated now, so that cargo never takes an
/// earlier build for theirs.
pub fn export(sh: &Shell, commit: &str, folder: &Path) -> Result<()> {
    let archive = cmd!(sh, "git archive {commit}").quiet().output()?.stdout;
    sh.remove_path(folder)?;
    sh.create_dir(folder)?;
    Ok(cmd!(sh, "tar -x -m -C {folder}").stdin(archive).quiet().run()?)
}

/// The blocks of code in `language` on a page of the manual.
pub fn examples(sh: &Shell, page: &str, language: &str) -> Result<Vec<String>> {
    let (text, fence) = (sh.read_file(root().join(page))?, format!("```{language}\n"));
    Ok(text.split(&fence).skip(1).filter_map(|it| it.split("```").next()).map(Into::into).collect())
}

pub fn first_example(sh: &Shell, page: &str, language: &str) -> Result<String> {
    let first = examples(sh, page, language)?.into_iter().next();
    first.with_context(|| format!("{page} has no {language}"))
}
