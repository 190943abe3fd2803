//! `spc-top trace`

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use nix::unistd::{AccessFlags, access};

use crate::timeline::{Job, Reader, Survey, otf2, perfetto};
use crate::{output, text};

#[derive(clap::Args)]
pub struct Args {
    /// The results of a run with SPC_TRACE=1
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// How to write it
    #[arg(long, value_enum, ignore_case = true, default_value = "perfetto")]
    format: Format,
    /// For Perfetto a file; for OTF2 a new or empty directory
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Which of several launches to export, counting from 1 in the order of their starts
    #[arg(long, value_name = "N")]
    launch: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Perfetto,
    Otf2,
}

pub fn run(args: Args) -> Result<ExitCode> {
    super::spare_recording(&args.output)?;
    let (library, passes) = match args.format {
        Format::Perfetto => (None, perfetto::PASSES),
        Format::Otf2 => (Some(otf2::Library::load()?), otf2::PASSES),
    };
    let job = choose(&args)?;
    let bytes = job.files.iter().map(|file| file.event_bytes).fold(0, u64::saturating_add);
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left")?;
    let reader = Reader::new(ProgressBar::new(bytes.saturating_mul(1 + passes)).with_style(style));
    let survey = Survey::take(&job, &reader)?;
    let written = match &library {
        None => {
            output::write(Some(&args.output), |out| perfetto::write(&job, &survey, &reader, out))
        }
        Some(library) => fill_directory(&args.output, |directory| {
            otf2::write(library, (&job, &survey, &reader), directory)
        }),
    };
    output::warn(reader.finish());
    written?;
    output::warn(job.gaps());
    survey.notes.iter().for_each(output::note);
    let path = if library.is_some() { args.output.join(otf2::ANCHOR) } else { args.output };
    let events = text::counted(survey.events as usize, "event");
    let ranks = text::counted(job.ranks().count(), "rank");
    output::note(format_args!("wrote {events} of {ranks} to {}", path.display()));
    Ok(ExitCode::SUCCESS)
}

fn choose(args: &Args) -> Result<Job> {
    let mut warnings = Vec::new();
    let jobs = Job::all_in(&args.directory, &mut warnings);
    output::warn(warnings);
    let (jobs, directory) = (jobs?, args.directory.display());
    let count = jobs.len();
    ensure!(count > 0, "{directory} holds no timeline; run the job with SPC_TRACE=1");
    if count > 1 && args.launch.is_none() {
        output::warn([format!("this is the first of {count} launches; --launch picks another")]);
    }
    let index = args.launch.unwrap_or(1).checked_sub(1);
    let job = index.and_then(|index| jobs.into_iter().nth(index));
    job.with_context(|| format!("--launch must be from 1 to {count} for {directory}"))
}

/// The directory appears whole or not at all, and replaces none that holds anything.
fn fill_directory(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let attempt = || {
        let is_free = !path.exists() || fs::read_dir(path)?.next().is_none();
        ensure!(is_free, "it is not empty; an archive goes in a new or empty directory");
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let parent = path.parent().context("it is the root")?;
        // The error of making the scratch directory would name that.
        access(parent, AccessFlags::W_OK).map_err(io::Error::from)?;
        let scratch = tempfile::Builder::new()
            .prefix(".spc-")
            .permissions(Permissions::from_mode(0o777))
            .tempdir_in(parent)?;
        fill(scratch.path())?;
        anyhow::Ok(fs::rename(scratch.path(), &path)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
