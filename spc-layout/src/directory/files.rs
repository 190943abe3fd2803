//! Opening, locking and removing files in a directory that other users can write to.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use nix::fcntl::{FcntlArg, fcntl};

use crate::error::{Cause, Error, invalid};

/// Opens a plain file. A link is not followed, and a FIFO or a device does not block.
pub fn open_plain(path: &Path) -> Result<(File, Metadata), Cause> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = match OpenOptions::new().read(true).custom_flags(flags).open(path) {
        Err(error) if error.raw_os_error() == Some(libc::ELOOP) => {
            return Err(invalid("it is a symbolic link"));
        }
        other => other?,
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(invalid("it is not a plain file"));
    }
    Ok((file, metadata))
}

pub fn is_denied(error: &Error) -> bool {
    matches!(&error.cause, Cause::Io(error) if error.kind() == io::ErrorKind::PermissionDenied)
}

pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// Removes a file unless another has taken its name.
pub fn remove_same(path: &Path, inode: u64) -> io::Result<()> {
    let removed = fs::symlink_metadata(path)
        .and_then(|found| if found.ino() == inode { fs::remove_file(path) } else { Ok(()) });
    removed
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn whole_file(kind: i32) -> libc::flock {
    libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 }
}

/// Takes the lock that marks a rank as running. It belongs to the open file, not to the process or
/// the descriptor, so it lasts exactly as long as the file stays mapped.
pub fn lock_as_writer(file: &File) -> nix::Result<()> {
    fcntl(file, FcntlArg::F_OFD_SETLK(&whole_file(libc::F_WRLCK))).map(drop)
}

/// Succeeds only if no rank holds the file, and keeps one from taking it while it is being removed.
pub fn lock_as_sweeper(file: &File) -> bool {
    fcntl(file, FcntlArg::F_OFD_SETLK(&whole_file(libc::F_RDLCK))).is_ok()
}

pub fn has_writer(file: &File) -> nix::Result<bool> {
    let mut lock = whole_file(libc::F_RDLCK);
    fcntl(file, FcntlArg::F_OFD_GETLK(&mut lock))?;
    Ok(i32::from(lock.l_type) != libc::F_UNLCK)
}
