//! The project's tasks: `cargo xtask --help`.

mod arm;
mod bevy;
mod c;
mod colyseus;
mod compat;
mod cross;
mod csharp;
mod digests;
mod firmware;
mod fuzz;
mod install;
mod java;
mod js;
mod openapi;
mod python;
mod suites;
mod tools;
mod workspace;

use std::env;
use std::path::{PathBuf, absolute};
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

use suites::Suite;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run the Rust tests, or other suites
    Test {
        #[arg(value_name = "SUITE", default_value = "rust")]
        suites: Vec<Suite>,
        /// Run every suite. Most need other tools, and fetch what they can into target/
        #[arg(long, conflicts_with = "suites")]
        all: bool,
    },
    /// Check formatting, lints and docs
    Lint,
    /// Run the benchmarks. `bench --help` lists the loads; bevy, colyseus, csharp, java and python time a binding
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check the Rust API, the C header and the OpenAPI document against an earlier commit
    Compat {
        #[arg(value_name = "REV")]
        revision: String,
    },
    /// Fuzz one reader, or each in turn
    Fuzz {
        #[arg(value_parser = fuzz::TARGETS)]
        target: Option<String>,
        /// For each target
        #[arg(long, default_value_t = 60)]
        seconds: u32,
    },
    /// Install the binaries and use the library from outside, by git URL and from packages
    Install,
    /// Install the C library and its header, for pkg-config and CMake
    InstallC {
        #[arg(long, value_name = "DIR", default_value = "/usr/local")]
        prefix: PathBuf,
    },
    /// Build the npm package in bindings/js
    Js,
    /// Serve the example game, in which each browser tab is a player
    Play,
    /// Build the NuGet package into target/nuget
    Csharp,
    /// Build the Python package into target/wheels
    Python,
    /// Build the Java package into target/java
    Java,
    /// Generate the C header, the bindings' declarations, docs/openapi.json and the recipes' JSON
    Generate,
    /// Draw docs/live-view.svg from the real live view
    Picture,
}

fn main() -> ExitCode {
    let result = if env::var_os("CARGO_MANIFEST_DIR").is_some() {
        restart_without_package_variables()
    } else {
        run().map(|()| ExitCode::SUCCESS)
    };
    result.inspect_err(|error| eprintln!("error: {error:#}")).unwrap_or(ExitCode::FAILURE)
}

/// `cargo run` describes xtask in variables that some build scripts watch. Passed on, they would
/// make each build by xtask redo the last one by hand, and the other way round.
fn restart_without_package_variables() -> Result<ExitCode> {
    let mut xtask = Command::new(env::current_exe()?);
    for (key, _) in env::vars_os() {
        let name = key.to_string_lossy();
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            xtask.env_remove(&key);
        }
    }
    let code = xtask.args(env::args_os().skip(1)).status()?.code();
    Ok(code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn run() -> Result<()> {
    let (task, sh) = (Task::parse(), Shell::new()?);
    sh.change_dir(workspace::root());
    match task {
        Task::Bench { arguments } => bench(&sh, &arguments),
        Task::Test { all: true, .. } => suites::run_all(&sh),
        Task::Test { suites, .. } => suites::run(&sh, &suites),
        Task::Lint => suites::run(&sh, &[Suite::Lint]),
        Task::Csharp => csharp::pack(&sh).map(drop),
        Task::Python => python::pack(&sh).map(drop),
        Task::Java => java::pack(&sh).map(drop),
        Task::Js => js::build(&sh),
        Task::Play => js::play(&sh),
        Task::Compat { revision } => compat::check(&sh, &revision),
        Task::Fuzz { target, seconds } => fuzz::run(&sh, target.as_deref(), seconds),
        Task::Install => install::check(&sh),
        Task::InstallC { prefix } => c::install(&sh, &absolute(prefix)?),
        Task::Generate => {
            cmd!(sh, "cargo run --quiet -p aoi-generate").run()?;
            cmd!(sh, "cargo run -p aoi-tests --example openapi -- docs/openapi.json").run()?;
            Ok(cmd!(sh, "cargo run -p aoi-recipes --example recipes").run()?)
        }
        Task::Picture => {
            Ok(cmd!(sh, "cargo run -p aoi-tests --example picture -- docs/live-view.svg").run()?)
        }
    }
}

fn bench(sh: &Shell, arguments: &[String]) -> Result<()> {
    match arguments {
        [name] if name == "bevy" => return bevy::bench(sh),
        [name] if name == "colyseus" => return colyseus::bench(sh),
        [name] if name == "csharp" => return csharp::bench(sh),
        [name] if name == "java" => return java::bench(sh),
        [name] if name == "python" => return python::bench(sh),
        _ if arguments.iter().any(|load| load == "cluster" || load == "listeners") => {
            sh.set_var("NATS_SERVER", tools::nats_server(sh)?);
        }
        _ => {}
    }
    // Paths among the arguments start from where the user is.
    let (manifest, here) = (workspace::root().join("Cargo.toml"), env::current_dir()?);
    let run = || {
        let _here = sh.push_dir(&here);
        Ok(cmd!(
            sh,
            "cargo run --release --manifest-path {manifest} -p aoi-bench -- {arguments...}"
        )
        .run()?)
    };
    if !arguments.iter().any(|load| load == "players") {
        return run();
    }
    colyseus::in_project(sh, || {
        sh.set_var("AOI_BENCH_COLYSEUS", sh.current_dir().join("walkers.js"));
        run()
    })
}
