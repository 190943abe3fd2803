//! `spc-top run`

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use spc_layout::directory::access::Group;
use spc_layout::directory::{self, names};
use spc_layout::settings::value as setting;
use spc_layout::snapshot::Snapshot;

use super::values;
use crate::launch::held::HeldOutput;
use crate::launch::recorder::{Outcome, Recorder};
use crate::launch::results::ResultsDirectory;
use crate::launch::supervisor::{self, Supervisor};
use crate::launch::{environment, inspect, library};
use crate::model::diagnosis::Verdict;
use crate::model::has_dead;
use crate::source::remote::Cluster;
use crate::source::{self, Filter, Live, SharedLive, Source, SourceArgs};
use crate::{export, output, text, ui};

#[derive(clap::Args)]
pub struct Args {
    /// The job's label [default: SPC_TAG, else the scheduler's or launcher's job id]
    #[arg(long, value_parser = values::tag)]
    tag: Option<String>,
    /// A new or empty directory for the results [default: spc-<tag>-<time>]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Show the dashboard while the command runs, and the command's output afterwards
    #[arg(long)]
    live: bool,
    /// Also record these nodes, through ssh. Under Slurm the job's nodes are recorded anyway
    #[arg(long, value_name = "LIST|FILE")]
    hosts: Option<String>,
    /// The time between frames of the history
    #[arg(long, default_value = "1s", value_parser = values::interval)]
    interval: Duration,
    /// Whenever the history grows past this size, every second frame is dropped
    #[arg(long, default_value = "32M", value_name = "SIZE", value_parser = values::bytes)]
    history_size: u64,
    /// Sample the ranks, to show the functions and lines that take the time outside MPI
    #[arg(long)]
    hotspots: bool,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
    /// A launcher such as mpirun or srun, a script or a program, with its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let library = library::path()?;
    let cluster = match &args.hosts {
        Some(hosts) => Some(Cluster::over_ssh(hosts)?),
        None => Cluster::of_allocation().unwrap_or_else(|error| {
            output::warn([format!("other nodes are not recorded: {error:#}")]);
            None
        }),
    };
    // Ranks ask no name service, and it is they who warn of a bad group.
    let group = setting("SPC_GROUP").and_then(|name| Group::look_up(name.to_str()?.trim()));
    group.into_iter().for_each(Group::admit);
    let results = ResultsDirectory::create(args.output.as_deref(), &label(&args))?;
    let run_id = format!("{:016x}", RandomState::new().hash_one(0));
    let mut settings = settings(&args, &run_id, &results)?;
    settings.extend(group.map(|group| ("SPC_GROUP", group.number().to_string().into())));
    let mut command =
        environment::command(&args.command, &library, settings, std::env::vars_os().collect());
    let mut held = None;
    if args.live && ui::has_terminal() {
        held = Some(HeldOutput::divert(&mut command, &results.path)?);
    } else if args.live {
        output::warn(["--live needs a terminal; going on without it"]);
    }
    let supervisor = match Supervisor::spawn(command) {
        Ok(supervisor) => supervisor,
        Err(error) => {
            results.discard();
            let (program, is_missing) =
                (args.command[0].to_string_lossy(), error.kind() == ErrorKind::NotFound);
            let advice =
                super::slips::of_program(&program).filter(|_| is_missing).unwrap_or_default();
            output::note(format_args!("cannot run {program}: {error}{advice}"));
            return Ok(ExitCode::from(if is_missing { 127 } else { 126 }));
        }
    };

    // This raises our limit on open files, which the command must not inherit.
    let live = Live::new(Filter { run_id: Some(run_id), ..Filter::default() });
    let live = SharedLive::new(live.with_directory(directory::default_dir()));
    if args.hotspots {
        live.lock().sample();
    }
    let recorder = Recorder::new(live.clone(), cluster, &results, args.history_size);
    let (sender, events) = mpsc::channel();
    let ended = Arc::new(AtomicBool::new(false));
    let (status, outcome) = thread::scope(|scope| {
        let status = scope.spawn(|| {
            let status = supervisor.wait(sender);
            ended.store(true, Ordering::Release);
            status
        });
        let outcome = scope.spawn(|| recorder.record(events, args.interval));
        if let Some(held) = held {
            show_live(Source::live(&label(&args), live), held, &ended);
        }
        (status.join(), outcome.join())
    });
    let status = status.map_err(|_| anyhow!("lost track of the command"))??;
    if let Ok(outcome) = outcome {
        conclude(&args, outcome, status, &results);
    }
    Ok(supervisor::exit_as(status))
}

