//! Sends and receives that make a request.

use spc_layout::classic::UNSIZED_RECEIVES;
use spc_layout::records::{WaitKind, WaitRow};

use super::envelope::{Envelope, Outgoing, from, learn};
use super::{Call, Shape};
use crate::mpi::abi::{Family, SUCCESS};
use crate::mpi::args::{Comm, Handle, Handles, Status};
use crate::mpi::requests::Work;
use crate::mpi::state::Locked;
use crate::record::account::Account;
use crate::record::{Route, classic};

/// A non-blocking send. Its lookups come first, where the processor overlaps them with the call.
pub struct PostsSend {
    send: Outgoing,
    request: Handles,
    known: Option<(Route, u64)>,
    bytes: Option<u64>,
}

impl PostsSend {
    #[inline(always)]
    pub fn new(send: Outgoing, request: Handles) -> Self {
        Self { send, request, known: None, bytes: None }
    }
}

impl Shape for PostsSend {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        self.known = call.state.met_in(self.send.to.comm, self.send.to.rank);
        self.bytes = call.state.known_bytes(self.send.count, self.send.datatype);
        None
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        let Outgoing { to, count, datatype } = self.send;
        let known = match self.known {
            _ if code != SUCCESS => return,
            Some(known) => known,
            None if to.is_null(&call.state) => return call.state.replaced(self.request),
            None if !call.mode.outermost => (Route::UNKNOWN, 0),
            None => learn(&mut call.state, to.comm, to.rank),
        };
        if let Some(account) = call.counted() {
            let bytes = self.bytes.unwrap_or_else(|| call.state.bytes(count, datatype));
            call.state.books.sent(account, known.0, bytes, call.mode.timed);
            if call.mode.traced {
                call.state.trace_send(known, to.tag, bytes);
            }
        }
        call.posted(self.request, to.wait(WaitKind::Send, known));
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
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        self.known = call.state.met_in(self.from.comm, self.from.rank);
        None
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        if code != SUCCESS {
            return;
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
