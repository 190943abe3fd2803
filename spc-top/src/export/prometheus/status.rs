//! What a job is, and how it is doing.

use spc_layout::snapshot::{Rank, Snapshot, State, Thread};

use super::metrics::*;
use super::page::{Labels, Page};
use crate::model::diagnosis::{Diagnosis, Verdict};
use crate::model::efficiency::Efficiency;
use crate::model::sites::file_name;
use crate::model::{SECOND_NS, elapsed_ns, seconds};

/// Ranks of a healthy job wait for seconds too, but not while nothing at all moves for this long.
const STUCK_AFTER_NS: u64 = 60 * SECOND_NS;
const MOST_CULPRITS: usize = 8;
const STATES: [State; 4] = [State::Running, State::Finished, State::Dead, State::Unknown];
const VERDICTS: [Verdict; 6] = [
    Verdict::Progressing,
    Verdict::Waiting,
    Verdict::Deadlock,
    Verdict::Dead,
    Verdict::Finished,
    Verdict::Unknown,
];

pub fn put(page: &mut Page, labels: &Labels, job: &Snapshot, diagnosis: &Diagnosis) {
    let identity = job.identity();
    let info = labels
        .with("command", file_name(&identity.command))
        .with("library", &identity.library)
        .with("level", identity.level.map_or("", |level| level.name()))
        .with("scheduler_job", &identity.scheduler_job);
    page.put(INFO, &info, 1);
    let efficiency = Efficiency::of(job);
    let quiet_ns = quiet_ns(job);
    for (metric, value) in [
        (START, Some(identity.started_unix_ns).filter(|&ns| ns > 0).map(seconds)),
        (ELAPSED, elapsed_ns(job).map(seconds)),
        (WORLD_SIZE, identity.world_size.map(f64::from)),
        (QUIET, quiet_ns.map(seconds)),
        (STUCK, is_stuck(diagnosis.verdict, quiet_ns).map(f64::from)),
        (EFFICIENCY, efficiency.as_ref().map(|it| it.parallel)),
        (LOAD_BALANCE, efficiency.as_ref().map(|it| it.load_balance)),
        (COMMUNICATION, efficiency.as_ref().map(|it| it.communication)),
    ] {
        value.into_iter().for_each(|value| page.put(metric, labels, value));
    }
    for state in STATES {
        let ranks = job.ranks().iter().filter(|rank| rank.state == state);
        page.put(RANKS, &labels.with("state", state.name()), ranks.count());
    }
    for verdict in VERDICTS {
        let holds = u8::from(verdict == diagnosis.verdict);
        page.put(VERDICT, &labels.with("verdict", verdict.name()), holds);
    }
    for rank in diagnosis.culprits.iter().take(MOST_CULPRITS) {
        page.put(CULPRIT, &labels.with("rank", rank), 1);
    }
}

fn is_stuck(verdict: Verdict, quiet_ns: Option<u64>) -> Option<bool> {
    match verdict {
        Verdict::Deadlock => Some(true),
        Verdict::Waiting => quiet_ns.map(|ns| ns >= STUCK_AFTER_NS),
        Verdict::Progressing | Verdict::Dead | Verdict::Finished => Some(false),
        Verdict::Unknown => None,
    }
}

/// `None` unless every running rank publishes its calls. A run of fruitless polls is one call.
fn quiet_ns(job: &Snapshot) -> Option<u64> {
    let of_thread = |thread: &Thread| {
        let in_call = thread.call.as_ref().map(|call| call.elapsed_ns);
        in_call.or(thread.last_call.as_ref().map(|last| last.ago_ns))
    };
    let of_rank = |rank: &Rank| {
        rank.mpi_ns.and(rank.threads.iter().filter_map(of_thread).min().or(rank.elapsed_ns))
    };
    let running = job.ranks().iter().filter(|rank| rank.state == State::Running);
    // `None` sorts first.
    running.map(|rank| of_rank(rank)).min()?
}
