//! Every metric of a job over time, in memory that does not grow with the run, and stops growing
//! with the number of ranks.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashMap;
use spc_layout::snapshot::{CounterSpec, Name, Rank};

use super::counters;
use super::interval::Interval;
use super::metric::{self, Metric, Scale};

/// More than a terminal has columns for.
pub const MOST_STEPS: usize = 240;
/// Beyond these, neighbouring ranks share a value.
const MOST_BANDS: usize = 256;
const MOST_BANDS_OF_MPI_SHARE: usize = 16_384;

/// Cheap to clone. Oldest first.
#[derive(Clone, Debug, Default)]
pub struct Trend {
    pub steps: VecDeque<Arc<Step>>,
}

/// One interval.
#[derive(Debug)]
pub struct Step {
    pub end_unix_ns: u64,
    /// Those that were measured, ascending.
    ranks: Arc<[u32]>,
    /// Functions, sections and counters that were zero on all ranks are left out.
    series: HashMap<Metric, Series>,
    timed: bool,
}

#[derive(Debug)]
struct Series {
    mean: f64,
    band_ranks: usize,
    /// NaN where no rank of the band was measured.
    bands: Vec<f32>,
}

impl Trend {
    pub fn push(&mut self, interval: &Interval) {
        let ranks = interval
            .change
            .ranks()
            .iter()
            .filter_map(|rank| Some((&**rank, metric::own_seconds(rank, interval.seconds)?)));
        let ranks: Vec<_> = ranks.collect();
        let numbers: Vec<_> = ranks.iter().map(|(rank, _)| rank.identity.rank).collect();
        let same = self.steps.back().map(|last| &last.ranks).filter(|last| ***last == *numbers);
        let step = Step {
            end_unix_ns: interval.change.taken_unix_ns(),
            ranks: same.cloned().unwrap_or_else(|| numbers.into()),
            series: all_series(&ranks),
            timed: ranks.iter().any(|(rank, _)| rank.mpi_ns.is_some()),
        };
        if self.steps.len() == MOST_STEPS {
            self.steps.pop_front();
        }
        self.steps.push_back(Arc::new(step));
    }

    /// The common metrics, then by name all others that have ever moved.
    pub fn metrics(&self) -> Vec<Metric> {
        let mut others: Vec<_> = self.steps.iter().flat_map(|step| step.series.keys()).collect();
        others.retain(|metric| !Metric::COMMON.contains(metric));
        others.sort_by_key(|metric| metric.name());
        others.dedup();
        Metric::COMMON.into_iter().chain(others.into_iter().cloned()).collect()
    }
}

impl Step {
    /// Over all ranks.
    pub fn mean(&self, metric: &Metric) -> Option<f64> {
        self.series.get(metric).map(|series| series.mean).or_else(|| self.left_out(metric))
    }

    /// `None` also if the rank shares its value with others.
    pub fn of_rank(&self, metric: &Metric, rank: u32) -> Option<f64> {
        let shared = self.series.get(metric).is_some_and(|series| series.band_ranks > 1);
        self.most_unusual(metric, rank..=rank).filter(|_| !shared)
    }

    /// Among these ranks, and the neighbours that share a value with them.
    pub fn most_unusual(&self, metric: &Metric, ranks: RangeInclusive<u32>) -> Option<f64> {
        let first = self.ranks.partition_point(|rank| rank < ranks.start());
        let end = self.ranks.partition_point(|rank| rank <= ranks.end());
        let last = end.checked_sub(1).filter(|&last| last >= first)?;
        let Some(series) = self.series.get(metric) else { return self.left_out(metric) };
        let bands = &series.bands[first / series.band_ranks..=last / series.band_ranks];
        metric::most_unusual(known(bands), series.mean)
    }

    fn left_out(&self, metric: &Metric) -> Option<f64> {
        let measured = match metric {
            Metric::Function(_) => self.timed,
            Metric::Section(_) | Metric::Counter(_) => !self.ranks.is_empty(),
            _ => false,
        };
        measured.then_some(0.0)
    }
}

