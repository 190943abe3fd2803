//! Sends and receives that make a request.

use spc_layout::classic::UNSIZED_RECEIVES;
use spc_layout::records::{WaitKind, WaitRow};

use super::envelope::{Envelope, Outgoing, from};
use super::sending::Sending;
use super::{Call, Shape};
use crate::mpi::abi::{Family, SUCCESS};
use crate::mpi::args::{Comm, Handle, Handles};
use crate::mpi::requests::Work;
use crate::mpi::state::Locked;
use crate::record::account::Account;
use crate::record::{Route, classic};
use crate::sys::rarely;

/// A non-blocking send.
pub struct PostsSend(Sending, Handles);

impl PostsSend {
    #[inline(always)]
    pub fn new(send: Outgoing, request: Handles) -> Self {
        Self(Sending::new(send), request)
    }
}

impl Shape for PostsSend {
    #[inline(always)]
    fn look_up(&mut self, state: &mut Locked) -> bool {
        self.0.look_up(state)
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        let &mut Self(send, request) = self;
        if code != SUCCESS {
            return rarely();
        }
        match send.book(call) {
            Some(peer) => call.posted(request, send.message.to.wait(WaitKind::Send, peer)),
            None => call.state.replaced(request),
        }
    }

    fn moves_data(&self) -> bool {
        true
    }
}

pub struct PostsReceive {
    from: Envelope,
    request: Handles,
    known: Option<(Route, u64)>,
}

impl PostsReceive {
    #[inline(always)]
    pub fn new(from: Envelope, request: Handles) -> Self {
        Self { from, request, known: None }
    }
}

impl Shape for PostsReceive {
    #[inline(always)]
    fn look_up(&mut self, state: &mut Locked) -> bool {
        self.known = state.met_in(self.from.comm, self.from.rank);
        true
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        if code != SUCCESS {
            return rarely();
        }
        let from = self.from;
        let (request, account) = (call.state.abi.handle_at(self.request, 0), call.counted());
        match self.known {
            Some(known) => {
                let wait = call.mode.timed.then(|| from.wait(WaitKind::Receive, known));
                call.state.posted(request, Work::Receive(known.0), wait, account);
            }
            None if from.is_null(&call.state) => return call.state.replaced(self.request),
            None if !call.mode.outermost => call.posted(self.request, WaitRow::OTHER),
            None => post_rare(&mut call.state, from.rank, from.tag, from.comm, request, account),
        }
        call.trace_start(request);
    }

    fn moves_data(&self) -> bool {
        true
    }
}

/// A receive from any source, or the first from its peer.
#[cold]
#[inline(never)]
fn post_rare(
    state: &mut Locked,
    rank: i32,
    tag: i32,
    comm: Comm,
    request: Handle,
    account: Option<&'static Account>,
) {
    let (work, wait) = from(rank, tag, comm).receive(state);
    state.posted(request, work, Some(wait), account);
}

/// A non-blocking send and receive in one request. The receive is given as the message that would
/// fill its buffer.
pub struct PostsBoth(pub Outgoing, pub Outgoing, pub Handles);

impl Shape for PostsBoth {
    fn after(&mut self, call: &mut Call, code: i32) {
        let &mut Self(send, room, request) = self;
        PostsSend::new(send, request).after(call, code);
        if code != SUCCESS || room.to.is_null(&call.state) {
            return;
        }
        if call.state.abi.family == Family::OpenMpi {
            PostsReceive::new(room.to, request).after(call, code);
        } else if call.counted().is_some() {
            // MPICH leaves the status of such a request unset, so what arrived is not known.
            let (state, account) = (&mut call.state, Some(call.account));
            let (route, bytes) =
                (room.to.accepted(state).0, state.bytes(room.count, room.datatype));
            let (request, wait) = (state.abi.handle_at(request, 0), room.to.expect(state).1);
            state.posted(request, Work::ReceiveExactly(route, bytes), Some(wait), account);
            classic(UNSIZED_RECEIVES).add(1);
            call.trace_start(request);
        }
    }

    fn moves_data(&self) -> bool {
        true
    }
}

/// Makes a persistent request.
#[derive(Clone, Copy)]
pub enum Prepares {
    Send(Outgoing, Handles),
    Receive(Envelope, Handles),
    /// When these complete depends on `MPI_Pready`, not on matching, so they name no peer to wait
    /// for. The receive's size is that of the message that its arguments would send.
    PartitionedSend(Outgoing, Handles),
    PartitionedReceive(Outgoing, Handles),
}

impl Shape for Prepares {
    fn after(&mut self, call: &mut Call, code: i32) {
        if code != SUCCESS {
            return;
        }
        let state = &mut call.state;
        let (work, wait, request) = match *self {
            Self::Receive(from, request) if !from.is_null(state) => {
                let (work, wait) = from.receive(state);
                (work, wait, request)
            }
            Self::Receive(_, request) => (Work::Booked, Work::NO_WAIT, request),
            Self::Send(message, request)
            | Self::PartitionedSend(message, request)
            | Self::PartitionedReceive(message, request) => {
                let (work, wait) = self.of_known_size(state, message);
                (work, wait, request)
            }
        };
        let request = state.abi.handle_at(request, 0);
        state.prepared(request, work, wait);
    }
}

impl Prepares {
    fn of_known_size(self, state: &mut Locked, message: Outgoing) -> (Work, WaitRow<u64>) {
        if message.to.is_null(state) {
            return (Work::Booked, Work::NO_WAIT);
        }
        let (known, bytes) =
            (message.to.accepted(state), state.bytes(message.count, message.datatype));
        match self {
            Self::Send(..) => (Work::Send(known.0, bytes), message.to.wait(WaitKind::Send, known)),
            Self::PartitionedSend(..) => (Work::Send(known.0, bytes), WaitRow::OTHER),
            _ => (Work::ReceiveExactly(known.0, bytes), WaitRow::OTHER),
        }
    }
}
