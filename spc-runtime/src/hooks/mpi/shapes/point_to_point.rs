//! Sends, receives and probes.

use spc_layout::classic::UNSIZED_RECEIVES;
use spc_layout::records::{WaitKind, WaitRow};

use super::{Call, Shape};
use crate::mpi::abi::{Family, SUCCESS};
use crate::mpi::args::{Comm, Count, Datatype, Handle, Handles, Ints, Status};
use crate::mpi::communicators::Object;
use crate::mpi::requests::Work;
use crate::mpi::state::Locked;
use crate::record::account::Account;
use crate::record::{Route, classic};

/// The other end of a message, and how the two ends match.
#[derive(Clone, Copy)]
pub struct Envelope {
    rank: i32,
    tag: i32,
    comm: Comm,
}

#[derive(Clone, Copy)]
pub struct Outgoing {
    to: Envelope,
    count: Count,
    datatype: Datatype,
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
    fn is_null(self, state: &Locked) -> bool {
        self.rank == state.abi.proc_null
    }

    /// The peer and the communicator's id, if the communicator is known.
    #[inline(always)]
    fn known(self, state: &mut Locked) -> Option<(Route, u64)> {
        state.route_in(Object::Comm(self.comm), self.rank)
    }

    /// The same, once MPI has accepted the call.
    #[inline(always)]
    fn accepted(self, state: &mut Locked) -> (Route, u64) {
        state.met_in(self.comm, self.rank).unwrap_or_else(|| learn(state, self.comm, self.rank))
    }

    #[inline(always)]
    fn wait(self, kind: WaitKind, (route, id): (Route, u64)) -> WaitRow<u64> {
        WaitRow::new(kind, route.world_rank(), self.tag.into(), id)
    }

    /// The sender, unless that may be anyone, and what a receive or probe waits for.
    #[inline(always)]
    fn expect(self, state: &mut Locked) -> (Option<Route>, WaitRow<u64>) {
        if self.rank == state.abi.any_source {
            let id = state.known(Object::Comm(self.comm)).map_or(0, |communicator| communicator.id);
            return (
                None,
                WaitRow::new(WaitKind::Receive, WaitRow::ANY_SOURCE, self.tag.into(), id),
            );
        }
        let known = self.known(state);
        (
            known.map(|(route, _)| route),
            self.wait(WaitKind::Receive, known.unwrap_or((Route::UNKNOWN, 0))),
        )
    }

    /// The sender of the message that a status describes, and the communicator's id.
    #[inline(always)]
    fn sender(self, state: &mut Locked, status: Status) -> (Route, u64) {
        Self { rank: state.abi.source(status), ..self }.accepted(state)
    }

    /// What completing an accepted receive books, and what it waits for.
    #[inline(always)]
    fn receive(self, state: &mut Locked) -> (Work, WaitRow<u64>) {
        if self.rank != state.abi.any_source {
            let (route, id) = self.accepted(state);
            return (Work::Receive(route), self.wait(WaitKind::Receive, (route, id)));
        }
        let peers = state.accepted(self.comm).map(|communicator| communicator.peers.clone());
        (peers.map_or(Work::Receive(Route::UNKNOWN), Work::ReceiveAmong), self.expect(state).1)
    }
}

#[cold]
#[inline(never)]
fn learn(state: &mut Locked, comm: Comm, rank: i32) -> (Route, u64) {
    state.accepted(comm);
    state.route_in(Object::Comm(comm), rank).unwrap_or((Route::UNKNOWN, 0))
}

/// A blocking send, receive, or both. What can be is looked up before the call, since another thread
/// may free the type or the communicator while it lasts.
pub struct Blocking {
    send: Option<Outgoing>,
    receive: Option<(Envelope, Status)>,
    destination: Option<Route>,
    bytes: Option<u64>,
    source: Option<Route>,
    /// The communicator's id, where that is known with a peer.
    id: u64,
}

impl Blocking {
    #[inline(always)]
    pub fn new(send: Option<Outgoing>, receive: Option<(Envelope, Status)>) -> Self {
        Self { send, receive, destination: None, bytes: None, source: None, id: 0 }
    }
}

