//! Probes, and the receives of the messages that they match.

use spc_layout::records::WaitRow;

use super::envelope::Envelope;
use super::{Call, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Handles, Ints, Status};
use crate::mpi::requests::Work;
use crate::record::Route;

/// A probe. With a flag it is a poll, and with a message it is matched.
pub struct Probe {
    from: Envelope,
    flag: Option<Ints>,
    message: Option<(Handles, Status)>,
    /// The communicator's, before a matched probe.
    serial: Option<u64>,
    found: bool,
}

impl Probe {
    #[inline(always)]
    pub fn new(from: Envelope, flag: Option<Ints>, message: Option<(Handles, Status)>) -> Self {
        Self { from, flag, message, serial: None, found: true }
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
        let (_, status) = self.message.as_mut()?;
        self.serial = self.from.serial(&mut call.state);
        call.need(status)
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        let state = &mut call.state;
        if code != SUCCESS {
            return;
        }
        self.found = !self.from.is_null(state) && self.flag.is_none_or(|flag| flag.get(0) != 0);
        if let Some((message, status)) = self.message.filter(|_| self.found) {
            let sender = self.from.sender(state, self.serial, status);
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
                call.state.received(account, route, status, call.mode.timed);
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
