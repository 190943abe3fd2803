//! Call shapes: what a kind of MPI function means for the books.
//!
//! Before the real call a shape only looks handles up among those that we know. It asks MPI about
//! one, or reads an array, only after MPI has accepted the call, and never where the standard says
//! that the argument is ignored.

pub mod blocking;
pub mod collective;
pub mod completion;
pub mod envelope;
pub mod file;
pub mod lifetime;
pub mod many;
pub mod objects;
pub mod one_sided;
pub mod posting;
pub mod probes;
mod sending;
pub mod volume;

use spc_layout::records::WaitRow;

use crate::mpi::args::{Handle, Handles, Status};
use crate::mpi::state::Locked;
use crate::record::account::Account;
use crate::record::current::CurrentCall;

pub trait Shape {
    /// With the state locked. It changes nothing in the books, and calls no function. Returns whether
    /// the call may take a fast path: all that it will need is known.
    #[inline(always)]
    fn look_up(&mut self, _state: &mut Locked) -> bool {
        true
    }

    /// With the state locked. Returns a status to pass instead of the program's.
    fn before(&mut self, _call: &mut Call) -> Option<Status> {
        None
    }

    /// With the state locked.
    fn after(&mut self, _call: &mut Call, _code: i32) {}

    /// Whether it has a histogram of sizes.
    fn moves_data(&self) -> bool {
        false
    }

    fn is_poll(&self) -> bool {
        false
    }

    /// Asked of a poll, after [`after`](Self::after).
    fn found_nothing(&self) -> bool {
        false
    }

    /// Whether it has to be followed inside another call too. If not, it takes no lock there, so a
    /// signal handler can call `MPI_Abort` whatever it has interrupted.
    fn has_handles(&self) -> bool {
        true
    }

    /// Whether it rather goes unrecorded than wait long for the lock.
    fn is_urgent(&self) -> bool {
        false
    }

    /// This and the next two are for `cold` functions only.
    fn visibility(&self) -> Visibility {
        Visibility::Counted
    }

    /// Before and after an outermost call that is not `Counted`, with no lock held, also while
    /// nothing is recorded.
    fn enter(&mut self) {}

    fn leave(&mut self, _code: i32) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Counted,
    /// It shows as the call in progress, and is part of no total.
    Shown,
    /// It is only followed for the sake of its handles.
    Hidden,
}

#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// Not in a pause, and not inside another MPI call.
    pub counted: bool,
    /// It has a call site, reads the clock, and shows as the call in progress.
    pub timed: bool,
    pub outermost: bool,
    /// It goes into the timeline.
    pub traced: bool,
    /// It is on a fast path, so [`Shape::look_up`] has found everything.
    pub fast: bool,
}

impl Mode {
    /// Whether a request that it completes may have been posted from a site.
    #[inline(always)]
    pub fn completes_by_site(self) -> bool {
        self.timed || !self.fast
    }
}

pub struct Call {
    pub state: Locked,
    pub mode: Mode,
    pub account: &'static Account,
    /// Set before a timed call.
    pub current: Option<CurrentCall>,
    pub spare_status: Status,
}

impl Call {
    #[inline(always)]
    pub fn counted(&self) -> Option<&'static Account> {
        self.mode.counted.then_some(self.account)
    }

    pub fn site(&self) -> Option<u32> {
        self.account.call.site()
    }

    #[inline(always)]
    pub fn wait_for(&self, wait: WaitRow<u64>) {
        if let Some(current) = self.current {
            current.push_wait(wait);
        }
    }

    /// After a request has been posted or started.
    #[inline(always)]
    pub fn trace_start(&mut self, request: Handle) {
        if self.mode.traced {
            self.state.trace_start(request);
        }
    }

    /// Makes `status` one that MPI will fill, and returns it.
    #[inline(always)]
    pub fn need(&self, status: &mut Status) -> Option<Status> {
        if self.state.abi.ignores(*status) {
            *status = self.spare_status;
        }
        Some(*status)
    }

    /// Notes a new request that has nothing left to book. At level `counts` that is only needed to
    /// tell it from another thread's request with the same handle.
    #[inline(always)]
    pub fn posted(&mut self, request: Handles, wait: WaitRow<u64>) {
        if self.mode.timed || self.state.is_shared() {
            let request = self.state.abi.handle_at(request, 0);
            self.state.posted_booked(request, wait);
        }
    }
}

/// Counted and timed, and nothing more.
pub struct Plain;

impl Shape for Plain {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        call.wait_for(WaitRow::OTHER);
        None
    }

    fn has_handles(&self) -> bool {
        false
    }
}

/// Starts something that we know nothing more about.
pub struct Starts(pub Handles);

impl Shape for Starts {
    fn after(&mut self, call: &mut Call, code: i32) {
        if code == crate::mpi::abi::SUCCESS {
            call.posted(self.0, WaitRow::OTHER);
        }
    }
}
