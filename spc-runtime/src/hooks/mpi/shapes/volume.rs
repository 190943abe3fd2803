//! The bytes of a collective.
//!
//! A rank sends what its significant send arguments describe, and receives what its significant
//! receive arguments describe, its own block included. `MPI_IN_PLACE` counts as if it were not.

use spc_layout::records::WaitRow;
use spc_layout::trace::{Collective, Event};

use crate::mpi::args::{Comm, Count, Counts, Datatype, Handles, Ptr};
use crate::mpi::communicators::Communicator;
use crate::mpi::state::Locked;

/// One side of a collective: a block for each rank or neighbour.
#[derive(Clone, Copy)]
pub enum Blocks {
    Same(Count, Datatype),
    Counted(Counts, Datatype),
    Typed(Counts, Handles),
}

impl Blocks {
    #[inline(always)]
    fn at(self, state: &mut Locked, index: u32) -> u64 {
        let index = index as usize;
        match self {
            Self::Same(count, datatype) => state.bytes(count, datatype),
            Self::Counted(counts, datatype) => state.bytes(counts.get(index), datatype),
            Self::Typed(counts, types) => {
                let datatype = state.abi.handle_at(types, index);
                state.bytes(counts.get(index), datatype)
            }
        }
    }

    #[inline(always)]
    fn first(self, state: &mut Locked, blocks: u32) -> u64 {
        match self {
            Self::Same(count, datatype) => state.bytes(count, datatype).wrapping_mul(blocks.into()),
            Self::Counted(counts, datatype) => state.bytes(counts.sum(blocks as usize), datatype),
            Self::Typed(counts, types) => typed(state, counts, types, blocks),
        }
    }

    fn existing(self, state: &mut Locked, exist: &[bool]) -> u64 {
        (0..)
            .zip(exist)
            .filter(|(_, exists)| **exists)
            .map(|(index, _)| self.at(state, index))
            .sum()
    }
}

#[inline(never)]
fn typed(state: &mut Locked, counts: Counts, types: Handles, blocks: u32) -> u64 {
    (0..blocks).map(|index| Blocks::Typed(counts, types).at(state, index)).sum()
}

/// A rank's place in a communicator.
#[derive(Clone, Copy)]
pub struct Place {
    rank: u32,
    local_size: u32,
    /// How many ranks it exchanges blocks with.
    peers: u32,
    is_inter: bool,
    pub size: u32,
}

impl Place {
    #[inline(always)]
    pub fn of(communicator: &Communicator) -> Self {
        let &Communicator { rank, local_size, is_inter, .. } = communicator;
        Self {
            rank,
            local_size,
            is_inter,
            peers: communicator.peers.size(),
            size: communicator.size(),
        }
    }

    /// A collective for the timeline, from what it waited for and its bytes.
    #[inline(always)]
    pub fn event(self, volume: Volume, wait: WaitRow<u64>, bytes: (u64, u64)) -> Event {
        let root = match volume {
            Volume::Bcast(.., root)
            | Volume::Reduce(.., root)
            | Volume::Gather(.., root)
            | Volume::Scatter(.., root)
                if !self.is_inter =>
            {
                root as u32
            }
            _ => u32::MAX,
        };
        let (communicator, sequence) = (wait.communicator, wait.tag);
        let (rank, (bytes_sent, bytes_received)) = (self.rank, bytes);
        Event::Collective(Collective {
            communicator,
            sequence,
            rank,
            root,
            bytes_sent,
            bytes_received,
        })
    }

    /// Whether it is the root, and whether it is one of those that the root serves. Across an
    /// intercommunicator, the root's own group takes no part.
    #[inline(always)]
    fn roles(self, state: &Locked, root: i32) -> (bool, bool) {
        if self.is_inter {
            (root == state.abi.root, root >= 0)
        } else {
            (root as u32 == self.rank, true)
        }
    }
}

