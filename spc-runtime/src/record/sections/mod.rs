//! The sections that a thread has open, and their times.

mod names;
mod tally;

use spc_layout::clock::Clock;
use spc_layout::records::{ThreadRow, stopwatch};

pub use self::names::Section;
use self::tally::Tally;
use super::events::{self, ThreadEvents};
use super::thread::Thread;
use super::{SEGMENT, is_abandoned};
use crate::sys::KeepErrno;

/// Only starts that are never stopped get this deep.
const MAX_DEPTH: usize = 1 << 16;

pub struct Sections {
    clock: Clock,
    thread: &'static ThreadRow,
    /// By the section's index.
    tallies: Vec<Option<Box<Tally>>>,
    /// The innermost last.
    open: Vec<&'static Section>,
    events: Option<ThreadEvents>,
    events_refreshed_at: u64,
}

/// Runs `work` on this thread's sections. The process has been published.
#[inline(always)]
pub fn with(work: impl FnOnce(&mut Sections)) {
    let cell = &Thread::current().sections;
    if let Some(mut sections) = cell.take().or_else(Sections::new) {
        work(&mut sections);
        // Only a signal handler can have put something there meanwhile.
        std::mem::forget(cell.replace(Some(sections)));
    }
}

impl Sections {
    #[cold]
    #[inline(never)]
    fn new() -> Option<Box<Self>> {
        let _errno = KeepErrno::new();
        (!is_abandoned()).then(|| {
            Box::new(Self {
                clock: Clock::ALL[SEGMENT.header.clock.get() as usize],
                thread: Thread::current().row(),
                tallies: Vec::new(),
                open: Vec::new(),
                events: ThreadEvents::open(),
                events_refreshed_at: 0,
            })
        })
    }

    #[inline(always)]
    pub fn innermost(&self) -> Option<&'static Section> {
        self.open.last().copied()
    }

    #[inline(always)]
    fn tally(&mut self, section: &Section) -> Option<&mut Tally> {
        self.tallies.get_mut(section.index)?.as_deref_mut()
    }

    #[inline(always)]
    pub fn start(&mut self, section: &'static Section) {
        let is_ready = self.open.len() < self.open.capacity() && self.tally(section).is_some();
        if (!is_ready || self.events.is_some()) && !self.prepare(section) {
            return;
        }
        let (thread, now) = (self.thread, self.clock.now());
        if let Some(outer) = self.innermost().and_then(|outer| self.tally(outer)) {
            stopwatch::stop(&outer.row.self_time, now);
        }
        let Some(tally) = self.tally(section) else { return };
        if tally.depth == 0 {
            stopwatch::start(&tally.row.time, now);
            stopwatch::start(&tally.row.mpi_time, thread.mpi_time.get());
        }
        stopwatch::start(&tally.row.self_time, now);
        tally.row.calls.add(1);
        tally.depth += 1;
        self.open.push(section);
        thread.section.set(section.text.word());
        thread.section_at.set(now);
    }

    /// What a start needs only at first, or with events. Returns whether it can go on.
    #[cold]
    #[inline(never)]
    fn prepare(&mut self, section: &'static Section) -> bool {
        let _errno = KeepErrno::new();
        if is_abandoned() {
            return false;
        }
        if self.open.len() >= MAX_DEPTH {
            warn_once!("a start is ignored: {MAX_DEPTH} sections are open in its thread");
            return false;
        }
        self.open.reserve(1);
        if self.tally(section).is_none() {
            self.tallies.resize_with(self.tallies.len().max(section.index + 1), || None);
            self.tallies[section.index] = Tally::new(section).map(Box::new);
        }
        let Some(tally) = &mut self.tallies[section.index] else { return false };
        if let Some(events) = self.events.as_ref().filter(|_| tally.depth == 0) {
            tally.events_at_start = events.read();
        }
        true
    }

    #[inline(always)]
    pub fn stop(&mut self, section: &'static Section) {
        let (thread, now) = (self.thread, self.clock.now());
        if !self.innermost().is_some_and(|innermost| std::ptr::eq(innermost, section))
            && !self.bring_to_top(section, now)
        {
            return;
        }
        self.open.pop();
        let outer = self.innermost();
        thread.section_at.set(now);
        thread.section.set(outer.map_or(0, |outer| outer.text.word()));
        let has_events = self.events.is_some();
        let Some(tally) = self.tally(section) else { return };
        tally.depth -= 1;
        stopwatch::stop(&tally.row.self_time, now);
        if tally.depth == 0 {
            stopwatch::stop(&tally.row.time, now);
            stopwatch::stop(&tally.row.mpi_time, thread.mpi_time.get());
            if tally.is_private {
                tally.move_to_shared_row();
            }
            if has_events {
                self.add_events(section, now);
            }
        }
        if let Some(outer) = outer.and_then(|outer| self.tally(outer)) {
            stopwatch::start(&outer.row.self_time, now);
        }
    }

    /// For a stop out of order. The sections inside stay open. Returns whether it was open.
    #[cold]
    #[inline(never)]
    fn bring_to_top(&mut self, section: &'static Section, now: u64) -> bool {
        if is_abandoned() {
            return false;
        }
        let name = |section: &'static Section| String::from_utf8_lossy(&section.name);
        let is_open = self.tally(section).is_some_and(|tally| tally.depth > 0);
        let Some(inner) = self.innermost().filter(|_| is_open) else {
            warn_once!("section {:?} is stopped but not open in its thread", name(section));
            return false;
        };
        warn_once!("section {:?} is stopped while {:?} is open in it", name(section), name(inner));
        if let Some(position) = self.open.iter().rposition(|open| std::ptr::eq(*open, section)) {
            self.open[position..].rotate_left(1);
        }
        self.tally(inner).inspect(|tally| stopwatch::stop(&tally.row.self_time, now));
        self.tally(section).inspect(|tally| stopwatch::start(&tally.row.self_time, now));
        true
    }

    #[cold]
    #[inline(never)]
    fn add_events(&mut self, section: &Section, now: u64) {
        let Some(events) = self.events.as_ref().filter(|_| !is_abandoned()) else { return };
        let readings = events.read();
        self.tally(section).inspect(|tally| tally.add_events(&readings));
        if now.wrapping_sub(self.events_refreshed_at) > SEGMENT.header.hz.get() / 10 {
            self.events_refreshed_at = now;
            events::refresh();
        }
    }

    /// Adds work to a section that is open.
    pub fn declare(&mut self, section: Option<&Section>, flops: f64, bytes: f64) {
        let is_amount = |amount: f64| amount.is_finite() && amount >= 0.0;
        match section.and_then(|section| self.tally(section)).filter(|tally| tally.depth > 0) {
            Some(tally) if is_amount(flops) && is_amount(bytes) => tally.declare(flops, bytes),
            Some(_) => {
                warn_once!("{flops} flops and {bytes} bytes are ignored: they are no amounts")
            }
            None if is_abandoned() => {}
            None => warn_once!("flops and bytes are ignored: their section is not open"),
        }
    }

    /// As the thread ends.
    pub fn stop_all(&mut self) {
        while let Some(section) = self.innermost() {
            self.stop(section);
        }
    }
}
