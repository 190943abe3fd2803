//! The command line. Each command is a module with its `Args` and its `run`.

mod agent;
mod clean;
mod dashboard;
mod diff;
mod doctor;
#[cfg(feature = "fuzz")]
mod fuzz;
mod get;
mod lib;
mod ls;
mod manuals;
mod probe;
mod record;
mod report;
mod run;
mod serve;
mod slips;
mod trace;
mod values;
mod why;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::store;

/// top for MPI jobs. With no command, shows the dashboard.
#[derive(Parser)]
#[command(name = "spc-top", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    dashboard: dashboard::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Run a command with the library preloaded, and save its results
    Run(run::Args),
    /// Say whether a job is stuck, and on whom
    Why(why::Args),
    /// Report on a job, also while it runs
    Report(report::Args),
    /// Compare two runs
    Diff(diff::Args),
    /// Export the timeline of a run with SPC_TRACE=1
    Trace(trace::Args),
    /// List jobs
    Ls(ls::Args),
    /// Print one counter's value; timers are in seconds
    Get(get::Args),
    /// Record snapshots in a file
    Record(record::Args),
    /// Serve this node's jobs to Prometheus
    Serve(serve::Args),
    /// Print the path of libspc.so, for LD_PRELOAD
    Lib(lib::Args),
    /// Remove the files of ranks that are gone
    Clean(clean::Args),
    /// Check this machine's set-up, and say how to mend it
    Doctor(doctor::Args),
    #[command(hide = true)]
    Probe(probe::Args),
    #[command(hide = true)]
    Manuals(manuals::Args),
    #[command(hide = true)]
    Agent(agent::Args),
    #[cfg(feature = "fuzz")]
    #[command(hide = true)]
    Fuzz(fuzz::Args),
}

pub fn run() -> Result<ExitCode> {
    let (parsed, words) = (Cli::try_parse(), Vec::from_iter(std::env::args_os().skip(1)));
    let is_refused = parsed.as_ref().is_err_and(clap::Error::use_stderr);
    if let Some(slip) = slips::explain(&Cli::command(), &words, is_refused) {
        clap::Error::raw(ErrorKind::InvalidSubcommand, slip + "\n").exit();
    }
    parsed.unwrap_or_else(|error| error.exit()).run()
}

/// A report can be made again, and a recording cannot.
fn spare_recording(path: &Path) -> Result<()> {
    ensure!(
        !store::is_recording(path),
        "{} is a recording, and is not overwritten",
        path.display()
    );
    Ok(())
}

impl Cli {
    fn run(self) -> Result<ExitCode> {
        match self.command {
            None => dashboard::run(self.dashboard),
            Some(Command::Run(args)) => run::run(args),
            Some(Command::Lib(args)) => lib::run(args),
            Some(Command::Ls(args)) => ls::run(args),
            Some(Command::Get(args)) => get::run(args),
            Some(Command::Record(args)) => record::run(args),
            Some(Command::Clean(args)) => clean::run(args),
            Some(Command::Doctor(args)) => doctor::run(args),
            Some(Command::Probe(args)) => probe::run(args),
            Some(Command::Manuals(args)) => manuals::run(args),
            Some(Command::Agent(args)) => agent::run(args),
            #[cfg(feature = "fuzz")]
            Some(Command::Fuzz(args)) => fuzz::run(args),
            Some(Command::Report(args)) => report::run(args),
            Some(Command::Why(args)) => why::run(args),
            Some(Command::Diff(args)) => diff::run(args),
            Some(Command::Trace(args)) => trace::run(args),
            Some(Command::Serve(args)) => serve::run(args),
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
