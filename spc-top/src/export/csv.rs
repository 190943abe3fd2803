//! One tidy table: a row for each value of each rank, under the names of the JSON report.

use std::fmt::{self, Display};
use std::io::{Result, Write};

use serde::Serialize;
use spc_layout::snapshot::{Histogram, Rank, Snapshot, Unit};

use crate::model::sites::{self, Place, file_name};
use crate::model::{SECOND_NS, counters, job_id, seconds, sections};

const HEADING: &str = "job_id,tag,host,rank,table,name,peer,caller,file,line,metric,value";

pub fn write(jobs: &[Snapshot], out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{HEADING}")?;
    let mut rows = Rows::default();
    for job in jobs {
        let id = job_id(job);
        for rank in job.ranks() {
            let (tag, host) = (Text(&rank.identity.tag), Text(&rank.identity.host));
            rows.who = format!("{id},{tag},{host},{},", rank.identity.rank);
            rows.process(rank)?;
            rows.functions(rank)?;
            rows.peers(rank)?;
            rows.sites(&Snapshot::group([rank.clone()])[0])?;
            rows.sections(rank)?;
            out.write_all(rows.bytes.drain(..).as_slice())?;
        }
    }
    Ok(())
}

/// A cell of users' text. A spreadsheet runs one that looks like a formula, however it is quoted,
/// unless an apostrophe leads. Text that starts with one gets another, so that removing the first
/// is always right.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let acts = self.0.starts_with(['\'', '\t', '\r', '\n'])
            || self.0.trim_start().starts_with(['=', '+', '-', '@']);
        let lead = if acts { "'" } else { "" };
        if self.0.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\r' | b'\n')) {
            return write!(out, "\"{lead}{}\"", self.0.replace('"', "\"\""));
        }
        out.write_str(lead).and_then(|()| out.write_str(self.0))
    }
}

