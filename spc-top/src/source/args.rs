//! What the user can name as a source.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use spc_layout::directory::{self, names};
use spc_layout::snapshot::Snapshot;

use super::remote::Cluster;
use super::{Depth, Filter, Live, Origin, SharedLive, Source, saved};

#[derive(Clone, Default, clap::Args)]
pub struct SourceArgs {
    /// A tag, or the path of a results directory, a descriptor or a recording
    /// [default: your jobs on this node]
    pub source: Option<PathBuf>,
    /// Look on the nodes of this Slurm job
    #[arg(long, value_name = "ID", conflicts_with = "hosts")]
    job: Option<String>,
    /// Look on these nodes through ssh: a list such as n[01-04],gpu1, or a host file
    #[arg(long, value_name = "LIST|FILE")]
    hosts: Option<String>,
    /// Of several jobs, the one with this id in `spc-top ls`
    #[arg(long, value_name = "ID")]
    pick: Option<String>,
    /// Include other users' jobs, as far as you may read their files
    #[arg(long)]
    all_users: bool,
}

impl SourceArgs {
    /// For commands that take several sources.
    pub fn named(source: impl Into<PathBuf>) -> Self {
        Self { source: Some(source.into()), ..Self::default() }
    }

    pub fn open(&self) -> Result<Source> {
        self.open_to(Depth::Symbols)
    }

    /// For commands that show less, and need not wait for the rest.
    pub fn open_to(&self, depth: Depth) -> Result<Source> {
        let mut source = self.find(depth)?;
        source.pick = self.pick.as_deref().map(str::to_ascii_lowercase);
        Ok(source)
    }

    fn find(&self, depth: Depth) -> Result<Source> {
        let name = self.source.as_deref().map(Path::to_string_lossy).unwrap_or_default();
        let tag = self.source.is_some().then(|| names::clean_tag(&name));
        let filter = Filter { tag, all_users: self.all_users, depth, ..Filter::default() };
        if let Some(cluster) = self.cluster()? {
            ensure!(!name.contains('/'), "with --job or --hosts the source is a tag, not a path");
            let place = self.job.as_ref().map(|id| format!("job {id}")).or(self.hosts.clone());
            let mut live = Live::new(Filter { job: cluster.job.clone(), ..filter });
            live.connect(cluster)?;
            let name = format!("{name} {}", place.unwrap_or_default());
            return Ok(Source::live(name.trim(), SharedLive::new(live)));
        }
        let tagged = || {
            let live = Live::new(filter).with_directory(directory::default_dir());
            Source::live(&name, SharedLive::new(live))
        };
        let Some(path) = self.source.as_deref() else { return Ok(tagged()) };
        if name.contains('/') {
            return open_path(path, depth);
        }
        let mut tagged = tagged();
        if !path.exists() {
            return Ok(tagged);
        }
        // A job is often tagged after its program or its results directory.
        let jobs = tagged.jobs().unwrap_or_default();
        if jobs.iter().any(Snapshot::is_running) {
            return Ok(tagged);
        }
        open_path(path, depth)
            .or_else(|error| if jobs.is_empty() { Err(error) } else { Ok(tagged) })
    }

    fn cluster(&self) -> Result<Option<Cluster>> {
        let job = self.job.as_deref().map(Cluster::of_job);
        job.or_else(|| self.hosts.as_deref().map(Cluster::over_ssh)).transpose()
    }
}

fn open_path(path: &Path, depth: Depth) -> Result<Source> {
    let name = path.to_string_lossy();
    let metadata = path.metadata().with_context(|| format!("cannot read {name}"))?;
    ensure!(metadata.is_dir() || metadata.is_file(), "{name} is neither a file nor a directory");
    let live = Live::new(Filter { all_users: true, depth, ..Filter::default() });
    let mut warnings = Vec::new();
    let origin = if metadata.is_file() && name.ends_with(".xml") {
        Origin::Live(SharedLive::new(live.with_descriptor(&path.canonicalize()?)?))
    } else if metadata.is_file() {
        Origin::Saved(saved::file(path, depth, &mut warnings)?)
    } else {
        match saved::directory(path, depth, &mut warnings)? {
            Some(history) => Origin::Saved(history),
            None => Origin::Live(SharedLive::new(live.with_directory(path.into()))),
        }
    };
    Ok(Source { warnings, ..Source::new(&name, origin, true) })
}
