//! The frames of saved results, from any number of recordings, in order of time.

use anyhow::Result;
use spc_layout::snapshot::Snapshot;

use super::group;
use crate::store::Recording;

/// There is at least one frame.
pub struct History {
    recordings: Vec<Recording>,
    /// Time, recording and frame.
    timeline: Vec<(u64, usize, usize)>,
    last_state: Vec<Snapshot>,
    /// The last state has readings from outside the recordings, and is a frame of its own.
    has_epilogue: bool,
}

impl History {
    pub(super) fn new(
        recordings: Vec<Recording>,
        last_state: Vec<Snapshot>,
        has_more: bool,
    ) -> Self {
        let mut timeline = Vec::new();
        for (number, recording) in recordings.iter().enumerate() {
            // A wall clock that was set back must not reorder the frames.
            let mut time_unix_ns = 0;
            for frame in 0..recording.len() {
                time_unix_ns = recording.time_unix_ns(frame).max(time_unix_ns);
                timeline.push((time_unix_ns, number, frame));
            }
        }
        timeline.sort_unstable();
        let has_epilogue = has_more || timeline.is_empty();
        Self { recordings, timeline, last_state, has_epilogue }
    }

    pub fn len(&self) -> usize {
        self.timeline.len() + usize::from(self.has_epilogue)
    }

    pub fn time_unix_ns(&self, index: usize) -> u64 {
        self.timeline.get(index).map(|moment| moment.0).unwrap_or_else(|| {
            let taken = self.last_state.iter().map(Snapshot::taken_unix_ns);
            taken.chain(self.timeline.last().map(|moment| moment.0)).max().unwrap_or(0)
        })
    }

    /// What each recording had last seen at that moment.
    pub fn frame(&mut self, index: usize) -> Result<Vec<Snapshot>> {
        let Some(past) = self.timeline.get(..=index) else { return Ok(self.last_state.clone()) };
        let mut ranks = Vec::new();
        for (number, recording) in self.recordings.iter_mut().enumerate() {
            if let Some(&(.., frame)) = past.iter().rfind(|moment| moment.1 == number) {
                ranks.extend(recording.frame(frame)?);
            }
        }
        Ok(group(ranks))
    }

    /// The last reading of every rank, also of jobs that were gone before the last frame.
    pub(super) fn last_state(&self) -> &[Snapshot] {
        &self.last_state
    }
}
