//! Running ranks, on this node and others.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use spc_layout::directory::Monitor;
use spc_layout::reader::RankReader;
use spc_layout::settings;
use spc_layout::snapshot::{Detail, ProcessKind, Rank, Snapshot, State};

use super::remote::{Cluster, NodeStatus, Remote};
use super::{Depth, Filter};
use crate::sampler::Sampler;
use crate::symbols::Symbols;

/// A viewer that is left open forgets the finished jobs before these.
const MAX_FINISHED_JOBS: usize = 32;

pub struct Live {
    filter: Filter,
    local: Local,
    remote: Option<Remote>,
    symbols: Option<Symbols>,
    sampler: Option<Sampler>,
}

enum Local {
    None,
    Directory(PathBuf, Box<Monitor>),
    /// With its latest reading, which outlasts the files.
    Descriptor(Box<RankReader>, Arc<Rank>),
}

impl Live {
    /// Looks nowhere until told where.
    pub fn new(filter: Filter) -> Self {
        spc_layout::directory::raise_open_file_limit();
        let symbols = (filter.depth == Depth::Symbols).then(Symbols::default);
        Self { filter, local: Local::None, remote: None, sampler: None, symbols }
    }

    pub fn with_directory(self, directory: PathBuf) -> Self {
        let monitor = Box::new(self.filter.monitor(&directory));
        Self { local: Local::Directory(directory, monitor), ..self }
    }

    pub fn with_descriptor(self, path: &Path) -> Result<Self> {
        let mut reader = Box::new(RankReader::open(path)?);
        let rank = Arc::new(reader.read()?);
        Ok(Self { local: Local::Descriptor(reader, rank), ..self })
    }

    pub fn connect(&mut self, cluster: Cluster) -> Result<()> {
        let text = |path: PathBuf| {
            path.to_str().map(str::to_owned).with_context(|| format!("{path:?} is not UTF-8"))
        };
        let program = match settings::value("SPC_REMOTE_PROGRAM") {
            Some(program) => program.into(),
            None => std::env::current_exe().context("cannot find this program's own path")?,
        };
        let mut agent = vec![text(program)?, "agent".into()];
        agent.extend(self.filter.options());
        if let Some(directory) = settings::value("SPC_DIR") {
            agent.push(format!("--dir={}", text(std::path::absolute(directory)?)?));
        }
        self.remote = Some(Remote::connect(cluster, agent)?);
        Ok(())
    }

    /// Readings have hotspots from now on.
    pub fn sample(&mut self) {
        self.sampler.get_or_insert_with(|| match &self.local {
            Local::Directory(directory, _) => {
                Sampler::start(arrivals(directory.clone(), self.filter.clone()))
            }
            _ => Sampler::start(Vec::new),
        });
    }

    pub fn read(&mut self) -> Result<Vec<Arc<Rank>>> {
        let mut ranks = self.read_local()?;
        if let Some(sampler) = &mut self.sampler {
            sampler.watch(&ranks);
            sampler.fill(&mut ranks);
        }
        let mut remote =
            (self.remote.as_ref()).map_or(Vec::new(), |remote| remote.read(self.sampler.is_some()));
        self.resolve(&mut remote);
        ranks.append(&mut remote);
        self.symbols.iter_mut().for_each(|symbols| symbols.release_unused(&ranks));
        Ok(ranks)
    }

    fn read_local(&mut self) -> Result<Vec<Arc<Rank>>> {
        let mut finish = |rank: &mut Rank| {
            if let Some(symbols) = self.symbols.as_mut().filter(|_| self.filter.admits(rank)) {
                symbols.fill(rank);
            }
        };
        match &mut self.local {
            Local::None => Ok(Vec::new()),
            Local::Descriptor(reader, latest) => {
                if !matches!(latest.state, State::Finished | State::Dead) {
                    *latest = Arc::new(reader.read()?);
                }
                finish(Arc::make_mut(latest));
                Ok(vec![latest.clone()])
            }
            Local::Directory(_, monitor) => {
                let mut ranks = monitor.refresh_with(finish).context("cannot look for ranks")?;
                // A process without MPI may yet become a rank, and get its tag.
                monitor.retain(|rank| {
                    self.filter.admits(rank)
                        || rank.state == State::Running && rank.identity.kind == ProcessKind::Plain
                });
                ranks.retain(|rank| self.filter.admits(rank));
                if self.filter.run_id.is_none() {
                    forget_old_jobs(monitor, &ranks);
                }
                Ok(ranks)
            }
        }
    }

