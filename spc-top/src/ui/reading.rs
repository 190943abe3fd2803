//! What the dashboard shows at one moment, with the costly parts already worked out.

use std::sync::Arc;

use spc_layout::snapshot::{ProcessKind, Snapshot, State};

use crate::model::diagnosis::{self, Diagnosis};
use crate::model::efficiency::Efficiency;
use crate::model::interval::Interval;
use crate::model::trend::Trend;
use crate::source::{self, NodeStatus};

/// In a larger job, the rates of call sites and histograms are worked out only while a pane
/// shows them.
const FEW_RANKS: usize = 1024;

#[derive(Clone, Default)]
pub struct Reading {
    /// Oldest first.
    pub jobs: Vec<Arc<Job>>,
    /// The one that the panes show, if there is any.
    pub shown: Option<Arc<Job>>,
    /// Of the shown job. In a replay it covers the whole recording.
    pub trend: Trend,
    pub is_replay: bool,
    pub nodes: Vec<NodeStatus>,
    /// Why the source gave nothing new.
    pub error: Option<String>,
}

pub struct Job {
    pub id: String,
    pub totals: Snapshot,
    /// Since the reading before. `None` once the job has ended.
    pub interval: Option<Interval>,
    /// Whether the interval has call sites and histograms.
    pub has_details: bool,
    pub diagnosis: Diagnosis,
    pub efficiency: Option<Efficiency>,
    /// Over the last seconds.
    pub recent_efficiency: Option<Efficiency>,
}

impl Job {
    /// `earlier` holds the jobs of the reading before.
    pub fn new(totals: Snapshot, earlier: &[Snapshot], wants_details: bool) -> Self {
        let has_details = wants_details || totals.ranks().len() <= FEW_RANKS;
        let between = if has_details { Interval::between } else { Interval::without_details };
        let earlier = find(earlier, &totals);
        let interval =
            earlier.filter(|_| may_change(&totals)).and_then(|earlier| between(earlier, &totals));
        Self {
            id: crate::model::job_id(&totals),
            diagnosis: diagnosis::diagnose(&totals, earlier),
            efficiency: Efficiency::of(&totals),
            recent_efficiency: interval.as_ref().and_then(efficiency_during),
            interval,
            has_details,
            totals,
        }
    }

    pub fn is_culprit(&self, rank: u32) -> bool {
        self.diagnosis.culprits.binary_search(&rank).is_ok()
    }
}

/// Leaves out the ranks that were not read for all of it, as on a node that has gone silent: they
/// would count as idle.
pub fn efficiency_during(interval: &Interval) -> Option<Efficiency> {
    let ranks = interval.change.ranks();
    let longest_ns = ranks.iter().filter_map(|rank| rank.elapsed_ns).max()?;
    let watched = ranks.iter().filter(|rank| {
        let has_stopped_counting = rank.state != State::Running || rank.finalize_ns.is_some();
        has_stopped_counting || rank.elapsed_ns >= Some(longest_ns / 10 * 9)
    });
    Efficiency::of(&Snapshot::group(watched.cloned()).pop()?)
}

/// Another reading of the same job.
pub fn find<'a>(jobs: &'a [Snapshot], job: &Snapshot) -> Option<&'a Snapshot> {
    jobs.iter().find(|it| it.identity().job() == job.identity().job())
}

fn may_change(job: &Snapshot) -> bool {
    job.ranks().iter().any(|rank| matches!(rank.state, State::Running | State::Unknown))
}

impl Reading {
    /// Shows the job that the user chose, by its id. Without a choice, a running MPI job stays on
    /// screen, and any other gives way to the usual default. Returns whether the job changed.
    pub fn show(&mut self, chosen: Option<&str>) -> bool {
        let before = self.shown.take().map(|job| job.id.clone());
        let by_id = |id: &str| self.jobs.iter().find(|job| job.id == id);
        let stays = |job: &&Arc<Job>| {
            job.totals.is_running() && job.totals.identity().kind != ProcessKind::Plain
        };
        let kept = chosen.and_then(by_id).or_else(|| by_id(before.as_ref()?).filter(stays));
        self.shown = kept.or_else(|| Some(&self.jobs[source::choose(&self.totals())?])).cloned();
        self.shown.as_ref().map(|job| &job.id) != before.as_ref()
    }

    pub fn totals(&self) -> Vec<Snapshot> {
        self.jobs.iter().map(|job| job.totals.clone()).collect()
    }
}
