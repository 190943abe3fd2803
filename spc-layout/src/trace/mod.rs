//! The event files that ranks write with `SPC_TRACE=1`: one for each thread, complete in itself.
//!
//! ```text
//! | header: 4 KiB | buffer: 128 KiB | events 0..flushed |
//!                   events flushed..written
//! ```
//!
//! Header and buffer are mapped, so an event is in the file once `written` counts it, however the
//! process ends. A full buffer is appended by a system call, which can fail without a signal.
//! [`event`] has the encoding.

mod encoder;
pub mod event;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use event::{Collective, Event, Message, Region, RegionKind};
pub use reader::{Events, TraceFile};
pub use writer::{Mark, Writer};

use crate::clock::{self, Clock};

const PREFIX: &str = "spc_trace.";
const MAGIC: u64 = u64::from_le_bytes(*b"spctrace");
const VERSION: u64 = 1;
const HEADER_BYTES: usize = 4096;
const BUFFER_BYTES: usize = 128 << 10;
/// The size of a file before its first flush.
pub const EMPTY_BYTES: usize = HEADER_BYTES + BUFFER_BYTES;
/// Where the job key, the tag and the host lie in the header, each with a zero byte after it.
const TEXT_OFFSET: usize = 256;

/// The header's 64-bit words, in order.
#[derive(Clone, Copy)]
enum Field {
    Magic,
    Version,
    Written,
    Flushed,
    State,
    Clock,
    Hz,
    FirstCycles,
    FirstUnixNs,
    LastCycles,
    LastUnixNs,
    Instance,
    Rank,
    WorldSize,
    Pid,
    ThreadId,
    ThreadIndex,
    Filtered,
}

/// Whether a file in a results directory has the name of such a file.
pub fn is_trace_file(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// Whose events a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub job_key: String,
    pub tag: String,
    pub host: String,
    /// As in [`Identity`](crate::snapshot::Identity).
    pub instance: u64,
    pub rank: u32,
    pub world_size: u32,
    pub pid: u32,
    pub thread_id: u32,
    /// Counts the rank's files from 0.
    pub thread_index: u32,
    pub clock: Clock,
    pub hz: u64,
    /// Patterns may have left out calls, and so their messages.
    pub filtered: bool,
}

/// How far a file's writer got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The thread still runs, or ended with its process.
    Open,
    ThreadEnded,
    /// The thread finalised MPI.
    Finalized,
    /// Later events were dropped: the rank had reached its size cap.
    Capped,
    /// Later events were dropped: the file could not be written.
    Failed,
}

impl State {
    /// In the order of their codes.
    const ALL: [Self; 5] =
        [Self::Open, Self::ThreadEnded, Self::Finalized, Self::Capped, Self::Failed];
}

/// One moment by the rank's clock and by the wall clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub cycles: u64,
    pub unix_ns: u64,
}

impl Anchor {
    pub fn now(clock: Clock) -> Self {
        let (cycles, unix_ns) = clock::paired(clock, clock::unix_ns);
        Self { cycles, unix_ns }
    }
}
