//! Turns a thread's events into slices that nest, whatever the program did.

use anyhow::{Result, ensure};
use foldhash::HashMap;
use spc_layout::trace::{Event, Region, RegionKind, State, TraceFile};

use super::{Job, Reader, Survey};
use crate::symbols::demangle;

const MAX_DEPTH: usize = 1 << 20;

/// Where a thread's slices go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Main,
    Sections,
}

/// The regions of all threads, with names for people.
#[derive(Default)]
pub struct Regions {
    pub list: Vec<Region>,
    indices: HashMap<Region, u32>,
}

impl Regions {
    fn index(&mut self, region: &Region) -> u32 {
        *self.indices.entry(region.clone()).or_insert_with(|| {
            let name = match region.kind {
                // A name with an offset is a file's.
                RegionKind::Function if !region.name.contains("+0x") => {
                    demangle(&region.name, true)
                }
                _ => region.name.clone(),
            };
            self.list.push(Region { kind: region.kind, name });
            self.list.len() as u32 - 1
        })
    }
}

/// A format's writer for one thread. Times never go back.
pub trait Sink {
    fn begin(&mut self, lane: Lane, ns: u64, index: u32, region: &Region) -> Result<()>;
    fn end(&mut self, lane: Lane, ns: u64, index: u32) -> Result<()>;
    /// Any event but an enter or a leave.
    fn event(&mut self, ns: u64, event: Event) -> Result<()>;
    /// The thread went on, but its events are lost.
    fn cut(&mut self, ns: u64, cause: &str) -> Result<()>;
    /// The rank was killed in this slice, or is still in it.
    fn unfinished(&mut self, lane: Lane, index: u32) -> Result<()>;
}

struct Walk<'a, S> {
    sink: &'a mut S,
    regions: &'a mut Regions,
    /// For each lane, innermost last.
    open: [Vec<u32>; 2],
    /// How often each region is open.
    depths: Vec<u32>,
    has_section_lane: bool,
}

/// Walks the job's file with this index.
pub fn walk(
    (job, survey, reader): (&Job, &Survey, &Reader),
    index: usize,
    regions: &mut Regions,
    sink: &mut impl Sink,
) -> Result<()> {
    let (file, has_section_lane) = (&job.files[index], survey.has_section_lane[index]);
    let mut walk = Walk { sink, regions, open: [vec![], vec![]], depths: vec![], has_section_lane };
    let (axis, mut indices, mut ns) = (survey.clocks.axis(file), Vec::new(), 0);
    let is_whole = reader.each(file, |cycles, event, defined| {
        if indices.len() < defined.len() {
            indices.extend(defined[indices.len()..].iter().map(|new| walk.regions.index(new)));
            walk.depths.resize(walk.regions.list.len(), 0);
        }
        let before_ns = std::mem::replace(&mut ns, axis.ns(cycles));
        match event {
            Event::Enter(region) => walk.enter(file, before_ns, ns, indices[region as usize]),
            Event::Leave(region) => walk.leave(ns, indices[region as usize]),
            Event::Pause(_) => walk.close_all(ns).and_then(|()| walk.sink.event(ns, event)),
            _ => walk.sink.event(ns, event),
        }
    })?;
    let cause = match file.state {
        _ if !is_whole => "the file is damaged",
        State::Capped => "SPC_TRACE_SIZE was reached",
        State::Failed => "the file could not be written",
        State::Open if !job.has_finalized(file.origin.rank) => return walk.leave_unfinished(),
        _ => return walk.close_all(ns),
    };
    walk.close_all(ns)?;
    walk.sink.cut(ns, cause)
}

impl<S: Sink> Walk<'_, S> {
    fn kind(&self, index: u32) -> RegionKind {
        self.regions.list[index as usize].kind
    }

    fn lane(&self, index: u32) -> Lane {
        let is_apart = self.has_section_lane && self.kind(index) == RegionKind::Section;
        if is_apart { Lane::Sections } else { Lane::Main }
    }

    fn push(&mut self, lane: Lane, ns: u64, index: u32) -> Result<()> {
        self.open[lane as usize].push(index);
        self.depths[index as usize] += 1;
        self.sink.begin(lane, ns, index, &self.regions.list[index as usize])
    }

    fn pop(&mut self, lane: Lane, ns: u64) -> Result<Option<u32>> {
        let Some(index) = self.open[lane as usize].pop() else { return Ok(None) };
        self.depths[index as usize] -= 1;
        self.sink.end(lane, ns, index).map(|()| Some(index))
    }

    fn enter(&mut self, file: &TraceFile, before_ns: u64, ns: u64, index: u32) -> Result<()> {
        let lane = self.lane(index);
        let open = &self.open[lane as usize];
        let path = file.path.display();
        ensure!(open.len() < MAX_DEPTH, "{path}: more than {MAX_DEPTH} regions are nested");
        // MPI calls don't nest, so an error handler has jumped out of the last one.
        let is_mpi = |index| self.kind(index) == RegionKind::Mpi;
        if is_mpi(index) && open.last().copied().is_some_and(is_mpi) {
            self.pop(lane, before_ns)?;
        }
        self.push(lane, ns, index)
    }

    /// What is open inside it ends too: a function was jumped out of, and a section goes on in a new
    /// slice.
    fn leave(&mut self, ns: u64, index: u32) -> Result<()> {
        if self.depths[index as usize] == 0 {
            return Ok(());
        }
        let (lane, mut sections) = (self.lane(index), Vec::new());
        while let Some(inner) = self.pop(lane, ns)?.filter(|&inner| inner != index) {
            sections.extend((self.kind(inner) == RegionKind::Section).then_some(inner));
        }
        sections.into_iter().rev().try_for_each(|section| self.push(lane, ns, section))
    }

    fn close_all(&mut self, ns: u64) -> Result<()> {
        for lane in [Lane::Main, Lane::Sections] {
            while self.pop(lane, ns)?.is_some() {}
        }
        Ok(())
    }

    fn leave_unfinished(self) -> Result<()> {
        for (lane, open) in [Lane::Main, Lane::Sections].into_iter().zip(self.open) {
            open.into_iter().rev().try_for_each(|index| self.sink.unfinished(lane, index))?;
        }
        Ok(())
    }
}
