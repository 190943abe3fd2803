//! Where snapshots come from: live ranks here or on other nodes, results and recordings.

mod args;
mod filter;
mod history;
mod live;
pub mod remote;
pub mod saved;
mod select;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use spc_layout::catalog::is_built_in;
use spc_layout::snapshot::{ProcessKind, Rank, Snapshot};

pub use args::SourceArgs;
pub use filter::{Depth, Filter};
pub use history::History;
pub use live::Live;
pub use remote::NodeStatus;
pub use select::{choose, group};

use crate::model::job_id;

pub struct Source {
    name: String,
    origin: Origin,
    /// A path names all that it holds; a tag names one job.
    is_path: bool,
    /// The start of a job's id: the user's choice, or that of the first `selected`.
    pick: Option<String>,
    warnings: Vec<String>,
}

enum Origin {
    Live(SharedLive),
    Saved(History),
}

/// `run --live` records and shows the same ranks through the same links.
#[derive(Clone)]
pub struct SharedLive(Arc<Mutex<Live>>);

impl SharedLive {
    pub fn new(live: Live) -> Self {
        Self(Arc::new(Mutex::new(live)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Live> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Source {
    pub fn live(name: &str, live: SharedLive) -> Self {
        Self::new(name, Origin::Live(live), false)
    }

    fn new(name: &str, origin: Origin, is_path: bool) -> Self {
        Self { name: name.to_owned(), origin, is_path, pick: None, warnings: Vec::new() }
    }

    /// What the user called it, for titles and messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A fresh reading of every job, oldest first, with call sites resolved. Of saved results,
    /// the last state. There may be none.
    pub fn jobs(&mut self) -> Result<Vec<Snapshot>> {
        let jobs = match &self.origin {
            Origin::Live(live) => group(live.lock().read()?),
            Origin::Saved(history) => history.last_state().to_vec(),
        };
        Ok(self.picked(jobs))
    }

    /// Readings of a live source have hotspots from now on.
    pub fn sample(&mut self) {
        if let Origin::Live(live) = &self.origin {
            live.lock().sample();
        }
    }

    /// The jobs in one frame of the history.
    pub fn jobs_at(&mut self, index: usize) -> Result<Vec<Snapshot>> {
        let jobs = self.history().context("a live source has no history")?.frame(index)?;
        Ok(self.picked(jobs))
    }

    fn picked(&self, mut jobs: Vec<Snapshot>) -> Vec<Snapshot> {
        if let Some(pick) = &self.pick {
            jobs.retain(|job| job_id(job).starts_with(pick));
        }
        jobs
    }

    /// A fresh reading of the one job that the user means, which is the same job every time.
    pub fn selected(&mut self) -> Result<Snapshot> {
        let mut jobs = self.some_jobs()?;
        let job = jobs.swap_remove(choose(&jobs).context("no job")?);
        let id = job_id(&job);
        let rivals =
            jobs.iter().filter(|other| select::is_rival(other, &job, self.is_path)).count();
        if rivals > 0 {
            self.warnings.push(format!(
                "took the newest of {} jobs, {id}; `spc-top ls` lists them and --pick takes another",
                rivals + 1
            ));
        }
        if self.pick.is_none()
            && !self.is_path
            && let Some(owner) = select::foreign_owner(&job)
        {
            self.warnings.push(format!("took {id}, a job of the user {owner}"));
        }
        self.pick = Some(id);
        Ok(job)
    }

    /// A fresh reading of the jobs that a report covers: all those of a path, else the selected
    /// one. There is at least one, and processes without MPI are never among MPI jobs.
    pub fn reported(&mut self) -> Result<Vec<Snapshot>> {
        if self.is_path {
            Ok(without_helpers(self.some_jobs()?))
        } else {
            Ok(vec![self.selected()?])
        }
    }

    fn some_jobs(&mut self) -> Result<Vec<Snapshot>> {
        let jobs = self.jobs()?;
        if !jobs.is_empty() {
            return Ok(jobs);
        }
        self.check_nodes()?;
        let absence = match (&self.pick, &self.origin) {
            (Some(id), _) => format!("no job has the id {id}; `spc-top ls` lists them"),
            (None, Origin::Live(live)) => live.lock().absence(),
            (None, Origin::Saved(_)) => format!("{} holds no job", self.name),
        };
        // They may be the cause, and a command that fails does not ask for them.
        crate::output::warn(self.take_warnings());
        bail!(absence)
    }

    /// Fails if other nodes were named and none has answered.
    pub fn check_nodes(&self) -> Result<()> {
        let nodes = self.nodes();
        if let Some(NodeStatus { host, problem: Some(problem), .. }) = nodes.first() {
            ensure!(nodes.iter().any(|n| n.age.is_some()), "no node answered; {host}: {problem}");
        }
        Ok(())
    }

    /// Whether another reading may differ from the last.
    pub fn is_live(&self) -> bool {
        matches!(self.origin, Origin::Live(_))
    }

    /// Whether what the user named is over, given its latest reading. A node or a Slurm job may
    /// yet start another MPI job.
    pub fn has_ended(&self, jobs: &[Snapshot]) -> bool {
        let Origin::Live(live) = &self.origin else { return true };
        let live = live.lock();
        let is_named = self.pick.is_some() || live.is_one_job();
        live.has_ended() || is_named && !jobs.is_empty() && !jobs.iter().any(Snapshot::is_running)
    }

    /// Each is given once. Commands pass them to [`crate::output::warn`].
    pub fn take_warnings(&mut self) -> Vec<String> {
        if let Origin::Live(live) = &self.origin {
            self.warnings.extend(live.lock().take_warnings());
        }
        std::mem::take(&mut self.warnings)
    }

    /// The frames of a recording or a results directory.
    pub fn history(&mut self) -> Option<&mut History> {
        match &mut self.origin {
            Origin::Saved(history) => Some(history),
            Origin::Live(_) => None,
        }
    }

    /// The nodes that `--job` or `--hosts` named.
    pub fn nodes(&self) -> Vec<NodeStatus> {
        match &self.origin {
            Origin::Live(live) => live.lock().nodes(),
            Origin::Saved(_) => Vec::new(),
        }
    }
}

/// Whether a process has used neither MPI nor the API, and so shows only its I/O.
pub fn is_bare(rank: &Rank) -> bool {
    rank.identity.kind == ProcessKind::Plain
        && rank.sections.is_empty()
        && rank.counters.catalog.specs.iter().all(|spec| is_built_in(&spec.name))
}

/// Beside an MPI job, the processes without MPI are its scripts and launchers. So are the bare
/// ones beside a program that uses the API.
pub fn without_helpers(mut jobs: Vec<Snapshot>) -> Vec<Snapshot> {
    let is_mpi = |job: &Snapshot| job.identity().kind != ProcessKind::Plain;
    if jobs.iter().any(is_mpi) {
        jobs.retain(is_mpi);
    } else if !jobs.iter().all(|job| is_bare(&job.ranks()[0])) {
        jobs.retain(|job| !is_bare(&job.ranks()[0]));
    }
    jobs
}
