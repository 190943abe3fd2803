//! Metrics for Prometheus, which `serve` and `report` share.

mod metrics;
mod page;
mod status;
#[cfg(test)]
mod tests;
mod totals;

use std::collections::{HashMap, HashSet};
use std::thread::sleep;
use std::time::Duration;

use spc_layout::snapshot::{Identity, ProcessKind, Snapshot};

use self::page::Floors;
pub use self::page::{Labels, Metric, Page};
use crate::model::diagnosis::{Diagnosis, Verdict, diagnose};
use crate::model::job_id;
use crate::users;

/// Between the two readings that a verdict of deadlock takes.
const SECOND_LOOK_AFTER: Duration = Duration::from_millis(200);

/// Writes page after page.
pub struct Exporter {
    per_rank: bool,
    most_bytes: usize,
    floors: Floors,
}

impl Exporter {
    pub fn new(per_rank: bool, most_bytes: usize) -> Self {
        Self { per_rank, most_bytes, floors: Floors::default() }
    }

    /// The page, and how many jobs are not whole on it for lack of room. All jobs' status comes
    /// before any job's totals.
    pub fn page(&mut self, jobs: &[(Snapshot, Diagnosis)]) -> (Page, usize) {
        // Beside an MPI job, the other processes of its `run` are scripts and launchers.
        let is_plain = |it: &Identity| it.kind == ProcessKind::Plain;
        let identities = jobs.iter().map(|(job, _)| job.identity());
        let mpi_runs = identities.filter(|it| !is_plain(it) && !it.run_id.is_empty());
        let mpi_runs: HashSet<_> = mpi_runs.map(|it| &it.run_id).collect();
        let is_helper = |it: &Identity| is_plain(it) && mpi_runs.contains(&it.run_id);
        let jobs = jobs.iter().filter(|(job, _)| !is_helper(job.identity()));
        // Ids are short, and two series must never have the same labels.
        let mut ids = HashSet::new();
        let jobs = jobs.filter(|(job, _)| ids.insert((job.identity().uid, job_id(job))));
        let mut jobs: Vec<_> = jobs.map(|(job, found)| (job, found, labels(job))).collect();
        let offered = jobs.len();
        let (mut page, mut room) = (Page::default(), self.most_bytes);
        let mut add = |fill: &mut dyn FnMut(&mut Page)| {
            let mut part = Page::default();
            fill(&mut part);
            let Some(left) = room.checked_sub(part.series_bytes()) else { return false };
            page.append(&part);
            room = left;
            true
        };
        jobs.retain(|(job, found, labels)| add(&mut |page| status::put(page, labels, job, found)));
        jobs.retain(|(job, _, labels)| {
            add(&mut |page| {
                totals::Writer { page, floors: &mut self.floors }.job(labels, job, self.per_rank);
            })
        });
        self.floors.turn_page();
        (page, offered - jobs.len())
    }
}

/// Diagnoses each job. If one reading does not settle them all, `read_again` may give a later one.
pub fn diagnosed(
    jobs: Vec<Snapshot>,
    read_again: Option<impl FnOnce() -> anyhow::Result<Vec<Snapshot>>>,
) -> anyhow::Result<Vec<(Snapshot, Diagnosis)>> {
    let found: Vec<_> = jobs.iter().map(|job| diagnose(job, None)).collect();
    let is_open = |found: &Diagnosis| matches!(found.verdict, Verdict::Waiting | Verdict::Unknown);
    let Some(read_again) = read_again.filter(|_| found.iter().any(is_open)) else {
        return Ok(jobs.into_iter().zip(found).collect());
    };
    sleep(SECOND_LOOK_AFTER);
    let earlier: HashMap<_, _> = jobs.iter().map(|job| (job.identity().job(), job)).collect();
    let later = read_again()?.into_iter().map(|job| {
        let found = diagnose(&job, earlier.get(&job.identity().job()).copied());
        (job, found)
    });
    Ok(later.collect())
}

/// `job` and `instance` are Prometheus's own.
fn labels(job: &Snapshot) -> Labels {
    let identity = job.identity();
    Labels::default()
        .with("job_id", job_id(job))
        .with("tag", &identity.tag)
        .with("uid", identity.uid)
        .with("user", users::name(identity.uid))
}
