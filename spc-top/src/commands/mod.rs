//! The command line. Each command is a module with its `Args` and its `run`.

mod agent;
mod clean;
mod dashboard;
mod diff;
mod doctor;
mod get;
mod lib;
mod ls;
mod manuals;
mod probe;
mod record;
mod report;
mod run;
mod serve;
mod trace;
mod values;
mod why;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::source::SourceArgs;
use crate::text;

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
    /// Print the path of libspc.so, for LD_PRELOAD
    Lib(lib::Args),
    /// List jobs
    Ls(ls::Args),
    /// Print one counter's value; timers are in seconds
    Get(get::Args),
    /// Record snapshots in a file
    Record(record::Args),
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
    /// Report on a job, also while it runs
    Report(report::Args),
    /// Say whether a job is stuck, and on whom
    Why(why::Args),
    /// Compare two runs
    Diff(diff::Args),
    /// Export the timeline of a run with SPC_TRACE=1
    Trace(trace::Args),
    /// Serve this node's jobs to Prometheus
    Serve(serve::Args),
}

pub fn run() -> Result<ExitCode> {
    let word = std::env::args_os().nth(1).unwrap_or_default().to_string_lossy().into_owned();
    if let Some(meant) = mistyped_command(&word) {
        let message = format!(
            "{word} is no command, file or job's tag; did you mean `spc-top {meant}`?\n\
             To wait for a job with that tag, use `spc-top -- {word}`.\n"
        );
        clap::Error::raw(ErrorKind::InvalidSubcommand, message).exit();
    }
    Cli::parse().run()
}

/// A first word that is no command is the dashboard's source, which would wait for such a tag.
fn mistyped_command(word: &str) -> Option<String> {
    // `run1` is a tag.
    if !word.bytes().all(|byte| byte.is_ascii_alphabetic()) || Command::has_subcommand(word) {
        return None;
    }
    let cli = Cli::command();
    let public = cli.get_subcommands().filter(|command| !command.is_hide_set());
    let names = public.map(clap::Command::get_name).chain(["help"]);
    let meant = text::nearest(&word.to_ascii_lowercase(), names, ToString::to_string)?;
    let is_tag = || {
        let jobs = SourceArgs::named(word).open_without_symbols().and_then(|mut it| it.jobs());
        jobs.is_ok_and(|jobs| !jobs.is_empty())
    };
    (meant != word && !Path::new(word).exists() && !is_tag()).then(|| meant.into())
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
