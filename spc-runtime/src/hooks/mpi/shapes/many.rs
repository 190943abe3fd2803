//! Waiting for, and testing, an array of requests.
//!
//! MPI overwrites the handles that it completes, so they are copied before the call.

use super::completion::failed;
use super::{Call, Mode, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Handle, Handles, Ints, Status};
use crate::mpi::requests::Moment;
use crate::mpi::state::Locked;
use crate::record::thread::{Scratch, Thread};
use crate::sys::rarely;

/// Which of its requests a call completes.
#[derive(Clone, Copy)]
pub enum Which {
    All { flag: Option<Ints> },
    Any { index: Ints, flag: Option<Ints> },
    Some { count: Ints, indices: Ints, is_poll: bool },
}

/// A wait for, or a test of, an array of requests.
pub struct Many {
    count: usize,
    requests: Handles,
    which: Which,
    statuses: Status,
    /// The handles from before the call, and the memory that holds them.
    copy: Option<(Handles, Scratch)>,
    began: Moment,
    found: bool,
}

impl Many {
    #[inline(always)]
    pub fn new(count: i32, requests: Handles, which: Which, statuses: Status) -> Self {
        let count = if requests.is_null() { 0 } else { count.max(0) as usize };
        Self {
            count,
            requests,
            which,
            statuses,
            copy: None,
            began: Moment::default(),
            found: false,
        }
    }
}

/// A call on many requests that has returned.
#[derive(Clone, Copy)]
struct Returned {
    /// The handles from before the call.
    handles: Handles,
    count: usize,
    statuses: Option<Status>,
    began: Moment,
}

impl Returned {
    /// Books the requests with these indices, each with the index of its status. Returns whether
    /// any had something to complete.
    #[inline(always)]
    fn complete(
        self,
        state: &mut Locked,
        mode: Mode,
        completed: impl Iterator<Item = (usize, usize)>,
    ) -> bool {
        let (wide, status_size) = (state.abi.wide_handles(), state.abi.status_size);
        let (mut found, mut previous) = (false, Handle(0));
        for (nth, index) in completed.filter(|&(_, index)| index < self.count) {
            let request = self.handles.get(index, wide);
            // Null requests, and sends that were complete at once, come in runs of one handle.
            if std::mem::replace(&mut previous, request) != request {
                let status = self.statuses.map(|first| first.offset(nth * status_size));
                if mode.traced {
                    state.trace_completion(request, self.began, status);
                }
                found |= state.completed(request, self.began, status, mode.completes_by_site());
                // A call that is not timed only cares for requests with bytes to come.
                if !mode.timed && !state.requests.need_statuses() {
                    break;
                }
            }
        }
        found
    }

    /// `completed` has the requests whose statuses say how each of them fared.
    #[cold]
    #[inline(never)]
    fn fail(
        self,
        state: &mut Locked,
        mode: Mode,
        completed: Vec<(usize, usize)>,
        handles_now: Handles,
    ) {
        let abi = state.abi;
        let succeeded = |&(nth, _): &(usize, usize)| {
            self.statuses
                .is_some_and(|first| abi.error(first.offset(nth * abi.status_size)) == SUCCESS)
        };
        self.complete(state, mode, completed.into_iter().filter(succeeded));
        for index in 0..self.count {
            failed(
                state,
                abi.handle_at(self.handles, index),
                abi.handle_at(handles_now, index),
                self.began,
            );
        }
    }
}

impl Shape for Many {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        if let Some(current) = call.current.filter(|current| current.lists_waits()) {
            let (wide, mut previous) = (call.state.abi.wide_handles(), Handle(0));
            for request in (0..self.count).map(|index| self.requests.get(index, wide)) {
                if std::mem::replace(&mut previous, request) != request
                    && !call.state.list_wait(request, current, self.is_poll())
                {
                    break;
                }
            }
        }
        let need_statuses = call.state.requests.need_statuses();
        if self.count == 0 || !need_statuses && !call.mode.timed {
            return None;
        }
        let own_statuses = need_statuses && call.state.abi.ignores(self.statuses);
        let statuses = if matches!(self.which, Which::Any { .. }) { 1 } else { self.count };
        let mut room = Thread::current().take_scratch();
        // Without the memory, the call goes through and its receives are not booked.
        room.try_reserve(self.count + usize::from(own_statuses) * statuses * Status::WORDS).ok()?;
        // SAFETY: the room has just been reserved, and is kept until the call is booked.
        let handles = unsafe {
            if own_statuses {
                self.statuses = Status::in_room(room.as_mut_ptr().add(self.count));
            }
            self.requests.copy_to(room.as_mut_ptr(), self.count, call.state.abi.wide_handles())
        };
        self.copy = Some((handles, room));
        self.began = call.state.requests.now();
        Some(self.statuses)
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        let Some((handles, room)) = self.copy.take() else { return };
        let state = &mut call.state;
        let statuses = (!state.abi.ignores(self.statuses)).then_some(self.statuses);
        let (count, began) = (self.count, self.began);
        let returned = || Returned { handles, count, statuses, began };
        let is_set = |flag: Option<Ints>| flag.is_none_or(|flag| flag.get(0) != 0);
        let (completed, indices) = match self.which {
            _ if code != SUCCESS && code != state.abi.err_in_status => (0, None),
            Which::All { flag } => (if is_set(flag) { self.count } else { 0 }, None),
            Which::Any { index, flag } => {
                (usize::from(is_set(flag) && code == SUCCESS), Some(index))
            }
            Which::Some { count, indices, .. } => (count.get(0).max(0) as usize, Some(indices)),
        };
        let completed = (0..completed)
            .map(|nth| (nth, indices.map_or(nth, |indices| indices.get(nth) as usize)));
        if code == SUCCESS {
            self.found = returned().complete(state, call.mode, completed);
        } else {
            rarely();
            self.found = true;
            returned().fail(state, call.mode, completed.collect(), self.requests);
        }
        Thread::current().return_scratch(room);
    }

    #[inline(always)]
    fn is_poll(&self) -> bool {
        match self.which {
            Which::All { flag } | Which::Any { flag, .. } => flag.is_some(),
            Which::Some { is_poll, .. } => is_poll,
        }
    }

    #[inline(always)]
    fn found_nothing(&self) -> bool {
        !self.found
    }
}
