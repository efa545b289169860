//! The Python package. Its tests, examples and benchmark run outside the checkout, on the built wheel.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::digests;
use crate::tools::python_packages;
use crate::workspace::{examples, root, target_dir};

const BINDING: &str = "bindings/python";
/// What the tests, the linters, the benchmark and the manual's plot need.
const TOOLS: [&str; 8] = [
    "numpy>=2,<3",
    "pandas>=2.2,<4",
    "polars>=1,<3",
    "scipy>=1.13,<2",
    "matplotlib>=3.9,<4",
    "pytest>=8,<10",
    "ruff==0.17.*",
    "mypy==2.5.*",
];

/// Builds the wheel, which suits every Python from 3.11 on, and gives its path.
pub fn pack(sh: &Shell) -> Result<PathBuf> {
    let maturin = python_packages(sh, "maturin", &["maturin>=1.9,<2"])?.join("bin/maturin");
    let folder = target_dir(sh).join("wheels");
    sh.remove_path(&folder)?;
    cmd!(sh, "{maturin} build --release --manifest-path {BINDING}/Cargo.toml --out {folder}")
        .run()?;
    sh.read_dir(folder)?.pop().context("maturin built no wheel")
}

/// Runs `work` with a Python that has the wheel and the tools, in a new folder.
fn installed(sh: &Shell, work: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let python = python_packages(sh, "python-tools", &TOOLS)?.join("bin/python");
    let (wheel, scratch) = (pack(sh)?, sh.create_temp_dir()?);
    let packages = scratch.path().join("packages");
    cmd!(sh, "{python} -m pip install --quiet --disable-pip-version-check --no-deps --target {packages} {wheel}").run()?;
    let _path = sh.push_env("PYTHONPATH", packages);
    let _tidy = sh.push_env("PYTHONDONTWRITEBYTECODE", "1");
    let _inside = sh.push_dir(scratch.path());
    work(&python)
}

pub fn test(sh: &Shell) -> Result<()> {
    let binding = &root().join(BINDING);
    installed(sh, |python| {
        let all = &[BINDING, "aoi-server/examples", "tests/openapi"].map(|it| root().join(it));
        let settings = binding.join("pyproject.toml");
        cmd!(sh, "{python} -m ruff check --no-cache --config {settings} {all...}").run()?;
        cmd!(sh, "{python} -m ruff format --no-cache --check --config {settings} {all...}")
            .run()?;
        cmd!(sh, "{python} -m mypy --config-file {settings} {binding}/src").run()?;
        cmd!(sh, "{python} -m pytest -q -W error -p no:cacheprovider {binding}/tests").run()?;
        digests::check(sh, "Python", &cmd!(sh, "{python} {binding}/tests/scenes.py").read()?)?;

        // The page's last example reads real tracks, for which two walkers stand in here.
        let walkers =
            (0..9).map(|it| format!("{it}0.0\t1.0\t{it}.0\t0.0\n{it}0.0\t2.0\t4.0\t1.0\n"));
        sh.write_file("crowds_zara01.txt", String::from_iter(walkers))?;
        sh.write_file("page.py", examples(sh, "docs/python.md", "python")?.concat())?;
        let printed = cmd!(sh, "{python} page.py").read()?;
        ensure!(printed == "[[1 2]]\n[[1 2]]", "the manual's program printed {printed}");
        ensure!(sh.path_exists("contacts.png"), "the manual's program drew no plot");
        Ok(())
    })
}

pub fn bench(sh: &Shell) -> Result<()> {
    let script = root().join(BINDING).join("bench/bench.py");
    installed(sh, |python| Ok(cmd!(sh, "{python} {script}").run()?))
}
