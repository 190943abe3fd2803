//! Records a run while it lasts, and folds all that it left into that recording.

use std::fs;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::time::{ClockId, clock_gettime};
use spc_layout::clock::unix_ns;
use spc_layout::settings::value as setting;
use spc_layout::snapshot::{Rank, Snapshot, State};

use super::results::ResultsDirectory;
use super::supervisor::Event;
use crate::source::remote::Cluster;
use crate::source::saved::Finals;
use crate::source::{self, SharedLive};
use crate::store::Writer;

/// A job that is over by then needs no agents, and the user's own step gets to start first.
const CONNECT_AFTER: Duration = Duration::from_secs(2);
/// The ranks of a killed launcher take a moment to follow it.
const LINGER: Duration = Duration::from_secs(3);
/// Readings are spaced so that they take a fiftieth of the core that a rank may be sharing.
const REST_FACTOR: u32 = 50;
const MAX_REST: Duration = Duration::from_secs(30);
/// However large the frames, this many are added between two thinnings.
const MIN_FRAMES: u32 = 4;

pub struct Recorder<'a> {
    live: SharedLive,
    /// Other nodes, until they are connected.
    cluster: Option<Cluster>,
    results: &'a ResultsDirectory,
    writer: Option<Writer>,
    limit_bytes: u64,
    /// Every `stride`-th reading is stored.
    stride: u64,
    readings: u64,
    frames_since_thinning: u32,
    warnings: Vec<String>,
}

pub struct Outcome {
    pub jobs: Vec<Snapshot>,
    pub is_saved: bool,
    pub warnings: Vec<String>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        live: SharedLive,
        cluster: Option<Cluster>,
        results: &'a ResultsDirectory,
        limit_bytes: u64,
    ) -> Self {
        let (writer, warnings, readings, frames_since_thinning) = Default::default();
        let stride = 1;
        Self {
            live,
            cluster,
            results,
            writer,
            limit_bytes,
            stride,
            readings,
            frames_since_thinning,
            warnings,
        }
    }

    /// Returns when the command has ended and everything is saved.
    pub fn record(mut self, events: Receiver<Event>, interval: Duration) -> Outcome {
        let start = Instant::now();
        let mut due = start + interval.min(Duration::from_secs(1));
        let mut previous_cost = Duration::ZERO;
        loop {
            let is_urgent = match events.recv_timeout(due.saturating_duration_since(Instant::now()))
            {
                // SIGKILL may follow at any moment.
                Ok(Event::Signalled) => true,
                Err(RecvTimeoutError::Timeout) => false,
                Ok(Event::Exited) | Err(RecvTimeoutError::Disconnected) => return self.finish(),
            };
            if is_urgent || start.elapsed() >= CONNECT_AFTER {
                self.connect();
            }
            let (began, cpu_before) = (Instant::now(), thread_cpu_time());
            self.take_frame(is_urgent);
            // One costly reading, as when debug information is loaded, changes nothing.
            let cost = thread_cpu_time().saturating_sub(cpu_before);
            due = began + interval.max((cost.min(previous_cost) * REST_FACTOR).min(MAX_REST));
            previous_cost = cost;
        }
    }

    fn connect(&mut self) {
        if let Some(cluster) = self.cluster.take() {
            let connected = self.live.lock().connect(cluster);
            self.tolerate(connected);
        }
    }

    fn read(&mut self) -> Vec<Arc<Rank>> {
        let ranks = self.live.lock().read();
        self.tolerate(ranks).unwrap_or_default()
    }

    fn take_frame(&mut self, is_urgent: bool) {
        let ranks = self.read();
        if ranks.is_empty() {
            return;
        }
        if is_urgent || self.readings.is_multiple_of(self.stride) {
            let stored = self.store(&ranks, is_urgent);
            self.tolerate(stored);
        }
        self.readings += 1;
    }

    /// A writer that fails is dropped, and the next one cuts off what it left unfinished.
    fn store(&mut self, ranks: &[Arc<Rank>], sync: bool) -> Result<()> {
        let mut writer = match self.writer.take() {
            Some(writer) => writer,
            None => Writer::open(&self.results.recording())?,
        };
        // The script around a job is not worth keeping.
        let kept: Vec<_> = ranks.iter().filter(|rank| !source::is_bare(rank)).cloned().collect();
        writer.append(unix_ns(), if kept.is_empty() { ranks } else { &kept })?;
        self.frames_since_thinning += 1;
        if writer.size_bytes() > self.limit_bytes && self.frames_since_thinning >= MIN_FRAMES {
            writer.thin()?;
            (self.stride, self.frames_since_thinning) = (self.stride.saturating_mul(2), 0);
        }
        if sync {
            writer.sync()?;
        }
        self.writer = Some(writer);
        Ok(())
    }

    fn finish(mut self) -> Outcome {
        let (mut jobs, mut finals) = self.gather();
        let has_gaps = jobs.iter().any(|job| job.missing_ranks().next().is_some());
        if (jobs.is_empty() || has_gaps) && self.cluster.is_some() {
            self.connect();
            (jobs, finals) = self.gather();
        }
        let ranks: Vec<_> = jobs.iter().flat_map(Snapshot::ranks).cloned().collect();
        let stored = if ranks.is_empty() { Ok(()) } else { self.store(&ranks, true) };
        let is_saved = self.tolerate(stored).is_some();
        let mut live = self.live.lock();
        // A rank that is still running may yet append to its node's final file.
        if is_saved && !jobs.iter().any(Snapshot::is_running) {
            finals.whole_files.iter().for_each(|path| drop(fs::remove_file(path)));
        }
        let has_dead = ranks.iter().any(|rank| rank.state == State::Dead);
        if is_saved && has_dead && setting("SPC_KEEP").is_none_or(|keep| keep != "1") {
            live.remove_dead();
        }
        self.warnings.extend(live.take_warnings());
        live.disconnect();
        Outcome { jobs, is_saved, warnings: self.warnings }
    }

    /// The last reading of every rank, from its live files or its final one.
    fn gather(&mut self) -> (Vec<Snapshot>, Finals) {
        let deadline = Instant::now() + LINGER;
        let mut ranks = self.read();
        while ranks.iter().any(|rank| rank.state == State::Running) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
            ranks = self.read();
        }
        let finals = Finals::in_directory(&self.results.path, &mut self.warnings);
        let mut finals = self.tolerate(finals).unwrap_or_default();
        finals.add_to(&mut ranks);
        self.live.lock().resolve(&mut ranks);
        (source::group(ranks), finals)
    }

    /// Nothing that goes wrong here may end the job.
    fn tolerate<T>(&mut self, result: Result<T>) -> Option<T> {
        let warning = result.as_ref().err().map(|error| format!("{error:#}"));
        self.warnings.extend(warning.filter(|warning| !self.warnings.contains(warning)));
        result.ok()
    }
}

fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map(Duration::from).unwrap_or_default()
}
