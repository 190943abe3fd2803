//! Starting and freeing requests, and waiting for or testing one.

use spc_layout::records::WaitRow;

use super::{Call, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Handle, Handles, Ints, Status};
use crate::mpi::requests::Moment;
use crate::mpi::state::Locked;
use crate::sys::rarely;

pub struct Start(pub i32, pub Handles);

impl Shape for Start {
    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        // Inside another call this is a tool passing the same start on.
        if code == SUCCESS && call.mode.outermost {
            for index in 0..self.0 as usize {
                let (request, account) = (call.state.abi.handle_at(self.1, index), call.counted());
                call.state.started(request, account, call.mode.timed);
                call.trace_start(request);
            }
        }
    }

    fn moves_data(&self) -> bool {
        true
    }
}

pub struct Free(pub Handles);

impl Shape for Free {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        if !self.0.is_null() {
            let request = call.state.abi.handle_at(self.0, 0);
            call.state.freed(request);
        }
        None
    }
}

pub struct Cancel(pub Handles);

impl Shape for Cancel {
    fn after(&mut self, call: &mut Call, code: i32) {
        if code == SUCCESS {
            let request = call.state.abi.handle_at(self.0, 0);
            call.state.cancelled(request);
        }
    }
}

/// A poll whose success leaves its request as it is, or that has none.
pub struct Poll {
    request: Option<Handle>,
    flag: Ints,
    found: bool,
}

impl Poll {
    #[inline(always)]
    pub fn new(request: Option<Handle>, flag: Ints) -> Self {
        Self { request, flag, found: true }
    }
}

impl Shape for Poll {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        match (call.current.filter(|current| current.lists_waits())?, self.request) {
            (current, Some(request)) => _ = call.state.list_wait(request, current, true),
            (current, None) => current.push_new_wait(WaitRow::OTHER),
        }
        None
    }

    #[inline(always)]
    fn after(&mut self, _: &mut Call, code: i32) {
        self.found = code != SUCCESS || self.flag.get(0) != 0;
    }

    fn is_poll(&self) -> bool {
        true
    }

    fn found_nothing(&self) -> bool {
        !self.found
    }
}

/// A wait for one request or, with a flag, a test of it.
pub struct One {
    /// Unless the request is passed by value.
    pointer: Option<Handles>,
    request: Handle,
    flag: Option<Ints>,
    status: Status,
    began: Moment,
    found: bool,
}

impl One {
    #[inline(always)]
    pub fn new(request: Handles, flag: Option<Ints>, status: Status) -> Self {
        Self { pointer: Some(request), ..Self::by_value(Handle(0), flag, status) }
    }

    #[inline(always)]
    pub fn by_value(request: Handle, flag: Option<Ints>, status: Status) -> Self {
        Self { pointer: None, request, flag, status, began: Moment::default(), found: false }
    }
}

impl Shape for One {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        if let Some(pointer) = self.pointer.filter(|pointer| !pointer.is_null()) {
            self.request = call.state.abi.handle_at(pointer, 0);
        }
        self.began = call.state.requests.now();
        if let Some(current) = call.current.filter(|current| current.lists_waits()) {
            call.state.list_wait(self.request, current, self.is_poll());
        }
        call.need(&mut self.status)
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        if code != SUCCESS {
            rarely();
            self.found = true;
            if let Some(pointer) = self.pointer.filter(|pointer| !pointer.is_null()) {
                let now = call.state.abi.handle_at(pointer, 0);
                failed(&mut call.state, self.request, now, self.began);
            }
        } else if self.flag.is_none_or(|flag| flag.get(0) != 0) {
            if call.mode.traced {
                call.state.trace_completion(self.request, self.began, Some(self.status));
            }
            let (status, by_site) = (Some(self.status), call.mode.completes_by_site());
            self.found = call.state.completed(self.request, self.began, status, by_site);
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

/// After an error, a request has ended if its handle has gone.
#[inline(always)]
pub(super) fn failed(state: &mut Locked, before: Handle, after: Handle, began: Moment) {
    if !state.abi.same(before, after) {
        state.abandoned(before, began);
    }
}
