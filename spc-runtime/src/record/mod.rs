//! Writes the rank's segment. Nothing here sees an MPI handle.

pub mod account;
mod books;
pub mod map;
pub mod peers;
mod sites;
pub mod thread;
pub mod trace;
pub mod watermark;

use spc_layout::segment::Segment;
use spc_layout::word::Word;

pub use books::{Books, Route};
pub use sites::{SiteKey, find_origin};

/// Ordinary memory until the data file is mapped over it. So every counter has a constant address,
/// and counting goes on if there can be no file.
pub static SEGMENT: Segment = Segment::zeroed();

/// The counter at one of the positions in [`spc_layout::classic`].
#[inline(always)]
pub fn classic(position: usize) -> &'static Word {
    &SEGMENT.classic[position]
}
