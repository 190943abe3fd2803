//! The totals of a rank, by function, peer, call site, section and I/O call.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Histogram, Name};

/// A call is counted as it starts, its bytes when they are known to have moved. The bytes of a
/// non-blocking receive belong to the call that posted it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// As in C, such as `MPI_Send`.
    pub name: Name,
    pub calls: u64,
    /// With the calls in progress.
    pub ns: Option<u64>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// Bytes of each point-to-point message sent or received, collective, one-sided access or
    /// file access.
    pub sizes: Histogram,
    /// Nanoseconds of each call that has returned.
    pub durations: Histogram,
    /// A collective's calls in the bins of [`super::Rules::Collective`], with that rule's edges.
    pub collective_bins: Option<Box<(super::Rules, [u64; 4])>>,
}

impl Function {
    /// The name of a row with no calls, whose histograms take the events of the functions that
    /// found no room for their own.
    pub const OTHERS: &str = "(others)";
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    pub messages: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    /// A world rank. `None` sums the peers that found no room in the table and those outside this
    /// job's world.
    pub rank: Option<u32>,
    /// Point-to-point, counted when posted.
    pub sent: Traffic,
    /// Point-to-point, counted when the program learns of their arrival.
    pub received: Traffic,
    /// One-sided, written to the peer.
    pub put: Traffic,
    /// One-sided, read from the peer.
    pub get: Traffic,
}

/// The calls of one function from one place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// [`Function::OTHERS`] for the row that sums the sites that found no room in the table.
    pub function: Name,
    /// An index into the rank's modules.
    pub module: Option<u32>,
    /// The return address, as the module's ELF file numbers it. The call is the byte before.
    pub offset: u64,
    /// Filled in by whoever resolves symbols; a reader of the rank's files leaves it empty.
    #[serde(serialize_with = "super::blank")]
    pub location: Option<Arc<Location>>,
    /// Zero for a site that was only reached while counting was paused, or by `MPI_Finalize`.
    pub calls: u64,
    /// With the calls in progress.
    pub ns: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The calling function, demangled.
    pub caller: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// The point-to-point messages that one site sent to one peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// An index into the rank's sites. `None` sums the pairs that found no room in the table.
    pub site: Option<u32>,
    pub peer: Option<u32>,
    pub sent: Traffic,
}

/// An executable or shared library, with what tells it from a later build at the same path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    /// The GNU build id of the loaded image in lower-case hexadecimal, or empty.
    pub build_id: String,
    /// Of the file, for a module without a build id. Zero if the file is not the loaded one.
    pub size_bytes: u64,
    pub modified_unix_ns: u64,
}

/// One thread's time in a section that the application named.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub name: Name,
    /// The thread's id. `None` sums threads that have ended.
    pub thread: Option<u32>,
    pub calls: u64,
    /// With the sections inside it.
    pub ns: u64,
    /// Without them.
    pub self_ns: u64,
    pub mpi_ns: Option<u64>,
    /// As the application declared them.
    pub flops: f64,
    pub bytes: f64,
    /// Hardware and software events, by the kernel's generic names.
    pub events: Vec<(Name, u64)>,
}

/// The calls of one POSIX or stdio function, such as `write`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Io {
    pub name: Name,
    pub calls: u64,
    pub bytes: u64,
    pub ns: Option<u64>,
}
