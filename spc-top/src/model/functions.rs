//! MPI functions and I/O calls, summed over ranks.

use std::cmp::Reverse;

use foldhash::HashMap;
use spc_layout::snapshot::{Function, Io, Name, Snapshot};

use super::distribution::Distribution;
use super::spread::{Spread, Tally, timed_ranks};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionTotal {
    pub name: Name,
    pub calls: Spread,
    pub ns: Option<Spread>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub sizes: Distribution,
    pub durations: Distribution,
}

/// The costliest first: by time, then by calls.
pub fn totals(job: &Snapshot) -> Vec<FunctionTotal> {
    let mut rows: HashMap<&str, (FunctionTotal, Tally, Tally)> = HashMap::default();
    for rank in job.ranks() {
        for function in rank.functions.iter().filter(|row| &*row.name != Function::OTHERS) {
            let (total, calls, ns) = rows.entry(&function.name).or_default();
            calls.add(rank.identity.rank, function.calls);
            if let Some(time) = function.ns {
                ns.add(rank.identity.rank, time);
            }
            total.bytes_sent = total.bytes_sent.saturating_add(function.bytes_sent);
            total.bytes_received = total.bytes_received.saturating_add(function.bytes_received);
            total.sizes.add(&function.sizes);
            total.durations.add(&function.durations);
        }
    }
    let timed = timed_ranks(job);
    let mut totals: Vec<_> = rows
        .into_iter()
        .map(|(name, (total, calls, ns))| FunctionTotal {
            name: name.into(),
            calls: calls.spread(job.ranks().len()).unwrap_or_default(),
            ns: ns.spread(timed),
            ..total
        })
        .collect();
    totals.sort_by_cached_key(|row| {
        (Reverse((row.ns.map(|ns| ns.sum), row.calls.sum)), row.name.clone())
    });
    totals
}

/// The sizes of all functions' messages, in bytes.
pub fn sizes(job: &Snapshot) -> Distribution {
    job.ranks().iter().flat_map(|rank| &rank.functions).map(|row| &row.sizes).collect()
}

/// The durations of all functions' calls, in nanoseconds.
pub fn durations(job: &Snapshot) -> Distribution {
    job.ranks().iter().flat_map(|rank| &rank.functions).map(|row| &row.durations).collect()
}

/// POSIX and stdio calls, the costliest first.
pub fn io_totals(job: &Snapshot) -> Vec<Io> {
    let mut rows: HashMap<&str, Io> = HashMap::default();
    for io in job.ranks().iter().flat_map(|rank| &rank.io) {
        let total =
            rows.entry(&io.name).or_insert_with(|| Io { name: io.name.clone(), ..Io::default() });
        total.calls = total.calls.saturating_add(io.calls);
        total.bytes = total.bytes.saturating_add(io.bytes);
        total.ns = total.ns.into_iter().chain(io.ns).reduce(u64::saturating_add);
    }
    let mut totals: Vec<_> = rows.into_values().collect();
    totals.sort_by_cached_key(|row| (Reverse((row.ns, row.calls)), row.name.clone()));
    totals
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{self, MS};

    #[test]
    fn the_costliest_function_leads_with_its_spread() {
        let job = sample::job(3, |rank, sample| {
            sample.calls("MPI_Send", 1, 10, MS, 8).calls("MPI_Recv", 2, 1, rank as u64 * 9 * MS, 8)
        });
        let totals = totals(&job);
        let ns = totals[0].ns.unwrap();
        assert_eq!((&*totals[0].name, ns.min, ns.max, ns.max_rank), ("MPI_Recv", 0, 18 * MS, 2));
        assert_eq!((totals[1].calls.sum, totals[1].bytes_sent), (30, 240));
        assert_eq!(sizes(&job).events(), 33);
    }
}
