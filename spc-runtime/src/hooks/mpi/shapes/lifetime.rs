//! The calls that start, pause and end the recording.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Call, Shape, Visibility};
use crate::lifecycle::recording::{self, Recording};
use crate::lifecycle::{self, Entrance};
use crate::mpi::abi::SUCCESS;
use crate::mpi::args::{Handles, Status};
use crate::mpi::communicators::Object;
use crate::mpi::library::Library;
use crate::mpi::state::Locked;
use crate::record::current::CurrentCall;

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
            if entrance == Entrance::World && Recording::now().has(Recording::TIMED) {
                let is_set = Library::get().is_some_and(|it| it.call_in_finalize(after_callbacks));
                HAS_CALLBACK.store(is_set, Relaxed);
            }
        }
    }
}

/// `MPI_Finalize` first runs the program's callbacks on `MPI_COMM_SELF`, which may still work and
/// communicate. Ours comes after them, and only then does the rank wait for all the others.
static HAS_CALLBACK: AtomicBool = AtomicBool::new(false);

extern "C" fn after_callbacks() -> i32 {
    if let Some((current, call)) = CurrentCall::in_progress() {
        let mut state = Locked::new();
        let world = Object::Comm(state.abi.comm_world);
        if let Some(world) = state.known(world) {
            current.push_wait(world.enter(call.function()));
        }
    }
    SUCCESS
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
        if !HAS_CALLBACK.load(Relaxed) {
            call.enter_collective(Object::Comm(call.state.abi.comm_world));
        }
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
