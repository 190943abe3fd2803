//! The application's sections, summed over threads and ranks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use spc_layout::snapshot::{Name, Rank, Section, Snapshot};

use super::spread::{Spread, Tally};

#[derive(Clone, Debug, PartialEq)]
pub struct SectionTotal {
    /// Summed over threads and ranks.
    pub sum: Section,
    pub ns: Spread,
    pub self_ns: Spread,
}

/// The longest first.
pub fn totals(job: &Snapshot) -> Vec<SectionTotal> {
    let mut rows: HashMap<&str, (Section, Tally, Tally)> = HashMap::default();
    for rank in job.ranks() {
        for section in &rank.sections {
            let (sum, ns, self_ns) = rows.entry(&section.name).or_default();
            add(sum, section);
            ns.add(rank.identity.rank, section.ns);
            self_ns.add(rank.identity.rank, section.self_ns);
        }
    }
    let spread = |tally: Tally| tally.spread(job.ranks().len()).unwrap_or_default();
    let mut totals: Vec<_> = rows
        .into_values()
        .map(|(sum, ns, self_ns)| SectionTotal { sum, ns: spread(ns), self_ns: spread(self_ns) })
        .collect();
    totals.sort_by_cached_key(|row| (Reverse(row.sum.ns), row.sum.name.clone()));
    totals
}

/// One rank's sections summed over its threads, by name.
pub fn of_rank(rank: &Rank) -> Vec<Section> {
    let mut rows: BTreeMap<&Name, Section> = BTreeMap::new();
    for section in &rank.sections {
        add(rows.entry(&section.name).or_default(), section);
    }
    rows.into_values().collect()
}

fn add(sum: &mut Section, section: &Section) {
    sum.name = section.name.clone();
    sum.calls = sum.calls.saturating_add(section.calls);
    sum.ns = sum.ns.saturating_add(section.ns);
    sum.self_ns = sum.self_ns.saturating_add(section.self_ns);
    sum.mpi_ns = sum.mpi_ns.into_iter().chain(section.mpi_ns).reduce(u64::saturating_add);
    sum.flops += section.flops;
    sum.bytes += section.bytes;
    for (name, count) in &section.events {
        match sum.events.iter_mut().find(|(known, _)| known == name) {
            Some((_, total)) => *total = total.saturating_add(*count),
            None => sum.events.push((name.clone(), *count)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample;

    #[test]
    fn threads_add_up_before_ranks_are_compared() {
        let job = sample::job(2, |rank, sample| {
            sample.section("solve", 1, 10).section("solve", 2, 20 * rank as u64)
        });
        let [total] = &totals(&job)[..] else { panic!("one section") };
        assert_eq!((total.sum.calls, total.ns.min, total.ns.max), (6, 10, 30));
        assert_eq!(of_rank(&job.ranks()[1])[0].ns, 30);
    }
}
