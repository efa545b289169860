//! Finding the tools that a suite needs, and saying how to install one that cannot be had.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};
use std::process::Child;

use anyhow::{Context, Result};
use xshell::{PushEnv, Shell, cmd};

use crate::workspace::target_dir;

/// The words of an error for a tool that could not be had.
pub fn missing(tool: &str, install: &str) -> String {
    format!("it needs {tool}, which `{install}` installs")
}

fn apt_install(package: &str) -> String {
    format!("sudo apt-get install {package}")
}

/// Ends a process however its suite ends.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn has(sh: &Shell, program: &str) -> bool {
    cmd!(sh, "{program} --version").quiet().ignore_stdout().ignore_stderr().run().is_ok()
}

/// Fails unless `program`, which is in this Debian package, is on the PATH.
pub fn require(sh: &Shell, program: &str, package: &str) -> Result<()> {
    // It is enough that it starts, since not every program knows the flag.
    let start = cmd!(sh, "{program} --version").quiet().ignore_status().output();
    start.map(drop).with_context(|| missing(program, &apt_install(package)))
}

/// A folder under `target/` that `fetch` fills the first time. If that fails, the user is told to
/// run `install`.
pub fn fetched(
    sh: &Shell,
    name: &str,
    install: &str,
    fetch: impl FnOnce(&PathBuf) -> Result<()>,
) -> Result<PathBuf> {
    let folder = sh.create_dir(target_dir(sh).join("tools"))?.join(name);
    if !folder.join(".complete").exists() {
        sh.remove_path(&folder)?;
        fetch(&folder).with_context(|| missing(name, install))?;
        sh.write_file(folder.join(".complete"), "")?;
    }
    Ok(folder)
}

/// Where a Debian package is unpacked, with those that it lacks. Installing it would need root, and
/// could start a service or replace other packages.
pub fn unpack_debian(sh: &Shell, name: &str) -> Result<PathBuf> {
    fetched(sh, name, &apt_install(name), |folder| {
        let plan =
            cmd!(sh, "apt-get install -s --reinstall --no-install-recommends {name}").read()?;
        let packages =
            plan.lines().filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next());
        let downloads = sh.create_temp_dir()?;
        let (_inside, _) = (sh.push_dir(downloads.path()), sh.create_dir(folder)?);
        cmd!(sh, "apt-get download -qq {packages...}").run()?;
        let unpack = |package| Ok(cmd!(sh, "dpkg -x {package} {folder}").quiet().run()?);
        sh.read_dir(".")?.into_iter().try_for_each(unpack)
    })
}

/// The system's program of that name, or else the one at `path` in a Debian package.
pub fn debian_program(sh: &Shell, package: &str, path: &str) -> Result<PathBuf> {
    let name = path.rsplit('/').next().unwrap_or(path);
    if has(sh, name) {
        return Ok(name.into());
    }
    // A script, so that only this program is given the libraries that came with it.
    let launcher = unpack_debian(sh, package)?.join("launch").join(name);
    let libraries = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let script = format!(
        r#"#!/bin/sh
root="$(dirname "$0")/.."
export LD_LIBRARY_PATH="$root/usr/{libraries}:$root/{libraries}:$root/usr/{libraries}/pulseaudio"
exec "$root/{path}" "$@"
"#
    );
    sh.write_file(&launcher, script)?;
    cmd!(sh, "chmod +x {launcher}").quiet().run()?;
    Ok(launcher)
}

/// The system's program of that name if its version is `major` or later, or else the one at `path`
/// in conda-forge's package.
pub fn conda_program(sh: &Shell, package: &str, major: u32, path: &str) -> Result<PathBuf> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let version = cmd!(sh, "{name} --version").quiet().ignore_stderr().read().unwrap_or_default();
    let first_number =
        version.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse().ok());
    if first_number >= Some(major) {
        return Ok(name.into());
    }
    let wanted = format!("{package}={major}");
    let create = |folder: &PathBuf| {
        Ok(cmd!(sh, "micromamba create -qy -p {folder} -c conda-forge {wanted}").run()?)
    };
    let install = format!("conda install -c conda-forge {wanted}");
    Ok(fetched(sh, &format!("{package}-{major}"), &install, create)?.join(path))
}

