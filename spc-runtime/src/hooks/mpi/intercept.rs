//! Runs a shape around a real call. [`record`] is written once. The fast paths inline it with a
//! constant mode and a known shape, and the general path decides both as it goes.

use std::mem::MaybeUninit;

use spc_layout::clock::Clock;
use spc_layout::records::ThreadRow;

use super::shapes::{Call, Mode, Shape, Visibility};
use super::slot::{Entry, Wrapper, find_narrow};
use crate::lifecycle::recording::Recording;
use crate::mpi::abi;
use crate::mpi::args::Status;
use crate::mpi::library::Library;
use crate::mpi::state::Locked;
use crate::record::account::{Account, Function};
use crate::record::current::CurrentCall;
use crate::record::thread::Thread;
use crate::record::{find_origin, trace};
use crate::sys::{KeepErrno, rarely, shielded, stack};

/// A fast path is for exactly one state of the recording.
pub const COUNTS: u8 = Recording::ACTIVE;
pub const PROFILE: u8 = Recording::ACTIVE | Recording::TIMED;
pub const TRACE: u8 = PROFILE | Recording::TRACED;

/// A call that is about to be recorded, with the state locked.
pub struct Admitted {
    state: Locked,
    account: &'static Account,
    /// Set if the call is timed.
    row: Option<&'static ThreadRow>,
}

/// Lets a call onto a fast path if all that it needs is ready: it is the thread's outermost call,
/// the lock is free, and its site and handles are known. This calls no function, so the arguments can
/// stay in their registers.
#[inline(always)]
pub fn admit(path: u8, Entry { slot, caller }: Entry, shape: &mut impl Shape) -> Option<Admitted> {
    let thread = Thread::current();
    if Recording::now().0 != path || thread.mpi_frame.get() != 0 {
        rarely();
        return None;
    }
    let row = if path != COUNTS { Some(thread.claimed_row()?) } else { None };
    let mut state = Locked::try_new()?;
    let account = if path != COUNTS {
        state.books.sites.get(slot.site_key(), caller)
    } else {
        slot.account()
    }?;
    shape.look_up(&mut state).then_some(Admitted { state, account, row })
}

#[inline(always)]
pub fn fast(
    path: u8,
    call: Admitted,
    function: Function,
    shape: &mut impl Shape,
    real: impl FnOnce(Option<Status>) -> i32,
) -> i32 {
    let mode = Mode {
        counted: true,
        timed: call.row.is_some(),
        outermost: true,
        traced: path == TRACE,
        fast: true,
    };
    as_outermost(
        #[inline(always)]
        || record(call, mode, Clock::Cycles, function, shape, real),
    )
}

#[inline(never)]
pub fn general(wrapper: &mut Wrapper, entry: Entry, shape: &mut dyn Shape) -> i32 {
    let (slot, recording) = (entry.slot, Recording::now());
    let address = if let Some(address) = slot.resolve(wrapper.symbol) {
        match (recording.0, wrapper.bodies) {
            (COUNTS, &[_, body, ..]) | (PROFILE, &[_, _, body, ..]) | (TRACE, &[_, _, _, body]) => {
                slot.jump_to(wrapper, body)
            }
            _ if recording.has(Recording::NEVER) => slot.jump_to(wrapper, address),
            _ => {}
        }
        address
    } else if let Some(address) = wrapper.narrows.then(|| find_narrow(wrapper.symbol)).flatten() {
        address
    } else {
        return Library::get()
            .and_then(|library| library.abi)
            .unwrap_or(abi::STANDARD)
            .err_unsupported_operation;
    };

    let mut run = |shape: &mut dyn Shape, outermost: bool| {
        let (recording, visibility) = (Recording::now(), shape.visibility());
        if !recording.has(Recording::ACTIVE)
            || !outermost && !shape.has_handles()
            || shape.is_urgent() && Locked::seems_stuck()
        {
            return wrapper.forward(address, None);
        }
        let outermost = outermost && visibility != Visibility::Hidden;
        let counted =
            outermost && visibility == Visibility::Counted && !recording.has(Recording::PAUSED);
        let (timed, traced) = (recording.has(Recording::TIMED), recording.is_tracing());
        let mode = Mode {
            counted,
            timed: outermost && timed,
            outermost,
            traced: outermost && traced,
            fast: false,
        };
        let mut call = prepare(mode, wrapper.function, entry, shape.moves_data());
        shape.look_up(&mut call.state);
        record(call, mode, recording.clock(), wrapper.function, shape, |status| {
            wrapper.forward(address, status)
        })
    };
    if is_nested(entry.caller.stack) {
        return run(shape, false);
    }
    as_outermost(|| {
        let is_event = shape.visibility() != Visibility::Counted;
        is_event.then(|| shielded(|| shape.enter()));
        let code = run(shape, true);
        is_event.then(|| shielded(|| shape.leave(code)));
        if recording.has(Recording::MIRRORING) {
            crate::mpi::pvars::mirror::refresh_if_due();
        }
        code
    })
}

