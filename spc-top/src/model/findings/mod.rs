//! What wastes the allocation, and what to do about it.
//!
//! Lost time has two parts: imbalance, and the MPI time that even the busiest rank spends. Calls
//! are blamed for the second part only, so a barrier at which ranks wait for a slow one is not.

mod imbalance;

use spc_layout::snapshot::Snapshot;

use super::efficiency::{Efficiency, Split, busiest_first};
use super::functions::{self, FunctionTotal};
use super::sites::{self, Place, SiteTotal};
use super::spread::total;
use super::{diagnosis, has_dead, matrix, seconds};
use crate::text::{self, count, duration, percent, sentence};

/// A shorter run is mostly start-up.
const LEAST_ELAPSED_NS: u64 = 50_000_000;
/// The share of the allocation from which a habit with a known cure is named.
const HABIT_SHARE: f64 = 0.1;
/// The share from which time is named that the program may well need.
const BULK_SHARE: f64 = 0.3;
const TINY_BYTES: u64 = 256;
/// With more work than this between them, messages are no flood.
const FLOOD_WORK_NS: f64 = 100_000.0;
/// No network needs this long for a collective of a few bytes.
const LATENCY_LIMIT_NS: f64 = 1_000_000.0;
const ARRIVAL_ADVICE: &str = "The calls take far longer than a network needs, so ranks arrive at \
                              different times: even out the work of each step, and check that each \
                              rank has a core of its own.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Imbalance,
    TinyMessages,
    Barriers,
    SmallCollectives,
    Communication,
    FileAccess,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Imbalance => "imbalance",
            Self::TinyMessages => "tiny_messages",
            Self::Barriers => "barriers",
            Self::SmallCollectives => "small_collectives",
            Self::Communication => "communication",
            Self::FileAccess => "file_access",
        }
    }
}

/// Its text is safe for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub kind: Kind,
    /// The most that a cure could win back, as a share of the allocation.
    pub lost_share: f64,
    /// What the numbers show.
    pub text: String,
    pub advice: &'static str,
}

/// The waits of a job that has died or stands still are those of the crash or the hang.
pub fn apply_to(job: &Snapshot) -> bool {
    !has_dead(job) && !diagnosis::is_at_standstill(job)
}

/// The costliest first. Empty for a healthy job, and for one that cannot be judged.
pub fn of(job: &Snapshot) -> Vec<Finding> {
    let Some(efficiency) =
        Efficiency::of(job).filter(|e| e.elapsed_ns >= LEAST_ELAPSED_NS && apply_to(job))
    else {
        return Vec::new();
    };
    let splits = job.ranks().iter().filter_map(|rank| Split::of(rank));
    let run = Run {
        job,
        counted_ns: splits.map(|split| split.counted_ns as f64).sum(),
        efficiency,
        functions: functions::totals(job),
        sites: sites::totals(job),
    };
    let habits = [run.tiny_messages(), run.barriers(), run.small_collectives()];
    let mut findings: Vec<_> = habits.into_iter().flatten().collect();
    let explained = findings.iter().map(|finding| finding.lost_share).sum();
    findings.extend(
        [run.imbalance(), run.communication(explained), run.file_access()].into_iter().flatten(),
    );
    findings.sort_by(|a, b| b.lost_share.total_cmp(&a.lost_share));
    findings
}

struct Run<'a> {
    job: &'a Snapshot,
    efficiency: Efficiency,
    /// Summed over ranks.
    counted_ns: f64,
    functions: Vec<FunctionTotal>,
    sites: Vec<SiteTotal<'a>>,
}

