//! File descriptors that we keep open in the program.

use std::os::fd::RawFd;

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};

/// A copy far above the numbers that the program gets, which stay what they would be without us.
/// It fails rather than use more than a quarter of the process's allowance.
pub fn copy_out_of_the_way(descriptor: RawFd) -> nix::Result<RawFd> {
    let (limit, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let lowest = (limit / 2).min(512);
    // SAFETY: it takes no pointers.
    let copy = unsafe { libc::syscall(libc::SYS_fcntl, descriptor, libc::F_DUPFD_CLOEXEC, lowest) };
    let copy = Errno::result(copy)? as RawFd;
    if copy as u64 >= lowest + limit / 4 {
        close(copy);
        return Err(Errno::EMFILE);
    }
    Ok(copy)
}

pub fn close(descriptor: RawFd) {
    // SAFETY: it takes no pointers, and callers close only what is theirs.
    unsafe { libc::syscall(libc::SYS_close, descriptor) };
}

/// The device and inode, which tell whether the program has closed it and got its number again.
pub fn identity(descriptor: RawFd) -> Option<(u64, u64)> {
    let mut status = std::mem::MaybeUninit::<libc::stat>::zeroed();
    // SAFETY: it only writes the structure, for which zeros are valid too.
    let (code, status) =
        unsafe { (libc::fstat(descriptor, status.as_mut_ptr()), status.assume_init()) };
    (code == 0).then_some((status.st_dev, status.st_ino))
}

pub fn write(descriptor: RawFd, bytes: &[u8]) -> nix::Result<()> {
    // SAFETY: it reads only the bytes.
    let written =
        unsafe { libc::syscall(libc::SYS_write, descriptor, bytes.as_ptr(), bytes.len()) };
    Errno::result(written).map(drop)
}
