//! The formats of `report`. Each is a function of snapshots.

pub mod csv;
pub mod diff;
pub mod hdf5;
pub mod html;
pub mod json;
pub mod prometheus;
pub mod text;
pub mod why;
