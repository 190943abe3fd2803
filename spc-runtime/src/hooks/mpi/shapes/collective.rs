//! Collectives that move data or synchronise.

use spc_layout::records::WaitRow;

use super::volume::{Place, Volume};
use super::{Call, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Comm, Handles, Status};
use crate::mpi::communicators::Object;
use crate::mpi::requests::Work;

impl Call {
    /// Counts a collective on `object`, also in a pause, and says that the call waits for it.
    #[inline(always)]
    pub fn enter_collective(&mut self, object: Object) -> WaitRow<u64> {
        let function = self.account.call.function();
        let known = self.state.known(object).filter(|_| self.mode.outermost);
        let wait = known.map_or(WaitRow::OTHER, |communicator| communicator.enter(function));
        self.wait_for(wait);
        wait
    }
}

#[derive(Clone, Copy)]
pub enum Form {
    Blocking,
    Nonblocking(Handles),
    Persistent(Handles),
}

pub struct Collective {
    comm: Comm,
    form: Form,
    volume: Volume,
    wait: WaitRow<u64>,
}

impl Collective {
    #[inline(always)]
    pub fn new(comm: Comm, form: Form, volume: Volume) -> Self {
        Self { comm, form, volume, wait: WaitRow::OTHER }
    }
}

impl Shape for Collective {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        self.wait = call.enter_collective(Object::Comm(self.comm));
        None
    }

    #[inline(always)]
    fn after(&mut self, call: &mut Call, code: i32) {
        if code != SUCCESS {
            return;
        }
        if let Form::Nonblocking(request) = self.form {
            call.posted(request, self.wait);
        }
        if !call.mode.counted && !matches!(self.form, Form::Persistent(_)) {
            return;
        }
        let state = &mut call.state;
        let Some(place) = state.accepted(self.comm).map(|communicator| Place::of(communicator))
        else {
            return;
        };
        let (bytes, ranks) = (self.volume.bytes(state, self.comm, place), place.size);
        if let Form::Persistent(request) = self.form {
            // Ranks may start persistent collectives in any order, so these have no sequence.
            let request = state.abi.handle_at(request, 0);
            state.prepared(request, Work::Collective { bytes, ranks }, WaitRow::OTHER);
        } else {
            state.books.collective(call.account, bytes, ranks, call.mode.timed);
        }
    }

    fn moves_data(&self) -> bool {
        !matches!(self.form, Form::Persistent(_))
    }
}

/// A collective that moves none of the program's data.
pub struct Synchronises(pub Object);

impl Shape for Synchronises {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        call.enter_collective(self.0);
        None
    }
}
