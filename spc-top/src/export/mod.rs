//! The formats of `report`. Each is a function of snapshots.

pub mod diff;
pub mod json;
pub mod prometheus;
pub mod text;
pub mod why;