/// A [`Ptr`] is the buffer that may be `MPI_IN_PLACE`.
#[derive(Clone, Copy)]
pub enum Volume {
    Barrier,
    Bcast(Count, Datatype, i32),
    Reduce(Count, Datatype, i32),
    Allreduce(Count, Datatype),
    Exscan(Count, Datatype),
    ReduceScatter(Blocks),
    /// The send side, then the receive side, as for all the rest.
    Gather(Ptr, Blocks, Blocks, i32),
    Scatter(Blocks, Ptr, Blocks, i32),
    Allgather(Ptr, Blocks, Blocks),
    Alltoall(Ptr, Blocks, Blocks),
    NeighborAllgather(Blocks, Blocks),
    NeighborAlltoall(Blocks, Blocks),
}

impl Volume {
    /// Bytes sent and received, for a call that MPI has accepted.
    #[inline(always)]
    pub fn bytes(self, state: &mut Locked, comm: Comm, place: Place) -> (u64, u64) {
        match self {
            Self::Barrier => (0, 0),
            Self::Bcast(count, datatype, root) => match place.roles(state, root) {
                (true, _) => (state.bytes(count, datatype), 0),
                (_, true) => (0, state.bytes(count, datatype)),
                _ => (0, 0),
            },
            Self::Reduce(count, datatype, root) => {
                let (is_root, gives) = place.roles(state, root);
                let bytes = if is_root || gives { state.bytes(count, datatype) } else { 0 };
                (bytes * u64::from(gives), bytes * u64::from(is_root))
            }
            Self::Allreduce(count, datatype) => {
                let bytes = state.bytes(count, datatype);
                (bytes, bytes)
            }
            Self::Exscan(count, datatype) => {
                let bytes = state.bytes(count, datatype);
                (bytes, bytes * u64::from(place.rank > 0))
            }
            Self::ReduceScatter(blocks) => {
                (blocks.first(state, place.local_size), blocks.at(state, place.rank))
            }
            Self::Gather(buffer, own, all, root) => {
                rooted(state, place, place.roles(state, root), buffer, own, all)
            }
            Self::Scatter(all, buffer, own, root) => {
                let (own, all) = rooted(state, place, place.roles(state, root), buffer, own, all);
                (all, own)
            }
            Self::Allgather(buffer, own, all) => {
                rooted(state, place, (true, true), buffer, own, all)
            }
            Self::Alltoall(buffer, send, receive) => {
                let received = receive.first(state, place.peers);
                (
                    if buffer == state.abi.in_place {
                        received
                    } else {
                        send.first(state, place.peers)
                    },
                    received,
                )
            }
            Self::NeighborAllgather(send, receive) => {
                among_neighbours(state, comm, send, receive, true)
            }
            Self::NeighborAlltoall(send, receive) => {
                among_neighbours(state, comm, send, receive, false)
            }
        }
    }
}

/// The bytes of this rank's own block, and of all the root's.
#[inline(always)]
fn rooted(
    state: &mut Locked,
    place: Place,
    (is_root, has_block): (bool, bool),
    buffer: Ptr,
    own: Blocks,
    all: Blocks,
) -> (u64, u64) {
    let own = match has_block {
        false => 0,
        true if is_root && buffer == state.abi.in_place => all.at(state, place.rank),
        true => own.at(state, 0),
    };
    (own, if is_root { all.first(state, place.peers) } else { 0 })
}

/// Null neighbours move nothing. With `one_block`, the same block goes to all.
#[inline(never)]
fn among_neighbours(
    state: &mut Locked,
    comm: Comm,
    send: Blocks,
    receive: Blocks,
    one_block: bool,
) -> (u64, u64) {
    let Some(neighbours) = state.neighbours(comm) else { return (0, 0) };
    let [sources, destinations] = &*neighbours;
    let sent = match one_block {
        true if destinations.contains(&true) => send.at(state, 0),
        true => 0,
        false => send.existing(state, destinations),
    };
    (sent, receive.existing(state, sources))
}
