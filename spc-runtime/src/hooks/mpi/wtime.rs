//! `MPI_Wtime`, which is counted but not timed. Any thread may call it at any thread level, so it has
//! a lock of its own and leaves the main one to the thread that communicates.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use spc_layout::classic::WTIME;
use spc_layout::records::FunctionRow;

use super::intercept::{as_outermost, is_nested};
use super::slot;
use crate::lifecycle::recording::Recording;
use crate::record::{SEGMENT, account, classic, trace};
use crate::sys::biased::BiasedLock;

macro_rules! export {
    ($name:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> f64 {
            static REAL: OnceLock<Option<usize>> = OnceLock::new();
            REAL.get_or_init(|| slot::find($crate::c_string!(stringify!($name)))).map_or(0.0, wtime)
        }
    };
}
export!(MPI_Wtime);
export!(PMPI_Wtime);

#[inline(always)]
fn wtime(real: usize) -> f64 {
    // SAFETY: it is the function that the program meant to call.
    let real = unsafe { std::mem::transmute::<usize, extern "C" fn() -> f64>(real) };
    let (recording, here) = (Recording::now(), 0u8);
    if !recording.has(Recording::ACTIVE)
        || recording.has(Recording::PAUSED)
        || is_nested(&raw const here as usize)
    {
        return real();
    }
    count(&SEGMENT.functions().rows[account::WTIME_ROW]);
    if recording.has(Recording::TRACED) {
        log(recording);
    }
    // Another tool may pass the call on to our other name.
    as_outermost(|| real())
}

/// As a call that takes no time.
#[cold]
fn log(recording: Recording) {
    if let Some(region) = trace::region_of(const { account::Function::new("MPI_Wtime") }) {
        let now = recording.clock().now();
        trace::enter(region, now);
        trace::leave(region, now);
    }
}

#[inline(always)]
fn count(row: &FunctionRow) {
    static LOCK: BiasedLock = BiasedLock::new();
    let words = [classic(WTIME), &row.calls];
    while !LOCK.lock_as_owner() {
        if LOCK.own_or_share() {
            return words.into_iter().for_each(|word| _ = word.atomic().fetch_add(1, Relaxed));
        }
    }
    words.into_iter().for_each(|word| word.add(1));
    LOCK.unlock();
}
