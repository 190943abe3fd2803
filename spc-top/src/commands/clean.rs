//! `spc-top clean`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use spc_layout::directory::{self, Owner};

use super::values;
use crate::{output, text};

#[derive(clap::Args)]
pub struct Args {
    /// Only ranks that have been gone this long, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    older_than: Option<Duration>,
    /// Every user's files, as root in an epilog
    #[arg(long)]
    all_users: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let owner = if args.all_users { Owner::Anyone } else { Owner::Me };
    let swept =
        directory::sweep(&directory::default_dir(), owner, args.older_than.unwrap_or_default())
            .context("cannot look for ranks")?;
    output::warn(swept.warnings);
    let mut removed = format!("the files of {}", text::counted(swept.ranks, "rank"));
    if swept.leftovers > 0 {
        removed += &format!(" and {}", text::counted(swept.leftovers, "stray file"));
    }
    output::write(None, |out| writeln!(out, "Removed {removed}."))?;
    Ok(ExitCode::SUCCESS)
}
