//! How much of the allocation does useful work, which is any work outside MPI.

use std::cmp::Reverse;

use spc_layout::snapshot::{ProcessKind, Rank, Snapshot, State, ThreadLevel};

/// How one rank spent the time in which it was counting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// Elapsed time without the pauses of `MPI_Pcontrol`.
    pub counted_ns: u64,
    /// At most `counted_ns`, also when several threads were in MPI at once.
    pub mpi_ns: u64,
    /// Several threads have spent time in MPI, and how much of it together is not known. So
    /// `mpi_ns` is an upper bound on the rank's time in MPI, and the useful time a lower one.
    pub may_overlap: bool,
}

pub const OVERLAP: &str = "A rank's threads may have been in MPI at the same time.";
/// The rank that counted for longest would pass for the slowest.
pub const UNEVEN_PAUSES: &str = "Ranks were paused for different times.";

impl Split {
    /// `None` if the rank measures no times.
    pub fn of(rank: &Rank) -> Option<Self> {
        let counted_ns = rank.elapsed_ns?.saturating_sub(rank.paused_ns);
        let mpi_ns = rank.mpi_ns?;
        let has_threads = rank.identity.thread_level.is_none_or(|it| it == ThreadLevel::Multiple)
            && (rank.peak_threads > 1 || rank.threads.len() > 1);
        // Threads that have ended are in the rank's time, but not in the list.
        let longest_ns = rank.threads.iter().map(|thread| thread.mpi_ns).max().unwrap_or(0);
        // Less than this is within the error of the clock.
        let may_overlap = has_threads && mpi_ns.saturating_sub(longest_ns) > counted_ns / 1000;
        Some(Self { counted_ns, mpi_ns: mpi_ns.min(counted_ns), may_overlap })
    }

    pub fn useful_ns(self) -> u64 {
        self.counted_ns - self.mpi_ns
    }

    pub fn known_useful_ns(self) -> Option<u64> {
        (!self.may_overlap).then(|| self.useful_ns())
    }

    /// Between 0 and 1, or `None` if no time was counted.
    pub fn mpi_share(self) -> Option<f64> {
        (self.counted_ns > 0).then(|| self.mpi_ns as f64 / self.counted_ns as f64)
    }
}

/// The shares lie between 0 and 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Efficiency {
    /// Mean over maximum useful time.
    pub load_balance: f64,
    /// Maximum useful time over elapsed time.
    pub communication: f64,
    /// Their product: mean useful time over elapsed time.
    pub parallel: f64,
    /// Of all ranks' counted time.
    pub mpi_share: f64,
    /// The longest counted time of any rank.
    pub elapsed_ns: u64,
    pub mean_useful_ns: u64,
    pub max_useful_ns: u64,
    /// The ranks that hold the others up, in ascending order: those whose useful time is nearer
    /// to the maximum than to the mean. Empty if the load is balanced.
    pub stragglers: Vec<u32>,
}

/// From this load balance up, no rank is called a straggler.
const BALANCED: f64 = 0.95;

impl Efficiency {
    /// Of the whole run, or of an interval's change.
    pub fn of(job: &Snapshot) -> Option<Self> {
        Self::measure(job).ok()
    }

    /// The error is a sentence that says why there is none.
    pub fn measure(job: &Snapshot) -> Result<Self, &'static str> {
        let splits = splits(job);
        let elapsed_ns = splits.iter().map(|(_, split)| split.counted_ns).max().unwrap_or(0);
        if elapsed_ns == 0 || job.identity().kind == ProcessKind::Plain {
            return Err("No time in MPI has been counted.");
        }
        let last_ns = super::elapsed_ns(job).unwrap_or(0);
        let mut dead = job.ranks().iter().filter(|rank| rank.state == State::Dead);
        if dead.any(|rank| rank.elapsed_ns < Some(last_ns - last_ns / 100)) {
            return Err("A dead rank's times end well before the others'.");
        }
        if splits.iter().any(|(_, split)| split.may_overlap) {
            return Err(OVERLAP);
        }
        let pauses = splits.iter().filter_map(|&(rank, _)| Some(job.rank(rank)?.paused_ns));
        if pauses.clone().max().unwrap_or(0) - pauses.min().unwrap_or(0) > elapsed_ns / 20 {
            return Err(UNEVEN_PAUSES);
        }
        let sum = |part: fn(Split) -> u64| -> f64 {
            splits.iter().map(|&(_, split)| part(split) as f64).sum()
        };
        let max_useful_ns = splits.iter().map(|(_, split)| split.useful_ns()).max().unwrap_or(0);
        let max = max_useful_ns as f64;
        let mean = (sum(Split::useful_ns) / splits.len() as f64).min(max);
        let load_balance = if max_useful_ns == 0 { 1.0 } else { mean / max };
        let communication = max / elapsed_ns as f64;
        // Where every rank is in MPI nearly all the time, the balance of the rest is noise.
        let unbalanced = load_balance < BALANCED && max - mean > 0.01 * elapsed_ns as f64;
        let stragglers = splits
            .iter()
            .filter(|(_, split)| unbalanced && split.useful_ns() as f64 > (mean + max) / 2.0);
        Ok(Self {
            load_balance,
            communication,
            parallel: load_balance * communication,
            mpi_share: sum(|split| split.mpi_ns) / sum(|split| split.counted_ns),
            elapsed_ns,
            mean_useful_ns: mean as u64,
            max_useful_ns,
            stragglers: stragglers.map(|&(rank, _)| rank).collect(),
        })
    }
}

