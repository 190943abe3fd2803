//! Changes what memory lies behind the static segment.
//!
//! These are raw system calls. UCX replaces the C library's, and its `mremap` drops the new address.

use nix::errno::Errno;
use spc_layout::Error;
use spc_layout::segment::Segment;
use spc_layout::writer::DataFile;

const BYTES: usize = size_of::<Segment>();

/// Moves the file's mapping, and so its lock, over `segment` for the rest of the process's life.
pub fn replace(segment: &'static Segment, data: DataFile) -> Result<(), Error> {
    let (from, to) = (std::ptr::from_ref(data.segment()), std::ptr::from_ref(segment));
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: a segment is whole pages of atomics, so other contents are as good as a store to each.
    // The old address is not used again.
    match Errno::result(unsafe { libc::syscall(libc::SYS_mremap, from, BYTES, BYTES, flags, to) }) {
        Ok(_) => {
            std::mem::forget(data);
            Ok(())
        }
        Err(errno) => {
            // The kernel unmaps the target before it can fail for lack of memory.
            make_private(segment);
            segment.copy_from(data.segment());
            _ = std::fs::remove_file(data.path());
            Err(Error { path: data.path().to_owned(), cause: errno.into() })
        }
    }
}

/// Puts zeroed private memory in its place. It is safe to call in a forked child.
pub fn make_private(segment: &'static Segment) {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
    // SAFETY: as above.
    unsafe {
        libc::syscall(
            libc::SYS_mmap,
            std::ptr::from_ref(segment),
            BYTES,
            protection,
            flags,
            -1,
            0usize,
        )
    };
}
