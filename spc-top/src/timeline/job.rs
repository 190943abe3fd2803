//! The event files of one launch.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use spc_layout::trace::{self, State, TraceFile};

use crate::text;

pub struct Job {
    /// Sorted by rank and thread, and never empty.
    pub files: Vec<TraceFile>,
    finalized: BTreeSet<u32>,
}

impl Job {
    /// In the order of their starts.
    pub fn all_in(directory: &Path, warnings: &mut Vec<String>) -> Result<Vec<Self>> {
        let context = || format!("cannot read {}", directory.display());
        let mut launches: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in fs::read_dir(directory).with_context(context)? {
            let entry = entry.with_context(context)?;
            if trace::is_trace_file(&entry.file_name().to_string_lossy()) {
                match TraceFile::open(&entry.path()) {
                    Ok(file) => {
                        let key = (file.origin.job_key.clone(), file.origin.world_size);
                        launches.entry(key).or_default().push(file);
                    }
                    Err(error) => warnings.push(error.to_string()),
                }
            }
        }
        let mut jobs: Vec<_> = launches.into_values().map(|it| Self::new(it, warnings)).collect();
        jobs.sort_by_key(|job| job.files[0].anchors[0].unix_ns);
        Ok(jobs)
    }

    fn new(mut files: Vec<TraceFile>, warnings: &mut Vec<String>) -> Self {
        let key =
            |file: &TraceFile| (file.origin.rank, file.origin.instance, file.origin.thread_index);
        files.sort_by_key(key);
        files.dedup_by(|later, kept| {
            let (later_key, kept_key) = (key(later), key(kept));
            let repeats =
                later_key == kept_key || later_key.0 == kept_key.0 && later_key.1 != kept_key.1;
            let path = later.path.display();
            warnings
                .extend(repeats.then(|| format!("{path}: another file has rank {}", kept_key.0)));
            repeats
        });
        let finalized = files.iter().filter(|file| file.state == State::Finalized);
        Self { finalized: finalized.map(|file| file.origin.rank).collect(), files }
    }

    pub fn tag(&self) -> &str {
        &self.files[0].origin.tag
    }

    pub fn world_size(&self) -> u32 {
        self.files[0].origin.world_size
    }

    /// The files of each rank that has any.
    pub fn ranks(&self) -> impl Iterator<Item = &[TraceFile]> {
        self.files.chunk_by(|a, b| a.origin.rank == b.origin.rank)
    }

    pub fn has_finalized(&self, rank: u32) -> bool {
        self.finalized.contains(&rank)
    }

    pub fn missing_ranks(&self) -> Vec<u32> {
        let mut present = self.ranks().map(|rank| rank[0].origin.rank).peekable();
        (0..self.world_size()).filter(|rank| present.next_if_eq(rank).is_none()).collect()
    }

    /// A sentence for each way in which the timeline is incomplete.
    pub fn gaps(&self) -> Vec<String> {
        let such = |is_such: &dyn Fn(&[TraceFile]) -> bool| {
            self.ranks().filter(|rank| is_such(rank)).map(|rank| rank[0].origin.rank).collect()
        };
        let has = |rank: &[TraceFile], state| rank.iter().any(|file| file.state == state);
        let ends = [State::Finalized, State::Capped, State::Failed];
        let gaps: [(Vec<u32>, _); 4] = [
            (self.missing_ranks(), "no timeline is in this directory"),
            (such(&|rank| has(rank, State::Capped)), "the timeline ends early, at SPC_TRACE_SIZE"),
            (such(&|rank| has(rank, State::Failed)), "the timeline ends early, as writing failed"),
            (
                such(&|rank| !ends.iter().any(|&state| has(rank, state))),
                "the timeline ends before MPI_Finalize has returned",
            ),
        ];
        let gaps = gaps.into_iter().filter(|(ranks, _)| !ranks.is_empty());
        gaps.map(|(ranks, gap)| format!("{}: {gap}", text::ranks(&ranks))).collect()
    }
}
