//! Sends and receives that return when they are done.

use spc_layout::records::WaitKind;

use super::envelope::{Envelope, Outgoing, learn};
use super::{Call, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::Status;
use crate::record::Route;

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
            call.wait_for(
                send.to.wait(WaitKind::BlockingSend, known.unwrap_or((Route::UNKNOWN, 0))),
            );
            self.destination = known.map(|(route, _)| route);
            self.id = known.map_or(0, |(_, id)| id);
            self.bytes = call.state.known_bytes(send.count, send.datatype);
            if let Some(current) = call.current {
                current.set_sending(self.bytes);
            }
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
