//! What changed between two runs. Values are means over ranks, so rank counts may differ.

use std::collections::{BTreeMap, BTreeSet};

use spc_layout::snapshot::Snapshot;

use super::efficiency::Split;
use super::sites::{self, Place, SiteTotal, file_name};
use super::spread::total;
use super::{SECOND_NS, elapsed_ns, functions, sections};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Measure {
    Seconds,
    Calls,
    Bytes,
}

impl Measure {
    pub fn name(self) -> &'static str {
        ["seconds", "calls", "bytes"][self as usize]
    }

    /// Of one rank, given the sums over all. `None` if it was not measured.
    fn mean(self, job: &Snapshot, ns: Option<u64>, calls: u64, bytes: Option<f64>) -> Option<f64> {
        let sum = match self {
            Self::Seconds => ns? as f64 / SECOND_NS as f64,
            Self::Calls => calls as f64,
            Self::Bytes => bytes?,
        };
        Some(sum / job.ranks().len() as f64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The whole run: its elapsed time, or all its MPI calls or bytes.
    Total,
    /// The time outside MPI.
    Useful,
    Function,
    Section,
    Io,
    Site,
}

impl Part {
    pub fn name(self) -> &'static str {
        ["total", "useful", "function", "section", "io", "site"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub part: Part,
    pub name: String,
    /// Zero in a run that did not have it.
    pub old: f64,
    pub new: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub measure: Measure,
    pub total: Change,
    /// The largest first. What did not change is left out.
    pub changes: Vec<Change>,
}

impl Comparison {
    /// `None` unless both runs have the measure.
    pub fn of(old: &Snapshot, new: &Snapshot, measure: Measure) -> Option<Self> {
        let jobs = [old, new];
        let [old_total, new_total] = jobs.map(|job| whole(job, measure));
        let total = Change {
            part: Part::Total,
            name: "whole run".into(),
            old: old_total?,
            new: new_total?,
        };
        let mut rows = BTreeMap::<_, [f64; 2]>::new();
        let sites = jobs.map(sites::totals);
        let moved = moved_lines(&sites);
        let has_sites = jobs.iter().all(|job| job.ranks().iter().all(|rank| rank.mpi_ns.is_some()));
        let useful_ns = useful_ns(old).zip(useful_ns(new)).map(<[u64; 2]>::from);
        for (side, job) in jobs.into_iter().enumerate() {
            let mut add = |part, name: &str, ns, calls, bytes| {
                if let Some(value) = measure.mean(job, ns, calls, bytes) {
                    rows.entry((part, name.to_owned())).or_default()[side] += value;
                }
            };
            add(Part::Useful, "outside MPI", useful_ns.map(|ns| ns[side]), 0, None);
            for row in functions::totals(job) {
                let bytes = row.bytes_sent as f64 + row.bytes_received as f64;
                add(Part::Function, &row.name, row.ns.map(|ns| ns.sum), row.calls.sum, Some(bytes));
            }
            for row in sections::totals(job) {
                add(Part::Section, &row.sum.name, Some(row.sum.ns), row.sum.calls, None);
            }
            for row in functions::io_totals(job) {
                add(Part::Io, &row.name, row.ns, row.calls, Some(row.bytes as f64));
            }
            for row in sites[side].iter().filter(|_| has_sites) {
                let bytes = row.bytes_sent as f64 + row.bytes_received as f64;
                let name = site_name(row, moved.contains(&scope(row)));
                add(Part::Site, &name, Some(row.ns.sum), row.calls, Some(bytes));
            }
        }
        let changes =
            rows.into_iter().map(|((part, name), [old, new])| Change { part, name, old, new });
        let mut changes: Vec<_> = changes.filter(|change| change.growth() != 0.0).collect();
        changes.sort_by(|a, b| b.growth().abs().total_cmp(&a.growth().abs()));
        Some(Self { measure, total, changes })
    }

    /// Whether something grew by more than this share of the old run's total. Measured against its
    /// own old value, any small function would trip a threshold by noise.
    pub fn exceeds(&self, change: &Change, share: f64) -> bool {
        change.growth() > share * self.total.old
    }

    /// What grew by more than the share, the total first.
    pub fn regressions(&self, share: f64) -> impl Iterator<Item = &Change> {
        [&self.total]
            .into_iter()
            .chain(&self.changes)
            .filter(move |change| self.exceeds(change, share))
    }
}

impl Change {
    pub fn growth(&self) -> f64 {
        self.new - self.old
    }
}

fn whole(job: &Snapshot, measure: Measure) -> Option<f64> {
    let rows = || job.ranks().iter().flat_map(|rank| &rank.functions);
    // Open MPI's own files have counters and nothing else.
    job.identity().level?;
    if measure == Measure::Seconds {
        let is_timed = job.ranks().iter().all(|rank| Split::of(rank).is_some());
        return elapsed_ns(job).filter(|_| is_timed).map(super::seconds);
    }
    let bytes = rows().map(|row| row.bytes_sent as f64 + row.bytes_received as f64).sum();
    measure.mean(job, None, total(rows().map(|row| row.calls)), Some(bytes))
}

/// Summed over ranks, if it is known of all.
fn useful_ns(job: &Snapshot) -> Option<u64> {
    let splits = job.ranks().iter().map(|rank| Split::of(rank));
    splits.map(|split| split?.known_useful_ns()).collect::<Option<Vec<_>>>().map(total)
}

/// An MPI function, with the file or module and the function that call it.
type Scope<'a> = (&'a str, Option<&'a str>, Option<&'a str>);

fn scope<'a>(site: &SiteTotal<'a>) -> Scope<'a> {
    let Place { file, caller, address, .. } = site.place;
    (site.function, file.or(address.map(|(module, _)| module)).map(file_name), caller)
}

