//! Rows that say what a thread is doing now.
//!
//! `serial` is a sequence lock that also holds the thread's [`Activity`]. The thread fills in
//! `call`, `started_at` and its waits while it is outside, and then moves to `InCall`. On return it
//! moves to `Closing`, adds the call's time to the totals, and moves to `Outside`. So a reader that
//! sees one `InCall` serial before and after reading the rest knows that the fields belong together
//! and that no total includes the call yet.

use super::{NONE, record};
use crate::word::Text;

record! {
    /// A row is free, and may be used again, while its id is 0. Its serial never starts over.
    ThreadRow {
        /// The low two bits are an [`Activity`].
        serial: int,
        /// A [`CallId`]: of the call in progress, or else of the last one.
        call: int,
        /// Of the call, or of the first of a run of polls.
        started_at: cycles,
        ended_at: cycles,
        mpi_time: cycles,
        /// How many operations the call was given. Those past `waits_capacity` are not listed.
        waits_len: int,
        /// The polls of this run that have returned, and the time inside them.
        polls: int,
        poll_time: cycles,
        id: int,
        /// Its share of the waits table.
        waits_first: int,
        waits_capacity: int,
        /// The innermost open section.
        section: text,
        /// When a section last started or stopped.
        section_at: cycles,
        /// Of a [`WaitKind::BlockingSend`], or all ones before its type's size is known.
        sending_bytes: int,
        /// Fills the row to two cache lines, so that threads don't share one.
        reserved: int[2],
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Outside,
    InCall,
    /// In or between polls that have found nothing. Their times are added as each returns.
    Polling,
    Closing,
}

impl Activity {
    #[inline(always)]
    pub fn of(serial: u64) -> Self {
        [Self::Outside, Self::InCall, Self::Polling, Self::Closing][serial as usize & 3]
    }
}

/// A function's text in the low 32 bits, then a site's index plus one, then the top bit if the call
/// is part of no total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallId(pub u64);

impl CallId {
    const UNCOUNTED: u64 = 1 << 63;

    pub fn new(function: Text, site: Option<u32>) -> Self {
        Self(function.word() | site.map_or(0, |site| u64::from(site) + 1) << 32)
    }

    #[inline(always)]
    pub fn uncounted(self) -> Self {
        Self(self.0 | Self::UNCOUNTED)
    }

    pub fn is_counted(self) -> bool {
        self.0 & Self::UNCOUNTED == 0
    }

    #[inline(always)]
    pub fn function(self) -> Text {
        Text(self.0 as u32)
    }

    pub fn site(self) -> Option<u32> {
        (((self.0 & !Self::UNCOUNTED) >> 32) as u32).checked_sub(1)
    }
}

record! {
    WaitRow {
        /// A [`WaitKind`] times 2^32, plus a world rank or a collective's function text.
        what: int,
        /// A message's tag as a signed number, negative for any; or a collective's sequence number.
        tag: int,
        /// The communicator's id, or 0.
        communicator: int,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitKind {
    Other,
    Send,
    Receive,
    Collective,
    /// It is counted when the call returns.
    BlockingSend,
}

impl Copy for WaitRow<u64> {}

impl Clone for WaitRow<u64> {
    fn clone(&self) -> Self {
        *self
    }
}

impl WaitRow<u64> {
    /// In place of a rank. [`NONE`] is a peer that cannot be named.
    pub const ANY_SOURCE: u32 = NONE as u32 - 1;
    pub const OTHER: Self = Self::new(WaitKind::Other, 0, 0, 0);

    #[inline(always)]
    pub const fn new(kind: WaitKind, subject: u32, tag: i64, communicator: u64) -> Self {
        Self { what: (kind as u64) << 32 | subject as u64, tag: tag as u64, communicator }
    }

    pub fn kind(&self) -> WaitKind {
        let kinds =
            [WaitKind::Send, WaitKind::Receive, WaitKind::Collective, WaitKind::BlockingSend];
        kinds.into_iter().find(|&kind| kind as u64 == self.what >> 32).unwrap_or(WaitKind::Other)
    }

    #[inline(always)]
    pub fn subject(&self) -> u32 {
        self.what as u32
    }
}
