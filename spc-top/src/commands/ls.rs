//! `spc-top ls`

use std::process::ExitCode;

use anyhow::Result;

use crate::output;
use crate::source::SourceArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let jobs = args.source.open()?.jobs()?;
    output::write(None, |out| {
        jobs.iter().try_for_each(|job| writeln!(out, "{}", job.identity().tag))
    })?;
    Ok(ExitCode::SUCCESS)
}
