//! Runs a shape around a real call. [`record`] is written once. The fast paths inline it with a
//! constant mode and a known shape, and the general path decides both as it goes.

use std::mem::MaybeUninit;

use spc_layout::clock::Clock;

use super::shapes::{Call, Mode, Shape, Visibility};
use super::slot::{Entry, Slot, Wrapper};
use crate::lifecycle::recording::Recording;
use crate::mpi::abi;
use crate::mpi::args::Status;
use crate::mpi::library::Library;
use crate::mpi::state::Locked;
use crate::record::account::{Account, Function};
use crate::record::find_origin;
use crate::record::thread::{CurrentCall, Thread};
use crate::sys::stack::Frame;
use crate::sys::{KeepErrno, shielded};

/// A fast path is for exactly one state of the recording.
pub const GENERAL: u8 = 0;
pub const COUNTS: u8 = Recording::ACTIVE;
pub const PROFILE: u8 = Recording::ACTIVE | Recording::TIMED;

#[inline(always)]
pub fn may_take(path: u8) -> bool {
    Recording::now().0 == path && Thread::current().mpi_frame.get() == 0
}

#[inline(always)]
pub fn fast(
    path: u8,
    function: Function,
    entry: Entry,
    shape: &mut impl Shape,
    real: impl FnOnce(usize, Option<Status>) -> i32,
) -> i32 {
    let mode = Mode { counted: true, timed: path == PROFILE, outermost: true };
    as_outermost(|| {
        record(mode, Clock::Cycles, function, entry, shape, |status| {
            real(entry.slot.real(), status)
        })
    })
}

/// `narrows` says that a missing `_c` function can be stood in for by the plain one.
#[inline(never)]
pub fn general(
    wrapper: &Wrapper,
    entry: Entry,
    shape: &mut dyn Shape,
    real: &dyn Fn(usize, Option<Status>) -> i32,
    narrows: bool,
) -> i32 {
    let (slot, recording) = (entry.slot, Recording::now());
    let address = if let Some(address) = slot.resolve() {
        match (recording.0, wrapper.fast_paths) {
            (COUNTS, Some([body, _])) | (PROFILE, Some([_, body])) => slot.jump_to(body),
            _ if recording.has(Recording::NEVER) => slot.jump_to(address as *const ()),
            _ => {}
        }
        address
    } else if let Some(address) = narrows.then(|| slot.resolve_narrow()).flatten() {
        address
    } else {
        return Library::get()
            .and_then(|library| library.abi)
            .unwrap_or(abi::STANDARD)
            .err_unsupported_operation;
    };

    let run = |shape: &mut dyn Shape, outermost: bool| {
        let (recording, visibility) = (Recording::now(), shape.visibility());
        if !recording.has(Recording::ACTIVE) {
            return real(address, None);
        }
        let outermost = outermost && visibility != Visibility::Hidden;
        let counted =
            outermost && visibility == Visibility::Counted && !recording.has(Recording::PAUSED);
        let mode = Mode { counted, timed: outermost && recording.has(Recording::TIMED), outermost };
        record(mode, recording.clock(), wrapper.function, entry, shape, |status| {
            real(address, status)
        })
    };
    if is_nested(entry.caller.stack) {
        return run(shape, false);
    }
    as_outermost(|| {
        shielded(|| shape.enter());
        let code = run(shape, true);
        shielded(|| shape.leave(code));
        code
    })
}

/// Lies in the frame of the outermost call for as long as that lasts.
const MARKER: u64 = u64::from_ne_bytes(*b"spc-call");

#[inline(always)]
pub fn as_outermost<T>(call: impl FnOnce() -> T) -> T {
    /// An error handler may throw.
    struct Unwinding;
    impl Drop for Unwinding {
        fn drop(&mut self) {
            Thread::current().abandon_call();
        }
    }
    let (marker, unwinding) = (MARKER, Unwinding);
    Thread::current().mpi_frame.set(&raw const marker as usize);
    let code = call();
    Thread::current().mpi_frame.set(0);
    std::mem::forget(unwinding);
    code
}

/// Whether a caller at this stack address is inside another MPI call. An error handler may have
/// jumped out of that call, which leaves its marker below the caller, or overwritten.
pub fn is_nested(stack: usize) -> bool {
    let thread = Thread::current();
    let marker = thread.mpi_frame.get();
    // SAFETY: the marker's address is above the caller on this thread's stack.
    let nested = stack < marker && unsafe { (marker as *const u64).read_volatile() } == MARKER;
    if !nested && marker != 0 {
        thread.abandon_call();
    }
    nested
}

#[inline(always)]
fn record<S: Shape + ?Sized>(
    mode: Mode,
    clock: Clock,
    function: Function,
    entry: Entry,
    shape: &mut S,
    real: impl FnOnce(Option<Status>) -> i32,
) -> i32 {
    let mut room = MaybeUninit::<[u64; Status::WORDS]>::uninit();
    // SAFETY: the room is one status's, and lasts for the whole call.
    let spare_status = unsafe { Status::in_room(room.as_mut_ptr().cast()) };

    let mut state = Locked::new();
    let Entry { slot, caller } = entry;
    let account = if mode.timed {
        let known = state.books.sites.get(slot.site_key(), caller);
        known.unwrap_or_else(|| {
            let Frame { return_address, stack, frame } = caller;
            open_site(&mut state, slot, return_address, stack, frame, &function, shape.moves_data())
        })
    } else if mode.outermost {
        slot.account()
            .unwrap_or_else(|| open_account(&mut state, slot, &function, shape.moves_data()))
    } else {
        const { &Account::OTHERS }
    };
    if mode.counted {
        account.count(function, mode.timed);
    }
    let id = if mode.counted { account.call } else { account.call.uncounted() };
    let current = mode.timed.then(|| CurrentCall::prepare(id, shape.is_poll()));
    let status = shape.before(&mut Call { state, mode, account, current, spare_status });

    let Some(current) = current else {
        let code = real(status);
        shape.after(&mut Call { state: Locked::new(), mode, account, current, spare_status }, code);
        return code;
    };
    let start = clock.now();
    current.begin(start);
    let code = real(status);
    let end = clock.now();

    let mut call = Call { state: Locked::new(), mode, account, current: None, spare_status };
    let cycles = end.saturating_sub(start);
    current.close(end, if mode.counted { cycles } else { 0 });
    if mode.counted {
        account.add_time(function, cycles, call.state.books.frequency.ns(cycles));
    }
    shape.after(&mut call, code);
    current.end(cycles, shape.found_nothing());
    code
}

#[cold]
#[inline(never)]
fn open_account(
    state: &mut Locked,
    slot: &Slot,
    function: &Function,
    sizes: bool,
) -> &'static Account {
    let _errno = KeepErrno::new();
    let account = state.books.functions.account(*function, sizes, false);
    slot.set_account(account);
    account
}

/// Takes the frame in pieces, so that the fast path need not build it in memory.
#[cold]
#[inline(never)]
fn open_site(
    state: &mut Locked,
    slot: &Slot,
    return_address: usize,
    stack: usize,
    frame: usize,
    function: &Function,
    sizes: bool,
) -> &'static Account {
    let _errno = KeepErrno::new();
    let origin = state.unlocked(|| find_origin(Frame { return_address, stack, frame }));
    let account = state.books.functions.account(*function, sizes, true);
    state.books.sites.add(slot.site_key(), origin, account)
}
