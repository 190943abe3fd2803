//! What applications call. They look one table up at run time, so they need no link to this library.
//! `spc-api/include/spc.h` declares the same table; functions are only ever added at its end.

use spc_layout::clock::Clock;

use super::ours;
use crate::lifecycle::application;
use crate::lifecycle::recording::Recording;
use crate::record::SEGMENT;
use crate::record::counters::{Counter, Shape};
use crate::record::sections::{self, Section};
use crate::record::trace;

#[repr(C)]
struct Api {
    counter: unsafe extern "C" fn(
        *const u8,
        usize,
        i32,
        *const u8,
        usize,
        *const i64,
        usize,
    ) -> Option<&'static Counter>,
    add: extern "C" fn(&Counter, i64),
    set: extern "C" fn(&Counter, i64),
    observe: extern "C" fn(&Counter, i64),
    add_seconds: extern "C" fn(&Counter, f64),
    now: extern "C" fn() -> u64,
    add_since: extern "C" fn(&Counter, u64),
    section: unsafe extern "C" fn(*const u8, usize) -> Option<&'static Section>,
    start: extern "C" fn(&'static Section),
    stop: extern "C" fn(&'static Section),
    begin: unsafe extern "C" fn(*const u8, usize),
    end: unsafe extern "C" fn(*const u8, usize),
    declare: extern "C" fn(f64, f64),
}

#[unsafe(export_name = "spc_api_v1")]
static API: Api = Api {
    counter,
    add,
    set,
    observe,
    add_seconds,
    now,
    add_since,
    section,
    start,
    stop,
    begin,
    end,
    declare,
};

/// # Safety
/// Unless it is null, the pointer is to `len` elements that last for `'a`.
#[inline(always)]
pub(super) unsafe fn slice<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: see above.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

unsafe extern "C" fn counter(
    name: *const u8,
    name_len: usize,
    shape: i32,
    unit: *const u8,
    unit_len: usize,
    edges: *const i64,
    edges_len: usize,
) -> Option<&'static Counter> {
    // SAFETY: the caller passes each with its length.
    let (name, unit, edges) =
        unsafe { (slice(name, name_len), slice(unit, unit_len), slice(edges, edges_len)) };
    ours(|| application::counter(name, *Shape::ALL.get(shape as usize)?, unit, edges))?
}

#[cold]
#[inline(never)]
fn misuse(counter: &Counter, update: &str, amount: f64) {
    let (name, kind) = (&counter.slot.name, format!("{:?}", counter.shape).to_ascii_lowercase());
    warn_once!("{update} {amount} is ignored: counter {name:?} is a {kind}");
}

extern "C" fn add(counter: &Counter, amount: i64) {
    match counter.shape {
        Shape::Sum if amount >= 0 => counter.add(amount as u64),
        Shape::Gauge => counter.add(amount as u64),
        _ => misuse(counter, "adding", amount as f64),
    }
}

extern "C" fn set(counter: &Counter, level: i64) {
    match counter.shape {
        Shape::Gauge => counter.set(level),
        _ => misuse(counter, "setting", level as f64),
    }
}

extern "C" fn observe(counter: &Counter, value: i64) {
    match counter.shape {
        Shape::Watermark if value >= 0 => counter.raise(value as u64),
        Shape::Histogram => counter.count_in_bin(value),
        _ => misuse(counter, "observing", value as f64),
    }
}

extern "C" fn add_seconds(counter: &Counter, seconds: f64) {
    let cycles = seconds * SEGMENT.header.hz.get() as f64;
    match counter.shape {
        Shape::Timer if (0.0..9e18).contains(&cycles) => counter.add((cycles + 0.5) as i64 as u64),
        _ => misuse(counter, "adding seconds of", seconds),
    }
}

/// Only called by those who hold a counter, so the process is published.
extern "C" fn now() -> u64 {
    let is_cycles = SEGMENT.header.clock.get() == Clock::Cycles as u64;
    if is_cycles { Clock::Cycles.now() } else { Clock::Nanoseconds.now() }
}

extern "C" fn add_since(counter: &Counter, start: u64) {
    match counter.shape {
        Shape::Timer if start != 0 => counter.add(now().saturating_sub(start)),
        _ => misuse(counter, "a time since", start as f64),
    }
}

#[inline(always)]
pub(super) fn named(name: &[u8]) -> Option<&'static Section> {
    #[cold]
    #[inline(never)]
    fn add(name: &[u8]) -> Option<&'static Section> {
        ours(|| application::section(name))?
    }
    Section::find(name).or_else(|| add(name))
}

unsafe extern "C" fn section(name: *const u8, len: usize) -> Option<&'static Section> {
    // SAFETY: the caller passes it with its length.
    named(unsafe { slice(name, len) })
}

#[inline(never)]
pub(super) extern "C" fn start(section: &'static Section) {
    sections::with(|sections| sections.start(section));
    log(section, true);
}

#[inline(never)]
pub(super) extern "C" fn stop(section: &'static Section) {
    log(section, false);
    sections::with(|sections| sections.stop(section));
}

#[inline(always)]
fn log(section: &'static Section, is_start: bool) {
    let recording = Recording::now();
    if recording.is_tracing() {
        trace::section(section, is_start, recording.clock());
    }
}

unsafe extern "C" fn begin(name: *const u8, len: usize) {
    // SAFETY: as above.
    if let Some(section) = named(unsafe { slice(name, len) }) {
        start(section);
    }
}

unsafe extern "C" fn end(name: *const u8, len: usize) {
    // SAFETY: as above.
    if let Some(section) = named(unsafe { slice(name, len) }) {
        stop(section);
    }
}

extern "C" fn declare(flops: f64, bytes: f64) {
    if crate::lifecycle::publication::has_begun() {
        sections::with(|sections| sections.declare(sections.innermost(), flops, bytes));
    }
}
