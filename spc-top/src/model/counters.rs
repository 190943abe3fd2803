//! Named counters over the ranks of a job.

use std::sync::Arc;

use foldhash::HashMap;
use spc_layout::snapshot::{Catalog, Counter, CounterSpec, Kind, Snapshot};

/// Values are `i128`, which holds both a signed gauge and any sum of unsigned counts.
#[derive(Clone, Debug, PartialEq)]
pub struct CounterTotal<'a> {
    pub spec: &'a CounterSpec,
    /// How many ranks have the counter.
    pub ranks: usize,
    pub sum: i128,
    pub min: i128,
    pub max: i128,
    pub max_rank: u32,
    /// Empty if the counter has no bins, or if ranks disagree on their edges.
    pub bins: Vec<u64>,
}

impl CounterTotal<'_> {
    /// The job's value: the sum, or for a watermark the maximum.
    pub fn value(&self) -> i128 {
        if self.spec.kind == Kind::Watermark { self.max } else { self.sum }
    }

    pub fn mean(&self) -> f64 {
        self.sum as f64 / self.ranks as f64
    }
}

/// One rank's value, with a gauge's sign.
pub fn value(counter: &Counter) -> i128 {
    match counter.spec.kind {
        Kind::Gauge => (counter.value as i64).into(),
        Kind::Sum | Kind::Watermark => counter.value.into(),
    }
}

/// Every counter that any rank has, in the order of the ranks' catalogs.
pub fn totals(job: &Snapshot) -> Vec<CounterTotal<'_>> {
    let mut totals: Vec<CounterTotal> = Vec::new();
    let mut by_name: HashMap<&str, usize> = HashMap::default();
    // Ranks mostly share a catalog, so names are looked up once for each catalog.
    let mut by_catalog: HashMap<*const Catalog, Vec<usize>> = HashMap::default();
    for rank in job.ranks() {
        let catalog = &rank.counters.catalog;
        let rows = by_catalog.entry(Arc::as_ptr(catalog)).or_insert_with(|| {
            let rows = catalog.specs.iter().map(|spec| {
                *by_name.entry(&spec.name).or_insert_with(|| {
                    totals.push(empty(spec));
                    totals.len() - 1
                })
            });
            rows.collect()
        });
        for (counter, &row) in rank.counters.iter().zip(rows.iter()) {
            add(&mut totals[row], rank.identity.rank, &counter);
        }
    }
    totals.retain(|total| total.ranks > 0);
    totals
}

fn empty(spec: &CounterSpec) -> CounterTotal<'_> {
    let bins = vec![0; spec.bin_count()];
    CounterTotal { spec, ranks: 0, sum: 0, min: i128::MAX, max: i128::MIN, max_rank: 0, bins }
}

fn add(total: &mut CounterTotal, rank: u32, counter: &Counter) {
    let value = value(counter);
    total.ranks += 1;
    total.sum += value;
    total.min = total.min.min(value);
    if value > total.max {
        (total.max, total.max_rank) = (value, rank);
    }
    if total.spec.rules != counter.spec.rules {
        total.bins.clear();
    }
    for (sum, &count) in total.bins.iter_mut().zip(counter.bins) {
        *sum = sum.saturating_add(count);
    }
}

#[cfg(test)]
mod tests {
    use spc_layout::snapshot::Unit;

    use super::*;
    use crate::model::sample;

    #[test]
    fn sums_add_gauges_keep_their_sign_and_watermarks_take_the_maximum() {
        let job = sample::job(3, |rank, sample| {
            let sample =
                if rank == 1 { sample.counter("own", Kind::Sum, Unit::Count, 7) } else { sample };
            sample.counter("level", Kind::Gauge, Unit::Count, -2i64 as u64).counter(
                "peak",
                Kind::Watermark,
                Unit::Bytes,
                rank.into(),
            )
        });
        let totals = totals(&job);
        let found: Vec<_> =
            totals.iter().map(|row| (&*row.spec.name, row.value(), row.ranks)).collect();
        assert_eq!(found, [("level", -6, 3), ("peak", 2, 3), ("own", 7, 1)]);
    }
}