impl Shape for Blocking {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        self.send = self.send.filter(|send| call.mode.outermost && !send.to.is_null(&call.state));
        self.receive =
            self.receive.filter(|(from, _)| call.mode.outermost && !from.is_null(&call.state));
        if let Some(send) = self.send {
            let known = send.to.known(&mut call.state);
            call.wait_for(send.to.wait(WaitKind::Send, known.unwrap_or((Route::UNKNOWN, 0))));
            self.destination = known.map(|(route, _)| route);
            self.id = known.map_or(0, |(_, id)| id);
            self.bytes = call.state.known_bytes(send.count, send.datatype);
        }
        let (from, status) = self.receive.as_mut()?;
        let (source, wait) = from.expect(&mut call.state);
        self.source = source;
        self.id = wait.communicator;
        call.wait_for(wait);
        call.need(status)
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        let Some(account) = call.counted().filter(|_| code == SUCCESS) else { return };
        let state = &mut call.state;
        if let Some(send) = self.send {
            let known = self.destination.map(|route| (route, self.id));
            let (route, id) = known.unwrap_or_else(|| learn(state, send.to.comm, send.to.rank));
            let bytes = self.bytes.unwrap_or_else(|| state.bytes(send.count, send.datatype));
            state.books.sent(account, route, bytes, call.mode.timed);
            if call.mode.traced {
                state.trace_send((route, id), send.to.tag, bytes);
            }
        }
        if let Some((from, status)) = self.receive {
            let (route, id) = match self.source {
                Some(route) => (route, self.id),
                None => from.sender(state, status),
            };
            state.received(account, route, status);
            if call.mode.traced {
                state.trace_receive((route, id), status);
            }
        }
    }

    fn moves_data(&self) -> bool {
        true
    }
}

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

/// A probe. With a flag it is a poll, and with a message it is matched.
pub struct Probe {
    from: Envelope,
    flag: Option<Ints>,
    message: Option<(Handles, Status)>,
    found: bool,
}

impl Probe {
    #[inline(always)]
    pub fn new(from: Envelope, flag: Option<Ints>, message: Option<(Handles, Status)>) -> Self {
        Self { from, flag, message, found: true }
    }
}

impl Shape for Probe {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        if let Some(current) = call.current.filter(|current| current.lists_waits())
            && !self.from.is_null(&call.state)
        {
            current.push_new_wait(self.from.expect(&mut call.state).1);
        }
        call.need(&mut self.message.as_mut()?.1)
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        let state = &mut call.state;
        if code != SUCCESS {
            return;
        }
        self.found = !self.from.is_null(state) && self.flag.is_none_or(|flag| flag.get(0) != 0);
        if let Some((message, status)) = self.message.filter(|_| self.found) {
            let sender = self.from.sender(state, status);
            let key = state.abi.key(state.abi.handle_at(message, 0));
            *state.messages.entry(key) = Some(sender);
        }
    }

    #[inline(always)]
    fn is_poll(&self) -> bool {
        self.flag.is_some()
    }

    #[inline(always)]
    fn found_nothing(&self) -> bool {
        !self.found
    }
}

/// Receives a message that a probe has matched.
pub struct Matched {
    message: Handles,
    result: Outcome,
    /// `None` for the message of the null process.
    sender: Option<(Route, u64)>,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Now(Status),
    Later(Handles),
}

impl Matched {
    #[inline(always)]
    pub fn new(message: Handles, result: Outcome) -> Self {
        Self { message, result, sender: None }
    }
}

impl Shape for Matched {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        if !self.message.is_null() {
            let key = call.state.abi.key(call.state.abi.handle_at(self.message, 0));
            self.sender = call.state.messages.get_mut(key).and_then(Option::take);
        }
        let Outcome::Now(status) = &mut self.result else { return None };
        call.wait_for(WaitRow::OTHER);
        call.need(status)
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        match (self.result, self.sender, call.counted()) {
            _ if code != SUCCESS => {}
            (Outcome::Now(status), Some((route, id)), Some(account)) => {
                call.state.received(account, route, status);
                if call.mode.traced {
                    call.state.trace_receive((route, id), status);
                }
            }
            (Outcome::Now(_), ..) => {}
            (Outcome::Later(request), Some((route, communicator)), account) => {
                let request = call.state.abi.handle_at(request, 0);
                let wait = WaitRow { communicator, ..WaitRow::OTHER };
                call.state.posted(request, Work::Receive(route), Some(wait), account);
                call.trace_start(request);
            }
            (Outcome::Later(request), None, _) => call.state.replaced(request),
        }
    }

    fn moves_data(&self) -> bool {
        true
    }
}
