//! `spc-top probe`, which `doctor` starts.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::doctor::probe;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Fail unless libspc.so is preloaded
    Preloaded,
    /// Print an MPI library's version and path
    Version { library: PathBuf },
    /// Be a rank of the self-test
    Exchange { library: PathBuf },
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.task {
        Task::Preloaded => probe::preloaded()?,
        Task::Version { library } => {
            let version = probe::version(&library)?;
            output::write(None, |out| writeln!(out, "{version}"))?;
        }
        Task::Exchange { library } => probe::exchange(&library)?,
    }
    Ok(ExitCode::SUCCESS)
}
