//! How one quantity is spread over the ranks of a job.

use spc_layout::snapshot::Snapshot;

/// A rank that has no row for the quantity counts as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    pub sum: u64,
    pub min: u64,
    pub mean: f64,
    pub max: u64,
    /// The lowest rank that has the maximum.
    pub max_rank: u32,
    /// The standard deviation.
    pub deviation: f64,
}

/// Builds a [`Spread`] from values that come in the order of their ranks. Values of one rank add up.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    values: Vec<(u32, u64)>,
}

impl Tally {
    pub fn add(&mut self, rank: u32, value: u64) {
        match self.values.last_mut() {
            Some((last, sum)) if *last == rank => *sum = sum.saturating_add(value),
            _ => self.values.push((rank, value)),
        }
    }

    /// The ranks that gave a value.
    pub fn ranks(&self) -> Vec<u32> {
        self.values.iter().map(|&(rank, _)| rank).collect()
    }

    /// Over `population` ranks, or `None` if no rank gave a value.
    pub fn spread(&self, population: usize) -> Option<Spread> {
        let &(max_rank, max) = self.values.iter().rev().max_by_key(|(_, value)| value)?;
        let values = || self.values.iter().map(|&(_, value)| value);
        let population = population.max(self.values.len());
        let absent = population - self.values.len();
        let sum = total(values());
        let mean = sum as f64 / population as f64;
        let squares: f64 = values().map(|value| (value as f64 - mean).powi(2)).sum();
        let deviation = ((squares + absent as f64 * mean * mean) / population as f64).sqrt();
        let min = if absent > 0 { 0 } else { values().min()? };
        Some(Spread { sum, min, mean, max, max_rank, deviation })
    }
}

/// A sum that a damaged file cannot overflow.
pub fn total(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}

/// How many ranks measure time. The others are no part of a mean of times.
pub fn timed_ranks(job: &Snapshot) -> usize {
    job.ranks().iter().filter(|rank| rank.mpi_ns.is_some()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_one_rank_add_up_and_absent_ranks_are_zero() {
        let mut tally = Tally::default();
        assert_eq!(tally.spread(4), None);
        for (rank, value) in [(1, 3), (1, 1), (2, 4)] {
            tally.add(rank, value);
        }
        let expected = Spread { sum: 8, min: 0, mean: 2.0, max: 4, max_rank: 1, deviation: 2.0 };
        assert_eq!(tally.spread(4), Some(expected));
        assert_eq!(tally.spread(2).unwrap().min, 4);
    }
}
