//! Collectives by message and communicator size, and the algorithms that served them.

use std::collections::BTreeMap;

use spc_layout::catalog;
use spc_layout::snapshot::{CounterSpec, Rules, Snapshot};

use super::counters;

/// The calls of one collective, or the runs of one algorithm.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    pub function: String,
    /// In words, and its counter. `None` for the application's calls.
    pub algorithm: Option<(String, CounterSpec)>,
    pub count: u64,
    /// `None` if it has no bins, or if ranks disagree on their edges.
    pub bins: Option<(Rules, [u64; 4])>,
}

/// By function: its calls, then its algorithms, the most used first. What never ran is left out.
pub fn usage(job: &Snapshot) -> Vec<Usage> {
    let mut calls: BTreeMap<&str, Usage> = BTreeMap::new();
    for function in job.ranks().iter().flat_map(|rank| &rank.functions) {
        let Some((rules, bins)) = function.collective_bins.as_deref() else { continue };
        let sum = calls.entry(&function.name).or_insert_with(|| {
            let bins = Some((rules.clone(), [0; 4]));
            Usage { function: function.name.to_string(), algorithm: None, count: 0, bins }
        });
        sum.count = sum.count.saturating_add(function.calls);
        sum.bins.take_if(|(known, _)| known != rules);
        for (sum, &count) in sum.bins.iter_mut().flat_map(|(_, sums)| sums).zip(bins) {
            *sum = sum.saturating_add(count);
        }
    }
    let algorithms = counters::totals(job).into_iter().filter_map(|total| {
        let (function, algorithm) = catalog::algorithm(&total.spec.name)?;
        Some(Usage {
            function,
            algorithm: Some((algorithm, total.spec.clone())),
            count: total.sum.try_into().unwrap_or(u64::MAX),
            bins: total.spec.rules.clone().zip(total.bins.try_into().ok()),
        })
    });
    let mut rows: Vec<_> =
        calls.into_values().chain(algorithms).filter(|row| row.count > 0).collect();
    rows.sort_by_cached_key(|row| (row.function.clone(), row.algorithm.is_some(), !row.count));
    rows
}
