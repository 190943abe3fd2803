//! Recordings: the encoding of snapshots in files and between nodes.
//!
//! - A recording is only ever appended to, so one that was cut short opens up to its last whole
//!   frame.
//! - Every record has a checksum. Damage gives an error, never a wrong number.
//! - Any frame of a file is read by decoding at most two records.
//! - A frame unpacks to at most 256 times the size of its file, whoever wrote that.
//! - Later versions open what earlier ones wrote.
//!
//! `docs/results.md` describes the bytes.

mod decoder;
mod delta;
mod encoder;
#[cfg(test)]
mod fixture;
mod items;
mod reader;
mod record;
mod stream;
#[cfg(test)]
pub mod tests;
mod token;
mod weight;
mod writer;

use serde::{Deserialize, Serialize};

pub use reader::{Recording, is_recording};
pub use stream::{StreamReader, StreamWriter};
pub use writer::Writer;

/// The types of the items in a record of shared data. Items are numbered through the whole
/// recording, from 0.
mod shared {
    pub const IDENTITY: u32 = 0;
    pub const CATALOG: u32 = 1;
    pub const MODULE: u32 = 2;
    pub const LOCATION: u32 = 3;
}

/// A rank in a frame, with what rarely changes replaced by the numbers of shared items.
#[derive(Serialize, Deserialize)]
struct Row<R> {
    catalog: u32,
    modules: Vec<u32>,
    /// One for each site.
    locations: Vec<Option<u32>>,
    rank: R,
}
