//! A lock that costs no locked instruction until a second thread takes it.
//!
//! The first thread to take it becomes its owner, and from then on only sets a flag with plain
//! stores. A second thread revokes that for good: it withdraws the ownership, has the kernel run a
//! memory barrier on every thread, and waits for the flag to fall. The barrier stands in for the
//! fence that the owner leaves out, so either the owner sees that it was revoked or the newcomer
//! sees the flag. After that it is a spin lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, compiler_fence};

use crossbeam_utils::Backoff;

use super::arch::thread_storage;
use super::{KeepErrno, rarely};

const NOBODY: usize = 0;
const REVOKING: usize = 1;
const SHARED: usize = 2;

pub struct BiasedLock {
    /// One of the constants above, or the address of the owner's thread storage.
    owner: AtomicUsize,
    owner_inside: AtomicBool,
    taken: AtomicBool,
}

impl BiasedLock {
    pub const fn new() -> Self {
        Self {
            owner: AtomicUsize::new(NOBODY),
            owner_inside: AtomicBool::new(false),
            taken: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    pub fn lock(&self) {
        if !self.try_lock() {
            self.lock_slowly();
        }
    }

    /// Fails where it would have to wait, or to settle who owns the lock. It calls no function.
    #[inline(always)]
    pub fn try_lock(&self) -> bool {
        self.lock_as_owner() || {
            rarely();
            self.owner.load(Acquire) == SHARED && !self.taken.swap(true, Acquire)
        }
    }

    /// Fails for every thread but the owner.
    #[inline(always)]
    pub fn lock_as_owner(&self) -> bool {
        let me = thread_storage() as usize;
        if self.owner.load(Relaxed) != me {
            return false;
        }
        self.owner_inside.store(true, Relaxed);
        compiler_fence(SeqCst);
        let still = self.owner.load(Relaxed) == me;
        if !still {
            rarely();
            self.owner_inside.store(false, Release);
        }
        still
    }

    /// Nobody sets `taken` before the owner has left for good, so it tells how the lock is held.
    #[inline(always)]
    pub fn unlock(&self) {
        if self.taken.load(Relaxed) {
            rarely();
            self.taken.store(false, Release);
        } else {
            self.owner_inside.store(false, Release);
        }
    }

    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.owner.load(Acquire) == SHARED
    }

    #[cold]
    #[inline(never)]
    fn lock_slowly(&self) {
        while !self.own_or_share() {
            if self.lock_as_owner() {
                return;
            }
        }
        let backoff = Backoff::new();
        while self.taken.swap(true, Acquire) {
            while self.taken.load(Relaxed) {
                backoff.snooze();
            }
        }
    }

    /// Makes this thread the owner if there is none, else ends the ownership. Returns whether the
    /// lock is shared, in which case no owner is inside or ever will be.
    pub fn own_or_share(&self) -> bool {
        let (me, backoff) = (thread_storage() as usize, Backoff::new());
        loop {
            match self.owner.load(Acquire) {
                SHARED => return true,
                REVOKING => backoff.snooze(),
                NOBODY => _ = self.owner.compare_exchange(NOBODY, me, Acquire, Relaxed),
                owner if owner == me => return false,
                owner => self.revoke(owner),
            }
        }
    }

    fn revoke(&self, owner: usize) {
        let _errno = KeepErrno::new();
        // Registering can take milliseconds, so it is done while the owner still runs freely.
        membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
        if self.owner.compare_exchange(owner, REVOKING, SeqCst, Relaxed).is_err() {
            return;
        }
        if !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
            // Without the call, wait for timer interrupts, which drain store buffers too.
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        let backoff = Backoff::new();
        while self.owner_inside.load(Acquire) {
            backoff.snooze();
        }
        self.owner.store(SHARED, Release);
    }
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

#[cfg(test)]
mod tests {
    use spc_layout::word::Word;

    use super::*;

    #[test]
    fn plain_adds_stay_exact_across_the_handover() {
        for _ in 0..20 {
            let (lock, total) = (BiasedLock::new(), Word::default());
            std::thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| {
                        for _ in 0..20_000 {
                            lock.lock();
                            total.add(1);
                            lock.unlock();
                        }
                    });
                }
            });
            assert_eq!(total.get(), 60_000);
        }
    }
}
