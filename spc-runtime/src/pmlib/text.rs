//! The tables of PMlib's report.

use std::collections::{BTreeMap, HashMap};

use spc_layout::snapshot::Section;

use super::Share;

pub const LEGEND: &str = "
# Legend
  (*)        An inclusive section: it encloses others, and is left out of totals.
  time[s]    A rank's time is that of its slowest thread. The basic report has the mean over ranks.
  time[%]    The share of the time in all exclusive sections.
  sdv[s]     The standard deviation of the time over ranks.
  t_wait[s]  The slowest rank's time minus this one's.
  operations The flops or bytes that were declared, and their rate.
";

/// What a section has cost on one thread or rank, or on average.
#[derive(Clone, Copy, Default)]
struct Cost {
    calls: f64,
    seconds: f64,
    flops: f64,
    bytes: f64,
}

impl Cost {
    fn of(row: &Section) -> Self {
        let seconds = row.ns as f64 / 1e9;
        Self { calls: row.calls as f64, seconds, flops: row.flops, bytes: row.bytes }
    }

    fn add(&mut self, other: Self, weight: f64) {
        self.calls += other.calls * weight;
        self.seconds += other.seconds * weight;
        self.flops += other.flops * weight;
        self.bytes += other.bytes * weight;
    }

    /// `spread` is the column that differs between the tables.
    fn columns(self, total_seconds: Option<f64>, spread: Option<f64>) -> String {
        let known = |number: Option<f64>, show: fn(f64) -> String| {
            number.filter(|number| number.is_finite()).map_or("-".into(), show)
        };
        let exponent = |number| known(number, scientific);
        let (amount, unit, rate_unit) = match self.flops > 0.0 {
            true => (Some(self.flops), "flops", "flops/s"),
            false if self.bytes > 0.0 => (Some(self.bytes), "bytes", "B/s"),
            false => (None, "", ""),
        };
        let line = format!(
            "{:>10} {:>10} {:>7} {:>10} {:>10} {:>10} {unit:5} {:>10} {rate_unit}",
            (self.calls * 10.0).round() / 10.0,
            scientific(self.seconds),
            known(total_seconds.map(|total| 100.0 * self.seconds / total), |share| format!(
                "{share:.2}"
            )),
            exponent(Some(self.seconds / self.calls)),
            exponent(spread),
            exponent(amount),
            exponent(amount.map(|amount| amount / self.seconds)),
        );
        line.trim_end().to_owned()
    }
}

/// As C's `%.3e`.
fn scientific(number: f64) -> String {
    let text = format!("{number:.3e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

fn heading(spread: &str) -> String {
    format!("     calls    time[s] time[%]  time/call {spread:>10} operations             rate")
}

/// With control characters spelt out.
fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
        .collect()
}

struct Line<'a> {
    name: &'a str,
    inclusive: bool,
    by_rank: Vec<Cost>,
    mean: Cost,
    events: BTreeMap<&'a str, u64>,
}

impl Line<'_> {
    fn label(&self) -> String {
        printable(self.name) + if self.inclusive { " (*)" } else { "" }
    }

    /// An inclusive section is no part of the total, so it has no share.
    fn columns(&self, cost: Cost, total: Cost, spread: f64) -> String {
        cost.columns((!self.inclusive).then_some(total.seconds), Some(spread))
    }
}

pub struct Report<'a> {
    pub text: String,
    shares: &'a [Share],
    lines: Vec<Line<'a>>,
    /// The sum of the exclusive sections' means.
    total: Cost,
}

impl<'a> Report<'a> {
    pub fn new(shares: &'a [Share], in_listed_order: bool) -> Self {
        let (mut lines, mut positions) = (Vec::new(), HashMap::new());
        for (rank, (_, rows)) in shares.iter().enumerate() {
            for (row, inclusive) in rows {
                let position = *positions.entry(&*row.name).or_insert(lines.len());
                if position == lines.len() {
                    let (by_rank, mean) = (vec![Cost::default(); shares.len()], Cost::default());
                    let events = BTreeMap::new();
                    lines.push(Line { name: &row.name, inclusive: false, by_rank, mean, events });
                }
                let (line, cost) = (&mut lines[position], Cost::of(row));
                line.inclusive |= inclusive;
                let slowest = line.by_rank[rank].seconds.max(cost.seconds);
                line.by_rank[rank].add(cost, 1.0);
                line.by_rank[rank].seconds = slowest;
                for (name, count) in &row.events {
                    *line.events.entry(name).or_default() += count;
                }
            }
        }
        let mut total = Cost::default();
        for line in &mut lines {
            line.by_rank.iter().for_each(|&cost| line.mean.add(cost, 1.0 / shares.len() as f64));
            total.add(line.mean, f64::from(!line.inclusive));
        }
        if !in_listed_order {
            lines.sort_by(|a, b| b.mean.seconds.total_cmp(&a.mean.seconds));
        }
        Self { text: String::new(), shares, lines, total }
    }

