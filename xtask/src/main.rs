//! The project's tasks: `cargo xtask --help`.

mod bindings;
mod compat;
mod cross;
mod firmware;
mod fuzz;
mod install;
mod openapi;
mod suites;
mod tools;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

use suites::Suite;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run one suite of tests, or all of them
    Test { suite: Option<Suite> },
    /// Check formatting, lints and docs
    Lint,
    /// Run the benchmarks; `bench --help` lists the loads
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
    /// Build the npm package in bindings/js
    Js,
    /// Generate the C header and docs/openapi.json
    Generate,
    /// Draw docs/live-view.svg from the real live view
    Picture,
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let (task, sh) = (Task::parse(), Shell::new()?);
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace");
    let manifest = root.join("Cargo.toml");
    if let Task::Bench { arguments } = task {
        if arguments.iter().any(|load| load == "cluster") {
            let _root = sh.push_dir(root);
            sh.set_var("NATS_SERVER", suites::nats_server(&sh)?);
        }
        return Ok(cmd!(
            sh,
            "cargo run --release --manifest-path {manifest} -p aoi-bench -- {arguments...}"
        )
        .run()?);
    }
    sh.change_dir(root);
    match task {
        Task::Test { suite } => suites::run(&sh, suite),
        Task::Lint => suites::run(&sh, Some(Suite::Lint)),
        Task::Js => bindings::build_js(&sh),
        Task::Compat { revision } => compat::check(&sh, &revision),
        Task::Fuzz { target, seconds } => fuzz::run(&sh, target.as_deref(), seconds),
        Task::Install => install::check(&sh),
        Task::Generate => {
            sh.write_file(bindings::HEADER, bindings::header(&sh)?)?;
            Ok(cmd!(sh, "cargo run -p aoi-tests --example openapi -- docs/openapi.json").run()?)
        }
        _ => Ok(cmd!(sh, "cargo run -p aoi-tests --example picture -- docs/live-view.svg").run()?),
    }
}
