//! `spc-top report`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use spc_layout::snapshot::Snapshot;

use super::spare_recording;
use crate::export::prometheus;
use crate::export::text::Length;
use crate::source::{Depth, Source, SourceArgs};
use crate::{export, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// How to write it [default: by the extension of FILE, else text]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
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
    /// One tidy table, with a row for each value
    Csv,
    /// One page with charts, which needs no network
    Html,
    /// Loupe's datasets in FILE, and their symbols beside it with the extension .sym
    Hdf5,
    /// For the textfile collector. With no source it covers every job, and there may be none
    Prometheus,
}

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Self::Json,
            "csv" => Self::Csv,
            "html" | "htm" => Self::Html,
            "h5" | "hdf5" => Self::Hdf5,
            "prom" => Self::Prometheus,
            _ => return None,
        })
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let path = args.output.as_deref();
    path.map(spare_recording).transpose()?;
    let format = args.format.or_else(|| Format::of_file(path?)).unwrap_or(Format::Text);
    let is_metrics = matches!(format, Format::Prometheus);
    let mut source =
        if is_metrics { args.source.open_to(Depth::Tables)? } else { args.source.open()? };
    // A failure on an idle node would leave the textfile collector with the last job for ever.
    let read = |source: &mut Source| match args.source.source {
        None if is_metrics => source.jobs().and_then(|jobs| source.check_nodes().map(|()| jobs)),
        _ if matches!(format, Format::Hdf5) => source.selected().map(|job| vec![job]),
        _ => source.reported(),
    };
    let jobs = read(&mut source);
    output::warn(source.take_warnings());
    let jobs = jobs?;
    match format {
        Format::Text => {
            let length = if args.all { Length::Full } else { Length::Screen };
            output::write(path, |out| export::text::write(&jobs, length, out))?;
        }
        Format::Json => output::write(path, |out| export::json::write(&jobs, out))?,
        Format::Csv => output::write(path, |out| export::csv::write(&jobs, out))?,
        Format::Html => {
            let jobs = jobs.into_iter().map(|job| {
                let timeline = export::html::Timeline::of(&job, source.history());
                // The totals are worth having without the history.
                (job, timeline.inspect_err(|error| output::warn([error])).unwrap_or_default())
            });
            let jobs: Vec<_> = jobs.collect();
            output::write(path, |out| export::html::write(&jobs, out))?;
        }
        Format::Hdf5 => write_hdf5(&jobs[0], path)?,
        Format::Prometheus => {
            let jobs =
                prometheus::diagnosed(jobs, source.is_live().then_some(|| read(&mut source)))?;
            let (page, _) = prometheus::Exporter::new(args.per_rank, usize::MAX).page(&jobs);
            output::write(path, |out| page.write(out))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn write_hdf5(job: &Snapshot, path: Option<&Path>) -> Result<()> {
    let is_file = |path: &&Path| *path != Path::new("-") && (path.is_file() || !path.exists());
    let path = path.filter(is_file).context("HDF5 is two files, so it needs -o NAME.h5")?;
    let symbols = path.with_extension("sym");
    ensure!(symbols != path, "{} is the name of the symbol file; try NAME.h5", path.display());
    spare_recording(&symbols)?;
    let files = export::hdf5::files(job)?;
    // Nested, so that neither takes its place before both are written.
    output::replace(path, |file| {
        file.as_file_mut().write_all(&files.hdf5)?;
        output::write(Some(&symbols), |out| out.write_all(files.symbols.as_bytes()))
    })
}
