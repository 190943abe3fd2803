//! The directory of live files: their names, who is alive, and clearing away what is not.

pub mod access;
pub(crate) mod files;
mod monitor;
pub mod names;
mod sweep;

use std::path::PathBuf;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub use monitor::Monitor;
pub use sweep::{Swept, sweep};

pub const USUAL_DIR: &str = "/dev/shm";

/// `SPC_DIR`, or `dir` in the file of settings, or `/dev/shm`.
pub fn default_dir() -> PathBuf {
    crate::settings::value("SPC_DIR").unwrap_or(USUAL_DIR.into()).into()
}

/// A [`Monitor`] takes a file descriptor for each running rank, and the usual soft limit is 1024.
/// Children inherit the new one.
pub fn raise_open_file_limit() {
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        _ = setrlimit(Resource::RLIMIT_NOFILE, hard, hard);
    }
}

/// Whose files to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Me,
    /// Everyone whose files this process may read.
    Anyone,
}

impl Owner {
    fn includes(self, uid: u32) -> bool {
        self == Self::Anyone || uid == nix::unistd::geteuid().as_raw()
    }

    /// Only root removes what is another's, even where the directory would let anyone.
    fn for_removal(self) -> Self {
        if nix::unistd::geteuid().is_root() { self } else { Self::Me }
    }
}
