//! The rows that the calls of one function from one site are added to.

use std::collections::BTreeMap;

use spc_layout::records::{CallId, FunctionRow, HistogramKind, HistogramRow, NONE, SiteRow};
use spc_layout::snapshot;
use spc_layout::word::Text;
use spc_layout::{catalog, classic as at};

use super::{SEGMENT, classic};

/// An MPI function. Its large-count form is the same function.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub name: &'static str,
    /// The position of its call count in the classic block, if Open MPI has a name for that.
    pub classic: Option<usize>,
}

impl Function {
    pub const fn new(name: &'static str) -> Self {
        Self { name, classic: catalog::call_index(name) }
    }
}

#[derive(Clone, Copy)]
pub struct Account {
    pub function: &'static FunctionRow,
    pub site: &'static SiteRow,
    pub sizes: &'static HistogramRow,
    pub durations: &'static HistogramRow,
    pub call: CallId,
    pub site_index: u32,
}

/// The rows at these indices take what finds no room of its own.
const OTHERS: usize = 0;
const OTHER_DURATIONS: usize = 1;

/// The row of `MPI_Wtime`, which is counted without the lock that appending takes.
pub const WTIME_ROW: usize = 1;

impl Account {
    /// Has no site, and no function either.
    pub const OTHERS: Self = Self {
        function: &SEGMENT.functions().rows[OTHERS],
        site: &SEGMENT.sites().rows[OTHERS],
        sizes: &SEGMENT.histograms().rows[OTHERS],
        durations: &SEGMENT.histograms().rows[OTHER_DURATIONS],
        call: CallId(0),
        site_index: OTHERS as u32,
    };

    /// Appends the rows of [`OTHERS`](Self::OTHERS), which come first in their tables.
    pub(super) fn open_tables(timed: bool) {
        let others = SEGMENT.add_text(snapshot::Function::OTHERS).unwrap_or_default();
        for name in [others, SEGMENT.add_text("MPI_Wtime").unwrap_or_default()] {
            SEGMENT.functions().append(|row| row.name.set(name.word()));
        }
        histogram(others, HistogramKind::Bytes);
        histogram(others, HistogramKind::Nanoseconds);
        if timed {
            SEGMENT.sites().append(|row| {
                row.function.set(others.word());
                row.module.set(NONE);
            });
        }
    }

    #[inline(always)]
    pub fn count(&self, function: Function, by_site: bool) {
        self.function.calls.add(1);
        if let Some(position) = function.classic {
            classic(position).add(1);
        }
        if by_site {
            self.site.calls.add(1);
        }
    }

    /// One message, collective or access of this many bytes.
    #[inline(always)]
    pub fn add_size(&self, bytes: u64) {
        self.sizes.add(bytes);
    }

    #[inline(always)]
    pub fn add_bytes(&self, sent: u64, received: u64, by_site: bool) {
        self.function.bytes_sent.add(sent);
        self.function.bytes_received.add(received);
        if by_site {
            self.site.bytes_sent.add(sent);
            self.site.bytes_received.add(received);
        }
    }

    #[inline(always)]
    pub fn add_time(&self, function: Function, cycles: u64, ns: u64) {
        self.function.time.add(cycles);
        self.site.time.add(cycles);
        self.durations.add(ns);
        classic(at::MPI_TIME).add(cycles);
        if let Some(position) = function.classic {
            classic(at::timer(position)).add(cycles);
        }
        super::watermark::CALL_TIME.set(cycles);
    }
}

fn histogram(function: Text, kind: HistogramKind) -> Option<&'static HistogramRow> {
    let appended = SEGMENT.histograms().append(|row| {
        row.function.set(function.word());
        row.kind.set(kind as u64);
    });
    appended.map(|(_, row)| row)
}

/// Each function's account without a site, made at its first call.
pub struct Functions(BTreeMap<&'static str, &'static Account>);

impl Functions {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Histogram rows are scarce, so a function gets only those that it will fill.
    pub fn account(
        &mut self,
        function: Function,
        sizes: bool,
        durations: bool,
    ) -> &'static Account {
        self.0.entry(function.name).or_insert_with(|| {
            let name = SEGMENT.add_text(function.name).unwrap_or_default();
            let mut account = Account { call: CallId::new(name, None), ..Account::OTHERS };
            if let Some((_, row)) = SEGMENT.functions().append(|row| row.name.set(name.word())) {
                account.function = row;
            }
            if sizes && let Some(row) = histogram(name, HistogramKind::Bytes) {
                account.sizes = row;
            }
            if durations && let Some(row) = histogram(name, HistogramKind::Nanoseconds) {
                account.durations = row;
            }
            Box::leak(Box::new(account))
        })
    }
}
