//! Books POSIX and stdio calls. Signal handlers and allocators come here, so it takes no lock and
//! never allocates.

#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, compiler_fence};

use spc_layout::clock::Clock;
use spc_layout::records::IoRow;
use spc_layout::snapshot::Level;
use spc_layout::word::Word;

use super::SEGMENT;
use super::thread::Thread;
use crate::sys::{arch, rarely};

macro_rules! calls {
    ($($timed:ident)*; $($counted:ident)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Call { $($timed,)* $($counted,)* }

        const NAMES: &str = concat!($(stringify!($timed), " ",)* $(stringify!($counted), " ",)*);
        const TIMED: usize = [$(Call::$timed),*].len();
        const CALLS: usize = TIMED + [$(Call::$counted),*].len();
    };
}

// Two clock reads cost ten times as much as the calls after the semicolon.
calls! {
    open openat creat close read write pread pwrite readv writev preadv pwritev lseek fsync
    fdatasync truncate ftruncate fcntl flock ioctl fopen fdopen freopen fclose fflush fread fwrite
    fseek ftell fgetpos fsetpos rewind fgets getline fputs puts printf fprintf vprintf vfprintf;
    fgetc getc getchar ungetc fputc putc putchar
}

const _: () = assert!(CALLS <= SEGMENT.io().rows.len());

/// The words of each total. All but the last have one thread to themselves, which adds to them
/// without a locked instruction.
const LANES: usize = 4;
const SHARED_LANE: u8 = LANES as u8 - 1;
static LANES_TAKEN: AtomicU8 = AtomicU8::new(1);

/// What a thread's calls are.
pub mod role {
    /// It has been given its lane.
    pub const PLACED: u8 = 1;
    /// The calls are MPI's or our own.
    pub const MUTED: u8 = 2;
    /// It has called `vfork`, so this may be the child, running in the parent's memory.
    pub const VFORKED: u8 = 4;
}

const OFF: u8 = 0;
const COUNTS: u8 = 1;
const CYCLES: u8 = 2;
const NANOSECONDS: u8 = 3;
static MODE: AtomicU8 = AtomicU8::new(OFF);

/// Calls are booked here until the segment has its file. Mapping that would lose other threads'
/// updates, so they are moved over with atomic operations instead.
// SAFETY: rows hold nothing but atomic integers.
static EARLY: [IoRow; CALLS] = unsafe { std::mem::zeroed() };
static IN_SEGMENT: AtomicBool = AtomicBool::new(false);

pub fn set_level(level: Level, clock: Clock) {
    let mode = match (level, clock) {
        (Level::Off, _) => OFF,
        (Level::Counts, _) => COUNTS,
        (_, Clock::Cycles) => CYCLES,
        (_, Clock::Nanoseconds) => NANOSECONDS,
    };
    MODE.store(mode, Relaxed);
}

/// To the process's first thread, for which it is kept.
pub fn give_first_lane() {
    let thread = Thread::current();
    thread.io_lane.set(0);
    thread.io_role.set(thread.io_role.get() | role::PLACED);
}

/// Runs work of our own, whose I/O is not the program's.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let role = &Thread::current().io_role;
    let before = role.replace(role.get() | role::MUTED);
    let result = work();
    role.set(role.get() & !role::MUTED | before & role::MUTED);
    result
}

#[inline(always)]
fn rows() -> &'static [IoRow] {
    if IN_SEGMENT.load(Acquire) { &SEGMENT.io().rows[..CALLS] } else { &EARLY }
}

/// One call of the program's, from before it starts.
#[derive(Clone, Copy)]
pub struct Booking {
    mode: u8,
    lane: u8,
}

impl Booking {
    /// The usual case, as a constant.
    #[inline(always)]
    pub fn usual() -> Option<Self> {
        let thread = Thread::current();
        let is_usual = thread.mpi_frame.get() == 0
            && thread.io_role.get() == role::PLACED
            && MODE.load(Relaxed) == CYCLES;
        is_usual.then_some(Self { mode: CYCLES, lane: thread.io_lane.get() })
    }