/// Puts a program's folder first on the PATH, unless it was found there.
pub fn push_path<'a>(sh: &'a Shell, program: &Path) -> Result<PushEnv<'a>> {
    let path = sh.var_os("PATH").unwrap_or_default();
    let folder = program.parent().filter(|folder| folder.is_absolute()).map(Path::to_owned);
    Ok(sh.push_env("PATH", join_paths(folder.into_iter().chain(split_paths(&path)))?))
}

/// Debian 12's own is 2.9, on which no test of replicas can run. Debian 13's runs there too, and is
/// fetched with a source list of its own, which leaves the system's as it is.
pub fn nats_server(sh: &Shell) -> Result<PathBuf> {
    if let Some(path) = sh.var_os("NATS_SERVER") {
        return Ok(path.into());
    }
    let version = cmd!(sh, "nats-server --version").quiet().ignore_stderr().read();
    if version.is_ok_and(|version| !version.contains("v2.9.")) {
        return Ok("nats-server".into());
    }
    let install = "go install github.com/nats-io/nats-server/v2@latest";
    let folder = fetched(sh, "nats-server-2.10", install, |folder| {
        let mirrors =
            cmd!(sh, "apt-get indextargets --format $(REPO_URI) 'Label: Debian'").read()?;
        let mirror = mirrors.lines().next().context("apt knows no mirror of Debian")?;
        let scratch = sh.create_temp_dir()?;
        let _inside = sh.push_dir(scratch.path());
        let keys = "/usr/share/keyrings/debian-archive-keyring.gpg";
        sh.write_file("sources.list", format!("deb [signed-by={keys}] {mirror} trixie main"))?;
        sh.create_dir("lists/partial")?;
        let places = [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("Cache", "."),
        ];
        let own = &places
            .map(|(key, name)| format!("-oDir::{key}={}", scratch.path().join(name).display()));
        cmd!(sh, "apt-get -qq {own...} update").run()?;
        cmd!(sh, "apt-get -qq {own...} download nats-server").run()?;
        let files = sh.read_dir(".")?.into_iter();
        let package = files.filter(|file| file.extension().is_some_and(|it| it == "deb"));
        Ok(cmd!(sh, "dpkg -x {package...} {folder}").run()?)
    })?;
    Ok(folder.join("usr/sbin/nats-server"))
}

/// A virtual environment of Python with these packages, which are written as pip takes them.
pub fn python_packages(sh: &Shell, name: &str, packages: &[&str]) -> Result<PathBuf> {
    // Debian's Python can make no such environment by itself.
    let can_make_one = cmd!(sh, "python3 -c 'import ensurepip'").quiet().ignore_stderr().run();
    can_make_one.with_context(|| missing("Python with venv", &apt_install("python3-venv")))?;
    let folder = target_dir(sh).join("tools").join(name);
    let install = format!("{}/bin/pip install '{}'", folder.display(), packages.join("' '"));
    fetched(sh, name, &install, |folder| {
        cmd!(sh, "python3 -m venv {folder}").run()?;
        Ok(cmd!(sh, "{folder}/bin/pip install --quiet {packages...}").run()?)
    })
}

/// A cargo subcommand's program: the system's, or else one built under `target/`.
pub fn cargo_tool(sh: &Shell, name: &str) -> Result<PathBuf> {
    if has(sh, name) {
        return Ok(name.into());
    }
    let build = |folder: &PathBuf| {
        let _debug = sh.push_env("CARGO_PROFILE_DEV_DEBUG", "false");
        // conda-forge has some ready built, which saves minutes.
        let prebuilt = cmd!(sh, "micromamba create -qy -p {folder} -c conda-forge {name}")
            .ignore_stdout()
            .ignore_stderr()
            .run();
        Ok(prebuilt
            .or_else(|_| cmd!(sh, "cargo install --locked --debug --root {folder} {name}").run())?)
    };
    Ok(fetched(sh, name, &format!("cargo install --locked {name}"), build)?.join("bin").join(name))
}
