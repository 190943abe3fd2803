//! Whom a message is for or from, and what that means for the books and for a wait.

use spc_layout::records::{WaitKind, WaitRow};

use crate::mpi::args::{Comm, Count, Datatype, Status};
use crate::mpi::communicators::Object;
use crate::mpi::requests::Work;
use crate::mpi::state::Locked;
use crate::record::Route;

/// The other end of a message, and how the two ends match.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub(super) rank: i32,
    pub(super) tag: i32,
    pub(super) comm: Comm,
}

#[derive(Clone, Copy)]
pub struct Outgoing {
    pub(super) to: Envelope,
    pub(super) count: Count,
    pub(super) datatype: Datatype,
}

#[inline(always)]
pub fn from(rank: i32, tag: i32, comm: Comm) -> Envelope {
    Envelope { rank, tag, comm }
}

#[inline(always)]
pub fn to(count: Count, datatype: Datatype, rank: i32, tag: i32, comm: Comm) -> Outgoing {
    Outgoing { to: Envelope { rank, tag, comm }, count, datatype }
}

impl Envelope {
    #[inline(always)]
    pub(super) fn is_null(self, state: &Locked) -> bool {
        self.rank == state.abi.proc_null
    }

    /// The peer and the communicator's id, if the communicator is known.
    #[inline(always)]
    pub(super) fn known(self, state: &mut Locked) -> Option<(Route, u64)> {
        state.route_in(Object::Comm(self.comm), self.rank)
    }

    /// The same, once MPI has accepted the call.
    #[inline(always)]
    pub(super) fn accepted(self, state: &mut Locked) -> (Route, u64) {
        state.met_in(self.comm, self.rank).unwrap_or_else(|| learn(state, self.comm, self.rank))
    }

    #[inline(always)]
    pub(super) fn wait(self, kind: WaitKind, (route, id): (Route, u64)) -> WaitRow<u64> {
        WaitRow::new(kind, route.world_rank(), self.tag.into(), id)
    }

    #[inline(always)]
    fn wait_for_any(self, id: u64) -> WaitRow<u64> {
        WaitRow::new(WaitKind::Receive, WaitRow::ANY_SOURCE, self.tag.into(), id)
    }

    /// The sender, unless that may be anyone, and what a receive or probe waits for.
    #[inline(always)]
    pub(super) fn expect(self, state: &mut Locked) -> (Option<Route>, WaitRow<u64>) {
        if self.rank == state.abi.any_source {
            let id = state.known(Object::Comm(self.comm)).map_or(0, |communicator| communicator.id);
            return (None, self.wait_for_any(id));
        }
        let known = self.known(state);
        (
            known.map(|(route, _)| route),
            self.wait(WaitKind::Receive, known.unwrap_or((Route::UNKNOWN, 0))),
        )
    }

    /// Tells the communicator from a later one with its handle. `None` if it is not known.
    #[inline(always)]
    pub(super) fn serial(self, state: &mut Locked) -> Option<u64> {
        state.known(Object::Comm(self.comm)).map(|communicator| communicator.serial)
    }

    /// The sender of the message that a status describes, and the communicator's id. `serial` is
    /// from before the call. If another thread has freed the communicator since, MPI cannot be asked.
    #[inline(always)]
    pub(super) fn sender(
        self,
        state: &mut Locked,
        serial: Option<u64>,
        status: Status,
    ) -> (Route, u64) {
        if serial.is_some() && serial != self.serial(state) {
            return (Route::UNKNOWN, 0);
        }
        Self { rank: state.abi.source(status), ..self }.accepted(state)
    }

    /// What completing an accepted receive books, and what it waits for.
    #[inline(always)]
    pub(super) fn receive(self, state: &mut Locked) -> (Work, WaitRow<u64>) {
        if self.rank != state.abi.any_source {
            let (route, id) = self.accepted(state);
            return (Work::Receive(route), self.wait(WaitKind::Receive, (route, id)));
        }
        match state.accepted(self.comm) {
            Some(known) => (Work::ReceiveAmong(known.peers.clone()), self.wait_for_any(known.id)),
            None => (Work::Receive(Route::UNKNOWN), self.wait_for_any(0)),
        }
    }
}

#[cold]
#[inline(never)]
fn learn(state: &mut Locked, comm: Comm, rank: i32) -> (Route, u64) {
    state.accepted(comm);
    state.route_in(Object::Comm(comm), rank).unwrap_or((Route::UNKNOWN, 0))
}
