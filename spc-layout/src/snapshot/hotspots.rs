//! Where a rank's CPU time goes, as a reader has sampled it. Times are samples times their period.

use serde::{Deserialize, Serialize};

use super::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hotspots {
    /// The time in user space outside MPI, summed over threads.
    pub rows: Vec<Hotspot>,
    /// The rest of the time in user space: in MPI's libraries, and in samples that were dropped.
    pub mpi_ns: u64,
    pub lost_ns: u64,
    /// Why some or all of its threads are not sampled.
    pub refusal: Option<String>,
}

impl Hotspots {
    /// Whether sampling was refused before it gave anything.
    pub fn is_unavailable(&self) -> bool {
        self.refusal.is_some() && self.rows.is_empty() && self.mpi_ns == 0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hotspot {
    pub code: Code,
    pub ns: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Code {
    /// The path of an executable or library, or the kernel's name for other memory.
    pub module: Name,
    /// The innermost one, where functions are inlined.
    pub function: Option<Name>,
    /// The file and line. Without them, a row sums those that are unknown or found no room.
    pub line: Option<(Name, u32)>,
}
