//! The `--completions` flag of both binaries.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

#[derive(Clone, Debug, clap::Args)]
pub struct Completions {
    /// Print a completion script for this shell, and exit
    #[arg(long, value_name = "SHELL", help_heading = None::<&str>)]
    completions: Option<Shell>,
}

impl Completions {
    /// `None` if none were asked for.
    pub fn print<C: CommandFactory>(&self) -> Option<io::Result<()>> {
        let (mut command, mut script) = (C::command(), Vec::new());
        let name = command.get_name().to_owned();
        // Written straight out, a closed pipe would be a panic.
        clap_complete::generate(self.completions?, &mut command, name, &mut script);
        Some(io::stdout().write_all(&script))
    }
}
