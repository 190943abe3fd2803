//! The processor, the kernel and the dynamic loader.

#![allow(unsafe_code)]

pub mod allocator;
pub mod arch;
pub mod biased;
pub mod descriptors;
pub mod elf;
pub mod environment;
pub mod hide;
pub mod loader;
pub mod mapping;
pub mod next;
pub mod pattern;
pub mod perf;
pub mod redirect;
pub mod segment;
pub mod signals;
pub mod stack;
mod unwinder;
pub mod usage;

use std::fmt::Display;

use nix::errno::Errno;

/// Every path that makes a system call of its own holds one. It puts `errno` back when dropped, and
/// until then keeps a `pthread_cancel` pending, so that the thread ends where it would without us.
pub struct KeepErrno {
    errno: i32,
    cancel_state: i32,
}

unsafe extern "C" {
    safe fn pthread_setcancelstate(new: i32, old: &mut i32) -> i32;
}

impl KeepErrno {
    #[inline(never)]
    pub fn new() -> Self {
        const PTHREAD_CANCEL_DISABLE: i32 = 1;
        let mut kept = Self { errno: Errno::last_raw(), cancel_state: 0 };
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut kept.cancel_state);
        kept
    }
}

impl Drop for KeepErrno {
    #[inline(never)]
    fn drop(&mut self) {
        pthread_setcancelstate(self.cancel_state, &mut 0);
        Errno::set_raw(self.errno);
    }
}

/// Moves the branch that calls it out of the hot path's straight line.
#[cold]
#[inline(always)]
pub fn rarely() {}

/// Runs work of our own, which must neither change `errno` nor unwind into the program.
pub fn shielded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _errno = KeepErrno::new();
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}

/// On stderr, in one write so that the lines of many ranks don't mix.
pub fn say(text: &str) {
    let _errno = KeepErrno::new();
    _ = signals::without_write_signals(|| descriptors::write(libc::STDERR_FILENO, text.as_bytes()));
}

pub fn warn(message: impl Display) {
    let _errno = KeepErrno::new();
    say(&format!("spc: {message}\n"));
}

/// Warns the first time that the process gets to this place.
macro_rules! warn_once {
    ($($message:tt)*) => {{
        static SAID: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        if !SAID.swap(true, std::sync::atomic::Ordering::Relaxed) {
            $crate::sys::warn(format_args!($($message)*));
        }
    }};
}
