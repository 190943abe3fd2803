//! What a reader knows of a job at one moment. Live ranks, saved results, recordings and remote
//! nodes all yield these types, and every view and export is a function of them.
//!
//! Times are nanoseconds, so ranks from nodes with different clocks mix freely. `None` means that
//! a value was not measured, never that it is zero.
//!
//! Recordings store these structs field by field, in order. A new field goes at the end of its
//! struct with `#[serde(default)]`, and a new variant at the end of its enum.

mod counters;
mod histogram;
mod hotspots;
mod identity;
mod tables;
mod threads;

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

pub use counters::{Catalog, Counter, CounterSpec, Counters, Kind, Rules, Unavailable, Unit};
pub use histogram::Histogram;
pub use hotspots::{Code, Hotspot, Hotspots};
pub use identity::{Identity, Level, ProcessKind, ThreadLevel};
pub use tables::{Function, Io, Link, Location, Module, Peer, Section, Site, Traffic};
pub use threads::{Call, Communicator, LastCall, Partner, Polling, Thread, Wait};

/// A name that many snapshots share.
pub type Name = Arc<str>;

/// Encodes a blank in place of what many ranks or readings share. A recording stores that once.
fn blank<T: Default + Serialize, S: Serializer>(_: &T, serializer: S) -> Result<S::Ok, S::Error> {
    T::default().serialize(serializer)
}

/// One job at one moment: the ranks that were seen, sorted by rank. It is never empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    ranks: Vec<Arc<Rank>>,
}

impl Snapshot {
    /// Groups ranks into jobs by their job key, oldest job first. Of two readings of one rank,
    /// the newer wins.
    pub fn group(ranks: impl IntoIterator<Item = Arc<Rank>>) -> Vec<Snapshot> {
        fn job(rank: &Rank) -> (u32, &str) {
            rank.identity.job()
        }
        let mut ranks: Vec<_> = ranks.into_iter().collect();
        ranks.sort_by(|a, b| {
            (job(a), a.identity.rank, b.recency()).cmp(&(job(b), b.identity.rank, a.recency()))
        });
        ranks.dedup_by(|a, b| job(a) == job(b) && a.identity.rank == b.identity.rank);
        let mut jobs: Vec<_> = ranks
            .chunk_by(|a, b| job(a) == job(b))
            .map(|ranks| Snapshot { ranks: ranks.to_vec() })
            .collect();
        jobs.sort_by_key(|job| job.identity().started_unix_ns);
        jobs
    }

    pub fn ranks(&self) -> &[Arc<Rank>] {
        &self.ranks
    }

    /// The rank with this world rank, if it was seen.
    pub fn rank(&self, rank: u32) -> Option<&Rank> {
        let index = self.ranks.binary_search_by_key(&rank, |seen| seen.identity.rank).ok()?;
        Some(&self.ranks[index])
    }

    /// The identity of the lowest rank seen, which stands for the job: tag, key, size, command.
    pub fn identity(&self) -> &Identity {
        &self.ranks[0].identity
    }

    /// The world ranks that were not seen.
    pub fn missing_ranks(&self) -> impl Iterator<Item = u32> + '_ {
        (0..self.identity().world_size.unwrap_or(0)).filter(|&rank| self.rank(rank).is_none())
    }

    pub fn is_running(&self) -> bool {
        self.ranks.iter().any(|rank| rank.state == State::Running)
    }

    /// When the newest of its ranks was read.
    pub fn taken_unix_ns(&self) -> u64 {
        self.ranks.iter().map(|rank| rank.taken_unix_ns).max().unwrap_or(0)
    }
}

/// One process at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rank {
    #[serde(serialize_with = "blank")]
    pub identity: Arc<Identity>,
    pub state: State,
    /// When this was read, by the wall clock of the rank's node.
    pub taken_unix_ns: u64,
    /// From the end of `MPI_Init` to now or the start of `MPI_Finalize`. A dead rank's ends at
    /// its last sign of life.
    pub elapsed_ns: Option<u64>,
    /// Time in MPI calls within `elapsed_ns`, summed over threads, with the calls in progress.
    pub mpi_ns: Option<u64>,
    /// The part of `elapsed_ns` in which `MPI_Pcontrol(0)` had stopped the counting.
    pub paused_ns: u64,
    /// Time in `MPI_Init`, which is part of no other figure.
    pub init_ns: Option<u64>,
    /// Time in `MPI_Finalize` so far, which is part of no other figure. `None` before it.
    pub finalize_ns: Option<u64>,
    pub usage: Option<Usage>,
    pub counters: Counters,
    /// The functions that were called.
    pub functions: Vec<Function>,
    /// Sorted by rank, with the row for all other peers first.
    pub peers: Vec<Peer>,
    /// Rows keep their index from one reading of a rank to the next.
    pub sites: Vec<Site>,
    pub links: Vec<Link>,
    #[serde(serialize_with = "blank")]
    pub modules: Vec<Arc<Module>>,
    /// The threads that have used MPI and still exist.
    pub threads: Vec<Thread>,
    /// How many more such threads found no room in the table.
    pub hidden_threads: u32,
    pub communicators: Vec<Communicator>,
    pub sections: Vec<Section>,
    pub io: Vec<Io>,
    /// Only if a reader has sampled it.
    #[serde(default)]
    pub hotspots: Option<Hotspots>,
    /// It ended by `exit`, `_exit` or `exec`, and not by a signal.
    #[serde(default)]
    pub exited: bool,
    /// The most threads that have used MPI or sections and existed at one time.
    #[serde(default)]
    pub peak_threads: u32,
}

/// How much of a rank to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// Its identity, state, times and counters. Its tables stay empty, and its usage unknown.
    Counters,
    #[default]
    Tables,
}

impl Rank {
    pub fn reduced_to(mut self, detail: Detail) -> Self {
        if detail == Detail::Counters {
            (self.usage, self.functions, self.peers, self.sites, self.links) = Default::default();
            (self.modules, self.threads, self.communicators) = Default::default();
            (self.sections, self.io, self.hotspots) = Default::default();
        }
        self
    }

    /// Orders readings of one rank. A reading of the ended process beats any of the running one,
    /// whatever the wall clock did in between.
    fn recency(&self) -> (u64, bool, u64) {
        (self.identity.started_unix_ns, self.state != State::Running, self.taken_unix_ns)
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum State {
    /// It holds the lock on its data file.
    #[default]
    Running,
    /// It ended after `MPI_Finalize` returned or, without MPI, by a normal exit.
    Finished,
    /// It ended in any other way.
    Dead,
    /// Open MPI wrote the files, and they don't tell.
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            State::Running => "running",
            State::Finished => "finished",
            State::Dead => "dead",
            State::Unknown => "unknown",
        }
    }
}

/// What the kernel says of the process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Both from the end of `MPI_Init`, like the elapsed time.
    pub user_ns: u64,
    pub system_ns: u64,
    /// Known while the process runs.
    pub resident_bytes: Option<u64>,
    /// Known once it has finished.
    pub peak_resident_bytes: Option<u64>,
    /// All its threads, the MPI library's included. Known while the process runs.
    pub threads: Option<u32>,
    /// A signal or a debugger has stopped it.
    pub stopped: bool,
}
