//! Power-of-two histograms. All have the same edges, so any two can be added.

use serde::{Deserialize, Serialize};

/// Bucket 0 counts zeros, bucket `k` the values up to `2^(k-1)` that no earlier bucket took, and
/// the last bucket all the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Histogram {
    first: u8,
    counts: Box<[u64]>,
}

impl Histogram {
    pub const BUCKETS: usize = 47;

    pub fn bucket_of(value: u64) -> usize {
        let bucket = value.checked_sub(1).map_or(0, |below| 65 - below.leading_zeros() as usize);
        bucket.min(Self::BUCKETS - 1)
    }

    /// The inclusive upper edge of a bucket. The last has none.
    pub fn upper_edge(bucket: usize) -> Option<u64> {
        (bucket < Self::BUCKETS - 1).then(|| (1 << bucket) / 2)
    }

    /// From counts that start at bucket 0.
    pub fn from_buckets(counts: &[u64]) -> Self {
        let first = counts.iter().position(|&count| count > 0).unwrap_or(0);
        let end = counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
        Self { first: first as u8, counts: counts[first..end].into() }
    }

    /// What its counts take in memory.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.counts)
    }

    /// `(bucket, count)` from the first bucket that is not empty to the last.
    pub fn buckets(&self) -> impl Iterator<Item = (usize, u64)> + '_ {
        (usize::from(self.first)..Self::BUCKETS).zip(self.counts.iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_belongs_to_its_bucket_and_the_next_value_to_the_next() {
        for bucket in 0..Histogram::BUCKETS - 1 {
            let edge = Histogram::upper_edge(bucket).unwrap();
            assert_eq!(Histogram::bucket_of(edge), bucket);
            assert_eq!(Histogram::bucket_of(edge + 1), bucket + 1);
        }
        assert_eq!(Histogram::upper_edge(11), Some(1024));
        assert_eq!(Histogram::bucket_of(1 << 60), Histogram::BUCKETS - 1);
    }
}