    /// `None` if the call is not to be counted.
    #[inline(always)]
    pub fn any() -> Option<Self> {
        let (thread, mode) = (Thread::current(), MODE.load(Relaxed));
        let role = thread.io_role.get();
        if mode == OFF || thread.mpi_frame.get() != 0 || role & role::MUTED != 0 {
            return None;
        }
        if role & role::VFORKED != 0 {
            if std::process::id() != thread.vfork_parent.get() {
                return None;
            }
            thread.io_role.set(role & !role::VFORKED);
        }
        if role & role::PLACED == 0 {
            let next = |taken: u8| (taken < SHARED_LANE).then_some(taken + 1);
            thread
                .io_lane
                .set(LANES_TAKEN.fetch_update(Relaxed, Relaxed, next).unwrap_or(SHARED_LANE));
            // A signal handler must not find the role without the lane.
            compiler_fence(Release);
            thread.io_role.set(thread.io_role.get() | role::PLACED);
        }
        Some(Self { mode, lane: thread.io_lane.get() })
    }

    #[inline(always)]
    pub fn now(self, call: Call) -> u64 {
        match self.mode {
            _ if call as usize >= TIMED => 0,
            CYCLES => Clock::Cycles.now(),
            NANOSECONDS => Clock::Nanoseconds.now(),
            _ => 0,
        }
    }

    #[inline(always)]
    pub fn book(self, call: Call, bytes: u64, cycles: u64) {
        let row = &rows()[call as usize];
        self.add(&row.calls, 1);
        self.add(&row.bytes, bytes);
        if (call as usize) < TIMED {
            self.add(&row.time, cycles);
        }
    }

    #[inline(always)]
    fn add(self, total: &[Word; LANES], amount: u64) {
        let [own @ .., shared] = total;
        if let Some(own) = own.get(usize::from(self.lane)) {
            arch::add_in_one_step(own.atomic(), amount);
        } else {
            rarely();
            shared.atomic().fetch_add(amount, Relaxed);
        }
    }
}

fn totals_of(row: &IoRow) -> [&[Word; LANES]; 3] {
    [&row.calls, &row.bytes, &row.time]
}

/// Once, when the segment is where it will stay.
pub fn open_table() {
    for (index, name) in NAMES.split_whitespace().enumerate() {
        SEGMENT.io().append(|row| {
            row.name.set(SEGMENT.add_text(name).unwrap_or_default().word());
            row.timed.set((index < TIMED && MODE.load(Relaxed) >= CYCLES).into());
        });
    }
    IN_SEGMENT.store(true, Release);
    collect_early();
}

/// Also picks up a call that was being booked as the table was opened. One thread at a time.
pub fn collect_early() {
    // SAFETY: as for `EARLY`.
    static MOVED: [[Word; 3]; CALLS] = unsafe { std::mem::zeroed() };
    for ((early, moved), row) in EARLY.iter().zip(&MOVED).zip(SEGMENT.io().rows) {
        for ((early, moved), [.., shared]) in
            totals_of(early).into_iter().zip(moved).zip(totals_of(row))
        {
            let total = early.iter().map(Word::get).sum::<u64>();
            shared.atomic().fetch_add(total - moved.get(), Relaxed);
            moved.set(total);
        }
    }
}

/// The number of all calls and, if they are timed, their cycles.
pub fn totals() -> (u64, Option<u64>) {
    let sum = |of: fn(&IoRow) -> &[Word; LANES]| rows().iter().flat_map(of).map(Word::get).sum();
    (sum(|row| &row.calls), (MODE.load(Relaxed) >= CYCLES).then(|| sum(|row| &row.time)))
}

/// The child has one thread, and starts from nothing.
pub fn in_forked_child() {
    IN_SEGMENT.store(false, Relaxed);
    EARLY.iter().flat_map(totals_of).flatten().for_each(|word| word.set(0));
    let role = &Thread::current().io_role;
    role.set(role.get() & role::MUTED);
    give_first_lane();
}
