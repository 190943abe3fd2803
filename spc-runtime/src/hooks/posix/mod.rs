//! The hooks of POSIX and stdio calls.
//!
//! All their arguments are integers and pointers, at most six, so one signature forwards any of
//! them, variadic or not. They keep nothing that needs dropping, since a thread may be cancelled
//! inside.

mod formatted;
mod table;

use std::ffi::{CStr, c_char};

use crate::record::io::{Booking, Call};

type Arguments = [usize; 6];
type Real = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;

/// How to tell the bytes that a call has moved.
#[derive(Clone, Copy)]
enum Bytes {
    None,
    /// It returns them as an `ssize_t`, or as an `int`.
    Returned,
    Printed,
    /// It returns a count of items, whose size is the argument at this position.
    Items(usize),
    Character,
    /// It returns a string.
    Line,
    /// Its first argument is a string, which it writes with this many bytes more.
    Text(u64),
}

impl Bytes {
    #[inline(always)]
    fn moved(self, arguments: Arguments, result: usize) -> u64 {
        // SAFETY: a call that has succeeded has just read or written this string.
        let len =
            |text: usize| unsafe { CStr::from_ptr(text as *const c_char) }.count_bytes() as u64;
        match self {
            Self::Returned => (result as isize).max(0) as u64,
            Self::Printed => (result as i32).max(0) as u64,
            Self::Items(size) => result.wrapping_mul(arguments[size]) as u64,
            Self::Character => (result as i32 != libc::EOF).into(),
            Self::Line if result != 0 => len(result),
            Self::Text(more) if result as i32 >= 0 => len(arguments[0]) + more,
            Self::None | Self::Line | Self::Text(_) => 0,
        }
    }
}

/// # Safety
/// `real` is a function that takes these arguments.
#[inline(always)]
unsafe fn intercept(call: Call, bytes: Bytes, real: usize, arguments: Arguments) -> usize {
    // SAFETY: see above.
    unsafe {
        match Booking::usual() {
            Some(booking) => book(Some(booking), call, bytes, real, arguments),
            None => unusual(call, bytes, real, arguments),
        }
    }
}

#[inline(never)]
unsafe fn unusual(call: Call, bytes: Bytes, real: usize, arguments: Arguments) -> usize {
    // SAFETY: as for `intercept`.
    unsafe { book(Booking::any(), call, bytes, real, arguments) }
}

#[inline(always)]
unsafe fn book(
    booking: Option<Booking>,
    call: Call,
    bytes: Bytes,
    real: usize,
    arguments: Arguments,
) -> usize {
    let [a, b, c, d, e, f] = arguments;
    // SAFETY: as for `intercept`.
    let run = || unsafe { std::mem::transmute::<usize, Real>(real)(a, b, c, d, e, f) };
    let Some(booking) = booking else { return run() };
    let start = booking.now(call);
    let result = run();
    let cycles = booking.now(call).saturating_sub(start);
    booking.book(call, bytes.moved(arguments, result), cycles);
    result
}

/// Each row is `<call>, <bytes> [, <what to do first>] => <exported names>;`.
macro_rules! hooks {
    ($($call:ident, $bytes:expr $(, $first:path)? => $($symbol:ident)*;)*) => {$(
        hooks!(@each ($call, $bytes $(, $first)?) $($symbol)*);
    )*};
    (@each $row:tt $($symbol:ident)*) => { $(hooks!(@one $row $symbol);)* };
    (@one ($call:ident, $bytes:expr $(, $first:path)?) $symbol:ident) => {
        const _: () = {
            #[unsafe(export_name = stringify!($symbol))]
            unsafe extern "C-unwind" fn hook(
                a: usize, b: usize, c: usize, d: usize, e: usize, f: usize,
            ) -> usize {
                static NEXT: $crate::sys::next::Next = $crate::sys::next::Next::new();
                $($first(a);)?
                let real = NEXT.get(const { $crate::c_string!(stringify!($symbol)) });
                // SAFETY: it is the function that the program meant to call.
                unsafe { super::intercept($crate::record::io::Call::$call, $bytes, real, [a, b, c, d, e, f]) }
            }
        };
    };
}
use hooks;
