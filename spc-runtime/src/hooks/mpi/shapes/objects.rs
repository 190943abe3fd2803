//! Making and freeing communicators, windows, files and datatypes. MPI reuses handles, so what we
//! remember of one is dropped at any depth of calls.

use spc_layout::records::WaitRow;

use super::{Call, Shape, Visibility};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Comm, FilePtr, Handles, Status};
use crate::mpi::communicators::{Lineage, Object};

/// Where a call puts, or finds, an object.
#[derive(Clone, Copy)]
pub enum At {
    Comm(Handles),
    Win(Handles),
    File(FilePtr),
}

impl At {
    fn get(self, call: &Call) -> Option<Object> {
        let abi = &call.state.abi;
        match self {
            Self::Comm(at) | Self::Win(at) if at.is_null() => None,
            Self::Comm(at) => Some(abi.handle_at(at, 0))
                .filter(|&comm| !abi.same(comm, abi.comm_null))
                .map(Object::Comm),
            Self::Win(at) => Some(Object::Win(abi.handle_at(at, 0))),
            Self::File(at) => at.get().map(Object::File),
        }
    }
}

/// Makes an object with the members of its parent. MPI is asked nothing about it, which matters for
/// `MPI_Comm_idup`, whose result may not be used yet.
pub struct Duplicates {
    parent: Comm,
    result: At,
    request: Option<Handles>,
    wait: WaitRow<u64>,
}

impl Duplicates {
    pub fn new(parent: Comm, result: At, request: Option<Handles>) -> Self {
        Self { parent, result, request, wait: WaitRow::OTHER }
    }
}

impl Shape for Duplicates {
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        self.wait = call.enter_collective(Object::Comm(self.parent));
        None
    }

    fn after(&mut self, call: &mut Call, code: i32) {
        let Some(object) = (code == SUCCESS).then(|| self.result.get(call)).flatten() else {
            return;
        };
        self.request.inspect(|&request| call.posted(request, self.wait));
        call.state.forget(object);
        if call.mode.outermost
            && let Some(copy) =
                call.state.accepted(self.parent).map(|parent| parent.duplicate(self.wait.tag))
        {
            let site = call.site();
            call.state.remember(object, copy, site);
        }
    }
}

/// Makes a communicator with members of its own.
pub struct Creates {
    /// The communicator on which the call is collective.
    parent: Option<Comm>,
    result: Handles,
    lineage: Lineage,
}

impl Creates {
    /// All its members are in `parent`.
    pub fn child(parent: Comm, result: Handles) -> Self {
        Self { parent: Some(parent), result, lineage: Lineage::Unknown }
    }

    pub fn among(parent: Option<Comm>, result: Handles) -> Self {
        Self { parent, result, lineage: Lineage::Members }
    }
}

impl Shape for Creates {
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        let Some(parent) = self.parent else { return super::Plain.before(call) };
        let wait = call.enter_collective(Object::Comm(parent));
        if matches!(self.lineage, Lineage::Unknown) {
            self.lineage = Lineage::Child { parent: wait.communicator, sequence: wait.tag };
        }
        None
    }

    fn after(&mut self, call: &mut Call, code: i32) {
        if code == SUCCESS
            && let Some(Object::Comm(comm)) = At::Comm(self.result).get(call)
        {
            call.state.forget(Object::Comm(comm));
            if call.mode.outermost {
                let site = call.site();
                call.state.learn(comm, self.lineage, site);
            }
        }
    }
}

pub struct Frees {
    at: At,
    /// `MPI_Comm_free` doesn't, and programs rely on that.
    synchronises: bool,
    /// With its serial, since another thread may be given the handle before this call returns.
    freed: Option<(Object, u64)>,
}

impl Frees {
    pub fn new(at: At, synchronises: bool) -> Self {
        Self { at, synchronises, freed: None }
    }
}

impl Shape for Frees {
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        let object = self.at.get(call)?;
        if self.synchronises {
            call.enter_collective(object);
        }
        self.freed = call.state.known(object).map(|communicator| (object, communicator.serial));
        None
    }

    fn after(&mut self, call: &mut Call, code: i32) {
        if let Some((object, serial)) = self.freed.filter(|_| code == SUCCESS) {
            if call.state.known(object).is_some_and(|communicator| communicator.serial == serial) {
                call.state.forget(object);
            }
            call.state.free_groups(false);
        }
    }
}

pub struct FreesType(pub Handles);

impl Shape for FreesType {
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        if !self.0.is_null() {
            let datatype = call.state.abi.handle_at(self.0, 0);
            call.state.forget_type(datatype);
        }
        None
    }

    fn visibility(&self) -> Visibility {
        Visibility::Hidden
    }
}