impl Run<'_> {
    fn tiny_messages(&self) -> Option<Finding> {
        let rows = || self.functions.iter().filter(|row| is_point_to_point(&row.name));
        let events = total(rows().map(|row| row.sizes.events())) as f64;
        let tiny = total(rows().map(|row| row.sizes.events_up_to(TINY_BYTES))) as f64;
        let sent = matrix::sum(matrix::pairs(self.job).map(|pair| pair.2));
        let per_rank = self.per_rank(sent.messages) * tiny / events;
        let flood = tiny >= 0.8 * events
            && per_rank >= 250.0
            && self.efficiency.mean_useful_ns as f64 / per_rank < FLOOD_WORK_NS;
        let lost_share = self.cost(is_point_to_point);
        if !flood || lost_share < HABIT_SHARE {
            return None;
        }
        let mut words = format!(
            "a flood of tiny messages: {} of {} messages hold {} or less, {} a second for each rank",
            percent(tiny / events),
            count(sent.messages as f64),
            text::bytes(TINY_BYTES as f64),
            count((per_rank / seconds(self.efficiency.elapsed_ns)).round()),
        );
        let senders = self.sites.iter().filter(|row| {
            is_point_to_point(row.function) && row.function.to_ascii_lowercase().contains("send")
        });
        if let Some(row) = senders.max_by_key(|row| row.calls) {
            words += &format!(". The busiest sender is {}", call_at(row));
        }
        let advice = "Each pays the full latency: pack them into fewer, larger messages.";
        Some(Finding { kind: Kind::TinyMessages, lost_share, text: sentence(words), advice })
    }

    fn barriers(&self) -> Option<Finding> {
        let row = self.functions.iter().find(|row| &*row.name == "MPI_Barrier")?;
        let (lost_share, words) = self.frequent(row, 20.0, HABIT_SHARE)?;
        let advice = if waits_for_arrivals(row) {
            ARRIVAL_ADVICE
        } else {
            "Messages and other collectives need no barrier to be correct: remove those that guard \
             no file, shared memory or timer."
        };
        let text = sentence(format!("many barriers: {words}"));
        Some(Finding { kind: Kind::Barriers, lost_share, text, advice })
    }

    fn small_collectives(&self) -> Option<Finding> {
        let row = self.functions.iter().find(|row| is_small_collective(row))?;
        let (lost_share, words) = self.frequent(row, 1000.0, BULK_SHARE)?;
        let advice = if waits_for_arrivals(row) {
            ARRIVAL_ADVICE
        } else {
            "Combine several values in one call, or overlap a non-blocking one with work."
        };
        let text = sentence(format!("many small collectives: {words}"));
        Some(Finding { kind: Kind::SmallCollectives, lost_share, text, advice })
    }

    /// The cost of a function that is called often enough and costs enough, and the words for it.
    fn frequent(
        &self,
        row: &FunctionTotal,
        least_calls: f64,
        least_share: f64,
    ) -> Option<(f64, String)> {
        let name = &*row.name;
        let lost_share = self.cost(|other| other == name);
        if row.calls.mean < least_calls || lost_share < least_share {
            return None;
        }
        let mut words = format!(
            "each rank calls {name} {} times, for {}",
            count(row.calls.mean.round()),
            duration(row.ns?.mean as u64),
        );
        if let Some(site) = self.sites.iter().find(|site| &**site.function == name) {
            words += &format!(". The costliest call is {}", call_at(site));
        }
        Some((lost_share, words))
    }

    /// The MPI time that no habit explains.
    fn communication(&self, explained_share: f64) -> Option<Finding> {
        let share = 1.0 - self.efficiency.communication;
        let lost_share = share - explained_share;
        if lost_share < BULK_SHARE || lost_share < explained_share {
            return None;
        }
        let mut words = format!("even the busiest rank is in MPI {} of the time", percent(share));
        if let Some(site) = self.sites.first() {
            words += &format!(". The costliest call is {}", call_at(site));
        }
        let advice = match self.functions.first() {
            Some(row) if row.name.starts_with("MPI_File_") => {
                "Access files less often, in larger pieces, and with collective calls."
            }
            Some(row) if waits_for_arrivals(row) => ARRIVAL_ADVICE,
            _ if self.lacks_cores() => {
                "The ranks got far less CPU time than they spent in MPI: check that each has a core \
                 of its own."
            }
            _ => "Overlap communication with work, or give each rank more work by using fewer.",
        };
        Some(Finding { kind: Kind::Communication, lost_share, text: sentence(words), advice })
    }

    /// MPI libraries spin while they wait, so a rank with a core uses all of it.
    fn lacks_cores(&self) -> bool {
        let usages = self.job.ranks().iter().map(|rank| rank.usage);
        let cpu_ns: Option<f64> =
            usages.map(|usage| usage.map(|u| u.user_ns as f64 + u.system_ns as f64)).sum();
        cpu_ns.is_some_and(|ns| ns < 0.6 * self.efficiency.mpi_share * self.counted_ns)
    }

    fn file_access(&self) -> Option<Finding> {
        let rows = functions::io_totals(self.job);
        let ns = total(rows.iter().filter_map(|row| row.ns));
        let lost_share = (ns as f64 / self.counted_ns).min(self.efficiency.parallel);
        let costliest = rows.first().filter(|_| lost_share >= BULK_SHARE)?;
        let text = sentence(format!(
            "input and output take {} for each rank, above all {} calls of {}",
            duration(self.per_rank(ns) as u64),
            count(costliest.calls as f64),
            text::safe(&costliest.name),
        ));
        let advice = "Access files less often and in larger pieces, or use a faster file system.";
        Some(Finding { kind: Kind::FileAccess, lost_share, text, advice })
    }

    /// The share of the allocation that some functions take, without what imbalance explains.
    fn cost(&self, is_meant: impl Fn(&str) -> bool) -> f64 {
        let rows = self.functions.iter().filter(|row| is_meant(&row.name));
        let ns = total(rows.filter_map(|row| Some(row.ns?.sum)));
        // The busiest rank waits for no slower one, so its time in them is their own cost.
        let busiest = busiest_first(self.job);
        let on_busiest = busiest.first().and_then(|&(number, split)| {
            let rows = self.job.rank(number)?.functions.iter().filter(|row| is_meant(&row.name));
            Some(total(rows.filter_map(|row| row.ns)).min(split.mpi_ns))
        });
        let elapsed_ns = self.efficiency.elapsed_ns as f64;
        (ns as f64 / self.counted_ns).min(on_busiest.unwrap_or(0) as f64 / elapsed_ns)
    }

    fn per_rank(&self, sum: u64) -> f64 {
        sum as f64 / self.job.ranks().len() as f64
    }
}

