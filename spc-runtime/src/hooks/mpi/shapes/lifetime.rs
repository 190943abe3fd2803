//! The calls that start, pause and end the recording.

use super::{Call, Shape, Visibility};
use crate::lifecycle::{self, Entrance, recording};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Handles, Status};
use crate::mpi::communicators::Object;
use crate::mpi::library::Library;

/// The session at this place or, without one, the world.
fn entrance(session: Option<Handles>) -> Option<Entrance> {
    let Some(session) = session else { return Some(Entrance::World) };
    let abi = Library::get()?.abi.filter(|_| !session.is_null())?;
    Some(Entrance::Session(abi.handle_at(session, 0)))
}

pub struct Init(pub Option<Handles>);

impl Shape for Init {
    fn visibility(&self) -> Visibility {
        Visibility::Hidden
    }

    fn enter(&mut self) {
        lifecycle::before_init();
    }

    fn leave(&mut self, code: i32) {
        if code == SUCCESS
            && let Some(entrance) = entrance(self.0)
        {
            lifecycle::after_init(entrance);
        }
    }
}

pub struct Finalize {
    session: Option<Handles>,
    is_last: bool,
}

impl Finalize {
    pub fn new(session: Option<Handles>) -> Self {
        Self { session, is_last: false }
    }
}

impl Shape for Finalize {
    fn visibility(&self) -> Visibility {
        Visibility::Shown
    }

    fn enter(&mut self) {
        self.is_last = entrance(self.session).is_some_and(lifecycle::before_finalize);
    }

    fn before(&mut self, call: &mut Call) -> Option<Status> {
        if self.session.is_some() {
            return super::Plain.before(call);
        }
        call.enter_collective(Object::Comm(call.state.abi.comm_world));
        None
    }

    fn leave(&mut self, _: i32) {
        if self.is_last {
            lifecycle::after_finalize();
        }
    }
}

/// A watchdog's signal handler may call it while its own thread holds the lock.
pub struct Abort;

impl Shape for Abort {
    fn before(&mut self, call: &mut Call) -> Option<Status> {
        super::Plain.before(call)
    }

    fn has_handles(&self) -> bool {
        false
    }

    fn is_urgent(&self) -> bool {
        true
    }
}

/// Level 0 pauses and level 1 resumes. Other tools have their own uses for the rest.
pub struct Pcontrol(pub i32);

impl Shape for Pcontrol {
    fn visibility(&self) -> Visibility {
        Visibility::Hidden
    }

    fn enter(&mut self) {
        if let 0 | 1 = self.0 {
            recording::set_paused(self.0 == 0);
        }
    }
}
