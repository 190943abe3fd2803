//! Loads the unwinder at its first use, as the C library does.
//!
//! Linking `libgcc_s` would load it into every preloaded process, which costs about as much as
//! loading this library. A static copy cannot work on the frames of the program's exceptions. So
//! these private stubs stand in for its functions, and the linker drops it.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::KeepErrno;
use super::loader::Scope;

/// The program's own unwinder, if it has one.
fn find(symbol: &CStr) -> Option<usize> {
    let _errno = KeepErrno::new();
    let scope = match Scope::DEFAULT.find(symbol) {
        Some(_) => Scope::DEFAULT,
        None => Scope::load(c"libgcc_s.so.1")?,
    };
    wake(scope.find(c"_Unwind_Backtrace")?);
    scope.find(symbol)
}

/// The unwinder sets up its tables as it first walks a stack, and aborts if they are missing. They
/// would be when the program throws with a static copy of its own.
fn wake(backtrace: usize) {
    type Backtrace = extern "C" fn(extern "C" fn() -> i32, usize) -> i32;
    // SAFETY: it is `_Unwind_Backtrace`, whose visitor may ignore its arguments.
    (unsafe { std::mem::transmute::<usize, Backtrace>(backtrace) })(at_end_of_stack, 0);
}

/// Without an unwinder nothing is thrown, and a backtrace is empty.
extern "C" fn at_end_of_stack() -> i32 {
    5
}

fn address(known: &AtomicUsize, symbol: &CStr) -> usize {
    if known.load(Relaxed) == 0 {
        known.store(find(symbol).unwrap_or(at_end_of_stack as *const () as usize), Relaxed);
    }
    known.load(Relaxed)
}

macro_rules! stubs {
    ($($symbol:ident)*) => {$(
        #[allow(non_snake_case)]
        mod $symbol {
            extern "C" fn hook() -> usize {
                static ADDRESS: super::AtomicUsize = super::AtomicUsize::new(0);
                super::address(&ADDRESS, const { crate::c_string!(stringify!($symbol)) })
            }

            #[unsafe(naked)]
            extern "C" fn stub() {
                crate::sys::arch::call_then_jump!(hook)
            }

            crate::sys::arch::hidden_alias!(stringify!($symbol), stub);
        }
    )*};
}

stubs! {
    _Unwind_Backtrace _Unwind_DeleteException _Unwind_GetCFA _Unwind_GetDataRelBase
    _Unwind_GetGR _Unwind_GetIP _Unwind_GetIPInfo _Unwind_GetLanguageSpecificData
    _Unwind_GetRegionStart _Unwind_GetTextRelBase _Unwind_RaiseException _Unwind_Resume
    _Unwind_SetGR _Unwind_SetIP
}