fn call_at(site: &SiteTotal) -> String {
    match text::safe(site.function) {
        function if site.place == Place::default() => function.into_owned(),
        function => format!("{function} at {}", site.place),
    }
}

fn is_small_collective(row: &FunctionTotal) -> bool {
    ["MPI_Allreduce", "MPI_Reduce", "MPI_Bcast", "MPI_Allgather"].contains(&&*row.name)
        && row.sizes.percentile(0.9).is_some_and(|bytes| bytes <= TINY_BYTES)
}

/// If another rank is the last each time, the totals of all are even and hide the imbalance.
fn waits_for_arrivals(row: &FunctionTotal) -> bool {
    (&*row.name == "MPI_Barrier" || is_small_collective(row))
        && row.ns.is_some_and(|ns| ns.min as f64 > LATENCY_LIMIT_NS * row.calls.mean)
}

/// With the calls that start and complete messages.
fn is_point_to_point(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["send", "recv", "probe", "mpi_wait", "mpi_test", "mpi_start"]
        .iter()
        .any(|part| name.contains(part))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{self, MS, Sample};

    fn kinds(size: u32, shape: impl Fn(u32, Sample) -> Sample) -> Vec<Kind> {
        of(&sample::job(size, shape)).iter().map(|finding| finding.kind).collect()
    }

    #[test]
    fn waits_for_a_slow_rank_are_not_blamed_on_the_barrier() {
        let job = sample::job(8, |rank, sample| {
            sample.calls("MPI_Barrier", 7, 1000, if rank == 5 { 10 * MS } else { 5000 * MS }, 0)
        });
        let [finding] = &of(&job)[..] else { panic!("one finding") };
        assert_eq!(
            finding.text,
            "Load imbalance: rank 5 (n02) is slow, working 9.99 s outside MPI, against a mean of \
             5.62 s. The others wait in MPI_Barrier at halo.c:7 (exchange)."
        );
    }

    #[test]
    fn workers_are_not_slow_because_their_master_is_idle() {
        let job = sample::job(4, |rank, sample| {
            sample.calls("MPI_Recv", 7, 10, if rank == 0 { 9000 * MS } else { 0 }, 8)
        });
        assert_eq!(
            of(&job)[0].text,
            "Load imbalance: rank 0 (n01) has less work, 1.00 s outside MPI, against up to 10.0 s \
             for the others. It waits in MPI_Recv at halo.c:7 (exchange)."
        );
    }

    #[test]
    fn ranks_that_end_early_are_not_said_to_wait_in_a_short_call() {
        let job = sample::job(4, |rank, sample| {
            let sample = if rank == 2 { sample } else { sample.elapsed(1000 * MS) };
            sample.calls("MPI_Bcast", 7, 1, u64::from(rank) * MS, 8)
        });
        assert!(of(&job)[0].text.ends_with("against a mean of 3.25 s."));
    }

    #[test]
    fn collectives_that_outlast_any_latency_are_blamed_on_late_ranks() {
        let advice = |name, calls| {
            of(&sample::job(4, |_, sample| sample.calls(name, 1, calls, 7000 * MS, 8)))[0].advice
        };
        for name in ["MPI_Barrier", "MPI_Allreduce"] {
            assert_eq!([advice(name, 10), advice(name, 2000)], [ARRIVAL_ADVICE; 2]);
            assert_ne!(advice(name, 1_000_000), ARRIVAL_ADVICE);
        }
    }

    #[test]
    fn a_slow_host_is_suspected() {
        let job = sample::job(16, |rank, sample| {
            sample.calls("MPI_Recv", 7, 10, if rank / 4 == 2 { 0 } else { 5000 * MS }, 8)
        });
        assert!(of(&job)[0].advice.contains("check the hosts"));
    }

    #[test]
    fn each_habit_is_named_alone() {
        let exchange = |bytes: u64| {
            kinds(2, move |rank, sample| {
                let sample = sample.sent(1 - rank, 1_000_000, 1_000_000 * bytes);
                sample.calls("MPI_Sendrecv", 1, 1_000_000, 6000 * MS, bytes)
            })
        };
        assert_eq!(exchange(8), [Kind::TinyMessages]);
        assert_eq!(exchange(65536), [Kind::Communication]);
        let collective = |name| kinds(2, |_, sample| sample.calls(name, 1, 5000, 4000 * MS, 8));
        assert_eq!(collective("MPI_Barrier"), [Kind::Barriers]);
        assert_eq!(collective("MPI_Allreduce"), [Kind::SmallCollectives]);
    }

    #[test]
    fn ranks_that_share_cores_are_told_so() {
        let advice = |cpu_ms| {
            let job = sample::job(2, |_, sample| {
                sample
                    .calls("MPI_Send", 1, 10, 8000 * MS, 4096)
                    .with(|rank| rank.usage.as_mut().unwrap().user_ns = cpu_ms * MS)
            });
            of(&job)[0].advice
        };
        assert!(advice(2000).contains("core") && advice(9900).contains("Overlap"));
    }

    #[test]
    fn a_hang_is_not_blamed_on_communication() {
        let waiting = |ranks: u32| {
            kinds(2, move |rank, sample| {
                let sample = sample.calls("MPI_Recv", 1, 1, 9000 * MS, 8);
                if rank < ranks {
                    sample.inside("MPI_Recv", 1, [sample::receive(1 - rank)])
                } else {
                    sample
                }
            })
        };
        assert_eq!([waiting(1), waiting(2)], [vec![Kind::Communication], vec![]]);
    }

    #[test]
    fn a_healthy_job_gets_no_advice() {
        let found = kinds(4, |rank, sample| {
            sample
                .sent((rank + 1) % 4, 5000, 40_000)
                .calls("MPI_Sendrecv", 1, 5000, (300 + 100 * u64::from(rank)) * MS, 8)
                .calls("MPI_Barrier", 2, 100, 200 * MS, 0)
        });
        assert_eq!(found, []);
    }
}
