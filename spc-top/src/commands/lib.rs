//! `spc-top lib`

use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;

use crate::launch::library;
use crate::output;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    let line = [library::path()?.as_os_str().as_bytes(), b"\n"].concat();
    output::write(None, |out| out.write_all(&line))?;
    Ok(ExitCode::SUCCESS)
}