/// The tag as far as it is known before the launch.
fn label(args: &Args) -> String {
    let label = (args.tag.clone().map(OsString::from))
        .or_else(|| ["SPC_TAG", "SLURM_JOB_ID", "PBS_JOBID"].into_iter().find_map(setting))
        .or_else(|| Some(Path::new(&args.command[0]).file_stem()?.to_owned()));
    names::clean_tag(&label.unwrap_or_default().to_string_lossy())
}

/// Paths are absolute, since ranks may start in other directories.
fn settings(
    args: &Args,
    run_id: &str,
    results: &ResultsDirectory,
) -> Result<Vec<(&'static str, OsString)>> {
    let mut settings = vec![("SPC_RUN_ID", run_id.into())];
    settings.extend(args.tag.as_ref().map(|tag| ("SPC_TAG", tag.into())));
    settings.push(("SPC_OUTPUT", std::path::absolute(&results.path)?.into()));
    let is_chosen = setting("SPC_PUBLISH").is_some() && setting("SPC_RUN_PID").is_none();
    if inspect::launcher(&args.command).is_none() && !is_chosen {
        settings.push(("SPC_PUBLISH", "1".into()));
        settings.push(("SPC_RUN_PID", std::process::id().to_string().into()));
    }
    for name in ["SPC_DIR", "SPC_CONFIG"] {
        if let Some(path) = setting(name) {
            settings.push((name, std::path::absolute(path)?.into()));
        }
    }
    Ok(settings)
}

fn show_live(source: Source, mut held: HeldOutput, ended: &Arc<AtomicBool>) {
    let options = ui::Options { until: Some(ended.clone()), ..ui::Options::default() };
    output::warn(ui::run(source, options).err().map(|error| format!("{error:#}")));
    if !ended.load(Ordering::Acquire) {
        output::note("the job goes on; Ctrl-C ends it");
    }
    loop {
        let is_last = ended.load(Ordering::Acquire);
        if held.show().is_err() || is_last {
            return;
        }
        thread::sleep(Duration::from_millis(50));
    }
}

fn conclude(args: &Args, outcome: Outcome, status: ExitStatus, results: &ResultsDirectory) {
    output::warn(outcome.warnings);
    if outcome.jobs.is_empty() {
        results.discard();
        let reason = inspect::why_nothing(&args.command, status.success());
        return output::note(format_args!("nothing was intercepted: {reason}"));
    }
    if outcome.jobs.iter().all(|job| source::is_bare(&job.ranks()[0])) && !args.quiet {
        let reason = inspect::why_nothing(&args.command, status.success());
        output::note(format_args!("no MPI call was intercepted: {reason}"));
    }
    for job in source::without_helpers(outcome.jobs) {
        let mut summary = Vec::new();
        if !args.quiet && export::text::summary(&job, &mut summary).is_ok() {
            let _ = io::stderr().write_all(&summary);
        }
        if !args.quiet
            && let Some(headline) = deadlock_before_death(&job, results)
        {
            output::note(format_args!("it was deadlocked before it died. {headline}"));
        }
        let missing: Vec<_> = job.missing_ranks().collect();
        if !missing.is_empty() {
            output::warn([format!(
                "missing {}: without the library, or on a node that neither shares the results \
                 directory nor was recorded (see --hosts)",
                text::ranks(&missing)
            )]);
        }
    }
    let path = results.path.display();
    if !outcome.is_saved {
        output::warn([format!("the results in {path} are incomplete")]);
    } else if !args.quiet {
        output::note(format_args!("results are in {path}"));
    }
}

/// What the log of a job that ran into its time limit should say.
fn deadlock_before_death(job: &Snapshot, results: &ResultsDirectory) -> Option<String> {
    let mut source = has_dead(job).then(|| SourceArgs::named(&results.path).open().ok())??;
    let (_, diagnosis) = super::why::look_back(&mut source, job.clone()).ok()?.before_the_end?;
    (diagnosis.verdict == Verdict::Deadlock).then_some(diagnosis.headline)
}
