//! A real server's OpenAPI document, under schemathesis and a generator of clients.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::tools::{Running, python_packages};
use crate::workspace::build_binaries;

pub fn test(sh: &Shell) -> Result<()> {
    let python = python_packages(sh, "schemathesis", &["schemathesis>=4,<5"])?;
    let mut server = Command::new(build_binaries(sh)?.join("aoi-server"));
    server
        .arg(sh.current_dir().join("tests/openapi/arena.toml"))
        .args(["--listen=127.0.0.1:0", "--log=error"]);
    let mut server = Running(server.stdout(Stdio::piped()).spawn()?);
    let line = BufReader::new(server.0.stdout.take().context("no pipe")?)
        .lines()
        .next()
        .context("the server did not start")??;
    let (url, config) = (
        line.trim_start_matches("listening on "),
        sh.current_dir().join("tests/openapi/schemathesis.toml"),
    );

    let tests = sh.current_dir().join("tests/openapi");
    let generator =
        python_packages(sh, "openapi-python-client", &["openapi-python-client~=0.29.1"])?;

    // Both leave files in the folder where they run.
    let scratch = sh.create_temp_dir()?;
    let _inside = sh.push_dir(scratch.path());
    let _folders = sh.push_env("PYTHONPATH", std::env::join_paths([&tests, scratch.path()])?);
    let _tidy = sh.push_env("PYTHONDONTWRITEBYTECODE", "1");

    sh.write_file("config.yml", "post_hooks: []")?;
    cmd!(sh, "{generator}/bin/openapi-python-client generate --url {url}/openapi.json --config config.yml --meta none --output-path aoi_client --fail-on-warning").run()?;
    cmd!(sh, "{generator}/bin/python {tests}/client.py {url}").run()?;

    let fuzz = cmd!(sh, "{python}/bin/schemathesis --config-file {config} run {url}/openapi.json");
    Ok(fuzz.env("SCHEMATHESIS_HOOKS", "hooks").run()?)
}
