//! Writes the rank's segment. Nothing here sees an MPI handle.

pub mod account;
mod books;
pub mod counters;
pub mod current;
pub mod events;
pub mod io;
pub mod map;
pub mod peers;
pub mod sections;
mod sites;
pub mod thread;
pub mod trace;
pub mod watermark;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use spc_layout::word::Word;

pub use crate::sys::segment::SEGMENT;
pub use books::{Books, Route};
pub use sites::{SiteKey, find_origin};

static ABANDONED: AtomicBool = AtomicBool::new(false);

/// In the forked child of a published process. Threads that no longer exist may hold any lock.
pub fn abandon() {
    ABANDONED.store(true, Relaxed);
}

pub fn is_abandoned() -> bool {
    ABANDONED.load(Relaxed)
}

/// The counter at one of the positions in [`spc_layout::classic`].
#[inline(always)]
pub fn classic(position: usize) -> &'static Word {
    &SEGMENT.classic[position]
}
