//! What follows the classic block: who wrote the file, and where its tables are.

use super::{MAX_EVENTS, record};

record! {
    Header {
        magic: int,
        version: int,
        /// Where the [`TableEntry`] rows start, in bytes, and how many there are.
        directory_offset: int,
        directory_len: int,
        /// Equal to the descriptor's.
        instance: int,
        /// Grows each time the descriptor is replaced by one with more counters.
        descriptor_revision: int,
        /// A [`Phase`].
        phase: int,
        /// A [`ProcessKind`](crate::snapshot::ProcessKind).
        kind: int,
        rank: int,
        world_size: int,
        pid: int,
        /// Field 22 of `/proc/<pid>/stat`, which tells the process from a later one with its pid.
        start_ticks: int,
        /// A [`Level`](crate::snapshot::Level).
        level: int,
        /// A [`ThreadLevel`](crate::snapshot::ThreadLevel), or [`NONE`](super::NONE).
        thread_level: int,
        library_threads: int,
        hidden_threads: int,
        job_key: text,
        tag: text,
        run_id: text,
        scheduler_job: text,
        host: text,
        command: text,
        library: text,
        /// A [`Clock`](crate::clock::Clock).
        clock: int,
        hz: int,
        /// The end of `MPI_Init`, by the wall clock and by the rank's.
        started_unix_ns: int,
        started_at: cycles,
        init_time: cycles,
        /// The start and the end of `MPI_Finalize`.
        stopped_at: cycles,
        finalized_at: cycles,
        /// When the process began to exit, if it got to say so.
        exited_at: cycles,
        /// The start of the pause in progress, or 0, and the length of the earlier ones.
        paused_at: cycles,
        paused_time: cycles,
        /// The edges of the functions' collective bins.
        collective_message_edge: int,
        collective_communicator_edge: int,
        /// Written when it finishes.
        user_ns: int,
        system_ns: int,
        peak_resident_bytes: int,
        /// The names of the kernel's events that sections count.
        events: text[MAX_EVENTS],
        /// The CPU time that was spent before `started_at`.
        earlier_user_ns: int,
        earlier_system_ns: int,
    }
}

impl Header {
    pub const OFFSET: usize = crate::classic::BYTES;
    pub const MAGIC: u64 = u64::from_ne_bytes(*b"spc-data");
    /// Changes only when an older reader would misread the file. New fields and tables don't.
    pub const VERSION: u64 = 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Running,
    /// Inside `MPI_Finalize`.
    Finalizing,
    /// `MPI_Finalize` has returned or, without MPI, the process is exiting normally.
    Finalized,
}

record! {
    TableEntry {
        kind: int,
        /// Both in bytes.
        offset: int,
        stride: int,
        capacity: int,
        /// Rows below this index are whole.
        used: int,
    }
}
