//! Frames of a recording on request and, between requests, the trend of the whole recording.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use spc_layout::snapshot::Snapshot;

use super::{Reader, Request};
use crate::model::interval::Interval;
use crate::model::trend::{MOST_STEPS, Trend};
use crate::source::Source;
use crate::ui::reading::{self, Job, Reading};

/// How long the survey may keep a request waiting.
const SLICE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Replay {
    reading: Reading,
    frame: Option<usize>,
    /// The frames that the trend still lacks, the next one last.
    unsurveyed: Vec<usize>,
    surveyed: Option<Snapshot>,
}

impl Reader for Replay {
    fn step(&mut self, source: &mut Source, request: &Request) -> (Option<Reading>, Duration) {
        self.reading.is_replay = true;
        let moved = self.frame != Some(request.frame);
        let loaded = if moved { self.load(source, request.frame) } else { Ok(()) };
        let switched = self.reading.show(request.job.as_deref());
        if switched {
            (self.reading.trend, self.surveyed) = (Trend::default(), None);
            self.unsurveyed =
                spaced(source.history().map_or(1, |history| history.len())).rev().collect();
        }
        let surveying = !self.unsurveyed.is_empty();
        let result = loaded.and_then(|()| if switched { Ok(()) } else { self.survey(source) });
        if moved || result.is_err() {
            self.reading.error = result.err().map(|error| format!("{error:#}"));
        }
        let wait = if self.unsurveyed.is_empty() { Duration::MAX } else { Duration::ZERO };
        ((moved || switched || surveying).then(|| self.reading.clone()), wait)
    }
}

impl Replay {
    fn load(&mut self, source: &mut Source, frame: usize) -> Result<()> {
        let shown = self.frame.replace(frame).filter(|_| self.reading.error.is_none());
        let earlier = match frame.checked_sub(1) {
            None => Vec::new(),
            before if before == shown => self.reading.totals(),
            Some(before) => source.jobs_at(before)?,
        };
        let jobs = source.jobs_at(frame)?.into_iter();
        self.reading.jobs = jobs.map(|job| Arc::new(Job::new(job, &earlier, true))).collect();
        Ok(())
    }

    fn survey(&mut self, source: &mut Source) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < SLICE
            && let Some(frame) = self.unsurveyed.pop()
            && let Some(shown) = &self.reading.shown
        {
            let Some(job) = reading::find(&source.jobs_at(frame)?, &shown.totals).cloned() else {
                continue;
            };
            if let Some(interval) = self.surveyed.take().and_then(|it| Interval::between(&it, &job))
            {
                self.reading.trend.push(&interval);
            }
            self.surveyed = Some(job);
        }
        Ok(())
    }
}

/// As many evenly spaced frames as a trend has room for, with the first and the last.
fn spaced(frames: usize) -> impl DoubleEndedIterator<Item = usize> {
    let steps = (frames - 1).min(MOST_STEPS);
    (0..=steps).map(move |step| step * (frames - 1) / steps.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_survey_spans_any_recording() {
        assert_eq!(spaced(1).collect::<Vec<_>>(), [0]);
        assert_eq!(spaced(3).collect::<Vec<_>>(), [0, 1, 2]);
        let long: Vec<_> = spaced(100_000).collect();
        assert_eq!((long.len(), long[0], long[MOST_STEPS]), (MOST_STEPS + 1, 0, 99_999));
    }
}
