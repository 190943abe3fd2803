//! A few metrics of each rank over time, from evenly spaced frames of a history.

use anyhow::Result;
use serde_json::{Value, json};
use spc_layout::snapshot::Snapshot;

use crate::model::interval::Interval;
use crate::model::metric::Metric;
use crate::model::seconds;
use crate::source::History;

/// Each with the name of the script's function that puts its values in words.
const METRICS: [(Metric, &str); 3] =
    [(Metric::MpiShare, "percent"), (Metric::BytesSent, "byteRate"), (Metric::Memory, "bytes")];
/// Large jobs get fewer steps, which bounds the size of the page and the frames to decode.
const MOST_CELLS: usize = 160_000;
const FEWEST_STEPS: usize = 16;
const MOST_STEPS: usize = 200;
/// A cell is two digits in base 36: thousandths of the metric's top.
const LEVELS: f32 = 1000.0;

#[derive(Default)]
pub struct Timeline {
    /// The start of the first step and the end of each, in seconds since the job started.
    edges: Vec<f64>,
    /// For each metric, step by step, a value or NaN for each rank of the job.
    values: [Vec<f32>; METRICS.len()],
}

impl Timeline {
    pub fn of(job: &Snapshot, history: Option<&mut History>) -> Result<Self> {
        let mut timeline = Self::default();
        let Some(history) = history else { return Ok(timeline) };
        let identity = job.identity();
        let life = identity.started_unix_ns..job.taken_unix_ns();
        let frames =
            (0..history.len()).filter(|&index| life.contains(&history.time_unix_ns(index)));
        let frames: Vec<_> = frames.collect();
        let most_steps = (MOST_CELLS / job.ranks().len()).clamp(FEWEST_STEPS, MOST_STEPS);
        let mut earlier = None;
        for &index in frames.iter().step_by(frames.len().div_ceil(most_steps - 1).max(1)) {
            let mut jobs = history.frame(index)?.into_iter();
            if let Some(seen) = jobs.find(|seen| seen.identity().job_key == identity.job_key) {
                timeline.push(job, earlier.as_ref(), &seen);
                earlier = Some(seen);
            }
        }
        timeline.push(job, earlier.as_ref(), job);
        Ok(timeline)
    }

    /// Adds the step that ends with `seen`, a reading of `job`.
    pub(super) fn push(&mut self, job: &Snapshot, earlier: Option<&Snapshot>, seen: &Snapshot) {
        let age = |it: &Snapshot| {
            seconds(it.taken_unix_ns().saturating_sub(job.identity().started_unix_ns))
        };
        let interval = match earlier {
            Some(earlier) => Interval::between(earlier, seen),
            // The first reading covers all since the start, which must not dwarf a late recording.
            None if age(seen) <= age(job) / 2.0 => {
                self.edges.push(0.0);
                Some(Interval { change: seen.clone(), seconds: age(seen) })
            }
            None => return self.edges.push(age(seen)),
        };
        let Some(interval) = interval else { return };
        self.edges.push(age(seen));
        for ((metric, _), values) in METRICS.iter().zip(&mut self.values) {
            values.extend(job.ranks().iter().map(|rank| {
                let change = interval.change.rank(rank.identity.rank);
                let value = change.and_then(|change| metric.of(change, Some(interval.seconds)));
                value.map_or(f32::NAN, |value| value as f32)
            }));
        }
    }

    /// `null` with fewer than two steps, which show nothing that the totals do not.
    pub(super) fn json(&self) -> Value {
        let metrics = METRICS.iter().zip(&self.values).filter_map(|((metric, unit), values)| {
            let top = values.iter().copied().reduce(f32::max).filter(|&top| top > 0.0)?;
            let cells: String = values.iter().flat_map(|value| digits(value / top)).collect();
            Some(json!({"name": metric.name(), "unit": unit, "top": top, "cells": cells}))
        });
        let metrics: Vec<_> = metrics.collect();
        if self.edges.len() < 3 || metrics.is_empty() {
            return Value::Null;
        }
        json!({"edges": self.edges, "metrics": metrics})
    }
}

fn digits(share: f32) -> [char; 2] {
    let level = (share * LEVELS).round() as u32;
    let digit = |digit| char::from_digit(digit, 36).filter(|_| !share.is_nan()).unwrap_or('_');
    [level / 36, level % 36].map(digit)
}
