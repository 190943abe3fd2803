//! Quantities that have one value for each rank, which heat maps and sparklines show.

use spc_layout::snapshot::{CounterSpec, Kind, Name, Rank, State, Unit};

use super::counters;
use super::efficiency::Split;
use super::matrix;
use super::spread::total;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Metric {
    #[default]
    MpiShare,
    MessagesSent,
    BytesSent,
    BytesReceived,
    Cpu,
    Memory,
    IoBytes,
    /// The share of the rank's time in one MPI function.
    Function(Name),
    /// The share of the rank's time in one section.
    Section(Name),
    Counter(CounterSpec),
}

/// What a metric's values mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scale {
    /// Of the rank's time. Threads can take it past 1.
    Share,
    /// Per second over an interval, otherwise a total.
    Growth(Unit),
    Level(Unit),
}

impl Metric {
    /// Those that every job has.
    pub const COMMON: [Self; 7] = [
        Self::MpiShare,
        Self::MessagesSent,
        Self::BytesSent,
        Self::BytesReceived,
        Self::Cpu,
        Self::Memory,
        Self::IoBytes,
    ];

    pub fn name(&self) -> &str {
        match self {
            Self::MpiShare => "MPI share",
            Self::MessagesSent => "Messages sent",
            Self::BytesSent => "Bytes sent",
            Self::BytesReceived => "Bytes received",
            Self::Cpu => "CPU",
            Self::Memory => "Memory",
            Self::IoBytes => "I/O bytes",
            Self::Function(name) | Self::Section(name) => name,
            Self::Counter(spec) => &spec.name,
        }
    }

    pub fn scale(&self) -> Scale {
        match self {
            Self::MpiShare | Self::Cpu | Self::Function(_) | Self::Section(_) => Scale::Share,
            Self::MessagesSent => Scale::Growth(Unit::Count),
            Self::BytesSent | Self::BytesReceived | Self::IoBytes => Scale::Growth(Unit::Bytes),
            Self::Memory => Scale::Level(Unit::Bytes),
            Self::Counter(spec) if spec.kind == Kind::Sum => {
                Scale::Growth(value_unit(spec).clone())
            }
            Self::Counter(spec) => Scale::Level(value_unit(spec).clone()),
        }
    }

    /// Of a rank's totals or, given the interval's length, of its change. Bytes and messages are
    /// point-to-point. `None` if the rank does not measure it.
    pub fn of(&self, rank: &Rank, interval_seconds: Option<f64>) -> Option<f64> {
        let seconds = match interval_seconds {
            Some(seconds) => own_seconds(rank, seconds)?,
            None => 1.0,
        };
        // Open MPI's own files have counters and nothing else.
        let tables = (rank.state != State::Unknown).then_some(rank);
        let sent = || Some(matrix::sum(tables?.peers.iter().map(|peer| peer.sent)));
        let share = |ns: u64| Some(ns as f64 / rank.elapsed_ns.filter(|&ns| ns > 0)? as f64);
        let growth = match self {
            Self::MpiShare => return Split::of(rank)?.mpi_share(),
            Self::Cpu => return share(rank.usage.map(|it| total([it.user_ns, it.system_ns]))?),
            Self::Memory => {
                let usage = rank.usage?;
                return Some(usage.resident_bytes.or(usage.peak_resident_bytes)? as f64);
            }
            Self::Function(name) => {
                let rows = rank.functions.iter().filter(|row| row.name == *name);
                return rank.mpi_ns.and(share(total(rows.filter_map(|row| row.ns))));
            }
            Self::Section(name) => {
                let rows = rank.sections.iter().filter(|row| row.name == *name);
                return share(total(rows.map(|row| row.ns)));
            }
            Self::Counter(spec) => {
                let value = counters::value(&rank.counters.get(&spec.name)?) as f64;
                return Some(if spec.kind == Kind::Sum { value / seconds } else { value });
            }
            Self::MessagesSent => sent()?.messages,
            Self::BytesSent => sent()?.bytes,
            Self::BytesReceived => total(tables?.peers.iter().map(|peer| peer.received.bytes)),
            Self::IoBytes => total(tables?.io.iter().map(|io| io.bytes)),
        };
        Some(growth as f64 / seconds)
    }
}

/// A counter with bins counts events. Its own unit is that of its edges.
pub fn value_unit(spec: &CounterSpec) -> &Unit {
    if spec.rules.is_some() { &Unit::Count } else { &spec.unit }
}

/// The time that one rank's change covers, since nodes report at their own pace. `None` for a
/// rank that has ended or has sent nothing new.
pub fn own_seconds(change: &Rank, interval_seconds: f64) -> Option<f64> {
    Some(change.elapsed_ns.map_or(interval_seconds, super::seconds)).filter(|&own| own > 0.0)
}

/// The value farthest from the mean. When several ranks share a cell this one stands for them,
/// so that a straggler is never averaged away.
pub fn most_unusual(values: impl IntoIterator<Item = f64>, mean: f64) -> Option<f64> {
    values.into_iter().max_by(|a, b| (a - mean).abs().total_cmp(&(b - mean).abs()))
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, n), value| (sum + value, n + 1.0));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::interval::Interval;
    use crate::model::sample;

    #[test]
    fn growth_is_a_total_or_a_rate() {
        let (earlier, later) = (sample::halo(2, 8), sample::halo(2, 10));
        let interval = Interval::between(&earlier, &later).unwrap();
        let (whole, change) = (later.rank(0).unwrap(), interval.change.rank(0).unwrap());
        assert_eq!(Metric::MessagesSent.of(whole, None), Some(1000.0));
        assert_eq!(Metric::MessagesSent.of(change, Some(2.0)), Some(100.0));
        assert_eq!(Metric::Function("MPI_Recv".into()).of(change, Some(2.0)), Some(0.05));
        assert_eq!(Metric::Memory.of(change, Some(2.0)), Some(f64::from(64 << 20)));
    }

    #[test]
    fn what_is_not_measured_is_not_zero() {
        let silent = sample::rank(0, 1).elapsed(0).build();
        assert_eq!(Metric::BytesSent.of(&silent, Some(1.0)), None);
        let untimed = sample::rank(0, 1).counts_only().build();
        assert_eq!(Metric::MpiShare.of(&untimed, None), None);
        assert_eq!(Metric::Function("MPI_Recv".into()).of(&untimed, None), None);
    }
}