/// Lies in the frame of the outermost call for as long as that lasts.
const MARKER: u32 = u32::from_ne_bytes(*b"spc!");
const SMALLEST_STACK_BYTES: usize = 16 << 10;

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
    let nested = match marker.saturating_sub(stack) {
        0 => false,
        // SAFETY: an MPI call needs a larger stack, so a marker this close is on the caller's.
        1..SMALLEST_STACK_BYTES => (unsafe { (marker as *const u32).read_volatile() }) == MARKER,
        // The jump may have left a user-level stack, which is gone by now.
        _ => stack::holds(marker, MARKER),
    };
    if !nested && marker != 0 {
        thread.abandon_call();
    }
    nested
}

/// Does whatever a call needs the first time.
fn prepare(mode: Mode, function: Function, Entry { slot, caller }: Entry, sizes: bool) -> Admitted {
    let row = mode.timed.then(|| Thread::current().row());
    let mut state = Locked::new();
    if Recording::now().has(Recording::UNLOADED) {
        Recording::switch(Recording::UNLOADED, false);
        state.books.sites.forget_addresses();
    }
    let account = if mode.timed {
        state.books.sites.get(slot.site_key(), caller).unwrap_or_else(|| {
            let _errno = KeepErrno::new();
            let origin = state.unlocked(|| find_origin(caller));
            let account = state.books.functions.account(function, sizes, true);
            state.books.sites.add(slot.site_key(), origin, account)
        })
    } else if mode.outermost {
        slot.account().unwrap_or_else(|| {
            let _errno = KeepErrno::new();
            let account = state.books.functions.account(function, sizes, false);
            slot.set_account(account);
            account
        })
    } else {
        const { &Account::OTHERS }
    };
    Admitted { state, account, row }
}

#[inline(always)]
fn record<S: Shape + ?Sized>(
    Admitted { state, account, row }: Admitted,
    mode: Mode,
    clock: Clock,
    function: Function,
    shape: &mut S,
    real: impl FnOnce(Option<Status>) -> i32,
) -> i32 {
    let region = if mode.traced { trace::region_of(function) } else { None };
    let mode = Mode { traced: region.is_some(), ..mode };
    let mut room = MaybeUninit::<[u64; Status::WORDS]>::uninit();
    // SAFETY: the room is one status's, and lasts for the whole call.
    let spare_status = unsafe { Status::in_room(room.as_mut_ptr().cast()) };
    if mode.counted {
        account.count(function, mode.timed);
    }
    let id = if mode.counted { account.call } else { account.call.uncounted() };
    let current = row.map(|row| CurrentCall::prepare(row, id, shape.is_poll()));
    let status = shape.before(&mut Call { state, mode, account, current, spare_status });

    let Some(current) = current else {
        let code = real(status);
        shape.after(&mut Call { state: Locked::new(), mode, account, current, spare_status }, code);
        return code;
    };
    let start = clock.now();
    current.begin(start);
    if let Some(region) = region {
        trace::enter(region, start);
    }
    let code = real(status);
    let end = clock.now();

    let mut call = Call { state: Locked::new(), mode, account, current: None, spare_status };
    let cycles = end.saturating_sub(start);
    current.close(end, if mode.counted { cycles } else { 0 });
    if mode.counted {
        account.add_time(function, cycles, call.state.books.frequency.ns(cycles));
    }
    if mode.traced {
        trace::returned(end);
    }
    shape.after(&mut call, code);
    current.end(cycles, shape.found_nothing());
    if let Some(region) = region {
        drop(call);
        trace::leave(region, end);
    }
    code
}
