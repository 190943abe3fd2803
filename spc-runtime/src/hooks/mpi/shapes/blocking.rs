//! Sends and receives that return when they are done.

use spc_layout::records::WaitKind;

use super::envelope::{Envelope, Outgoing};
use super::sending::Sending;
use super::{Call, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::Status;
use crate::mpi::state::Locked;
use crate::record::Route;
use crate::sys::rarely;

/// A blocking send, receive, or both.
pub struct Blocking {
    send: Option<Sending>,
    receive: Option<(Envelope, Status)>,
    /// With the communicator's id, if it is known before the call.
    source: Option<(Route, u64)>,
    /// The communicator's, where the source is not.
    serial: Option<u64>,
}

impl Blocking {
    #[inline(always)]
    pub fn new(send: Option<Outgoing>, receive: Option<(Envelope, Status)>) -> Self {
        Self { send: send.map(Sending::new), receive, source: None, serial: None }
    }
}

impl Shape for Blocking {
    #[inline(always)]
    fn look_up(&mut self, state: &mut Locked) -> bool {
        if let Some((from, _)) = self.receive {
            self.source = state.met_in(from.comm, from.rank);
        }
        let Some(send) = &mut self.send else { return true };
        send.look_up(state)
    }

    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        if !call.mode.outermost {
            return None;
        }
        if let Some(send) = self.send.as_mut().filter(|send| !send.is_null(call)) {
            let to = send.message.to;
            if !call.mode.fast {
                send.peer = to.known(&mut call.state);
                send.bytes = call.state.known_bytes(send.message.count, send.message.datatype);
            }
            if let Some(current) = call.current {
                let peer = send.peer.unwrap_or((Route::UNKNOWN, 0));
                current.push_wait(to.wait(WaitKind::BlockingSend, peer));
                current.set_sending(send.bytes);
            }
        }
        let (from, status) = self.receive.as_mut()?;
        if let Some(source) = self.source {
            call.wait_for(from.wait(WaitKind::Receive, source));
        } else if from.is_null(&call.state) {
            return None;
        } else {
            rarely();
            self.serial = from.serial(&mut call.state);
            let (source, wait) = from.expect(&mut call.state);
            self.source = source.map(|route| (route, wait.communicator));
            call.wait_for(wait);
        }
        call.need(status)
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        let Some(account) = call.counted().filter(|_| code == SUCCESS) else { return rarely() };
        if let Some(send) = self.send {
            send.book(call);
        }
        let (Some((from, status)), state) = (self.receive, &mut call.state) else { return };
        let source = match self.source {
            Some(source) => source,
            None if from.is_null(state) => return,
            None => from.sender(state, self.serial, status),
        };
        state.received(account, source.0, status, call.mode.timed);
        if call.mode.traced {
            state.trace_receive(source, status);
        }
    }

    fn moves_data(&self) -> bool {
        true
    }
}
