//! Efficiency over the last seconds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spc_layout::snapshot::{Identity, Rank, Snapshot, State};

use crate::model::efficiency::{Efficiency, Split};
use crate::model::interval::Interval;
use crate::ui::reading;

const SPAN: Duration = Duration::from_secs(5);
const BETWEEN_MARKS: Duration = Duration::from_millis(900);

#[derive(Default)]
pub struct Recent {
    /// The times of each job's ranks, back to `SPAN` ago.
    marks: VecDeque<(Instant, Vec<Vec<Times>>)>,
}

impl Recent {
    pub fn add(&mut self, jobs: &[Snapshot], now: Instant) {
        while self.marks.get(1).is_some_and(|(at, _)| now - *at >= SPAN) {
            self.marks.pop_front();
        }
        if self.marks.back().is_none_or(|(at, _)| now - *at > BETWEEN_MARKS) {
            self.marks.push_back((now, jobs.iter().map(times_of).collect()));
        }
    }

    pub fn efficiency(&self, job: &Snapshot) -> Option<Efficiency> {
        // Marks have no threads, and so would not show this.
        if job.ranks().iter().filter_map(|rank| Split::of(rank)).any(|split| split.may_overlap) {
            return None;
        }
        let mut marked = self.marks.iter().flat_map(|(_, jobs)| jobs);
        let oldest = marked.find(|ranks| ranks[0].identity.job() == job.identity().job())?;
        reading::efficiency_during(&Interval::between(&job_of(oldest)?, &job_of(&times_of(job))?)?)
    }
}

/// All that efficiency needs of a rank, at a sixth of the size of even an empty one.
struct Times {
    identity: Arc<Identity>,
    state: State,
    taken_unix_ns: u64,
    elapsed_ns: Option<u64>,
    mpi_ns: Option<u64>,
    paused_ns: u64,
    finalize_ns: Option<u64>,
}

fn times_of(job: &Snapshot) -> Vec<Times> {
    let times = job.ranks().iter().map(|rank| {
        let Rank { state, taken_unix_ns, elapsed_ns, mpi_ns, paused_ns, finalize_ns, .. } = **rank;
        let identity = rank.identity.clone();
        Times { identity, state, taken_unix_ns, elapsed_ns, mpi_ns, paused_ns, finalize_ns }
    });
    times.collect()
}

fn job_of(times: &[Times]) -> Option<Snapshot> {
    let empty = Rank::default();
    let ranks = times.iter().map(|times| {
        let Times { state, taken_unix_ns, elapsed_ns, mpi_ns, paused_ns, finalize_ns, .. } = *times;
        Arc::new(Rank {
            identity: times.identity.clone(),
            state,
            taken_unix_ns,
            elapsed_ns,
            mpi_ns,
            paused_ns,
            finalize_ns,
            ..empty.clone()
        })
    });
    Snapshot::group(ranks).pop()
}

#[cfg(test)]
mod tests {
    use spc_layout::snapshot::ThreadLevel;

    use super::*;
    use crate::model::{SECOND_NS, sample};

    /// In MPI all the time until second 17, and never after.
    fn at(second: u64) -> Snapshot {
        sample::job(2, |_, rank| {
            rank.elapsed(second * SECOND_NS).calls("MPI_Recv", 1, 1, second.min(17) * SECOND_NS, 0)
        })
    }

    fn up_to(last: u64) -> Recent {
        let (mut recent, start) = (Recent::default(), Instant::now());
        (1..=last)
            .for_each(|second| recent.add(&[at(second)], start + Duration::from_secs(second)));
        recent
    }

    #[test]
    fn all_but_the_last_five_seconds_are_forgotten() {
        let recent = up_to(20);
        let efficiency = recent.efficiency(&at(20)).unwrap();
        assert_eq!((efficiency.elapsed_ns, efficiency.parallel), (5 * SECOND_NS, 0.6));
        assert_eq!(recent.marks.len(), 6);
    }

    #[test]
    fn threads_that_may_have_overlapped_give_none() {
        let mut rank = Rank { peak_threads: 2, threads: vec![], ..at(20).rank(0).unwrap().clone() };
        Arc::make_mut(&mut rank.identity).thread_level = Some(ThreadLevel::Multiple);
        assert_eq!(up_to(20).efficiency(&Snapshot::group([Arc::new(rank)])[0]), None);
    }
}
