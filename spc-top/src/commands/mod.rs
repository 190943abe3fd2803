//! The command line. Each command is a module with its `Args` and its `run`.

mod dashboard;
mod ls;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// top for MPI jobs. With no command, shows the dashboard.
#[derive(Parser)]
#[command(name = "spc-top", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    dashboard: dashboard::Args,
}

#[derive(Subcommand)]
enum Command {
    /// List jobs
    Ls(ls::Args),
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            None => dashboard::run(self.dashboard),
            Some(Command::Ls(args)) => ls::run(args),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_options_do_not_contradict_each_other() {
        super::Cli::command().debug_assert();
    }
}
