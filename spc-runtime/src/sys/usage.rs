//! What this process has used so far.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

pub struct Usage {
    pub user_ns: u64,
    pub system_ns: u64,
    pub peak_resident_bytes: u64,
}

impl Usage {
    pub fn now() -> Option<Self> {
        let usage = getrusage(UsageWho::RUSAGE_SELF).ok()?;
        Some(Self {
            user_ns: usage.user_time().num_nanoseconds() as u64,
            system_ns: usage.system_time().num_nanoseconds() as u64,
            peak_resident_bytes: usage.max_rss() as u64 * 1024,
        })
    }
}
