//! Rows that sum events. Rows name a function by its text, so none depends on another table.

use super::record;
use crate::snapshot::Histogram;

record! {
    /// Eight bytes of the strings that `text` fields point into.
    TextRow {
        bytes: int,
    }
}

record! {
    FunctionRow {
        name: text,
        calls: int,
        time: cycles,
        bytes_sent: int,
        bytes_received: int,
        collective_bins: int[4],
    }
}

record! {
    HistogramRow {
        function: text,
        /// A [`HistogramKind`].
        kind: int,
        /// Bucket `k` counts the values up to `2^k` that no earlier one took, and the last the zeros.
        buckets: int[64],
    }
}

impl HistogramRow {
    /// For a value below `2^62`.
    #[inline(always)]
    pub fn add(&self, value: u64) {
        self.buckets[(value << 1).wrapping_sub(1).ilog2() as usize].add(1);
    }
}

impl HistogramRow<u64> {
    pub fn histogram(&self) -> Histogram {
        let (exact, larger) = self.buckets[..63].split_at(Histogram::BUCKETS - 2);
        let mut counts = [self.buckets[63]; Histogram::BUCKETS];
        counts[1..=exact.len()].copy_from_slice(exact);
        counts[Histogram::BUCKETS - 1] = larger.iter().copied().fold(0, u64::saturating_add);
        Histogram::from_buckets(&counts)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistogramKind {
    Bytes,
    Nanoseconds,
}

record! {
    /// In the one-sided table, `sent` is what was put and `received` what was got.
    PeerRow {
        /// A world rank, or [`NONE`](super::NONE) in the overflow row.
        rank: int,
        messages_sent: int,
        bytes_sent: int,
        messages_received: int,
        bytes_received: int,
    }
}

record! {
    SiteRow {
        function: text,
        /// An index into the modules, or [`NONE`](super::NONE).
        module: int,
        offset: int,
        calls: int,
        time: cycles,
        bytes_sent: int,
        bytes_received: int,
    }
}

record! {
    LinkRow {
        /// The site's index times 2^32, plus the world rank. Either may be [`NONE`](super::NONE).
        site_and_peer: int,
        messages: int,
        bytes: int,
    }
}

record! {
    ModuleRow {
        path: text,
        build_id: text,
        size_bytes: int,
        modified_unix_ns: int,
    }
}

record! {
    /// A row is free, and may be used again, while its id is 0.
    CommunicatorRow {
        id: int,
        sequence: int,
        last_collective: text,
        /// The index of the site that made it times 2^32, plus its size.
        site_and_size: int,
    }
}
