//! The formats of `report`. Each is a function of snapshots.

pub mod json;
pub mod text;
