//! `spc-top report`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::export::text::Length;
use crate::source::SourceArgs;
use crate::{export, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// How to write it
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write to this file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// In text, show every row, not the top of each table
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut source = args.source.open()?;
    let jobs = source.reported();
    output::warn(source.take_warnings());
    let (jobs, path) = (jobs?, args.output.as_deref());
    match args.format {
        Format::Text => {
            let length = if args.all { Length::Full } else { Length::Screen };
            output::write(path, |out| export::text::write(&jobs, length, out))?;
        }
        Format::Json => output::write(path, |out| export::json::write(&jobs, out))?,
    }
    Ok(ExitCode::SUCCESS)
}
