//! Hotspots, merged across ranks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use spc_layout::snapshot::{Code, Hotspots, Snapshot};

use super::sites::file_name;
use super::spread::total;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum By {
    #[default]
    Function,
    Line,
}

#[derive(Debug, PartialEq)]
pub struct Total {
    pub code: Code,
    /// Of the sampled time outside MPI.
    pub share: f64,
    /// Over the ranks that were sampled.
    pub mean_ns: u64,
    pub max_ns: u64,
}

impl Total {
    pub fn function(&self) -> &str {
        self.code.function.as_deref().unwrap_or("(no symbol)")
    }

    /// `halo.c:18`, or else the module's file name.
    pub fn place(&self) -> String {
        match &self.code.line {
            Some((file, line)) => format!("{}:{line}", file_name(file)),
            None => file_name(&self.code.module).into(),
        }
    }
}

fn sampled(job: &Snapshot) -> impl Iterator<Item = &Hotspots> {
    let all = job.ranks().iter().filter_map(|rank| rank.hotspots.as_ref());
    all.filter(|it| !it.is_unavailable())
}

/// The largest first. By line, code without lines is left out.
pub fn totals(job: &Snapshot, by: By) -> Vec<Total> {
    let mut merged: BTreeMap<Code, (u64, u64)> = BTreeMap::new();
    for hotspots in sampled(job) {
        let mut of_rank: BTreeMap<Code, u64> = BTreeMap::new();
        for row in hotspots.rows.iter().filter(|row| row.ns > 0) {
            let line = row.code.line.clone().filter(|_| by == By::Line);
            let ns = of_rank.entry(Code { line, ..row.code.clone() }).or_default();
            *ns = ns.saturating_add(row.ns);
        }
        for (code, ns) in of_rank {
            let (sum, max) = merged.entry(code).or_default();
            (*sum, *max) = (sum.saturating_add(ns), ns.max(*max));
        }
    }
    let (all_ns, ranks) = (total(merged.values().map(|it| it.0)), sampled(job).count() as u64);
    let mut rows = Vec::from_iter(merged);
    rows.retain(|(code, _)| by == By::Function || code.line.is_some());
    rows.sort_by_key(|(_, (ns, _))| Reverse(*ns));
    let row = |(code, (ns, max_ns)): (Code, (u64, u64))| Total {
        code,
        share: ns as f64 / all_ns as f64,
        mean_ns: ns / ranks,
        max_ns,
    };
    rows.into_iter().map(row).collect()
}

/// Why ranks or threads are missing from the totals.
pub fn refusals(job: &Snapshot) -> BTreeSet<&str> {
    job.ranks().iter().filter_map(|rank| rank.hotspots.as_ref()?.refusal.as_deref()).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use spc_layout::snapshot::{Hotspot, Rank};

    use super::*;
    use crate::model::sample;

    #[test]
    fn lines_add_up_to_functions_over_the_ranks_that_were_sampled() {
        let row = |function: &str, line: Option<u32>, ns| {
            let line = line.map(|line| ("a.c".into(), line));
            Hotspot {
                code: Code { module: "app".into(), function: Some(function.into()), line },
                ns,
            }
        };
        let rows = [
            vec![row("f", Some(1), 30), row("f", Some(2), 30)],
            vec![row("f", Some(1), 10), row("g", None, 30)],
        ];
        let job = sample::job(3, |_, sample| sample);
        let job = Snapshot::group(job.ranks().iter().enumerate().map(|(index, rank)| {
            let hotspots =
                rows.get(index).cloned().map(|rows| Hotspots { rows, ..Hotspots::default() });
            Arc::new(Rank { hotspots, ..Rank::clone(rank) })
        }));
        let show = |by| -> Vec<_> {
            totals(&job[0], by)
                .iter()
                .map(|it| (it.place(), it.share, it.mean_ns, it.max_ns))
                .collect()
        };
        assert_eq!(show(By::Function), [("app".into(), 0.7, 35, 60), ("app".into(), 0.3, 15, 30)]);
        assert_eq!(show(By::Line), [("a.c:1".into(), 0.4, 20, 30), ("a.c:2".into(), 0.3, 15, 30)]);
    }
}
