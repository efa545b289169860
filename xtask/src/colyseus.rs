//! The Colyseus adapter. Its programs run as a user's would: outside the checkout, on the tarball.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::js::{self, PACKAGE};
use crate::tools::{conda_program, push_path};
use crate::workspace::{first_example, root};

const PROGRAMS: &str = "bindings/colyseus";

/// Runs `work` in a new project that has the programs and their packages, with Node 22 or later.
pub fn in_project(sh: &Shell, work: impl FnOnce() -> Result<()>) -> Result<()> {
    js::build(sh)?;
    let _node = push_path(sh, &conda_program(sh, "nodejs", 22, "bin/node")?)?;

    let project = sh.create_temp_dir()?;
    for file in ["package.json", "room.test.js", "example.js", "bench.js", "walkers.js"] {
        sh.copy_file(format!("{PROGRAMS}/{file}"), project.path())?;
    }
    let (_inside, package) = (sh.push_dir(project.path()), root().join(PACKAGE));
    let tarball = cmd!(sh, "npm pack --silent {package}").read()?;
    cmd!(sh, "npm install --no-audit --no-fund aoi-engine@file:{tarball}")
        .run()
        .context("it needs packages from npm's registry")?;
    work()
}

pub fn test(sh: &Shell) -> Result<()> {
    let manual = first_example(sh, "docs/colyseus.md", "ts")?;
    let package = root().join(PACKAGE);
    let tools = package.join("node_modules/.bin");
    in_project(sh, || {
        cmd!(sh, "{tools}/prettier --config {package}/.prettierrc --check *.js").run()?;
        cmd!(sh, "{tools}/eslint --config {package}/eslint.config.js --max-warnings 0 .").run()?;
        cmd!(sh, "npm test").run()?;
        let printed = cmd!(sh, "node example.js").read()?;
        ensure!(printed.contains("At x = 1200 the client has 0 of"), "it printed {printed}");
        sh.write_file("manual.ts", manual)?;
        cmd!(sh, "{tools}/tsc --strict --skipLibCheck --module nodenext manual.ts").run()?;
        Ok(cmd!(sh, "node manual.js").run()?)
    })
}

pub fn bench(sh: &Shell) -> Result<()> {
    in_project(sh, || Ok(cmd!(sh, "node bench.js").run()?))
}
