//! Recordings, the final files of ranks, and the results directories that hold both.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use spc_layout::directory::{Monitor, Owner, names};
use spc_layout::reader::Cache;
use spc_layout::results;
use spc_layout::snapshot::{Rank, State};

use super::{Depth, History, group};
use crate::store::{self, Recording};
use crate::symbols::Symbols;

/// What ranks have saved as they ended.
#[derive(Default)]
pub struct Finals {
    pub ranks: Vec<Arc<Rank>>,
    /// The files that were read without a fault.
    pub whole_files: Vec<PathBuf>,
}

impl Finals {
    pub fn in_directory(directory: &Path, warnings: &mut Vec<String>) -> Result<Self> {
        Ok(Self::read(&entries(directory)?, warnings))
    }

    fn read(paths: &[PathBuf], warnings: &mut Vec<String>) -> Self {
        let (mut finals, mut cache) = (Self::default(), Cache::default());
        for path in paths.iter().filter(|path| is_final(path)) {
            let found = results::read_with(path, &mut cache).unwrap_or_else(|error| {
                results::Results { ranks: Vec::new(), warning: Some(error) }
            });
            // Most ranks are in a file twice.
            let jobs = group(found.ranks);
            finals.ranks.extend(jobs.iter().flat_map(|job| job.ranks()).cloned());
            match found.warning {
                Some(warning) => warnings.push(warning.to_string()),
                None => finals.whole_files.push(path.clone()),
            }
        }
        finals
    }

    /// Adds them to other readings. A final file that was copied, or written through NFS by root,
    /// has another owner than its job, and must not count as a second job for that.
    pub fn add_to(&mut self, ranks: &mut Vec<Arc<Rank>>) {
        let owners: HashMap<_, _> =
            ranks.iter().map(|rank| (&rank.identity.job_key, rank.identity.uid)).collect();
        for rank in &mut self.ranks {
            if let Some(&uid) = owners.get(&rank.identity.job_key)
                && uid != rank.identity.uid
            {
                Arc::make_mut(&mut Arc::make_mut(rank).identity).uid = uid;
            }
        }
        ranks.append(&mut self.ranks);
    }
}

pub(super) fn file(path: &Path, depth: Depth, warnings: &mut Vec<String>) -> Result<History> {
    let recordings = if is_final(path) { Vec::new() } else { vec![Recording::open(path)?] };
    let finals = Finals::read(&[path.to_owned()], warnings);
    merge(path, recordings, finals, depth, warnings)
}

/// `None` if it holds only the live files of ranks.
pub(super) fn directory(
    path: &Path,
    depth: Depth,
    warnings: &mut Vec<String>,
) -> Result<Option<History>> {
    let entries = entries(path)?;
    let is_recording = |entry: &&PathBuf| {
        // A hidden file is a recording in the middle of being thinned.
        !name(entry).starts_with('.')
            && (name(entry).ends_with(".spc") && entry.is_file() || store::is_recording(entry))
    };
    let recordings: Vec<_> = entries.iter().filter(is_recording).collect();
    let has_live_files = entries.iter().any(|entry| names::is_live_file(&name(entry)));
    if recordings.is_empty() && !entries.iter().any(|entry| is_final(entry)) {
        ensure!(has_live_files, "{} holds no results of spc", path.display());
        return Ok(None);
    }
    let opened = recordings.into_iter().map(|entry| Recording::open(entry));
    let recordings = opened
        .filter_map(|result| result.map_err(|e| warnings.push(format!("{e:#}"))).ok())
        .collect();
    let mut finals = Finals::read(&entries, warnings);
    if has_live_files {
        let mut monitor = Monitor::new(path, Owner::Anyone).with_detail(depth.detail());
        finals.ranks.extend(monitor.refresh()?);
        warnings.extend(monitor.take_warnings().iter().map(ToString::to_string));
    }
    let history = merge(path, recordings, finals, depth, warnings)?;
    let ranks = history.last_state().iter().flat_map(|job| job.ranks());
    if let running @ 1.. = ranks.filter(|rank| rank.state == State::Running).count() {
        let ranks = crate::text::counted(running, "rank");
        warnings.push(format!("these results are partial: they end with {ranks} still running"));
    }
    Ok(Some(history))
}

fn merge(
    path: &Path,
    mut recordings: Vec<Recording>,
    mut finals: Finals,
    depth: Depth,
    warnings: &mut Vec<String>,
) -> Result<History> {
    let mut ranks: Vec<_> = recordings
        .iter_mut()
        .flat_map(|recording| recording.last_readings(depth.detail(), warnings))
        .collect();
    let has_finals = !finals.ranks.is_empty();
    finals.add_to(&mut ranks);
    if ranks.is_empty() {
        let causes: String = warnings.iter().take(3).map(|cause| format!("; {cause}")).collect();
        bail!("{} holds no job{causes}", path.display());
    }
    if depth == Depth::Symbols {
        Symbols::default().resolve(&mut ranks);
    }
    Ok(History::new(recordings, group(ranks), has_finals))
}

fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let listing =
        fs::read_dir(directory).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<_> =
        listing.with_context(|| format!("cannot read {}", directory.display()))?;
    entries.sort();
    Ok(entries)
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn is_final(path: &Path) -> bool {
    results::is_results_file(&name(path))
}