/// The scopes where each run calls from a line that the other does not. An edit has probably moved
/// those lines, so they cannot be compared one by one.
fn moved_lines<'a>(runs: &[Vec<SiteTotal<'a>>; 2]) -> BTreeSet<Scope<'a>> {
    let [old, new] = runs.each_ref().map(|sites| -> BTreeSet<_> {
        sites.iter().map(|site| (scope(site), site.place.position())).collect()
    });
    let gone: BTreeSet<_> = old.difference(&new).map(|(scope, _)| *scope).collect();
    new.difference(&old).map(|(scope, _)| *scope).filter(|scope| gone.contains(scope)).collect()
}

fn site_name(site: &SiteTotal, has_moved: bool) -> String {
    match scope(site) {
        (function, file, caller) if has_moved => {
            let caller = caller.map(|caller| format!(" ({caller})")).unwrap_or_default();
            format!("{function} in {}{caller}", file.unwrap_or("?"))
        }
        (function, ..) => format!("{function} at {}", site.place),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{self, MS};

    #[test]
    fn the_same_work_on_more_ranks_is_no_change() {
        let job = |size| sample::job(size, |_, sample| sample.calls("MPI_Send", 1, 5, 100 * MS, 8));
        for measure in [Measure::Seconds, Measure::Calls, Measure::Bytes] {
            assert_eq!(Comparison::of(&job(2), &job(64), measure).unwrap().changes, []);
        }
    }

    #[test]
    fn the_largest_change_leads_and_a_moved_line_is_followed() {
        let old = sample::job(2, |_, sample| sample.calls("MPI_Send", 18, 5, 1000 * MS, 8));
        let new = sample::job(2, |_, sample| {
            let sample = sample.elapsed(12_500 * MS).calls("MPI_Send", 20, 5, 500 * MS, 8);
            sample.calls("MPI_Barrier", 30, 5, 3000 * MS, 0)
        });
        let comparison = Comparison::of(&old, &new, Measure::Seconds).unwrap();
        let found: Vec<_> =
            comparison.changes.iter().map(|row| (&*row.name, row.growth())).collect();
        let expected = [
            ("MPI_Barrier", 3.0),
            ("MPI_Barrier at halo.c:30 (exchange)", 3.0),
            ("MPI_Send", -0.5),
            ("MPI_Send in halo.c (exchange)", -0.5),
        ];
        assert_eq!(found, expected);
        assert_eq!([0.2, 0.28, 0.31].map(|share| comparison.regressions(share).count()), [3, 2, 0]);
    }

    #[test]
    fn a_run_without_times_compares_by_calls_only() {
        let timed = sample::job(1, |_, sample| sample.calls("MPI_Send", 1, 5, 1, 8));
        let counted =
            sample::job(1, |_, sample| sample.calls("MPI_Send", 1, 5, 1, 8).counts_only());
        assert_eq!(Comparison::of(&timed, &counted, Measure::Seconds), None);
        assert_eq!(Comparison::of(&timed, &counted, Measure::Calls).unwrap().changes, []);
    }
}
