//! The runtime's allocator: the C library's, except where that may be in the middle of a call.
//!
//! A signal handler may call `_exit` or `exec`, and results are still saved then.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::arch::thread_storage;

/// Only address space: pages that are never touched cost nothing.
const ARENA_BYTES: usize = 32 << 20;

static ARENA: AtomicUsize = AtomicUsize::new(0);
static USED_BYTES: AtomicUsize = AtomicUsize::new(0);
/// The storage of the one thread that allocates from the arena, or 0.
static USER: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// Runs `work` without a call of `malloc` or `free`, or not at all. What it frees is lost.
pub fn without_malloc(work: impl FnOnce()) {
    if USER.compare_exchange(0, thread_storage() as usize, Acquire, Relaxed).is_err() {
        return;
    }
    if ARENA.load(Relaxed) == 0 {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: it maps new memory. The call is raw, since UCX replaces the C library's.
        let arena = unsafe {
            libc::syscall(libc::SYS_mmap, 0usize, ARENA_BYTES, protection, flags, -1, 0usize)
        };
        ARENA.store(arena.max(0) as usize, Relaxed);
    }
    if ARENA.load(Relaxed) != 0 {
        work();
    }
    USER.store(0, Release);
}

fn uses_arena() -> bool {
    USER.load(Relaxed) == thread_storage() as usize
}

// SAFETY: the arena's blocks are aligned and never handed out twice, and none reaches `System`.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = USED_BYTES.load(Relaxed).next_multiple_of(layout.align());
        if uses_arena() && start + layout.size() <= ARENA_BYTES {
            USED_BYTES.store(start + layout.size(), Relaxed);
            return (ARENA.load(Relaxed) + start) as *mut u8;
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let arena = ARENA.load(Relaxed);
        let in_arena = arena != 0 && (arena..arena + ARENA_BYTES).contains(&block.addr());
        if !in_arena && !uses_arena() {
            // SAFETY: it came from `System`.
            unsafe { System.dealloc(block, layout) }
        }
    }
}
