//! `spc-top why`

use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail};
use spc_layout::snapshot::{Snapshot, State};

use super::values::Form;
use crate::export::why::{self, Answer};
use crate::model::diagnosis::{self, Verdict, diagnose};
use crate::model::has_dead;
use crate::output;
use crate::source::{Source, SourceArgs};

const PAUSE: Duration = Duration::from_millis(300);
/// Enough for a wait that had just begun to last a second.
const MOST_PAUSES: usize = 5;
/// How far back a reading is looked for that differs from a job's last.
const MOST_REPEATED_FRAMES: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// How to write it
    #[arg(long, value_enum, ignore_case = true, default_value_t = Form::Text)]
    format: Form,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut source = args.source.open()?;
    let answer = source.selected().and_then(|job| {
        if source.is_live() { watch(&mut source, job) } else { look_back(&mut source, job) }
    });
    output::warn(source.take_warnings());
    let answer = answer?;
    if answer.diagnosis.verdict == Verdict::Unknown {
        bail!("no verdict. {} {}", answer.diagnosis.headline, answer.diagnosis.notes.join(" "));
    }
    output::write(None, |out| match args.format {
        Form::Text => why::text(&answer, out),
        Form::Json => why::json(&answer, out),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Looks at a live job until more looks would not change the verdict.
fn watch(source: &mut Source, mut job: Snapshot) -> Result<Answer> {
    let first = job.clone();
    let mut diagnosis = diagnose(&job, None);
    for _ in 0..MOST_PAUSES {
        if matches!(diagnosis.verdict, Verdict::Deadlock | Verdict::Dead | Verdict::Finished) {
            break;
        }
        sleep(PAUSE);
        let earlier = std::mem::replace(&mut job, source.selected()?);
        diagnosis = diagnose(&job, Some(&earlier));
        // Other nodes report at their own pace, and counts need time to show a change.
        let since_first = diagnose(&job, Some(&first));
        if since_first.verdict == Verdict::Deadlock || diagnosis.verdict == Verdict::Unknown {
            diagnosis = since_first;
        }
        if diagnosis.verdict != Verdict::Unknown && !diagnosis::is_unsettled(&job, &earlier) {
            break;
        }
    }
    Ok(Answer { job, diagnosis, before_the_end: None })
}

/// Judges a saved job by its last state and, if it died, by its last frames before that.
pub fn look_back(source: &mut Source, job: Snapshot) -> Result<Answer> {
    let frames = source.history().map_or(0, |history| history.len());
    let mut frames = Frames { source, job: &job, count: frames };
    if !has_dead(&job) {
        let earlier = if job.is_running() { frames.before(frames.count, &job)? } else { None };
        let diagnosis = diagnose(&job, earlier.as_ref());
        return Ok(Answer { job, diagnosis, before_the_end: None });
    }
    let (mut intact, mut broken) = (0, frames.count);
    while intact < broken {
        let middle = intact.midpoint(broken);
        match frames.at(middle)? {
            Some(seen) if has_dead(&seen) => broken = middle,
            _ => intact = middle + 1,
        }
    }
    let diagnosis = diagnose(&job, frames.at(broken)?.as_ref());
    let last_intact = broken.checked_sub(1).map(|index| frames.at(index)).transpose()?.flatten();
    let mut before_the_end = None;
    if let Some(last) = last_intact {
        let found = diagnose(&last, frames.before(broken - 1, &last)?.as_ref());
        before_the_end = Some((last, found)).filter(|(_, found)| found.verdict != Verdict::Unknown);
    }
    Ok(Answer { job, diagnosis, before_the_end })
}

/// One job's readings in a history.
struct Frames<'a> {
    source: &'a mut Source,
    job: &'a Snapshot,
    count: usize,
}

impl Frames<'_> {
    fn at(&mut self, index: usize) -> Result<Option<Snapshot>> {
        let jobs = if index < self.count { self.source.jobs_at(index)? } else { Vec::new() };
        Ok(jobs.into_iter().find(|seen| seen.identity().job_key == self.job.identity().job_key))
    }

    /// The last reading before frame `end` in which every running rank of `job` is older.
    fn before(&mut self, end: usize, job: &Snapshot) -> Result<Option<Snapshot>> {
        for index in (0..end).rev().take(MOST_REPEATED_FRAMES) {
            let Some(seen) = self.at(index)? else { break };
            let mut running = job.ranks().iter().filter(|rank| rank.state == State::Running);
            if running.all(|rank| {
                seen.rank(rank.identity.rank)
                    .is_none_or(|old| old.taken_unix_ns < rank.taken_unix_ns)
            }) {
                return Ok(Some(seen));
            }
        }
        Ok(None)
    }
}
