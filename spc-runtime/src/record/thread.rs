//! Each thread's own state, and its claim on a row of the threads table.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use spc_layout::records::{ThreadRow, WaitRow};

use super::SEGMENT;
use super::sections::Sections;
use crate::sys::{KeepErrno, arch};

/// All zeros is a thread that has done nothing yet.
pub struct Thread {
    /// The address of a marker in the frame of the outermost MPI call in progress, or 0.
    pub mpi_frame: Cell<usize>,
    row: Cell<Option<&'static ThreadRow>>,
    pub(super) waits: Cell<Option<&'static [WaitRow]>>,
    /// Room for the handles and statuses of a call on many requests.
    scratch: Cell<Option<Scratch>>,
    pub sections: Cell<Option<Box<Sections>>>,
    /// Flags from [`role`](super::io::role), the words that it adds to, and the process in which it
    /// last called `vfork`.
    pub io_role: Cell<u8>,
    pub(super) io_lane: Cell<u8>,
    pub vfork_parent: Cell<u32>,
    pub(super) trace: super::trace::Place,
}

/// Boxed, since a null box is all zeros and an empty vector is not.
pub type Scratch = Box<Vec<u64>>;

const _: () = assert!(size_of::<Thread>() <= arch::THREAD_STORAGE_BYTES);

/// The first thread usually is the only one, and gets the most room to list what it waits for.
const FIRST_WAITS: usize = 256;
const OTHER_WAITS: usize = 4;

impl Thread {
    /// It cannot leave the thread, whose storage lasts as long as the thread runs.
    #[inline(always)]
    pub fn current() -> &'static Self {
        // SAFETY: the storage is large enough, starts as zeros, and is only used as a `Thread`.
        unsafe { &*arch::thread_storage().cast() }
    }

    #[inline(always)]
    pub fn claimed_row(&self) -> Option<&'static ThreadRow> {
        self.row.get()
    }

    /// Takes a row at first use.
    #[inline(always)]
    pub fn row(&self) -> &'static ThreadRow {
        self.row.get().unwrap_or_else(|| self.claim_row())
    }

    #[cold]
    #[inline(never)]
    fn claim_row(&self) -> &'static ThreadRow {
        let _errno = KeepErrno::new();
        let id = nix::unistd::gettid().as_raw() as u64;
        let (threads, waits) = (SEGMENT.threads(), SEGMENT.waits());
        let claim =
            |row: &ThreadRow| row.id.atomic().compare_exchange(0, id, Acquire, Relaxed).is_ok();
        let row = if let Some(index) = threads.rows.iter().position(claim) {
            let (first, len) = match index {
                0 => (0, FIRST_WAITS),
                _ => (FIRST_WAITS + (index - 1) * OTHER_WAITS, OTHER_WAITS),
            };
            let row = &threads.rows[index];
            row.waits_first.set(first as u64);
            row.waits_capacity.set(len as u64);
            self.waits.set(waits.rows.get(first..first + len));
            waits.used.atomic().fetch_max((first + len) as u64, Release);
            threads.used.atomic().fetch_max(index as u64 + 1, Release);
            row
        } else {
            SEGMENT.header.hidden_threads.atomic().fetch_add(1, Relaxed);
            // SAFETY: a row holds nothing but atomic integers.
            &*Box::leak(Box::new(unsafe { std::mem::zeroed::<ThreadRow>() }))
        };
        self.row.set(Some(row));
        self.release_at_exit();
        row
    }

    /// An empty vector, with whatever capacity it had last time.
    #[inline(always)]
    pub fn take_scratch(&self) -> Scratch {
        self.scratch.take().unwrap_or_else(|| self.new_scratch())
    }

    #[cold]
    #[inline(never)]
    fn new_scratch(&self) -> Scratch {
        self.release_at_exit();
        Scratch::default()
    }

    #[inline(always)]
    pub fn return_scratch(&self, scratch: Scratch) {
        self.scratch.set(Some(scratch));
    }

    /// A key's destructor, unlike a `thread_local!`'s, doesn't run for the main thread in `exit`,
    /// whose handlers may still call MPI.
    pub(super) fn release_at_exit(&self) {
        static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
            unsafe extern "C" fn at_exit(_: *mut c_void) {
                Thread::current().release();
            }
            let mut key = 0;
            // SAFETY: it writes the key through a valid pointer.
            (unsafe { libc::pthread_key_create(&mut key, Some(at_exit)) } == 0).then_some(key)
        });
        if let Some(key) = *KEY {
            // SAFETY: the key exists, and its value is never read through.
            unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
        }
    }

    fn release(&self) {
        self.scratch.take();
        self.sections.take().into_iter().for_each(|mut sections| sections.stop_all());
        self.trace.close();
        let Some(row) = self.row.take() else { return };
        if self.waits.take().is_some() {
            leave(row);
            for word in [&row.call, &row.mpi_time, &row.section] {
                word.set(0);
            }
            row.id.set_release(0);
        } else {
            SEGMENT.header.hidden_threads.atomic().fetch_sub(1, Relaxed);
            // SAFETY: a row without waits is the box that `claim_row` leaked, and no call uses it.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(row).cast_mut()) });
        }
    }

    /// After a call that was left by an exception or a jump.
    pub fn abandon_call(&self) {
        self.mpi_frame.set(0);
        if let Some(row) = self.row.get() {
            leave(row);
        }
    }
}

#[inline(always)]
pub(super) fn leave(row: &ThreadRow) {
    row.serial.set_release((row.serial.get() | 3) + 1);
}
