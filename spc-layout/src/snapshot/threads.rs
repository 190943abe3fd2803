//! What each thread is doing, and what it waits for.

use serde::{Deserialize, Serialize};

use super::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// The kernel's thread id.
    pub id: u32,
    /// With the call in progress.
    pub mpi_ns: u64,
    /// Changes when a call or a run of polls begins or ends. If two readings agree on it, the
    /// thread has waited on one thing, or stayed outside MPI, all the time between them.
    pub serial: u64,
    /// The call, or the run of polls, in progress. `None` outside MPI.
    pub call: Option<Call>,
    /// Outside MPI, the call that ended last.
    pub last_call: Option<LastCall>,
    /// The innermost open section.
    pub section: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub function: Name,
    /// An index into the rank's sites.
    pub site: Option<u32>,
    /// Since the call or the run of polls began. For a dead rank, up to its last sign of life.
    pub elapsed_ns: u64,
    /// The operations that it was given. Of several, some may already be complete: MPI does not
    /// say which until the call returns. Empty if the thread moved on too fast to be read.
    pub waits: Vec<Wait>,
    /// It was given more than `waits` has room for.
    pub truncated: bool,
    /// Set if this is a run of polls (Test, Iprobe and their kin) that have all found nothing,
    /// with no other MPI call in between. `function` and `site` are then the latest poll's, and
    /// `waits` is what any of them asked about.
    pub polling: Option<Polling>,
    /// The size of a blocking send, which the totals get when it returns. It is not known in the
    /// first send of a datatype.
    #[serde(default)]
    pub sending_bytes: Option<u64>,
}

/// Tells a spinning thread from one that computes and polls now and then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Polling {
    pub polls: u64,
    /// Time inside the polls.
    pub inside_ns: u64,
    /// Time since the latest poll.
    pub idle_ns: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastCall {
    pub function: Name,
    /// An index into the rank's sites.
    pub site: Option<u32>,
    /// Time since it returned.
    pub ago_ns: u64,
}

/// One operation that a thread may be waiting for. Communicators go by [`Communicator::id`];
/// `None` is one whose members have no id in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Wait {
    Send {
        to: Partner,
        tag: i32,
        communicator: Option<u64>,
    },
    /// A receive or a probe. No tag means `MPI_ANY_TAG`.
    Receive {
        from: Partner,
        tag: Option<i32>,
        communicator: Option<u64>,
    },
    /// The communicator's `sequence`-th collective, counting from 1. `MPI_Finalize` is one on the
    /// world, and constructors are collectives on their parent.
    Collective {
        function: Name,
        sequence: u64,
        communicator: Option<u64>,
    },
    /// Anything else: a file access, one-sided synchronisation, a started persistent collective.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Partner {
    /// A world rank.
    Rank(u32),
    /// `MPI_ANY_SOURCE`.
    Any,
    /// A process outside this job's world, or one that cannot be named.
    Unknown,
}

/// A communicator, window or file that the rank holds. Its members are the ranks that list its
/// id. Fewer than `size` do so if some are unseen, have freed it, or had no room to list it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Communicator {
    /// The same on all its members.
    pub id: u64,
    /// Of both groups, for an intercommunicator.
    pub size: u32,
    /// How many collectives this rank has entered on it.
    pub sequence: u64,
    /// The latest of them.
    pub last_collective: Option<Name>,
    /// The call site that made it, as an index into the rank's sites.
    pub created_at: Option<u32>,
}

impl Communicator {
    /// The id of `MPI_COMM_WORLD`.
    pub const WORLD: u64 = 1;
}
