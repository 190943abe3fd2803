//! What happened between two readings of a job.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use spc_layout::snapshot::{Counters, Histogram, Kind, Rank, Snapshot, Traffic};

use super::distribution::Distribution;

#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    /// The later snapshot, with everything that only grows replaced by its growth. Levels, states
    /// and current calls are the later ones. A rank seen for the first time is left out, unless
    /// it also started within the interval.
    pub change: Snapshot,
    /// Above zero.
    pub seconds: f64,
}

impl Interval {
    /// `None` unless `later` is a later reading of the same job.
    pub fn between(earlier: &Snapshot, later: &Snapshot) -> Option<Self> {
        Self::of(earlier, later, Rank::clone)
    }

    /// Leaves out call sites and histograms, which are half of a rank's size.
    pub fn without_details(earlier: &Snapshot, later: &Snapshot) -> Option<Self> {
        Self::of(earlier, later, |rank| {
            let mut rank = Rank { sites: Vec::new(), links: Vec::new(), ..rank.clone() };
            rank.functions.iter_mut().for_each(|it| (it.sizes, it.durations) = Default::default());
            rank
        })
    }

    /// `copy` gives the parts of a rank whose growth is wanted.
    fn of(earlier: &Snapshot, later: &Snapshot, copy: fn(&Rank) -> Rank) -> Option<Self> {
        let began_unix_ns = earlier.taken_unix_ns();
        let ns = later.taken_unix_ns().checked_sub(began_unix_ns).filter(|&ns| ns > 0)?;
        if earlier.identity().job_key != later.identity().job_key {
            return None;
        }
        let changes =
            later.ranks().iter().filter_map(|now| match earlier.rank(now.identity.rank) {
                Some(before) if before.identity.instance == now.identity.instance => {
                    Some(Arc::new(change(before, copy(now))))
                }
                _ => (now.identity.started_unix_ns >= began_unix_ns).then(|| now.clone()),
            });
        Some(Self { change: Snapshot::group(changes).pop()?, seconds: super::seconds(ns) })
    }

    /// The rate of a growth taken from `change`.
    pub fn per_second(&self, growth: f64) -> f64 {
        growth / self.seconds
    }
}

/// One rank's growth. Times that include a call in progress can step back a little, and stop at 0.
fn change(before: &Rank, mut rank: Rank) -> Rank {
    less_known(&mut rank.elapsed_ns, before.elapsed_ns);
    less_known(&mut rank.mpi_ns, before.mpi_ns);
    less(&mut rank.paused_ns, before.paused_ns);
    rank.usage = rank.usage.zip(before.usage).map(|(mut usage, before)| {
        less(&mut usage.user_ns, before.user_ns);
        less(&mut usage.system_ns, before.system_ns);
        usage
    });
    less_counters(&mut rank.counters, &before.counters);
    pair(
        &mut rank.functions,
        &before.functions,
        |row| row.name.clone(),
        |row, before| {
            less(&mut row.calls, before.calls);
            less_known(&mut row.ns, before.ns);
            less(&mut row.bytes_sent, before.bytes_sent);
            less(&mut row.bytes_received, before.bytes_received);
            less_histogram(&mut row.sizes, &before.sizes);
            less_histogram(&mut row.durations, &before.durations);
            if let (Some((_, bins)), Some((_, before))) =
                (row.collective_bins.as_deref_mut(), before.collective_bins.as_deref())
            {
                bins.iter_mut().zip(before).for_each(|(bin, &before)| less(bin, before));
            }
        },
    );
    pair(
        &mut rank.peers,
        &before.peers,
        |row| row.rank,
        |row, before| {
            less_traffic(&mut row.sent, before.sent);
            less_traffic(&mut row.received, before.received);
            less_traffic(&mut row.put, before.put);
            less_traffic(&mut row.get, before.get);
        },
    );
    for (row, before) in rank.sites.iter_mut().zip(&before.sites) {
        less(&mut row.calls, before.calls);
        less(&mut row.ns, before.ns);
        less(&mut row.bytes_sent, before.bytes_sent);
        less(&mut row.bytes_received, before.bytes_received);
    }
    pair(
        &mut rank.links,
        &before.links,
        |row| (row.site, row.peer),
        |row, before| {
            less_traffic(&mut row.sent, before.sent);
        },
    );
    pair(
        &mut rank.threads,
        &before.threads,
        |row| row.id,
        |row, before| {
            less(&mut row.mpi_ns, before.mpi_ns);
        },
    );
    if let (Some(now), Some(before)) = (&mut rank.hotspots, &before.hotspots) {
        less(&mut now.mpi_ns, before.mpi_ns);
        less(&mut now.lost_ns, before.lost_ns);
        pair(
            &mut now.rows,
            &before.rows,
            |row| row.code.clone(),
            |row, was| less(&mut row.ns, was.ns),
        );
    }
    // An ended thread's rows move to another, so only the sums over threads are comparable.
    rank.sections = super::sections::of_rank(&rank);
    pair(
        &mut rank.sections,
        &super::sections::of_rank(before),
        |row| row.name.clone(),
        |row, before| {
            less(&mut row.calls, before.calls);
            less(&mut row.ns, before.ns);
            less(&mut row.self_ns, before.self_ns);
            less_known(&mut row.mpi_ns, before.mpi_ns);
            row.flops -= before.flops;
            row.bytes -= before.bytes;
            pair(
                &mut row.events,
                &before.events,
                |event| event.0.clone(),
                |event, before| {
                    less(&mut event.1, before.1);
                },
            );
        },
    );
    pair(
        &mut rank.io,
        &before.io,
        |row| row.name.clone(),
        |row, before| {
            less(&mut row.calls, before.calls);
            less(&mut row.bytes, before.bytes);
            less_known(&mut row.ns, before.ns);
        },
    );
    rank
}

