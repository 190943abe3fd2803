//! Sums of histograms, and their percentiles.

use spc_layout::snapshot::Histogram;

use super::spread::total;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distribution {
    counts: [u64; Histogram::BUCKETS],
}

impl Default for Distribution {
    fn default() -> Self {
        Self { counts: [0; Histogram::BUCKETS] }
    }
}

impl<'a> FromIterator<&'a Histogram> for Distribution {
    fn from_iter<I: IntoIterator<Item = &'a Histogram>>(histograms: I) -> Self {
        let mut sum = Self::default();
        histograms.into_iter().for_each(|histogram| sum.add(histogram));
        sum
    }
}

impl Distribution {
    pub fn add(&mut self, histogram: &Histogram) {
        for (bucket, count) in histogram.buckets() {
            self.counts[bucket] = self.counts[bucket].saturating_add(count);
        }
    }

    pub fn subtract(&mut self, histogram: &Histogram) {
        for (bucket, count) in histogram.buckets() {
            self.counts[bucket] = self.counts[bucket].saturating_sub(count);
        }
    }

    /// The buckets from the first that is not empty to the last.
    pub fn histogram(&self) -> Histogram {
        Histogram::from_buckets(&self.counts)
    }

    pub fn events(&self) -> u64 {
        total(self.counts)
    }

    /// The events in the buckets up to the one that holds `value`.
    pub fn events_up_to(&self, value: u64) -> u64 {
        total(self.counts[..=Histogram::bucket_of(value)].iter().copied())
    }

    /// The lowest bucket edge that `share` of the events do not exceed, so at most twice the true
    /// percentile. `None` without events, and in the last bucket, which has no edge.
    pub fn percentile(&self, share: f64) -> Option<u64> {
        let wanted = ((self.events() as f64 * share).ceil() as u64).min(self.events()).max(1);
        let mut seen = 0u64;
        let bucket = self.counts.iter().position(|&count| {
            seen = seen.saturating_add(count);
            seen >= wanted
        })?;
        Histogram::upper_edge(bucket)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::histogram;

    #[test]
    fn a_percentile_is_the_edge_of_its_bucket() {
        let sum: Distribution = [histogram(8, 90), histogram(1000, 10)].iter().collect();
        assert_eq!(
            [0.0, 0.9, 0.91, 1.0].map(|share| sum.percentile(share)),
            [8, 8, 1024, 1024].map(Some)
        );
        assert_eq!(sum.events_up_to(512), 90);
        assert_eq!(Distribution::default().percentile(0.5), None);
    }
}
