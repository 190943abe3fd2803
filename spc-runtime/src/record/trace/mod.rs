//! The timeline: each thread logs its events in a file of its own.
//!
//! Callers check that the rank is being traced. A thread's log is taken out of its place while it
//! is used, so instrumented code that interrupts it, such as a signal handler, finds none.

mod log;
mod symbols;

use std::cell::Cell;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use spc_layout::clock::{Clock, Frequency};
use spc_layout::snapshot::Identity;
use spc_layout::trace::{Event, RegionKind, State};

use super::account::Function;
use super::sections::Section;
use super::thread::Thread;
use crate::config::trace::Trace;
use log::{Log, Plan};

static PLAN: OnceLock<Plan> = OnceLock::new();

/// A thread's part of the timeline. All zeros is a thread that has logged nothing.
pub struct Place {
    log: Cell<Option<Box<Log>>>,
    /// It has had its one try at making a file.
    is_opened: Cell<bool>,
    /// When the MPI call whose messages are being booked returned.
    returned_at: Cell<u64>,
}

impl Place {
    #[cold]
    #[inline(never)]
    fn open(&self) -> Option<Box<Log>> {
        let plan = PLAN.get().filter(|_| !self.is_opened.replace(true))?;
        Thread::current().release_at_exit();
        Log::create(plan)
    }

    /// As the thread ends.
    pub(super) fn close(&self) {
        self.is_opened.set(true);
        self.log.take().inspect(|log| log.conclude(State::ThreadEnded));
    }
}

#[inline(always)]
fn with_log<T>(work: impl FnOnce(&mut Log) -> Option<T>) -> Option<T> {
    let place = &Thread::current().trace;
    let mut log = place.log.take().or_else(|| place.open())?;
    compiler_fence(SeqCst);
    let result = if log.is_stopped() { None } else { work(&mut log) };
    compiler_fence(SeqCst);
    // The place is empty, so there is nothing to drop.
    std::mem::forget(place.log.replace(Some(log)));
    result
}

#[inline(always)]
fn to_log(work: impl FnOnce(&mut Log)) {
    with_log(
        #[inline(always)]
        |log| {
            work(log);
            Some(())
        },
    );
}

/// Makes the calling thread's file, and returns whether that worked.
pub fn start(
    settings: &'static Trace,
    dir: &'static Path,
    identity: &Identity,
    clock: Clock,
    frequency: Frequency,
) -> bool {
    PLAN.get_or_init(|| Plan::new(settings, dir, identity, clock, frequency));
    with_log(|_| Some(())).is_some()
}

pub fn finalized() {
    to_log(|log| log.conclude(State::Finalized));
}

/// The file stays the parent's.
pub fn in_forked_child() {
    let place = &Thread::current().trace;
    place.is_opened.set(true);
    std::mem::forget(place.log.take());
}

pub fn pause(now: u64) {
    if let Some(plan) = PLAN.get() {
        plan.paused_at.store(now, Relaxed);
        plan.epoch.fetch_add(1, Relaxed);
        to_log(Log::catch_up);
    }
}

/// The region of an MPI function, unless its calls are not logged. Whatever takes time is done
/// here, before the call's clock starts.
#[inline(always)]
pub fn region_of(function: Function) -> Option<u32> {
    let key = function.name.as_ptr() as u64;
    with_log(
        #[inline(always)]
        |log| log.region(key, RegionKind::Mpi, || function.name.to_owned()),
    )
}

#[inline(always)]
pub fn enter(region: u32, now: u64) {
    to_log(
        #[inline(always)]
        |log| log.enter(region, now),
    );
}

/// Before the messages of the call are logged.
#[inline(always)]
pub fn returned(now: u64) {
    Thread::current().trace.returned_at.set(now);
}

/// Logs what the MPI call that has just returned did.
#[inline(always)]
pub fn outcome(event: Event) {
    let now = Thread::current().trace.returned_at.get();
    to_log(
        #[inline(always)]
        |log| log.write(now, event),
    );
}

#[inline(always)]
pub fn leave(region: u32, now: u64) {
    to_log(
        #[inline(always)]
        |log| log.leave(region, now),
    );
}

/// Logs the start or the end of an instrumented function.
#[inline(never)]
pub fn function(address: usize, is_start: bool, clock: Clock) {
    cross(address, RegionKind::Function, || symbols::name(address), is_start, clock);
}

#[cold]
#[inline(never)]
pub fn section(section: &'static Section, is_start: bool, clock: Clock) {
    let name = || String::from_utf8_lossy(&section.name).into_owned();
    cross(std::ptr::from_ref(section).addr(), RegionKind::Section, name, is_start, clock);
}

#[inline(always)]
fn cross(
    key: usize,
    kind: RegionKind,
    name: impl FnOnce() -> String,
    is_start: bool,
    clock: Clock,
) {
    to_log(|log| match log.region(key as u64, kind, name) {
        Some(region) if is_start => log.enter(region, clock.now()),
        Some(region) => log.leave(region, clock.now()),
        None => {}
    });
}
