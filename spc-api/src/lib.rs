//! An application's own counters and sections, shown live by `spc-top`.
//!
//! Nothing is linked. Where `libspc.so` is not preloaded, every call does nothing.
//!
//! ```
//! let cells = spc_api::Sum::new("cells", "");
//! for _ in 0..10 {
//!     let solve = spc_api::section("solve");
//!     cells.add(4096);
//!     solve.declare(8.0e6, 3.2e6);
//! }
//! ```
//!
//! Any thread may make and use a counter at any time, and the same arguments give the same counter
//! again. A unit is `""`, `"bytes"` or a word of your own.

mod library;

use std::marker::PhantomData;
use std::time::Duration;

use library::{Bound, Kind};

/// Calls a function of the library with a handle, if there is one.
macro_rules! call {
    ($bound:expr, $function:ident $(, $argument:expr)*) => {
        if let Some((library, handle)) = $bound {
            (library.$function)(handle $(, $argument)*);
        }
    };
}

fn saturated(amount: u64) -> i64 {
    amount.try_into().unwrap_or(i64::MAX)
}

/// Only grows, and is also shown as a rate.
#[derive(Clone, Copy, Debug)]
pub struct Sum(Bound);

impl Sum {
    pub fn new(name: &str, unit: &str) -> Self {
        Self(library::counter(name, Kind::Sum, unit, &[]))
    }

    #[inline]
    pub fn add(self, amount: u64) {
        call!(self.0, add, saturated(amount));
    }
}

/// A level that rises and falls.
#[derive(Clone, Copy, Debug)]
pub struct Gauge(Bound);

impl Gauge {
    pub fn new(name: &str, unit: &str) -> Self {
        Self(library::counter(name, Kind::Gauge, unit, &[]))
    }

    #[inline]
    pub fn set(self, level: i64) {
        call!(self.0, set, level);
    }

    #[inline]
    pub fn add(self, change: i64) {
        call!(self.0, add, change);
    }
}

/// The highest of the values that it has observed.
#[derive(Clone, Copy, Debug)]
pub struct Watermark(Bound);

impl Watermark {
    pub fn new(name: &str, unit: &str) -> Self {
        Self(library::counter(name, Kind::Watermark, unit, &[]))
    }

    #[inline]
    pub fn observe(self, level: u64) {
        call!(self.0, observe, saturated(level));
    }
}

/// A sum of times.
#[derive(Clone, Copy, Debug)]
pub struct Timer(Bound);

impl Timer {
    pub fn new(name: &str) -> Self {
        Self(library::counter(name, Kind::Timer, "", &[]))
    }

    #[inline]
    pub fn add(self, time: Duration) {
        call!(self.0, add_seconds, time.as_secs_f64());
    }

    /// Adds the time that `work` takes.
    #[inline]
    pub fn time<T>(self, work: impl FnOnce() -> T) -> T {
        let start = self.0.map_or(0, |(library, _)| (library.now)());
        let result = work();
        call!(self.0, add_since, start);
        result
    }
}

/// Counts values in bins: one for each inclusive upper edge, and one for the rest.
#[derive(Clone, Copy, Debug)]
pub struct Histogram(Bound);

impl Histogram {
    /// The edges ascend.
    pub fn new(name: &str, unit: &str, edges: &[i32]) -> Self {
        let edges: Vec<_> = edges.iter().map(|&edge| i64::from(edge)).collect();
        Self(library::counter(name, Kind::Histogram, unit, &edges))
    }

    #[inline]
    pub fn observe(self, value: i64) {
        call!(self.0, observe, value);
    }
}

/// A named part of the program. Keeping one saves looking the name up.
#[derive(Clone, Copy, Debug)]
pub struct Section(Bound);

impl Section {
    #[inline]
    pub fn new(name: &str) -> Self {
        Self(library::section(name))
    }

    #[inline]
    pub fn start(self) -> OpenSection {
        call!(self.0, start);
        OpenSection(self.0, PhantomData)
    }
}

/// Starts the section with this name.
#[inline]
pub fn section(name: &str) -> OpenSection {
    Section::new(name).start()
}

/// Stops its section when dropped, in the thread that started it.
#[derive(Debug)]
#[must_use = "the section stops when this is dropped"]
pub struct OpenSection(Bound, PhantomData<*const ()>);

impl OpenSection {
    /// Adds work to the thread's innermost section.
    #[inline]
    pub fn declare(&self, flops: f64, bytes: f64) {
        if let Some((library, _)) = self.0 {
            (library.declare)(flops, bytes);
        }
    }
}

impl Drop for OpenSection {
    #[inline]
    fn drop(&mut self) {
        call!(self.0, stop);
    }
}
