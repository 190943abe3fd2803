//! Keeps our own work from raising signals, being cut short by one, or overrunning a handler's stack.

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

/// A write to a closed pipe or past `ulimit -f` then fails, instead of ending the process.
pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
    let signals = [Signal::SIGPIPE, Signal::SIGXFSZ];
    let before = SigSet::from_iter(signals).thread_swap_mask(SigmaskHow::SIG_BLOCK);
    let result = write();
    if let Ok(before) = before {
        let ours: SigSet = signals.into_iter().filter(|&signal| !before.contains(signal)).collect();
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the set and the timeout are valid, and no details are asked for.
        while unsafe { libc::sigtimedwait(ours.as_ref(), std::ptr::null_mut(), &at_once) } > 0 {}
        _ = before.thread_set_mask();
    }
    result
}

/// A handler may never return, and would leave our locks held. What `work` raises itself is not
/// put off.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    use Signal::{SIGBUS, SIGPIPE, SIGSEGV, SIGSYS, SIGXFSZ};
    let mut signals = SigSet::all();
    [SIGBUS, SIGPIPE, SIGSEGV, SIGSYS, SIGXFSZ].into_iter().for_each(|own| signals.remove(own));
    let before = signals.thread_swap_mask(SigmaskHow::SIG_BLOCK);
    let result = work();
    _ = before.map(|before| before.thread_set_mask());
    result
}

/// Whether this is a handler on an alternate stack that may be too small for our work.
pub fn is_on_small_stack() -> bool {
    let mut stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: 0, ss_size: 0 };
    // SAFETY: it only writes the structure.
    unsafe { libc::sigaltstack(std::ptr::null(), &mut stack) };
    stack.ss_flags & libc::SS_ONSTACK != 0 && stack.ss_size < 128 << 10
}
