//! The file contract of spc.

pub mod snapshot;
