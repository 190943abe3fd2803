//! `spc-top report`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::export::prometheus;
use crate::export::text::Length;
use crate::source::{Source, SourceArgs};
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
    /// For Prometheus, give each rank its own series
    #[arg(long)]
    per_rank: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For the textfile collector. With no source it covers every job, and there may be none
    Prometheus,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let is_metrics = matches!(args.format, Format::Prometheus);
    let mut source =
        if is_metrics { args.source.open_without_symbols()? } else { args.source.open()? };
    // A failure on an idle node would leave the textfile collector with the last job for ever.
    let read = |source: &mut Source| match args.source.source {
        None if is_metrics => source.jobs().and_then(|jobs| source.check_nodes().map(|()| jobs)),
        _ => source.reported(),
    };
    let jobs = read(&mut source);
    output::warn(source.take_warnings());
    let (jobs, path) = (jobs?, args.output.as_deref());
    match args.format {
        Format::Text => {
            let length = if args.all { Length::Full } else { Length::Screen };
            output::write(path, |out| export::text::write(&jobs, length, out))?;
        }
        Format::Json => output::write(path, |out| export::json::write(&jobs, out))?,
        Format::Prometheus => {
            let jobs =
                prometheus::diagnosed(jobs, source.is_live().then_some(|| read(&mut source)))?;
            let (page, _) = prometheus::Exporter::new(args.per_rank, usize::MAX).page(&jobs);
            output::write(path, |out| page.write(out))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
