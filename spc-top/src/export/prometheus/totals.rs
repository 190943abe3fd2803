//! What a job has counted, summed over its ranks or rank by rank.

use foldhash::HashMap;
use spc_layout::catalog;
use spc_layout::snapshot::{Kind, Snapshot, Unit};

use super::metrics::*;
use super::page::{Floors, Labels, Metric, Page};
use crate::model::efficiency::Split;
use crate::model::functions::{self, FunctionTotal};
use crate::model::{SECOND_NS, counters, matrix, seconds, sections};

pub struct Writer<'a> {
    pub page: &'a mut Page,
    pub floors: &'a mut Floors,
}

impl Writer<'_> {
    /// Ranks' series replace the job's, so that a sum over series is the same either way.
    pub fn job(&mut self, labels: &Labels, job: &Snapshot, per_rank: bool) {
        self.histograms(labels, job);
        if !per_rank {
            return self.sums(labels, job);
        }
        for rank in job.ranks() {
            let alone = Snapshot::group([rank.clone()]).remove(0);
            self.sums(&labels.with("rank", rank.identity.rank), &alone);
        }
    }

    fn sums(&mut self, labels: &Labels, job: &Snapshot) {
        self.ranks(labels, job);
        for row in functions::totals(job) {
            let labels = &labels.with("function", &row.name);
            self.page.put(CALLS, labels, row.calls.sum);
            self.time(CALL_TIME, labels, row.ns.map(|ns| ns.sum));
            self.page.put(SENT, labels, row.bytes_sent);
            self.page.put(RECEIVED, labels, row.bytes_received);
        }
        for row in functions::io_totals(job) {
            let labels = &labels.with("function", &row.name);
            self.page.put(IO_CALLS, labels, row.calls);
            self.time(IO_TIME, labels, row.ns);
            self.page.put(IO_BYTES, labels, row.bytes);
        }
        for row in sections::totals(job).into_iter().map(|row| row.sum) {
            let labels = &labels.with("section", &row.name);
            self.page.put(SECTION_CALLS, labels, row.calls);
            self.time(SECTION_TIME, labels, Some(row.ns));
            self.time(SECTION_SELF_TIME, labels, Some(row.self_ns));
            self.time(SECTION_MPI_TIME, labels, row.mpi_ns);
            for (metric, amount) in [(SECTION_FLOPS, row.flops), (SECTION_BYTES, row.bytes)] {
                if amount.is_normal() {
                    self.page.put(metric, labels, amount);
                }
            }
        }
        self.counters(labels, job);
    }

    fn ranks(&mut self, labels: &Labels, job: &Snapshot) {
        let ranks = || job.ranks().iter();
        let splits = || ranks().filter_map(|rank| Split::of(rank));
        let usages = || ranks().filter_map(|rank| rank.usage);
        self.time(RANK_TIME, labels, known_sum(splits().map(|split| split.counted_ns)));
        let useful_ns: Option<Vec<_>> = splits().map(Split::known_useful_ns).collect();
        self.time(USEFUL_TIME, labels, known_sum(useful_ns.into_iter().flatten()));
        self.time(MPI_TIME, labels, known_sum(ranks().filter_map(|rank| rank.mpi_ns)));
        let user_ns = known_sum(usages().map(|usage| usage.user_ns));
        self.time(CPU_TIME, &labels.with("mode", "user"), user_ns);
        let system_ns = known_sum(usages().map(|usage| usage.system_ns));
        self.time(CPU_TIME, &labels.with("mode", "system"), system_ns);
        if let Some(bytes) = known_sum(usages().filter_map(|usage| usage.resident_bytes)) {
            self.page.put(MEMORY, labels, bytes);
        }
        // Open MPI's own files have counters and nothing else.
        if job.identity().level.is_none() {
            return;
        }
        let peers = || ranks().flat_map(|rank| &rank.peers);
        let sent = matrix::sum(peers().map(|peer| peer.sent));
        let received = matrix::sum(peers().map(|peer| peer.received));
        for (direction, traffic) in [("sent", sent), ("received", received)] {
            let labels = &labels.with("direction", direction);
            self.page.put(MESSAGES, labels, traffic.messages);
            self.page.put(MESSAGE_BYTES, labels, traffic.bytes);
        }
    }

    fn counters(&mut self, labels: &Labels, job: &Snapshot) {
        for row in counters::totals(job) {
            let (spec, value) = (row.spec, row.value());
            // Hundreds of built-in counters stay at zero in any one program.
            if value == 0 && spec.kind == Kind::Sum && catalog::meaning(&spec.name).is_some() {
                continue;
            }
            let [plain, bytes, time] = match spec.kind {
                Kind::Sum => [EVENTS, VOLUME, TIMER],
                Kind::Gauge => [LEVEL, LEVEL_BYTES, LEVEL_TIME],
                Kind::Watermark => [PEAK, PEAK_BYTES, PEAK_TIME],
            };
            let labels = &labels.with("counter", &spec.name);
            match &spec.unit {
                Unit::Count => self.page.put(plain, labels, value),
                Unit::Other(unit) => self.page.put(plain, &labels.with("unit", unit), value),
                Unit::Bytes => self.page.put(bytes, labels, value),
                Unit::Time if spec.kind == Kind::Sum => {
                    self.time(time, labels, value.try_into().ok());
                }
                Unit::Time => self.page.put(time, labels, value as f64 / SECOND_NS as f64),
            }
        }
    }

    /// All series have the same edges, every second of the ranks' own, so that any can be added.
    fn histograms(&mut self, labels: &Labels, job: &Snapshot) {
        let powers = |first: u32, last: u32| (first..=last).step_by(2).map(|power| 1 << power);
        let mut unfinished = HashMap::<&str, u64>::default();
        let threads = job.ranks().iter().flat_map(|rank| &rank.threads);
        for call in threads.filter_map(|thread| thread.call.as_ref()) {
            if call.polling.is_none() {
                let ns = unfinished.entry(&call.function).or_default();
                *ns = ns.saturating_add(call.elapsed_ns);
            }
        }
        for row in functions::totals(job) {
            let labels = &labels.with("function", &row.name);
            if let Some(ns) = row.ns.filter(|_| row.durations.events() > 0) {
                let ns = ns.sum.saturating_sub(unfinished.get(&*row.name).copied().unwrap_or(0));
                let sum = self.floors.seconds(DURATIONS, labels, ns);
                let edges = (powers(8, 36), seconds);
                self.page.histogram(DURATIONS, labels, &row.durations, edges, sum);
            }
            if let Some(sum) = message_bytes(&row) {
                let edges = ([0].into_iter().chain(powers(2, 30)), |edge| edge as f64);
                self.page.histogram(SIZES, labels, &row.sizes, edges, sum);
            }
        }
    }

    fn time(&mut self, metric: &Metric, labels: &Labels, ns: Option<u64>) {
        if let Some(ns) = ns {
            self.page.put(metric, labels, self.floors.seconds(metric, labels, ns));
        }
    }
}

/// The sum of a function's histogram of sizes. Only for point-to-point messages is that the bytes
/// that it moved.
fn message_bytes(row: &FunctionTotal) -> Option<u64> {
    let name = row.name.to_ascii_lowercase();
    let is_point_to_point = name.contains("send") || name.contains("recv");
    (is_point_to_point && row.sizes.events() > 0)
        .then(|| row.bytes_sent.saturating_add(row.bytes_received))
}

/// `None` if no rank measures it.
fn known_sum(values: impl Iterator<Item = u64>) -> Option<u64> {
    values.reduce(u64::saturating_add)
}