/// Goes through each rank's tables once, where [`Metric::of`] would search them for each metric.
fn all_series(ranks: &[(&Rank, f64)]) -> HashMap<Metric, Series> {
    let zeros = || vec![0.0f32; ranks.len()];
    let mut functions: HashMap<&Name, Vec<f32>> = HashMap::default();
    let mut sections: HashMap<&Name, Vec<f32>> = HashMap::default();
    let mut counters: HashMap<&Name, (&CounterSpec, Vec<f32>)> = HashMap::default();
    for (index, &(rank, seconds)) in ranks.iter().enumerate() {
        let share = |ns| (super::seconds(ns) / seconds) as f32;
        for row in &rank.functions {
            if let Some(ns @ 1..) = row.ns {
                functions.entry(&row.name).or_insert_with(zeros)[index] += share(ns);
            }
        }
        for row in rank.sections.iter().filter(|row| row.ns > 0) {
            sections.entry(&row.name).or_insert_with(zeros)[index] += share(row.ns);
        }
        for counter in rank.counters.iter().filter(|counter| counter.value != 0) {
            let entry = counters.entry(&counter.spec.name);
            entry.or_insert_with(|| (counter.spec, zeros())).1[index] =
                counters::value(&counter) as f32;
        }
    }
    let common = Metric::COMMON.into_iter().map(|metric| {
        let value = |&(rank, seconds)| metric.of(rank, Some(seconds)).unwrap_or(f64::NAN) as f32;
        let values = ranks.iter().map(value).collect();
        (metric, values)
    });
    let counters = counters.into_values().map(|(spec, mut values)| {
        let metric = Metric::Counter(spec.clone());
        if matches!(metric.scale(), Scale::Growth(_)) {
            values.iter_mut().zip(ranks).for_each(|(value, rank)| *value /= rank.1 as f32);
        }
        (metric, values)
    });
    common
        .chain(functions.into_iter().map(|(name, values)| (Metric::Function(name.clone()), values)))
        .chain(sections.into_iter().map(|(name, values)| (Metric::Section(name.clone()), values)))
        .chain(counters)
        .filter_map(|(metric, values)| Series::of(&metric, &values).map(|series| (metric, series)))
        .collect()
}

impl Series {
    fn of(metric: &Metric, values: &[f32]) -> Option<Self> {
        let mean = metric::mean(known(values))?;
        let most = if *metric == Metric::MpiShare { MOST_BANDS_OF_MPI_SHARE } else { MOST_BANDS };
        let band_ranks = values.len().div_ceil(most);
        let band = |values| metric::most_unusual(known(values), mean).unwrap_or(f64::NAN) as f32;
        Some(Self { mean, band_ranks, bands: values.chunks(band_ranks).map(band).collect() })
    }
}

fn known(values: &[f32]) -> impl Iterator<Item = f64> {
    values.iter().filter(|value| !value.is_nan()).map(|&value| value.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample;

    fn second(size: u32) -> Interval {
        Interval::between(&sample::halo(size, 1), &sample::halo(size, 2)).unwrap()
    }

    #[test]
    fn a_step_agrees_with_each_metric() {
        let (mut trend, interval) = (Trend::default(), second(3));
        trend.push(&interval);
        assert_eq!(trend.metrics().len(), Metric::COMMON.len() + 6);
        for metric in trend.metrics() {
            for rank in interval.change.ranks() {
                let kept = trend.steps[0].of_rank(&metric, rank.identity.rank).unwrap();
                assert_eq!(kept as f32, metric.of(rank, Some(1.0)).unwrap() as f32, "{metric:?}");
            }
        }
        assert_eq!(trend.steps[0].of_rank(&Metric::MpiShare, 3), None);
    }

    #[test]
    fn ten_thousand_ranks_take_little_room_and_keep_their_straggler() {
        let mut trend = Trend::default();
        trend.push(&second(10_000));
        let step = &trend.steps[0];
        let values: usize = step.series.values().map(|series| series.bands.len()).sum();
        assert_eq!(values, 10_000 + 12 * 250);
        let allreduce = Metric::Function("MPI_Allreduce".into());
        assert_eq!(step.most_unusual(&allreduce, 0..=499), Some(0.02f32.into()));
        assert_eq!(step.most_unusual(&allreduce, 500..=999), Some(0.3f32.into()));
        assert_eq!(step.of_rank(&allreduce, 2), None);
    }

    #[test]
    fn old_steps_make_room() {
        let (mut trend, interval) = (Trend::default(), second(1));
        (0..MOST_STEPS + 5).for_each(|_| trend.push(&interval));
        assert_eq!(trend.steps.len(), MOST_STEPS);
    }
}
