//! The runtime's allocator: the C library's, except where that may be in the middle of a call.
//!
//! A signal handler may call `_exit`, and results are still saved then. A handler, or the program's
//! own `malloc`, may be instrumented for the timeline. There, blocks are cut from mapped chunks.
//!
//! Each block is followed by the address of its chunk, or by null, so any thread can free it.
//! Mappings are made by raw system calls, since UCX replaces the C library's. For the same reason
//! a chunk's blocks must never be passed to MPI, which would not notice that they are unmapped.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::arch::{THREAD_STORAGE_BYTES, thread_storage};

/// Where in a thread's storage its [`Source`] lies. The bytes before that are for other uses.
pub const STORAGE_OFFSET: usize = THREAD_STORAGE_BYTES - size_of::<Source>();

const SHARED_CHUNK_BYTES: usize = 16 << 10;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// Where a thread's blocks come from. All zeros is `malloc`.
#[derive(Clone, Copy)]
struct Source {
    avoids_malloc: bool,
    /// The chunk that small blocks are being cut from, which this holds.
    chunk: Option<&'static Chunk>,
}

fn source() -> &'static Cell<Source> {
    // SAFETY: these bytes are this thread's own, aligned, zero at first, and used for nothing else.
    unsafe { &*thread_storage().add(STORAGE_OFFSET).cast() }
}

/// Runs `work` without a call of `malloc` or `free`. A block of `malloc`'s that it frees is lost.
pub fn without_malloc<T>(work: impl FnOnce() -> T) -> T {
    struct Outer(Source);
    impl Drop for Outer {
        fn drop(&mut self) {
            if let Some(chunk) = source().replace(self.0).chunk {
                // SAFETY: the source held it.
                unsafe { Chunk::release(chunk) };
            }
        }
    }
    let _outer = Outer(source().replace(Source { avoids_malloc: true, chunk: None }));
    work()
}

/// The start of a mapping, which lasts for as long as anything holds it. No byte is used twice.
struct Chunk {
    bytes: usize,
    used_bytes: Cell<usize>,
    holders: AtomicUsize,
}

impl Chunk {
    /// The caller holds it.
    fn map(bytes: usize) -> Option<&'static Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel picks an address that is not in use, with room for the header.
        unsafe {
            let start = libc::syscall(libc::SYS_mmap, 0usize, bytes, protection, flags, -1, 0usize);
            let chunk = (start != -1).then_some(start as *mut Self)?;
            chunk.write(Self { bytes, used_bytes: size_of::<Self>().into(), holders: 1.into() });
            Some(&*chunk)
        }
    }

    /// The block holds the chunk too.
    fn cut(&'static self, layout: Layout) -> Option<(*mut u8, *const Self)> {
        let start = std::ptr::from_ref(self) as usize;
        let block = (start + self.used_bytes.get()).next_multiple_of(layout.align());
        self.used_bytes.set(Some(block - start + layout.size()).filter(|&end| end <= self.bytes)?);
        self.holders.fetch_add(1, Relaxed);
        Some((block as *mut u8, self))
    }

    /// # Safety
    /// The caller holds the chunk, and does not use it again.
    unsafe fn release(chunk: *const Self) {
        // SAFETY: see above. It is unmapped only by its last holder.
        unsafe {
            if (*chunk).holders.fetch_sub(1, AcqRel) == 1 {
                libc::syscall(libc::SYS_munmap, chunk, (*chunk).bytes);
            }
        }
    }
}

/// The block is all zeros.
#[cold]
fn cut_from_chunk(layout: Layout) -> Option<(*mut u8, *const Chunk)> {
    let needed_bytes = size_of::<Chunk>() + layout.align() + layout.size();
    let is_small = needed_bytes <= SHARED_CHUNK_BYTES / 2;
    let current = source().get().chunk.filter(|_| is_small);
    if let Some(block) = current.and_then(|chunk| chunk.cut(layout)) {
        return Some(block);
    }
    let new = Chunk::map(if is_small { SHARED_CHUNK_BYTES } else { needed_bytes })?;
    let block = new.cut(layout);
    let spent = match is_small {
        true => source().replace(Source { avoids_malloc: true, chunk: Some(new) }).chunk,
        false => Some(new),
    };
    if let Some(spent) = spent {
        // SAFETY: it is the source's former chunk, or one that was mapped for this block alone.
        unsafe { Chunk::release(spent) };
    }
    block
}

fn with_trailer(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size() + size_of::<*const Chunk>(), layout.align()).ok()
}

/// Where no chunk can be mapped, `malloc` is the lesser risk than an abort.
#[inline(never)]
fn allocate(layout: Layout, from_malloc: unsafe fn(&System, Layout) -> *mut u8) -> *mut u8 {
    let Some(whole) = with_trailer(layout) else { return std::ptr::null_mut() };
    let cut = if source().get().avoids_malloc { cut_from_chunk(whole) } else { None };
    // SAFETY: the whole is not empty, and has room for the trailer.
    unsafe {
        let (block, chunk) = cut.unwrap_or_else(|| (from_malloc(&System, whole), std::ptr::null()));
        if !block.is_null() {
            block.add(layout.size()).cast::<*const Chunk>().write_unaligned(chunk);
        }
        block
    }
}

// SAFETY: blocks are aligned and never overlap, and each goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        allocate(layout, System::alloc)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        allocate(layout, System::alloc_zeroed)
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `allocate` has made the block with this layout, and has written its trailer.
        unsafe {
            let chunk = block.add(layout.size()).cast::<*const Chunk>().read_unaligned();
            if !chunk.is_null() {
                Chunk::release(chunk);
            } else if !source().get().avoids_malloc
                && let Some(whole) = with_trailer(layout)
            {
                System.dealloc(block, whole);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 32, ..Default::default() })]

        #[test]
        fn blocks_keep_their_contents_until_another_thread_frees_them(
            scopes in prop::collection::vec(prop::collection::vec(0..1500usize, 0..30), 1..6),
        ) {
            let fill = |&len: &usize| vec![len as u128; len];
            let mut blocks = Vec::new();
            for lens in &scopes {
                let made: Vec<_> = without_malloc(|| lens.iter().map(fill).collect());
                blocks.extend(made.into_iter().step_by(2));
            }
            prop_assert!(blocks.iter().all(|block| block.as_ptr().is_aligned()));
            prop_assert!(blocks.iter().all(|block| *block == fill(&block.len())));
            std::thread::spawn(|| drop(blocks)).join().unwrap();
        }
    }
}
