//! The formats of `report`. Each is a function of snapshots.

pub mod csv;
pub mod diff;
pub mod hdf5;
pub mod html;
pub mod json;
pub mod prometheus;
pub mod text;
pub mod why;

use spc_layout::snapshot::Rank;

/// The peak of a rank that has finished, else what it holds now.
fn memory_bytes(rank: &Rank) -> Option<u64> {
    rank.usage.and_then(|usage| usage.peak_resident_bytes.or(usage.resident_bytes))
}
