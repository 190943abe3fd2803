//! The counters of the ob1 hooks, which start to count before the block has room for them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use spc_layout::classic::Block;

use crate::record::classic;
use crate::record::watermark::Watermark;

/// In the order of [`NAMES`].
#[derive(Clone, Copy)]
pub enum Tally {
    Unexpected,
    InQueue,
    MaxInQueue,
    BytesSent,
    BytesReceived,
    Eager,
    NotEager,
}

pub const NAMES: [&str; 7] = [
    "OMPI_SPC_UNEXPECTED",
    "OMPI_SPC_UNEXPECTED_IN_QUEUE",
    "OMPI_SPC_MAX_UNEXPECTED_IN_QUEUE",
    "OMPI_SPC_BYTES_SENT_MPI",
    "OMPI_SPC_BYTES_RECEIVED_MPI",
    "OMPI_SPC_EAGER_MESSAGES",
    "OMPI_SPC_NOT_EAGER_MESSAGES",
];

/// The word of the first in the classic block, or 0 while they count in `EARLY`.
static FIRST: AtomicUsize = AtomicUsize::new(0);
static EARLY: [AtomicU64; NAMES.len()] = [const { AtomicU64::new(0) }; NAMES.len()];
static RECENT: AtomicU64 = AtomicU64::new(0);

impl Tally {
    #[inline(always)]
    fn word(self) -> &'static AtomicU64 {
        match FIRST.load(Relaxed) {
            0 => &EARLY[self as usize],
            first => classic(first + self as usize).atomic(),
        }
    }

    /// Any thread of the library may get here.
    #[inline(always)]
    pub fn add(self, amount: u64) {
        if amount != 0 && !super::is_paused() {
            self.word().fetch_add(amount, Relaxed);
        }
    }
}

/// One thread at a time may call.
pub fn set_queue_level(level: u64) {
    match queue_watermark() {
        Some(watermark) => watermark.set(level),
        None => {
            Tally::InQueue.word().store(level, Relaxed);
            Tally::MaxInQueue.word().fetch_max(level, Relaxed);
        }
    }
}

pub fn queue_watermark() -> Option<Watermark> {
    let first = Some(FIRST.load(Relaxed)).filter(|&first| first != 0)?;
    let [level, highest] = [Tally::InQueue, Tally::MaxInQueue].map(|tally| first + tally as usize);
    Some(Watermark { level, highest, recent: &RECENT })
}

/// Before a second thread can be in MPI.
pub fn move_to(block: &mut Block) {
    let words = NAMES.map(|name| Some(block.add_built_in(name, None)?.value_offset / 8));
    if let [Some(first), .., Some(_)] = words {
        (first..).zip(&EARLY).for_each(|(word, early)| classic(word).set(early.load(Relaxed)));
        FIRST.store(first, Relaxed);
    }
}
