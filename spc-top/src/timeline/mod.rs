//! From the ranks' event files to a timeline that other tools show.
//!
//! Nothing holds all the events. A [`Survey`] reads them once for what spans ranks, and a format
//! then has them walked again, thread by thread.

mod arrows;
mod clocks;
mod job;
pub mod otf2;
pub mod perfetto;
mod survey;
#[cfg(test)]
mod tests;
mod walk;

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::Result;
use indicatif::ProgressBar;
use spc_layout::trace::{Event, Region, TraceFile};

pub use job::Job;
pub use survey::Survey;

/// Reads files, and keeps track of how that goes.
pub struct Reader {
    progress: ProgressBar,
    /// Each pass finds the same damage.
    faults: RefCell<BTreeSet<String>>,
}

impl Reader {
    /// The bar counts the bytes of events, in every pass.
    pub fn new(progress: ProgressBar) -> Self {
        Self { progress, faults: RefCell::default() }
    }

    pub fn finish(self) -> BTreeSet<String> {
        self.progress.finish_and_clear();
        self.faults.into_inner()
    }

    /// Visits each event with its time in cycles, up to any damage. Returns whether there was none.
    fn each(
        &self,
        file: &TraceFile,
        mut visit: impl FnMut(u64, Event, &[Region]) -> Result<()>,
    ) -> Result<bool> {
        const STEP_BYTES: u64 = 1 << 18;
        let mut shown = 0;
        let fault = match file.events() {
            Ok(mut events) => loop {
                match events.read() {
                    Ok(Some((cycles, event))) => visit(cycles, event, events.regions())?,
                    end => break end.err(),
                }
                if events.bytes_read() - shown >= STEP_BYTES {
                    self.progress.inc(STEP_BYTES);
                    shown += STEP_BYTES;
                }
            },
            Err(error) => Some(error),
        };
        self.progress.inc(file.event_bytes - shown);
        self.faults.borrow_mut().extend(fault.as_ref().map(ToString::to_string));
        Ok(fault.is_none())
    }
}
