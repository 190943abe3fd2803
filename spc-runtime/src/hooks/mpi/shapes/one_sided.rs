//! One-sided accesses. They are booked when they are issued.

use spc_layout::records::WaitRow;

use super::{Call, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Count, Datatype, Handles, Op, Win};
use crate::mpi::communicators::Object;
use crate::record::Route;

pub struct Access {
    pub win: Win,
    pub target: i32,
    /// What is written to the target, and what is read from it.
    pub put: Option<(Count, Datatype)>,
    pub get: Option<(Count, Datatype)>,
    /// With `MPI_NO_OP` nothing is written, and the arguments for that are ignored.
    pub op: Option<Op>,
    pub request: Option<Handles>,
}

impl Access {
    #[inline(always)]
    pub fn put(win: Win, target: i32, count: Count, datatype: Datatype) -> Self {
        Self { win, target, put: Some((count, datatype)), get: None, op: None, request: None }
    }

    #[inline(always)]
    pub fn get(win: Win, target: i32, count: Count, datatype: Datatype) -> Self {
        Self { put: None, ..Self::put(win, target, count, datatype).and_get(count, datatype, None) }
    }

    #[inline(always)]
    pub fn and_get(self, count: Count, datatype: Datatype, op: Option<Op>) -> Self {
        Self { get: Some((count, datatype)), op, ..self }
    }

    #[inline(always)]
    pub fn with(self, request: Handles) -> Self {
        Self { request: Some(request), ..self }
    }
}

impl Shape for Access {
    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        if code != SUCCESS {
            return;
        }
        if let Some(request) = self.request {
            call.posted(request, WaitRow::OTHER);
        }
        let Some(account) = call.counted().filter(|_| self.target != call.state.abi.proc_null)
        else {
            return;
        };
        let state = &mut call.state;
        let writes = self.op.is_none_or(|op| !state.abi.same(op, state.abi.no_op));
        let put = self.put.filter(|_| writes).map(|(count, datatype)| state.bytes(count, datatype));
        let got = self.get.map(|(count, datatype)| state.bytes(count, datatype));
        let route = state
            .route_in(Object::Win(self.win), self.target)
            .map_or(Route::UNKNOWN, |(route, _)| route);
        state.books.one_sided(account, route, put, got);
    }

    fn moves_data(&self) -> bool {
        true
    }
}
