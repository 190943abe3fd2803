//! Where snapshots come from: live ranks here or on other nodes, results and recordings.

use std::time::Duration;

use anyhow::{Context, Result};
use spc_layout::snapshot::Snapshot;

#[derive(Clone, Default, clap::Args)]
pub struct SourceArgs {
    /// A tag, or the path of a results directory, a descriptor or a recording
    /// [default: your jobs on this node]
    pub source: Option<String>,
}

impl SourceArgs {
    /// For commands that take several sources.
    pub fn named(source: &str) -> Self {
        Self { source: Some(source.to_owned()) }
    }

    pub fn open(&self) -> Result<Source> {
        Ok(Source {
            name: self.source.clone().unwrap_or_default(),
            jobs: Vec::new(),
            history: None,
        })
    }
}

pub struct Source {
    name: String,
    jobs: Vec<Snapshot>,
    history: Option<History>,
}

impl Source {
    /// What the user called it, for titles and messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A fresh reading of every job, oldest first, with call sites resolved. Of saved results,
    /// the last state. There may be none.
    pub fn jobs(&mut self) -> Result<Vec<Snapshot>> {
        Ok(self.jobs.clone())
    }

    /// A fresh reading of the one job that the user means.
    pub fn selected(&mut self) -> Result<Snapshot> {
        self.jobs()?.pop().context("no job found")
    }

    /// A fresh reading of the jobs that a report covers: all those of a path, else the selected
    /// one. There is at least one.
    pub fn reported(&mut self) -> Result<Vec<Snapshot>> {
        Ok(vec![self.selected()?])
    }

    /// Whether another reading may differ from the last.
    pub fn is_live(&self) -> bool {
        self.history.is_none()
    }

    /// Each is given once. Commands pass them to [`crate::output::warn`].
    pub fn take_warnings(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// The frames of a recording or a results directory.
    pub fn history(&mut self) -> Option<&mut History> {
        self.history.as_mut()
    }

    /// The nodes that `--job` or `--hosts` named.
    pub fn nodes(&self) -> Vec<NodeStatus> {
        Vec::new()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeStatus {
    pub host: String,
    /// Since its latest data arrived. `None` if none has.
    pub age: Option<Duration>,
    /// Why it is not answering. Its ranks then keep their last reading.
    pub problem: Option<String>,
}

/// Frames in order of time. There is at least one.
pub struct History {
    frames: Vec<(u64, Vec<Snapshot>)>,
}

impl History {
    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn time_unix_ns(&self, index: usize) -> u64 {
        self.frames[index].0
    }

    pub fn frame(&mut self, index: usize) -> Result<Vec<Snapshot>> {
        Ok(self.frames[index].1.clone())
    }
}