/// A number, or an empty cell.
fn cell(number: Option<u32>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

/// Rows share most of their cells, so those are encoded once.
#[derive(Default)]
struct Rows {
    /// The cells up to the rank, and those up to the metric.
    who: String,
    start: Vec<u8>,
    bytes: Vec<u8>,
}

impl Rows {
    fn begin(&mut self, subject: fmt::Arguments) -> Result<()> {
        self.start.clear();
        self.start.extend(self.who.as_bytes());
        self.start.write_fmt(subject)
    }

    fn about(&mut self, table: &str, name: &str) -> Result<()> {
        self.begin(format_args!("{table},{},,,,,", Text(name)))
    }

    fn put(&mut self, metric: &str, number: impl Serialize) -> Result<()> {
        self.bytes.extend(&self.start);
        self.bytes.extend(metric.as_bytes());
        self.bytes.push(b',');
        serde_json::to_writer(&mut self.bytes, &number)?;
        self.bytes.push(b'\n');
        Ok(())
    }

    fn counts<const N: usize>(&mut self, counts: [(&str, u64); N]) -> Result<()> {
        counts.into_iter().try_for_each(|(metric, count)| self.put(metric, count))
    }

    /// What was not measured has no row.
    fn times<const N: usize>(&mut self, times_ns: [(&str, Option<u64>); N]) -> Result<()> {
        let mut known = times_ns.into_iter().filter_map(|(metric, ns)| Some((metric, ns?)));
        known.try_for_each(|(metric, ns)| self.put(metric, seconds(ns)))
    }

    fn process(&mut self, rank: &Rank) -> Result<()> {
        self.about("ranks", rank.state.name())?;
        self.times([
            ("elapsed_seconds", rank.elapsed_ns),
            ("mpi_seconds", rank.mpi_ns),
            ("paused_seconds", rank.elapsed_ns.and(Some(rank.paused_ns))),
            ("init_seconds", rank.init_ns),
            ("finalize_seconds", rank.finalize_ns),
            ("user_seconds", rank.usage.map(|usage| usage.user_ns)),
            ("system_seconds", rank.usage.map(|usage| usage.system_ns)),
        ])?;
        for (metric, bytes) in [
            ("resident_bytes", rank.usage.and_then(|usage| usage.resident_bytes)),
            ("peak_resident_bytes", rank.usage.and_then(|usage| usage.peak_resident_bytes)),
        ] {
            bytes.map_or(Ok(()), |bytes| self.put(metric, bytes))?;
        }
        for counter in rank.counters.iter() {
            self.about("counters", &counter.spec.name)?;
            let value = counters::value(&counter);
            match counter.spec.unit {
                Unit::Time => self.put("seconds", value as f64 / SECOND_NS as f64)?,
                Unit::Bytes => self.put("bytes", value)?,
                Unit::Count | Unit::Other(_) => self.put("value", value)?,
            }
        }
        Ok(())
    }

    fn functions(&mut self, rank: &Rank) -> Result<()> {
        for row in &rank.functions {
            self.about("functions", &row.name)?;
            self.calls(row.calls, row.ns, row.bytes_sent, row.bytes_received)?;
            for (table, histogram) in [("sizes", &row.sizes), ("durations_ns", &row.durations)] {
                self.about(table, &row.name)?;
                for (bucket, count) in histogram.buckets().filter(|&(_, count)| count > 0) {
                    let edge = Histogram::upper_edge(bucket);
                    self.put(&edge.map_or("inf".into(), |edge| edge.to_string()), count)?;
                }
            }
        }
        for row in &rank.io {
            self.about("io", &row.name)?;
            self.counts([("calls", row.calls), ("bytes", row.bytes)])?;
            self.times([("seconds", row.ns)])?;
        }
        Ok(())
    }

    fn calls(&mut self, calls: u64, ns: Option<u64>, sent: u64, received: u64) -> Result<()> {
        self.counts([("calls", calls), ("bytes_sent", sent), ("bytes_received", received)])?;
        self.times([("seconds", ns)])
    }

    fn peers(&mut self, rank: &Rank) -> Result<()> {
        for row in &rank.peers {
            let name = if row.rank.is_some() { "" } else { "others" };
            self.begin(format_args!("peers,{name},{},,,,", cell(row.rank)))?;
            self.counts([("messages_sent", row.sent.messages), ("bytes_sent", row.sent.bytes)])?;
            self.put("messages_received", row.received.messages)?;
            self.put("bytes_received", row.received.bytes)?;
            if (row.put, row.get) != Default::default() {
                self.counts([("puts", row.put.messages), ("bytes_put", row.put.bytes)])?;
                self.counts([("gets", row.get.messages), ("bytes_got", row.get.bytes)])?;
            }
        }
        Ok(())
    }

    fn sites(&mut self, one_rank: &Snapshot) -> Result<()> {
        for row in sites::totals(one_rank) {
            let Place { caller, file, line, .. } = row.place;
            let file = file.filter(|_| line.is_some()).map(|path| file_name(path).to_owned());
            let file = file.unwrap_or_else(|| row.place.position());
            let [name, caller, file] = [row.function, caller.unwrap_or_default(), &file].map(Text);
            self.begin(format_args!("sites,{name},,{caller},{file},{},", cell(line)))?;
            self.calls(row.calls, Some(row.ns.sum), row.bytes_sent, row.bytes_received)?;
        }
        Ok(())
    }

    fn sections(&mut self, rank: &Rank) -> Result<()> {
        for row in sections::of_rank(rank) {
            self.about("sections", &row.name)?;
            self.put("calls", row.calls)?;
            self.times([
                ("seconds", Some(row.ns)),
                ("self_seconds", Some(row.self_ns)),
                ("mpi_seconds", row.mpi_ns),
            ])?;
            for (metric, amount) in [("flops", row.flops), ("bytes", row.bytes)] {
                if amount.is_normal() {
                    self.put(metric, amount)?;
                }
            }
            self.about("events", &row.name)?;
            row.events
                .iter()
                .try_for_each(|(event, count)| self.put(&Text(event).to_string(), count))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::sample::{self, MS};

    fn rows(job: Snapshot) -> Vec<csv::StringRecord> {
        let mut bytes = Vec::new();
        write(&[job], &mut bytes).unwrap();
        csv::Reader::from_reader(&bytes[..]).records().map(csv::Result::unwrap).collect()
    }

    #[test]
    fn a_time_that_was_not_measured_has_no_row() {
        let job = sample::job(1, |_, rank| rank.calls("MPI_Send", 1, 5, MS, 8).counts_only());
        let rows = rows(job).into_iter().filter(|row| &row[4] == "functions");
        let found: Vec<_> = rows.map(|row| format!("{} {}", &row[10], &row[11])).collect();
        assert_eq!(found, ["calls 5", "bytes_sent 40", "bytes_received 0"]);
    }

    proptest! {
        #![proptest_config(sample::seeded(128))]

        #[test]
        fn a_name_is_no_formula_and_can_be_restored(name in "[-=+@'\",\t\r\n 1a]{1,6}") {
            let rows = rows(sample::job(1, |_, rank| rank.section(&name, 1, MS)));
            let cell = &rows.iter().find(|row| &row[4] == "sections").unwrap()[5];
            prop_assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']));
            prop_assert_eq!(cell.strip_prefix('\'').unwrap_or(cell), name);
        }
    }
}
