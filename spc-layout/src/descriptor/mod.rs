//! The XML file that describes a data file. Its leading part is Open MPI's format, line for line.

mod parse;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

pub use parse::Parser;
pub use write::{add_last_counter, render};

use crate::snapshot::{Kind, Name, Unavailable, Unit};

/// A descriptor may be this large. spc's own are under 100 KiB.
pub const MAX_BYTES: u64 = 2 << 20;

/// What a reader needs of a descriptor. The rest of it repeats the data file's header, for scripts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Descriptor {
    pub data_file: PathBuf,
    pub freq_mhz: u64,
    /// `None` if Open MPI wrote it. The data file then has the classic block and nothing else.
    pub instance: Option<u64>,
    pub counters: Arc<CounterList>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CounterList {
    pub slots: Vec<Slot>,
    pub unavailable: Vec<Unavailable>,
}

/// Where a counter is stored. Offsets are bytes from the start of the data file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub name: Name,
    pub kind: Kind,
    pub unit: Unit,
    pub value_offset: usize,
    pub bins: Option<BinSlots>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BinSlots {
    pub shape: Shape,
    pub rules_offset: usize,
    pub bins_offset: usize,
}

/// Which of the [`Rules`](crate::snapshot::Rules) the data file holds for a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Range,
    Collective,
}

const KINDS: [(Kind, &str); 3] =
    [(Kind::Sum, "sum"), (Kind::Gauge, "gauge"), (Kind::Watermark, "watermark")];
const UNITS: [(Unit, &str); 3] =
    [(Unit::Count, "count"), (Unit::Bytes, "bytes"), (Unit::Time, "cycles")];
