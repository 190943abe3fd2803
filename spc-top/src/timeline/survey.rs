//! What has to be known of all ranks before the first event is written.

use std::collections::BTreeMap;

use anyhow::Result;
use spc_layout::snapshot::Communicator;
use spc_layout::trace::{Collective, Event, RegionKind, TraceFile};

use super::arrows::{Ends, Imbalances};
use super::clocks::Clocks;
use super::{Job, Reader};

/// More would not place a node any better.
const MAX_MEETINGS: usize = 1 << 18;

pub struct Survey {
    pub(super) clocks: Clocks,
    pub(super) imbalances: Imbalances,
    /// By id, the world ranks that used each communicator, with their ranks in it where known.
    pub(super) communicators: BTreeMap<u64, BTreeMap<u32, Option<u32>>>,
    /// For each of the job's files, whether its sections need a lane of their own: they need not
    /// nest with instrumented functions.
    pub(super) has_section_lane: Vec<bool>,
    pub(super) end_ns: u64,
    pub events: u64,
    /// What the user should know of the timeline.
    pub notes: Vec<String>,
}

impl Survey {
    pub fn take(job: &Job, reader: &Reader) -> Result<Self> {
        let mut survey = Self {
            clocks: Clocks::new(&job.files),
            imbalances: Imbalances::default(),
            communicators: BTreeMap::new(),
            has_section_lane: Vec::new(),
            end_ns: 0,
            events: 0,
            notes: Vec::new(),
        };
        let (mut last_cycles, mut first_node) = (Vec::new(), BTreeMap::new());
        for file in &job.files {
            let host = &file.origin.host;
            let (last, meetings) = survey.add(file, reader)?;
            last_cycles.push(last);
            for (sequence, span_ns) in meetings {
                if *host == job.files[0].origin.host {
                    first_node.entry(sequence).or_insert(span_ns);
                } else if let Some(&first_ns) = first_node.get(&sequence) {
                    survey.clocks.overlap(host, span_ns, first_ns);
                }
            }
        }
        survey.notes.extend(survey.clocks.align());
        if !survey.imbalances.is_empty() {
            let cause = "patterns or a pause left out one end of some messages";
            survey.notes.push(format!("{cause}, so those like them have no arrows"));
        }
        let ends = job.files.iter().zip(last_cycles);
        survey.end_ns =
            ends.map(|(file, last)| survey.clocks.axis(file).ns(last)).max().unwrap_or(0);
        Ok(survey)
    }

    /// Returns the file's last time, and the span of each collective in which all ranks met.
    fn add(&mut self, file: &TraceFile, reader: &Reader) -> Result<(u64, Meetings)> {
        let (rank, axis) = (file.origin.rank, self.clocks.axis(file));
        let (mut ends, mut kinds) = (Ends::new(&file.origin), [false; RegionKind::ALL.len()]);
        let (mut last, mut meetings) = (0, Vec::new());
        let mut collective: Option<(Collective, u64)> = None;
        reader.each(file, |cycles, event, regions| {
            (last, self.events) = (cycles, self.events + 1);
            if (ends.is_doubtful() || matches!(event, Event::Pause(_)))
                && let Some(end) = ends.of(event)
            {
                self.imbalances.add(end);
            }
            match event {
                Event::Enter(region) => kinds[regions[region as usize].kind as usize] = true,
                Event::Send(message) | Event::Receive(message) => {
                    let members = self.communicators.entry(message.communicator).or_default();
                    members.entry(rank).or_default();
                    if message.peer != u32::MAX {
                        members.entry(message.peer).or_default();
                    }
                }
                Event::Collective(call) => {
                    let members = self.communicators.entry(call.communicator).or_default();
                    members.insert(rank, Some(call.rank));
                    collective = Some((call, cycles));
                }
                Event::Leave(region) => {
                    if let Some((call, entered)) = collective.take()
                        && meetings.len() < MAX_MEETINGS
                        && is_meeting(&call, &regions[region as usize].name)
                    {
                        meetings.push((call.sequence, [axis.ns(entered), axis.ns(cycles)]));
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        let has = |kind: RegionKind| kinds[kind as usize];
        self.has_section_lane.push(has(RegionKind::Section) && has(RegionKind::Function));
        Ok((last, meetings))
    }
}

/// Sequence numbers, each with a start and an end in nanoseconds.
type Meetings = Vec<(u64, [u64; 2])>;

fn is_meeting(call: &Collective, function: &str) -> bool {
    call.communicator == Communicator::WORLD
        && (function == "MPI_Barrier" || function == "MPI_Allreduce" && call.bytes_sent > 0)
}
