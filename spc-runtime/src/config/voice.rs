//! Which rank speaks of trouble that many have, settled without a word between them.

use std::fs::OpenOptions;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use spc_layout::snapshot::{Identity, ProcessKind};
use spc_layout::{Cause, Error};

use super::launch;
use crate::sys::descriptors;

/// Whether this process is to warn that a directory has failed it.
pub fn speaks_of(error: &Error, identity: &Identity) -> bool {
    use ErrorKind::{NotADirectory, NotFound, PermissionDenied, ReadOnlyFilesystem};
    let is_a_mistake = match &error.cause {
        Cause::Io(error) => {
            matches!(error.kind(), NotFound | NotADirectory | PermissionDenied | ReadOnlyFilesystem)
        }
        _ => true,
    };
    if !is_a_mistake {
        return is_first_on_node_to_say(error.path.parent(), &identity.job_key);
    }
    if identity.kind == ProcessKind::Plain {
        return launch::may_be_rank_0();
    }
    // A job's script may have made the directory, but only on the first node.
    let is_last = identity.world_size == Some(identity.rank + 1);
    identity.rank == 0 || is_last && launch::local_rank().is_some_and(|it| it != identity.rank)
}

/// True for one process of a job on each node, until that process ends. It locks a byte of
/// `/dev/null`, which takes no room where there may be none, and leaves nothing behind.
pub fn is_first_on_node_to_say(topic: impl std::hash::Hash, job_key: &str) -> bool {
    let Ok(file) = OpenOptions::new().write(true).open("/dev/null") else { return true };
    let byte = BuildHasherDefault::<DefaultHasher>::new().hash_one((topic, job_key)) >> 2;
    let (l_type, l_whence) = (libc::F_WRLCK as _, libc::SEEK_SET as _);
    let lock = libc::flock { l_type, l_whence, l_start: byte as _, l_len: 1, l_pid: 0 };
    let locked = fcntl(&file, FcntlArg::F_OFD_SETLK(&lock));
    // The copy keeps the lock.
    _ = locked.and_then(|_| descriptors::copy_out_of_the_way(file.as_raw_fd()));
    locked != Err(Errno::EAGAIN)
}
