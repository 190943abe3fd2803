//! Pure functions of snapshots. Every view and export is built on them.
//!
//! Totals take a [`Snapshot`]. An [`interval::Interval`] holds the
//! change between two as another snapshot, so the same functions give figures for the last seconds.

pub mod algorithms;
pub mod comparison;
pub mod counters;
pub mod destinations;
pub mod diagnosis;
pub mod distribution;
pub mod efficiency;
pub mod findings;
pub mod functions;
pub mod hotspots;
pub mod interval;
pub mod matrix;
pub mod metric;
#[cfg(test)]
pub mod sample;
pub mod sections;
pub mod sites;
pub mod spread;
pub mod trend;

use spc_layout::snapshot::{Rank, Snapshot, State};

pub const SECOND_NS: u64 = 1_000_000_000;

/// The short name by which `ls` lists a job and `--pick` finds it.
pub fn job_id(job: &Snapshot) -> String {
    let identity = job.identity();
    format!("{:08x}", crc32fast::hash(format!("{} {}", identity.uid, identity.job_key).as_bytes()))
}

/// That of the rank that has run the longest.
pub fn elapsed_ns(job: &Snapshot) -> Option<u64> {
    job.ranks().iter().filter_map(|rank| rank.elapsed_ns).max()
}

/// Of the ranks that pass the test, ascending.
pub fn numbers(job: &Snapshot, test: impl Fn(&Rank) -> bool) -> Vec<u32> {
    job.ranks().iter().filter(|rank| test(rank)).map(|rank| rank.identity.rank).collect()
}

pub fn has_dead(job: &Snapshot) -> bool {
    job.ranks().iter().any(|rank| rank.state == State::Dead)
}

/// In words. A dead rank's time ends at its last sign of life, which may be long before its death.
pub fn elapsed_text(job: &Snapshot) -> Option<String> {
    let is_bound = has_dead(job) && !job.is_running();
    Some(format!(
        "{}{}",
        if is_bound { "at least " } else { "" },
        crate::text::duration(elapsed_ns(job)?)
    ))
}

pub fn seconds(ns: u64) -> f64 {
    ns as f64 / SECOND_NS as f64
}
