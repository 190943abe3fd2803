//! The call in progress, in its thread's row. `spc_layout::records` describes the protocol between
//! that row and its readers.

use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use spc_layout::records::{Activity, CallId, ThreadRow, WaitRow};

use super::thread::{Thread, leave};
use crate::sys::rarely;

/// A call as readers see it, from its preparation to its end.
#[derive(Clone, Copy)]
pub struct CurrentCall {
    row: &'static ThreadRow,
    is_poll: bool,
}

impl CurrentCall {
    /// A poll that follows one that found nothing continues its run.
    #[inline(always)]
    pub fn prepare(row: &'static ThreadRow, call: CallId, is_poll: bool) -> Self {
        let activity = row.serial.get() & 3;
        if !is_poll || activity != Activity::Polling as u64 {
            if activity != Activity::Outside as u64 {
                rarely();
                leave(row);
            }
            fence(Release);
            row.waits_len.set(0);
            if is_poll {
                row.polls.set(0);
                row.poll_time.set(0);
            }
        }
        row.call.set(call.0);
        Self { row, is_poll }
    }

    /// This thread's, for code that MPI calls back.
    pub fn in_progress() -> Option<(Self, CallId)> {
        let row = Thread::current().claimed_row()?;
        let is_in_call = Activity::of(row.serial.get()) == Activity::InCall;
        is_in_call.then(|| (Self { row, is_poll: false }, CallId(row.call.get())))
    }

    /// Whether to list what this call waits for. Most polls are a single try, and a long run asks
    /// about the same things over and over, so only some of them are listed. The period is a prime,
    /// so that a loop over several polls comes round to each.
    #[inline(always)]
    pub fn lists_waits(self) -> bool {
        let polls = self.row.polls.get();
        !self.is_poll || polls != 0 && (polls < 16 || polls.is_multiple_of(61))
    }

    /// The same for all polls of one run, and different for every other run and call.
    #[inline(always)]
    pub fn run(self) -> u64 {
        self.row.serial.get() << 22 | self.row.id.get()
    }

    /// Returns whether there was room.
    #[inline(always)]
    pub fn push_wait(self, wait: WaitRow<u64>) -> bool {
        let len = self.row.waits_len.get();
        let slot = Thread::current().waits.get().and_then(|waits| waits.get(len as usize));
        if let Some(slot) = slot {
            slot.what.set(wait.what);
            slot.tag.set(wait.tag);
            slot.communicator.set(wait.communicator);
        }
        self.row.waits_len.set_release(len + 1);
        slot.is_some()
    }

    #[inline(always)]
    pub fn set_sending(self, bytes: Option<u64>) {
        self.row.sending_bytes.set(bytes.unwrap_or(u64::MAX));
    }

    /// For a poll that has no request to remember the listing by.
    pub fn push_new_wait(self, wait: WaitRow<u64>) {
        let waits = Thread::current().waits.get().unwrap_or_default();
        let same = |row: &WaitRow| {
            (row.what.get(), row.tag.get(), row.communicator.get())
                == (wait.what, wait.tag, wait.communicator)
        };
        if !waits.iter().take(self.row.waits_len.get() as usize).any(same) {
            self.push_wait(wait);
        }
    }

    #[inline(always)]
    pub fn begin(self, now: u64) {
        if !self.is_poll || self.row.serial.get() & 3 == Activity::Outside as u64 {
            self.row.started_at.set(now);
            fence(Release);
            self.row
                .serial
                .add(if self.is_poll { Activity::Polling } else { Activity::InCall } as u64);
        }
    }

    /// Before the call's time is added to the totals.
    #[inline(always)]
    pub fn close(self, now: u64, counted_cycles: u64) {
        if !self.is_poll {
            self.row.serial.add(Activity::Closing as u64 - Activity::InCall as u64);
            fence(Release);
        }
        self.row.ended_at.set(now);
        self.row.mpi_time.add(counted_cycles);
    }

    #[inline(always)]
    pub fn end(self, cycles: u64, found_nothing: bool) {
        if self.is_poll && found_nothing {
            self.row.polls.add(1);
            self.row.poll_time.add(cycles);
        } else {
            let from = if self.is_poll { Activity::Polling } else { Activity::Closing };
            fence(Release);
            self.row.serial.add(4 - from as u64);
        }
    }
}
