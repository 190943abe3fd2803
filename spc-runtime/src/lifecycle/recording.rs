//! What the wrappers are to do right now, in one byte that each of them reads.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use spc_layout::clock::Clock;

use crate::record::{SEGMENT, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recording(pub u8);

static NOW: AtomicU8 = AtomicU8::new(0);

impl Recording {
    /// MPI is initialised, and its calls are followed.
    pub const ACTIVE: u8 = 1;
    pub const TIMED: u8 = 1 << 1;
    /// By `MPI_Pcontrol(0)`.
    pub const PAUSED: u8 = 1 << 2;
    /// The cycle counter is not steady here.
    pub const SLOW_CLOCK: u8 = 1 << 3;
    /// Pvars of the library are copied into counters.
    pub const MIRRORING: u8 = 1 << 4;
    /// A library has been unloaded, so an address may no longer be the site that it was.
    pub const UNLOADED: u8 = 1 << 5;
    /// Events go into the timeline.
    pub const TRACED: u8 = 1 << 6;
    /// Nothing will ever be recorded in this process.
    pub const NEVER: u8 = 1 << 7;

    #[inline(always)]
    pub fn now() -> Self {
        Self(NOW.load(Acquire))
    }

    /// Returns how it was before.
    pub fn switch(flags: u8, on: bool) -> Self {
        Self(if on { NOW.fetch_or(flags, AcqRel) } else { NOW.fetch_and(!flags, AcqRel) })
    }

    #[inline(always)]
    pub fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }

    #[inline(always)]
    pub fn is_tracing(self) -> bool {
        self.0 & (Self::ACTIVE | Self::TRACED | Self::PAUSED) == Self::ACTIVE | Self::TRACED
    }

    #[inline(always)]
    pub fn clock(self) -> Clock {
        if self.has(Self::SLOW_CLOCK) { Clock::Nanoseconds } else { Clock::Cycles }
    }
}

/// Stops or resumes the counting, and keeps the length of the pauses for readers.
pub fn set_paused(paused: bool) {
    let before = Recording::switch(Recording::PAUSED, paused);
    if before.has(Recording::PAUSED) == paused || !before.has(Recording::ACTIVE) {
        return;
    }
    let (header, now) = (&SEGMENT.header, before.clock().now());
    let since = header.paused_at.get();
    header.paused_at.set(if paused { now } else { 0 });
    if paused {
        trace::pause(now);
    }
    if !paused && since != 0 {
        header.paused_time.add(now.saturating_sub(since));
    }
}
