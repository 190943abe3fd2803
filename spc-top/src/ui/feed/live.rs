//! Readings of running jobs, at the refresh interval.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spc_layout::snapshot::{Rank, Snapshot, State};

use super::{Reader, Request};
use crate::model::diagnosis::Verdict;
use crate::model::efficiency::Efficiency;
use crate::model::interval::Interval;
use crate::model::trend::Trend;
use crate::source::Source;
use crate::ui::reading::{self, Job, Reading};

/// Rates need two readings, so the second of a job comes early.
const SECOND_LOOK: Duration = Duration::from_millis(250);
/// What "the last seconds" of efficiency span.
const RECENT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Live {
    reading: Reading,
    read_at: Option<Instant>,
    /// The times of all ranks, at most once a second, back to `RECENT` ago.
    marks: VecDeque<(Instant, Vec<Snapshot>)>,
    is_first_look: bool,
}

impl Reader for Live {
    fn step(&mut self, source: &mut Source, request: &Request) -> (Option<Reading>, Duration) {
        if request.hotspots {
            source.sample();
        }
        let due = self.wait(request).is_zero();
        if due {
            let now = Instant::now();
            self.read_at = Some(now);
            self.reading.error = source
                .jobs()
                .map(|jobs| self.add(jobs, request.details, now))
                .err()
                .map(|error| format!("{error:#}"));
            self.reading.nodes = source.nodes();
        }
        let switched = self.reading.show(request.job.as_deref());
        if switched {
            self.reading.trend = Trend::default();
        }
        let interval = self.reading.shown.as_ref().and_then(|job| job.interval.as_ref());
        if let Some(interval) = interval.filter(|_| switched || due && self.reading.error.is_none())
        {
            self.reading.trend.push(interval);
        }
        if due {
            self.is_first_look = switched && interval.is_none();
        }
        ((due || switched).then(|| self.reading.clone()), self.wait(request))
    }
}

impl Live {
    fn wait(&self, request: &Request) -> Duration {
        let period = match self.is_first_look {
            true => request.interval.min(SECOND_LOOK),
            false => request.interval,
        };
        match self.read_at {
            None => Duration::ZERO,
            Some(_) if request.paused => Duration::MAX,
            Some(read_at) => period.saturating_sub(read_at.elapsed()),
        }
    }

    fn add(&mut self, jobs: Vec<Snapshot>, details: bool, now: Instant) {
        let earlier = self.reading.totals();
        let times = Snapshot::group(jobs.iter().flat_map(Snapshot::ranks).map(|it| times_of(it)));
        while self.marks.get(1).is_some_and(|(at, _)| now - *at >= RECENT) {
            self.marks.pop_front();
        }
        let jobs = jobs.into_iter().map(|totals| {
            let mut job = Job::new(totals, &earlier, details);
            if job.interval.is_some() {
                job.recent_efficiency = self.recent_efficiency(&job.totals, &times);
            }
            if let Some(before) = self.reading.jobs.iter().find(|before| before.id == job.id)
                && verdict_stands(before, &job)
            {
                job.diagnosis = before.diagnosis.clone();
            }
            Arc::new(job)
        });
        self.reading.jobs = jobs.collect();
        if self.marks.back().is_none_or(|(at, _)| now - *at > Duration::from_millis(900)) {
            self.marks.push_back((now, times));
        }
    }

    fn recent_efficiency(&self, job: &Snapshot, times: &[Snapshot]) -> Option<Efficiency> {
        let oldest = self.marks.iter().find_map(|(_, jobs)| reading::find(jobs, job))?;
        reading::efficiency_during(&Interval::between(oldest, reading::find(times, job)?)?)
    }
}

/// A reading with nothing new must not undo what two different ones showed: a deadlock across a
/// node that reports late, or who died first.
fn verdict_stands(before: &Job, now: &Job) -> bool {
    let (old, new) = (before.totals.ranks(), now.totals.ranks());
    let mut pairs = old.iter().zip(new);
    match (before.diagnosis.verdict, now.diagnosis.verdict) {
        (Verdict::Deadlock, Verdict::Waiting) => pairs.any(|(old, new)| {
            new.state == State::Running && old.taken_unix_ns == new.taken_unix_ns
        }),
        (Verdict::Dead, Verdict::Dead) => !before.totals.is_running() && old.len() == new.len(),
        _ => false,
    }
}

/// All that efficiency needs of a rank, without the weight of its tables.
fn times_of(rank: &Rank) -> Arc<Rank> {
    let Rank { state, taken_unix_ns, elapsed_ns, mpi_ns, paused_ns, finalize_ns, .. } = *rank;
    let identity = rank.identity.clone();
    Arc::new(Rank {
        identity,
        state,
        taken_unix_ns,
        elapsed_ns,
        mpi_ns,
        paused_ns,
        finalize_ns,
        ..Rank::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{SECOND_NS, sample};

    #[test]
    fn recent_efficiency_forgets_all_but_the_last_five_seconds() {
        let (mut live, start) = (Live::default(), Instant::now());
        for second in 1..=20u64 {
            // In MPI all the time until second 17, and never after.
            let job = sample::job(2, |_, rank| {
                let mpi_ns = second.min(17) * SECOND_NS;
                rank.elapsed(second * SECOND_NS).calls("MPI_Recv", 1, 1, mpi_ns, 0)
            });
            live.add(vec![job], false, start + Duration::from_secs(second));
        }
        let recent = live.reading.jobs[0].recent_efficiency.as_ref().unwrap();
        assert_eq!((recent.elapsed_ns, recent.parallel), (5 * SECOND_NS, 0.6));
        assert_eq!(live.marks.len(), 6);
    }
}
