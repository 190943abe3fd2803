//! Readings of running jobs, at the refresh interval.

use std::sync::Arc;
use std::time::{Duration, Instant};

use spc_layout::snapshot::{Snapshot, State};

use super::recent::Recent;
use super::{Reader, Request};
use crate::model::diagnosis::Verdict;
use crate::model::trend::Trend;
use crate::source::Source;
use crate::ui::reading::{Job, Reading};

/// Rates need two readings, so the second of a job comes early.
const SECOND_LOOK: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Live {
    reading: Reading,
    read_at: Option<Instant>,
    recent: Recent,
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
        self.recent.add(&jobs, now);
        let jobs = jobs.into_iter().map(|totals| {
            let mut job = Job::new(totals, &earlier, details);
            if job.interval.is_some() {
                job.recent_efficiency = self.recent.efficiency(&job.totals);
            }
            if let Some(before) = self.reading.jobs.iter().find(|before| before.id == job.id)
                && verdict_stands(before, &job)
            {
                job.diagnosis = before.diagnosis.clone();
            }
            Arc::new(job)
        });
        self.reading.jobs = jobs.collect();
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
