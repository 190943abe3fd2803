//! `dlclose`, after which other code may be loaded at the addresses of known call sites and
//! functions.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

use crate::lifecycle::recording::Recording;
use crate::sys::loader::UNLOADS;
use crate::sys::next::Next;

#[unsafe(no_mangle)]
unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    type Real = unsafe extern "C" fn(*mut c_void) -> c_int;
    static NEXT: Next = Next::new();
    // SAFETY: it is the function that the program meant to call.
    let code = unsafe { std::mem::transmute::<usize, Real>(NEXT.get(c"dlclose"))(handle) };
    UNLOADS.fetch_add(1, Relaxed);
    // The next MPI call deals with it, since this thread may not be the one that uses MPI.
    if Recording::now().has(Recording::TIMED) {
        Recording::switch(Recording::UNLOADED, true);
    }
    code
}