    pub fn basic(&mut self, comment: &str) {
        let ranks = self.shares.len();
        let text = &mut self.text;
        *text += &format!("\n# PMlib Basic Report: the mean of {ranks} process(es)\n");
        if !comment.is_empty() {
            *text += &format!("  {}\n", printable(comment));
        }
        let width = self.lines.iter().map(|line| line.label().chars().count()).fold(20, usize::max);
        *text += &format!("  {:width$} {}\n", "Label", heading("sdv[s]"));
        for line in &self.lines {
            let squares =
                line.by_rank.iter().map(|cost| (cost.seconds - line.mean.seconds).powi(2));
            let deviation = (squares.sum::<f64>() / (ranks - 1) as f64).sqrt();
            let columns = line.columns(line.mean, self.total, deviation);
            *text += &format!("  {:width$} {columns}\n", line.label());
        }
        let total =
            Cost { flops: 0.0, bytes: 0.0, ..self.total }.columns(Some(self.total.seconds), None);
        *text += &format!("  {:width$} {total}\n", "All exclusive ones");
        for line in self.lines.iter().filter(|line| !line.events.is_empty()) {
            let counts = line.events.iter().map(|(name, count)| format!("{count} {name}"));
            let counts = counts.collect::<Vec<_>>().join(", ");
            *text += &format!("  Events of all processes in {}: {counts}\n", line.label());
        }
    }

    pub fn ranks(&mut self, title: &str, members: &[usize]) {
        self.text += &format!("\n# PMlib Process Report: {title}\n");
        for line in &self.lines {
            self.text +=
                &format!("  Label {}\n  {:12} {}\n", line.label(), "", heading("t_wait[s]"));
            let slowest =
                members.iter().map(|&rank| line.by_rank[rank].seconds).fold(0.0, f64::max);
            for &rank in members {
                let cost = line.by_rank[rank];
                let columns = line.columns(cost, self.total, slowest - cost.seconds);
                self.text += &format!("  Rank {rank:<7} {columns}\n");
            }
        }
    }

    pub fn threads(&mut self, rank: usize) {
        self.text += &format!("\n# PMlib Thread Report: rank {rank}\n");
        let rows = || self.shares[rank].1.iter().map(|(row, _)| row);
        let mut ids: Vec<_> = rows().filter_map(|row| row.thread).collect();
        ids.sort_unstable();
        ids.dedup();
        for line in self.lines.iter().filter(|line| line.by_rank[rank].calls > 0.0) {
            self.text +=
                &format!("  Label {}\n  {:12} {}\n", line.label(), "", heading("t_wait[s]"));
            let mut rows: Vec<_> = rows().filter(|row| &*row.name == line.name).collect();
            rows.sort_by_key(|row| (row.thread.is_none(), row.thread));
            for row in rows {
                let number = row.thread.and_then(|id| ids.binary_search(&id).ok());
                let thread = number.map_or("rest".into(), |number| number.to_string());
                let wait = line.by_rank[rank].seconds - Cost::of(row).seconds;
                let columns = line.columns(Cost::of(row), self.total, wait);
                self.text += &format!("  Thread {thread:5} {columns}\n");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(seconds: u64) -> Share {
        let row = |name: &str, seconds, flops| Section {
            name: name.into(),
            calls: 2,
            ns: seconds * 1_000_000_000,
            flops,
            ..Section::default()
        };
        (0, vec![(row("inner", seconds, 8e9), false), (row("outer\x1b", 10, 0.0), true)])
    }

    #[test]
    fn figures_are_means_deviations_and_waits() {
        let shares = [share(1), share(3)];
        let mut report = Report::new(&shares, false);
        report.basic("");
        report.ranks("", &[0, 1]);
        let lines: Vec<_> = report
            .text
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect();
        for expected in [
            "outer\\u{1b} (*) 2 1.000e+01 - 5.000e+00 0.000e+00 - -",
            "inner 2 2.000e+00 100.00 1.000e+00 1.414e+00 8.000e+09 flops 4.000e+09 flops/s",
            "All exclusive ones 2 2.000e+00 100.00 1.000e+00 - - -",
            "Rank 0 2 1.000e+00 50.00 5.000e-01 2.000e+00 8.000e+09 flops 8.000e+09 flops/s",
        ] {
            assert!(lines.iter().any(|line| line == expected), "{expected}\n{}", report.text);
        }
    }
}
