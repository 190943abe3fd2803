//! `spc-top record`

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use spc_layout::clock::unix_ns;
use spc_layout::snapshot::Snapshot;

use super::values;
use crate::source::{Source, SourceArgs};
use crate::store::Writer;
use crate::{output, text};

#[derive(clap::Args)]
pub struct Args {
    /// The recording to start or to append to
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The time between frames
    #[arg(long, default_value = "1s", value_parser = values::interval)]
    interval: Duration,
    /// Stop after this long [default: when a tagged job ends, or at Ctrl-C]
    #[arg(long, value_parser = values::duration)]
    duration: Option<Duration>,
    /// Sample the ranks, to show the functions and lines that take the time outside MPI
    #[arg(long)]
    hotspots: bool,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut source = args.source.open()?;
    if args.hotspots {
        ensure!(source.is_live(), "--hotspots needs a running job, not saved results");
        source.sample();
    }
    ensure!(
        source.is_live() || !args.source.source.iter().any(|path| holds(path, &args.output)),
        "{} is being read, and cannot also be the output",
        args.output.display()
    );
    let is_new = args.output.symlink_metadata().is_err();
    let mut sink = Sink { writer: Writer::open(&args.output)?, frames: 0 };
    let result = if source.is_live() {
        watch(&mut source, &mut sink, &args)
    } else {
        copy(&mut source, &mut sink, &args)
    };
    output::warn(source.take_warnings());
    if sink.frames == 0 && is_new {
        let _ = fs::remove_file(&args.output);
    }
    result?;
    ensure!(sink.frames > 0, "nothing was recorded: no job was found");
    let frames = text::counted(sink.frames, "frame");
    output::note(format_args!("recorded {frames} in {}", args.output.display()));
    Ok(ExitCode::SUCCESS)
}

/// Whether `source` is that file or a directory with it, under whatever name.
fn holds(source: &Path, file: &Path) -> bool {
    let id = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let entries = fs::read_dir(source).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths = entries.chain([source.to_owned()]);
    id(file).is_some_and(|file| paths.any(|path| id(&path) == Some(file)))
}

struct Sink {
    writer: Writer,
    frames: usize,
}

impl Sink {
    fn add(&mut self, time_unix_ns: u64, jobs: &[Snapshot]) -> Result<()> {
        let ranks: Vec<_> = jobs.iter().flat_map(Snapshot::ranks).cloned().collect();
        if !ranks.is_empty() {
            self.writer.append(time_unix_ns, &ranks)?;
            self.frames += 1;
        }
        Ok(())
    }
}

fn watch(source: &mut Source, sink: &mut Sink, args: &Args) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let (sender, stop) = mpsc::channel();
    thread::spawn(move || signals.forever().try_for_each(|_| sender.send(())));

    let mut due = Instant::now();
    let end = args.duration.map(|duration| due + duration);
    let mut is_stopped = false;
    loop {
        let jobs = source.jobs()?;
        source.check_nodes()?;
        output::warn(source.take_warnings());
        sink.add(unix_ns(), &jobs)?;
        if is_stopped || source.has_ended(&jobs) || end.is_some_and(|end| due >= end) {
            return Ok(());
        }
        due = (due + args.interval).max(Instant::now());
        due = end.map_or(due, |end| end.min(due));
        is_stopped = stop.recv_timeout(due.saturating_duration_since(Instant::now())).is_ok();
    }
}

/// The first frame of each interval, and the last of all.
fn copy(source: &mut Source, sink: &mut Sink, args: &Args) -> Result<()> {
    let Some(history) = source.history() else { return Ok(()) };
    let times: Vec<_> = (0..history.len()).map(|index| history.time_unix_ns(index)).collect();
    let offset = |time: u64| Duration::from_nanos(time - times[0]);
    let count = times.partition_point(|&time| args.duration.is_none_or(|d| offset(time) <= d));
    // To the nearest, since frames that were taken at this very interval jitter.
    let slot = |index: usize| {
        (offset(times[index]) + args.interval / 2).as_nanos() / args.interval.as_nanos()
    };
    for (index, &time) in times[..count].iter().enumerate() {
        if index + 1 == times.len() {
            sink.add(time, &source.jobs()?)?;
        } else if index == 0 || index + 1 == count || slot(index) > slot(index - 1) {
            sink.add(time, &source.jobs_at(index)?)?;
        }
    }
    Ok(())
}
