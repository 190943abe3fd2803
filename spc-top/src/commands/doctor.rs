//! `spc-top doctor`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::values;
use crate::doctor::{Finding, Grade, library, mpi, node, self_test};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The MPI library to test [default: the one that belongs to the launcher]
    #[arg(long, value_name = "FILE")]
    libmpi: Option<PathBuf>,
    /// How long to wait for the self-test
    #[arg(long, default_value = "60s", value_name = "DURATION", value_parser = values::interval)]
    timeout: Duration,
    /// The launcher and its options, without -n [default: mpiexec, else mpirun]
    #[arg(trailing_var_arg = true)]
    launcher: Vec<OsString>,
}

/// For the steps before the self-test. Loading MPI from a cold network file system is slow.
const STEP_LIMIT: Duration = Duration::from_secs(30);

pub fn run(args: Args) -> Result<ExitCode> {
    let mut grades = Vec::new();
    let mut show = |check, finding: Finding| {
        grades.push(finding.grade);
        output::write(None, |out| finding.write(check, out)).map(|()| finding.grade)
    };
    let has_library = show("library", library::check(STEP_LIMIT))? != Grade::Failure;
    show("directory", node::directory())?;
    show("clock", node::clock())?;
    show("perf", node::events())?;
    let (mpi, finding) = match mpi::find(args.launcher, args.libmpi, STEP_LIMIT) {
        Ok((mpi, finding)) => (Some(mpi), finding),
        Err(finding) => (None, finding),
    };
    show("mpi", finding)?;
    let finding = match mpi {
        Some(mpi) if has_library => self_test::check(&mpi, args.timeout),
        Some(_) => Finding::not_run("it needs the library"),
        None => Finding::not_run("it needs an MPI"),
    };
    show("self-test", finding)?;
    Ok(if grades.contains(&Grade::Failure) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
