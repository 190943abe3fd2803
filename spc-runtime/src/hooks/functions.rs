//! What code built with `-finstrument-functions` calls as each function starts and ends. The calls
//! go on to the next definition, which is another tool's or the C library's empty one.

use crate::lifecycle::recording::Recording;
use crate::record::trace;
use crate::sys::next::Next;

type Hook = extern "C" fn(function: usize, call_site: usize);

macro_rules! export {
    ($name:ident, $is_start:literal) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(function: usize, call_site: usize) {
            static NEXT: Next = Next::new();
            let recording = Recording::now();
            if recording.is_tracing() {
                trace::function(function, $is_start, recording.clock());
            }
            let next = NEXT.get(const { $crate::c_string!(stringify!($name)) });
            // SAFETY: it is the function that the program meant to call.
            (unsafe { std::mem::transmute::<usize, Hook>(next) })(function, call_site)
        }
    };
}
export!(__cyg_profile_func_enter, true);
export!(__cyg_profile_func_exit, false);
