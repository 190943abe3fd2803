//! What code built with `-finstrument-functions` calls as each function starts and ends. The calls
//! go on to the next definition, which is another tool's or the C library's empty one.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::lifecycle::recording::Recording;
use crate::record::trace;
use crate::sys::loader::Scope;
use crate::sys::shielded;

type Hook = extern "C" fn(function: usize, call_site: usize);

macro_rules! export {
    ($name:ident, $is_start:literal) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(function: usize, call_site: usize) {
            static NEXT: AtomicUsize = AtomicUsize::new(0);
            let recording = Recording::now();
            if recording.is_tracing() {
                trace::function(function, $is_start, recording.clock());
            }
            if NEXT.load(Relaxed) == 0 {
                find(&NEXT, $crate::c_string!(stringify!($name)));
            }
            // SAFETY: `find` has stored a function of this type.
            (unsafe { std::mem::transmute::<usize, Hook>(NEXT.load(Relaxed)) })(function, call_site)
        }
    };
}
export!(__cyg_profile_func_enter, true);
export!(__cyg_profile_func_exit, false);

#[cold]
fn find(next: &AtomicUsize, symbol: &CStr) {
    extern "C" fn nothing(_: usize, _: usize) {}
    // The search may call an instrumented allocator, which must not search again.
    next.store(nothing as *const () as usize, Relaxed);
    if let Some(address) = shielded(|| Scope::NEXT.find(symbol)).flatten() {
        next.store(address, Relaxed);
    }
}