    /// Names the call sites of readings from elsewhere, with all that was learnt here.
    pub fn resolve(&mut self, ranks: &mut [Arc<Rank>]) {
        if let Some(symbols) = &mut self.symbols {
            symbols.resolve(ranks);
        }
        self.sampler.iter_mut().for_each(|sampler| sampler.fill(ranks));
    }

    /// Removes the files of the ranks that were dead at the last reading.
    pub fn remove_dead(&mut self) {
        if let Local::Directory(_, monitor) = &mut self.local {
            monitor.remove(|rank| rank.state == State::Dead && self.filter.admits(rank));
        }
        self.remote.iter().for_each(Remote::remove_dead);
    }

    /// Ends the agents on other nodes.
    pub fn disconnect(&mut self) {
        self.remote = None;
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings: Vec<_> = self.remote.iter().flat_map(Remote::take_warnings).collect();
        warnings.extend(self.sampler.iter_mut().flat_map(Sampler::take_warnings));
        if let Local::Directory(_, monitor) = &mut self.local {
            warnings.extend(monitor.take_warnings().iter().map(ToString::to_string));
        }
        warnings
    }

    pub fn nodes(&self) -> Vec<NodeStatus> {
        self.remote.iter().flat_map(Remote::nodes).collect()
    }

    pub(super) fn is_one_job(&self) -> bool {
        self.filter.tag.is_some() || matches!(self.local, Local::Descriptor(..))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.remote.as_ref().is_some_and(Remote::has_ended)
    }

    /// What to say when there is no job.
    pub(super) fn absence(&self) -> String {
        let nodes = self.nodes();
        let place = match &self.local {
            Local::Directory(directory, _) => format!("in {}", directory.display()),
            _ => format!("on {}", crate::text::hosts(nodes.iter().map(|node| node.host.as_str()))),
        };
        match &self.filter.tag {
            Some(tag) => format!("no job is tagged {tag} {place}, and there is no such file"),
            None => format!("no job found {place}; start one with `spc-top run -- mpirun …`"),
        }
    }
}

/// The wanted ranks, whenever the directory has changed.
fn arrivals(directory: PathBuf, filter: Filter) -> impl FnMut() -> Vec<Arc<Rank>> {
    let (mut monitor, mut seen) = (filter.monitor(&directory).with_detail(Detail::Counters), None);
    move || {
        let modified = directory.metadata().and_then(|it| it.modified()).ok();
        if std::mem::replace(&mut seen, modified) == modified {
            return Vec::new();
        }
        let mut ranks = monitor.refresh().unwrap_or_default();
        monitor.retain(|rank| rank.state == State::Running);
        monitor.take_warnings();
        ranks.retain(|rank| filter.admits(rank));
        ranks
    }
}

/// A job is forgotten after a reading that still has it, so `record` saves its end.
fn forget_old_jobs(monitor: &mut Monitor, ranks: &[Arc<Rank>]) {
    if ranks.iter().filter(|rank| rank.state == State::Finished).count() <= MAX_FINISHED_JOBS {
        return;
    }
    let mut jobs = Snapshot::group(ranks.iter().cloned());
    jobs.retain(|job| job.ranks().iter().all(|rank| rank.state == State::Finished));
    jobs.sort_by_key(Snapshot::taken_unix_ns);
    let old = jobs.iter().rev().skip(MAX_FINISHED_JOBS);
    let old: HashSet<_> = old.map(|job| job.identity().job_key.as_str()).collect();
    monitor.retain(|rank| !old.contains(rank.identity.job_key.as_str()));
}