/// Calls `subtract` on each row that was there before. Rows seldom move, so most need no index.
fn pair<Row, Key: Eq + Hash>(
    rows: &mut [Row],
    before: &[Row],
    key: impl Fn(&Row) -> Key,
    subtract: impl Fn(&mut Row, &Row),
) {
    let mut index: Option<HashMap<Key, &Row>> = None;
    for (position, row) in rows.iter_mut().enumerate() {
        let wanted = key(row);
        let found = before.get(position).filter(|old| key(old) == wanted).or_else(|| {
            let build = || before.iter().map(|old| (key(old), old)).collect();
            index.get_or_insert_with(build).get(&wanted).copied()
        });
        if let Some(old) = found {
            subtract(row, old);
        }
    }
}

/// The application may have added counters in between, so they are matched by name.
fn less_counters(counters: &mut Counters, before: &Counters) {
    let is_same_list = Arc::ptr_eq(&counters.catalog, &before.catalog);
    let (mut rest, mut in_order) = (counters.words.as_mut_slice(), before.iter());
    for spec in &counters.catalog.specs {
        let Some([value, bins @ ..]) = rest.split_off_mut(..1 + spec.bin_count()) else { return };
        let old = in_order.next().filter(|old| is_same_list || old.spec.name == spec.name);
        if let Some(old) = old.or_else(|| before.get(&spec.name)).filter(|_| spec.kind == Kind::Sum)
        {
            less(value, old.value);
            bins.iter_mut().zip(old.bins).for_each(|(bin, &before)| less(bin, before));
        }
    }
}

fn less(value: &mut u64, before: u64) {
    *value = value.saturating_sub(before);
}

fn less_known(value: &mut Option<u64>, before: Option<u64>) {
    *value = value.zip(before).map(|(value, before)| value.saturating_sub(before));
}

fn less_traffic(traffic: &mut Traffic, before: Traffic) {
    less(&mut traffic.messages, before.messages);
    less(&mut traffic.bytes, before.bytes);
}

fn less_histogram(histogram: &mut Histogram, before: &Histogram) {
    if histogram.buckets().next().is_some() {
        let mut counts = Distribution::from_iter([&*histogram]);
        counts.subtract(before);
        *histogram = counts.histogram();
    }
}

#[cfg(test)]
mod tests {
    use spc_layout::snapshot::Unit;

    use super::*;
    use crate::model::efficiency::Efficiency;
    use crate::model::sample::{self, MS};
    use crate::model::{counters, functions};

    #[test]
    fn sums_become_growth_and_levels_stay() {
        let earlier = sample::job(1, |_, sample| {
            sample
                .elapsed(8000 * MS)
                .calls("MPI_Send", 1, 10, 4000 * MS, 8)
                .counter("sends", Kind::Sum, Unit::Count, 10)
                .counter("level", Kind::Gauge, Unit::Count, 4)
        });
        let later = sample::job(1, |_, sample| {
            sample
                .calls("MPI_Recv", 2, 1, 0, 0)
                .calls("MPI_Send", 1, 30, 4500 * MS, 8)
                .counter("new", Kind::Sum, Unit::Count, 1)
                .counter("sends", Kind::Sum, Unit::Count, 30)
                .counter("level", Kind::Gauge, Unit::Count, 5)
        });
        let interval = Interval::between(&earlier, &later).unwrap();
        let send = &functions::totals(&interval.change)[0];
        assert_eq!((interval.per_second(send.calls.sum as f64), send.sizes.events()), (10.0, 20));
        let values: Vec<_> = counters::totals(&interval.change).iter().map(|row| row.sum).collect();
        assert_eq!(values, [1, 20, 5]);
        assert_eq!(Efficiency::of(&interval.change).unwrap().parallel, 0.75);
        assert_eq!(Interval::between(&later, &earlier), None);
    }

    #[test]
    fn without_details_the_rest_is_the_same() {
        let (earlier, later) = (sample::halo(2, 9), sample::halo(2, 10));
        let [full, light] = [Interval::between, Interval::without_details]
            .map(|between| between(&earlier, &later).unwrap().change.ranks()[1].clone());
        assert!(light.sites.is_empty() && !full.sites.is_empty());
        let calls = |rank: &Rank| Vec::from_iter(rank.functions.iter().map(|it| (it.calls, it.ns)));
        assert_eq!((calls(&light), &light.peers), (calls(&full), &full.peers));
    }

    #[test]
    fn an_old_rank_that_comes_into_view_makes_no_spike() {
        let later = sample::halo(2, 10);
        let earlier = Snapshot::group([sample::halo(2, 9).ranks()[0].clone()]).remove(0);
        assert_eq!(Interval::between(&earlier, &later).unwrap().change.ranks().len(), 1);
    }
}
