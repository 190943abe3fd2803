//! The directory of live files: their names, who is alive, and clearing away what is not.

pub(crate) mod files;
mod monitor;
pub mod names;
mod sweep;

use std::path::PathBuf;

pub use monitor::Monitor;
pub use sweep::{Swept, sweep};

pub const USUAL_DIR: &str = "/dev/shm";

/// `SPC_DIR`, or `dir` in the file of settings, or `/dev/shm`.
pub fn default_dir() -> PathBuf {
    crate::settings::value("SPC_DIR").unwrap_or(USUAL_DIR.into()).into()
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
}
