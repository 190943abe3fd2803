//! Collectives that move data or synchronise.

use spc_layout::records::WaitRow;

use super::volume::{Place, Volume};
use super::{Call, Shape};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Comm, Handles, Status};
use crate::mpi::communicators::Object;
use crate::mpi::requests::Work;
use crate::mpi::state::Locked;
use crate::record::trace;

impl Call {
    /// Counts a collective on `object`, also in a pause, and says that the call waits for it. Only
    /// a diagnosis needs that, so level `counts` leaves it out.
    #[inline(always)]
    pub fn enter_collective(&mut self, object: Object) -> WaitRow<u64> {
        let function = self.account.call.function();
        let known = self.state.known(object).filter(|_| self.mode.timed);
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
    place: Option<Place>,
}

impl Collective {
    #[inline(always)]
    pub fn new(comm: Comm, form: Form, volume: Volume) -> Self {
        Self { comm, form, volume, wait: WaitRow::OTHER, place: None }
    }
}

impl Shape for Collective {
    #[inline(always)]
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        let (function, timed) = (call.account.call.function(), call.mode.timed);
        if let Some(communicator) = call.state.known(Object::Comm(self.comm)) {
            self.place = Some(Place::of(communicator));
            if timed {
                self.wait = communicator.enter(function);
            }
        }
        call.wait_for(self.wait);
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
        let Some(place) = self.place.or_else(|| learn(state, self.comm)) else {
            return;
        };
        let (bytes, ranks) = (self.volume.bytes(state, self.comm, place), place.size);
        if let Form::Persistent(request) = self.form {
            // Ranks may start persistent collectives in any order, so these have no sequence.
            let request = state.abi.handle_at(request, 0);
            state.prepared(request, Work::Collective { bytes, ranks }, WaitRow::OTHER);
        } else {
            state.books.collective(call.account, bytes, ranks, call.mode.timed);
            if call.mode.traced && matches!(self.form, Form::Blocking) {
                trace::outcome(place.event(self.volume, self.wait, bytes));
            }
        }
    }

    fn moves_data(&self) -> bool {
        !matches!(self.form, Form::Persistent(_))
    }
}

#[cold]
#[inline(never)]
fn learn(state: &mut Locked, comm: Comm) -> Option<Place> {
    state.accepted(comm).map(|communicator| Place::of(communicator))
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
