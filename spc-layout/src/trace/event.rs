//! Events, and their encoding: a byte for the kind, then unsigned LEB128 numbers.
//!
//! | Kind | Numbers |
//! |---|---|
//! | 1 define | [`RegionKind`], the name's length; then the name. Regions count from 0 |
//! | 2 enter, 3 leave | time, region |
//! | 4 send | order, communicator, peer + 1, tag, bytes |
//! | 5 receive | time, then as a send |
//! | 6 post, 7 cancel | order |
//! | 8 collective | communicator, sequence, rank, root + 1, bytes sent, bytes received |
//! | 9 pause | time, epoch |
//!
//! A time is the cycles since the last one, which an event without a time shares. An order is the
//! zigzag difference from the last one, and a communicator the exclusive or with the last one.

pub(super) const DEFINE: u8 = 1;
pub(super) const ENTER: u8 = 2;
pub(super) const LEAVE: u8 = 3;
pub(super) const SEND: u8 = 4;
pub(super) const RECEIVE: u8 = 5;
pub(super) const POST: u8 = 6;
pub(super) const CANCEL: u8 = 7;
pub(super) const COLLECTIVE: u8 = 8;
pub(super) const PAUSE: u8 = 9;

/// A kind and six numbers of ten bytes.
pub(super) const MAX_EVENT_BYTES: usize = 64;
/// Longer names are cut.
pub(super) const MAX_NAME_BYTES: usize = 4096;
pub const MAX_REGIONS: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// With an index into the regions that the file has defined so far.
    Enter(u32),
    /// It has no `Enter` if that came before `MPI_Init` or in a pause.
    Leave(u32),
    Send(Message),
    Receive(Message),
    /// A non-blocking receive, whose message will have this order.
    Post(u64),
    Cancel(u64),
    /// The call in progress is a blocking collective.
    Collective(Collective),
    /// Logging stopped here. The epoch is the rank's number of pauses so far.
    Pause(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// Grows with each send and receive that the rank posts, which is the order that MPI matches in.
    pub order: u64,
    /// The same on all members, or 0.
    pub communicator: u64,
    /// A world rank, or `u32::MAX`.
    pub peer: u32,
    pub tag: u32,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    pub communicator: u64,
    /// Counts the collectives on the communicator.
    pub sequence: u64,
    /// This rank's and the root's, in the communicator. Without a root, `u32::MAX`.
    pub rank: u32,
    pub root: u32,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub kind: RegionKind,
    /// For a function, its symbol.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegionKind {
    Mpi,
    Section,
    Function,
}

impl RegionKind {
    /// In the order of their codes.
    pub const ALL: [Self; 3] = [Self::Mpi, Self::Section, Self::Function];
}

/// What the next event's numbers are relative to.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Previous {
    pub time: u64,
    pub order: u64,
    pub communicator: u64,
}