/// Turns a rank's time, or the mean over ranks, into a share of the mean time that ranks counted.
/// Threads' times add up, so it is capped.
pub fn share_of_run(job: &Snapshot) -> impl Fn(f64) -> Option<f64> + use<> {
    let counted = job
        .ranks()
        .iter()
        .filter_map(|rank| Some(rank.elapsed_ns?.saturating_sub(rank.paused_ns) as f64));
    let mean_ns = counted.sum::<f64>() / job.ranks().len() as f64;
    move |ns| (mean_ns > 0.0).then(|| (ns / mean_ns).min(1.0))
}

/// The ranks with their splits, the one with the most useful time first.
pub fn busiest_first(job: &Snapshot) -> Vec<(u32, Split)> {
    let mut splits = splits(job);
    splits.sort_by_key(|(_, split)| Reverse(split.useful_ns()));
    splits
}

/// A rank that was paused throughout tells nothing. One that has ended is idle, and counts.
fn splits(job: &Snapshot) -> Vec<(u32, Split)> {
    let splits = job.ranks().iter().filter_map(|rank| {
        let split = Split::of(rank).filter(|split| split.counted_ns > 0 || rank.paused_ns == 0)?;
        Some((rank.identity.rank, split))
    });
    splits.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::sample::{self, MS};

    #[test]
    fn a_known_imbalance_reads_exactly_and_pauses_are_left_out() {
        let job = sample::job(4, |rank, sample| {
            let mpi_ms = if rank == 2 { 2000 } else { 6000 };
            let sample = sample.elapsed(15_000 * MS).calls("MPI_Barrier", 1, 1, mpi_ms * MS, 0);
            sample.with(|rank| rank.paused_ns = 5000 * MS)
        });
        let found = Efficiency::of(&job).unwrap();
        assert_eq!((found.load_balance, found.communication, found.parallel), (0.625, 0.8, 0.5));
        assert_eq!(found.stragglers, [2]);
    }

    #[test]
    fn a_rank_that_paused_less_is_no_straggler() {
        let job = |paused_ms: u64| {
            sample::job(4, |rank, sample| {
                sample.with(|it| it.paused_ns = if rank == 0 { 0 } else { paused_ms * MS })
            })
        };
        assert_eq!(Efficiency::measure(&job(5000)), Err(UNEVEN_PAUSES));
        assert_eq!(Efficiency::of(&job(100)).unwrap().stragglers, [0; 0]);
    }

    #[test]
    fn a_rank_that_died_well_before_the_others_leaves_it_unknown() {
        let job = |died_ms| {
            sample::job(2, |rank, sample| match rank {
                0 => sample.elapsed(2500 * MS),
                _ => sample.elapsed(died_ms * MS).with(|rank| rank.state = State::Dead),
            })
        };
        assert_eq!(Efficiency::of(&job(1500)), None);
        assert!(Efficiency::of(&job(2490)).is_some());
    }

    #[test]
    fn threads_that_may_have_been_in_mpi_together_leave_it_unknown() {
        let with = |level, peak_threads, others_ms: u64| {
            Efficiency::measure(&sample::job(1, |_, sample| {
                let sample = sample.calls("MPI_Recv", 1, 1, 2000 * MS, 8);
                sample.identity(|id| id.thread_level = Some(level)).with(|rank| {
                    (rank.peak_threads, rank.mpi_ns) =
                        (peak_threads, Some((2000 + others_ms) * MS));
                })
            }))
            .map(|found| found.parallel)
        };
        assert_eq!(with(ThreadLevel::Multiple, 2, 3000), Err(OVERLAP));
        assert_eq!(with(ThreadLevel::Multiple, 8, 0), Ok(0.8));
        assert_eq!(with(ThreadLevel::Multiple, 1, 3000), Ok(0.5));
        assert_eq!(with(ThreadLevel::Serialized, 2, 3000), Ok(0.5));
    }

    #[test]
    fn without_times_there_is_no_efficiency() {
        assert_eq!(Efficiency::of(&sample::job(2, |_, sample| sample.counts_only())), None);
    }

    proptest! {
        #![proptest_config(sample::seeded(200))]
        #[test]
        fn shares_never_pass_one(times in prop::collection::vec(any::<[u64; 3]>(), 1..6)) {
            let job = sample::job(times.len() as u32, |rank, sample| {
                let [elapsed, mpi, paused] = times[rank as usize];
                sample.elapsed(elapsed).with(|rank| (rank.mpi_ns, rank.paused_ns) = (Some(mpi / 2), paused / 4))
            });
            if let Some(found) = Efficiency::of(&job) {
                for share in [found.load_balance, found.communication, found.parallel, found.mpi_share] {
                    prop_assert!((0.0..=1.0).contains(&share));
                }
            }
        }
    }
}
