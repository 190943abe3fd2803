//! The line of JSON that a process logs as it exits, with selFIe's fields.

mod deliver;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use serde_json::Value;
use spc_layout::clock::{self, Calibration, Clock};
use spc_layout::directory::names;
use spc_layout::snapshot::{Level, ProcessKind};

pub use self::deliver::{before_stderr_is_closed, stderr_is_gone};
use super::publication;
use crate::config::SETTINGS;
use crate::config::summary::Summary;
use crate::mpi::library::Library;
use crate::record::{events, io};
use crate::sys::usage::Usage;

/// The process that has a line to log, or 0. The child of `vfork` sees its parent's.
static PID: AtomicU32 = AtomicU32::new(0);
static CALIBRATION: OnceLock<Calibration> = OnceLock::new();
static STARTED_NS: AtomicU64 = AtomicU64::new(0);
static IS_FORKED: AtomicBool = AtomicBool::new(false);

pub fn start(clock: Clock) {
    if SETTINGS.summary.is_some() {
        CALIBRATION.get_or_init(|| Calibration::start(clock));
        restart();
    }
}

fn restart() {
    PID.store(std::process::id(), Relaxed);
    STARTED_NS.store(Clock::Nanoseconds.now(), Relaxed);
}

pub fn in_forked_child() {
    if PID.load(Relaxed) != 0 {
        IS_FORKED.store(true, Relaxed);
        restart();
    }
}

pub fn is_due() -> bool {
    let pid = PID.load(Relaxed);
    pid != 0 && pid == std::process::id()
}

pub fn log() {
    if !is_due() || PID.swap(0, Relaxed) == 0 {
        return;
    }
    let seconds = (Clock::Nanoseconds.now() - STARTED_NS.load(Relaxed)) as f64 / 1e9;
    if let Some(summary) = SETTINGS.summary.as_ref().filter(|s| seconds >= s.time_limit_seconds) {
        deliver::send(&summary.destination, &line(summary, seconds));
    }
}

/// Keeps its fields in order. Of two with one name, the first stays.
#[derive(Default)]
struct Line(Vec<(String, String)>);

impl Line {
    fn put(&mut self, name: &str, json: String) {
        if self.0.iter().all(|(known, _)| known != name) {
            self.0.push((name.to_owned(), json));
        }
    }

    fn value(&mut self, name: &str, value: impl Into<Value>) {
        self.put(name, value.into().to_string());
    }

    /// What was not measured is left out.
    fn decimal(&mut self, name: &str, number: impl Into<Option<f64>>) {
        if let Some(number) = number.into().filter(|number| number.is_finite()) {
            self.put(name, format!("{number:.6}"));
        }
    }
}

fn line(summary: &Summary, seconds: f64) -> String {
    let mut line = Line::default();
    if let Some(usage) = Usage::now() {
        line.decimal("utime", usage.user_ns as f64 / 1e9);
        line.decimal("stime", usage.system_ns as f64 / 1e9);
        line.decimal("maxmem", usage.peak_resident_bytes as f64 / f64::from(1 << 30));
    }
    let (calls, cycles) = io::totals();
    let ns = cycles.zip(CALIBRATION.get()).map(|(cycles, since)| since.frequency().ns(cycles));
    line.decimal("posixio_time", ns.map(|ns| ns as f64 / 1e9));
    line.value("posixio_count", calls);
    if !IS_FORKED.load(Relaxed) {
        add_events(&mut line, seconds);
    }
    add_mpi(&mut line);
    line.value("hostname", names::host());
    line.value("pid", std::process::id());
    line.value("timestamp", clock::unix_ns() / 1_000_000_000);
    line.decimal("wtime", seconds);
    line.value("command", summary.command.to_string_lossy());
    summary.variables.iter().for_each(|(name, value)| line.value(name, value.as_str()));
    let fields = line.0.into_iter().map(|(name, json)| format!("{}: {json}", Value::from(name)));
    format!("{{ {} }}\n", fields.collect::<Vec<_>>().join(", "))
}

fn add_events(line: &mut Line, seconds: f64) {
    const CACHE_LINE_BYTES: f64 = 64.0;
    let counts = events::of_process().iter().filter_map(|e| Some((&*e.event.name, e.count()?)));
    let counts: Vec<_> = counts.collect();
    let count = |name| counts.iter().find(|event| event.0 == name).map(|event| event.1 as f64);
    line.decimal("papi_ipc", count("instructions").zip(count("cycles")).map(|(i, c)| i / c));
    let mebibytes = count("cache-misses").map(|misses| misses * CACHE_LINE_BYTES / 1_048_576.0);
    line.decimal("papi_mem_bw", mebibytes.map(|mebibytes| mebibytes / seconds));
    counts.iter().for_each(|&(name, count)| line.value(name, count));
}

fn add_mpi(line: &mut Line) {
    let rank = Library::get().and_then(|_| publication::snapshot());
    let rank = rank.filter(|rank| rank.identity.kind != ProcessKind::Plain);
    for (prefix, is_io) in [("mpi", false), ("mpiio", true)] {
        let functions = rank.iter().flat_map(|rank| &rank.functions);
        let functions =
            functions.filter(|function| function.name.starts_with("MPI_File_") == is_io);
        let ns: u64 = functions.clone().filter_map(|function| function.ns).sum();
        let is_timed = SETTINGS.level >= Level::Profile;
        line.decimal(&format!("{prefix}_time"), is_timed.then_some(ns as f64 / 1e9));
        line.value(&format!("{prefix}_count"), functions.map(|f| f.calls).sum::<u64>());
        if let Some(library) = Library::get().filter(|_| rank.is_some()) {
            let (major, minor) = library.standard;
            line.put(&format!("{prefix}_version"), format!("{major}.{minor}"));
            line.value(&format!("{prefix}_libversion"), library.version.to_ascii_lowercase());
        }
    }
    rank.inspect(|rank| line.value("mpi_rank", rank.identity.rank));
}
