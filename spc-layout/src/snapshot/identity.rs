//! Who a rank is. None of this changes after `MPI_Init`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The same for all ranks of one launch, and for no other launch.
    pub job_key: String,
    /// The job's label. Jobs may share one.
    pub tag: String,
    /// The id that `spc-top run` gave to everything it started, or empty.
    pub run_id: String,
    /// The batch scheduler's job id, or empty.
    pub scheduler_job: String,
    pub kind: ProcessKind,
    /// The rank in `MPI_COMM_WORLD`; 0 without MPI.
    pub rank: u32,
    /// Open MPI's own files give neither this nor the other optional fields.
    pub world_size: Option<u32>,
    /// The host name up to its first dot.
    pub host: String,
    pub pid: Option<u32>,
    /// The owner of the rank's files, as the file system says.
    pub uid: u32,
    /// A random number that tells this process from every other.
    pub instance: u64,
    /// The path of the executable.
    pub command: String,
    /// The MPI library's name and version.
    pub library: String,
    pub level: Option<Level>,
    /// The thread level that MPI provided.
    pub thread_level: Option<ThreadLevel>,
    /// How many threads the MPI library started in `MPI_Init`.
    pub library_threads: u32,
    /// The end of `MPI_Init`, by the wall clock of the rank's node.
    pub started_unix_ns: u64,
}

impl Identity {
    /// Views walk over the ranks that were not seen, so readers let no larger size through.
    pub const MAX_WORLD_SIZE: u32 = 1 << 24;

    /// Equal for the ranks of one job. Users choose their keys, so the owner is a part of it.
    pub fn job(&self) -> (u32, &str) {
        (self.uid, &self.job_key)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProcessKind {
    /// A rank that a launcher started.
    #[default]
    Mpi,
    /// A rank that `MPI_Comm_spawn` started. It has a world, and so a job, of its own.
    Spawned,
    /// A process that has not initialised MPI.
    Plain,
}

impl ProcessKind {
    /// In the order of their codes in the data file.
    pub const ALL: [Self; 3] = [Self::Mpi, Self::Spawned, Self::Plain];
}

/// How much a rank records. Each level includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Off,
    /// Calls, bytes, bins and peers, with no clock reads.
    Counts,
    /// Adds times, call sites and the current call.
    Profile,
    /// Adds the MPI library's internals.
    Deep,
}

impl Level {
    /// In the order of their codes in the data file.
    pub const ALL: [Self; 4] = [Self::Off, Self::Counts, Self::Profile, Self::Deep];

    pub fn name(self) -> &'static str {
        ["off", "counts", "profile", "deep"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ThreadLevel {
    Single,
    Funneled,
    Serialized,
    Multiple,
}

impl ThreadLevel {
    /// In the order of their codes in the data file.
    pub const ALL: [Self; 4] = [Self::Single, Self::Funneled, Self::Serialized, Self::Multiple];

    pub fn name(self) -> &'static str {
        ["MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"]
            [self as usize]
    }
}
