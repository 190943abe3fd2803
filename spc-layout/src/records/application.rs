//! Rows for what the application does outside MPI: its sections, its counters and its I/O.

use super::record;
use crate::word::Word;

record! {
    /// Eight bytes of the counters that found no room in the classic block.
    ValueRow {
        value: int,
    }
}

record! {
    /// One thread's time in one section. It fills a cache line.
    SectionRow {
        name: text,
        /// The thread's id, or [`NONE`](super::NONE) for the sum of those that found no room.
        thread: int,
        calls: int,
        time: stopwatch,
        /// Runs while this is the thread's innermost section.
        self_time: stopwatch,
        /// Its clock is the thread's `mpi_time`.
        mpi_time: stopwatch,
        flops: float,
        bytes: float,
    }
}

/// How many of the kernel's events can be counted at once.
pub const MAX_EVENTS: usize = 7;

record! {
    /// Belongs to the section row with the same index.
    EventRow {
        /// Bit i is set if the header's i-th event was counted.
        counted: int,
        counts: int[MAX_EVENTS],
    }
}

record! {
    /// The first thread and two more each add to an element of their own, and all others to the last.
    IoRow {
        name: text,
        /// 0 if the calls are only counted.
        timed: int,
        calls: int[4],
        bytes: int[4],
        time: cycles[4],
    }
}

/// A total that includes the interval in progress, in one word, so that no reader sees it torn.
///
/// At rest it is twice the total. While it runs it is odd: twice the clock's reading at the start
/// has been subtracted, and 1 added.
pub mod stopwatch {
    use super::Word;

    #[inline(always)]
    pub fn start(word: &Word, now: u64) {
        word.add(1u64.wrapping_sub(now << 1));
    }

    #[inline(always)]
    pub fn stop(word: &Word, now: u64) {
        word.add((now << 1).wrapping_sub(1));
    }

    pub fn read(word: u64, now: u64) -> u64 {
        let at_rest = if word & 1 == 0 { word } else { word.wrapping_add(now << 1) };
        (at_rest as i64 >> 1).max(0) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_stopwatch_sums_its_intervals(mut now: u64, laps: Vec<(u32, u32)>) {
            let (word, mut total) = (Word::default(), 0);
            for (running, resting) in laps {
                stopwatch::start(&word, now);
                now = now.wrapping_add(running.into());
                total += u64::from(running);
                assert_eq!(stopwatch::read(word.get(), now), total);
                stopwatch::stop(&word, now);
                now = now.wrapping_add(resting.into());
                assert_eq!(stopwatch::read(word.get(), now), total);
            }
        }
    }
}
