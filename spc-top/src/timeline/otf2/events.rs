//! The records of one thread.

use std::collections::BTreeMap;
use std::ptr::null_mut;

use anyhow::Result;
use foldhash::HashSet;
use spc_layout::snapshot::Communicator;
use spc_layout::trace::{Collective, Event, Message, Region, RegionKind};

use super::library::{Handle, Library, call};
use crate::timeline::Survey;
use crate::timeline::walk::{Lane, Sink};

const MEASUREMENT_ON: u8 = 1;
const MEASUREMENT_OFF: u8 = 2;

/// A function's `OTF2_CollectiveOp`.
pub fn operation(function: &str) -> Option<u8> {
    const IN_ORDER: &str = "Barrier Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv \
        Alltoall Alltoallv Alltoallw Allreduce Reduce Reduce_scatter Scan Exscan Reduce_scatter_block";
    let name = function.strip_prefix("MPI_")?;
    IN_ORDER.split(' ').position(|known| known == name).map(|code| code as u8)
}

/// By id: the reference, and the world rank of each rank in it.
pub struct Communicators(BTreeMap<u64, (u32, BTreeMap<u32, u32>)>);

impl Communicators {
    pub fn new(survey: &Survey) -> Self {
        let each = survey.communicators.iter().zip(0..).map(|((&id, members), reference)| {
            let ranks = members.iter().filter_map(|(&world, &local)| Some((local?, world)));
            (id, (reference, ranks.collect()))
        });
        Self(each.collect())
    }

    /// `None` for what a running rank has written since the survey.
    fn reference(&self, id: u64) -> Option<u32> {
        Some(self.0.get(&id)?.0)
    }

    fn root(&self, call: &Collective) -> u32 {
        match self.0.get(&call.communicator) {
            _ if call.communicator == Communicator::WORLD => call.root,
            Some((_, ranks)) => ranks.get(&call.root).copied().unwrap_or(u32::MAX),
            None => u32::MAX,
        }
    }
}

pub struct Thread<'a> {
    library: &'a Library,
    /// By lane.
    writers: &'a [Handle],
    communicators: &'a Communicators,
    /// The rank's receives in flight.
    posted: &'a mut HashSet<u64>,
    end_ns: u64,
    /// By region.
    operations: Vec<Option<Option<u8>>>,
    /// The operation of the last call that began, and its record once that has come.
    operation: Option<u8>,
    collective: Option<(u8, u32, Collective)>,
    is_paused: bool,
}

impl<'a> Thread<'a> {
    pub fn new(
        library: &'a Library,
        writers: &'a [Handle],
        communicators: &'a Communicators,
        posted: &'a mut HashSet<u64>,
        end_ns: u64,
    ) -> Self {
        let (operations, operation, collective, is_paused) = Default::default();
        Self {
            library,
            writers,
            communicators,
            posted,
            end_ns,
            operations,
            operation,
            collective,
            is_paused,
        }
    }

    fn set_paused(&mut self, ns: u64, is_paused: bool) -> Result<()> {
        if std::mem::replace(&mut self.is_paused, is_paused) == is_paused {
            return Ok(());
        }
        let mode = if is_paused { MEASUREMENT_OFF } else { MEASUREMENT_ON };
        call!(self.library, EvtWriter_MeasurementOnOff(self.writers[0], null_mut(), ns, mode))
    }

    fn message(&mut self, ns: u64, message: Message, is_send: bool) -> Result<()> {
        let Message { order, peer, tag, bytes, .. } = message;
        let (library, writer, none) = (self.library, self.writers[0], null_mut());
        let was_posted = !is_send && self.posted.remove(&order);
        // The format cannot name a process of another world.
        match self.communicators.reference(message.communicator).filter(|_| peer != u32::MAX) {
            Some(comm) if is_send => {
                call!(library, EvtWriter_MpiSend(writer, none, ns, peer, comm, tag, bytes))
            }
            Some(comm) if was_posted => {
                call!(library, EvtWriter_MpiIrecv(writer, none, ns, peer, comm, tag, bytes, order))
            }
            Some(comm) => {
                call!(library, EvtWriter_MpiRecv(writer, none, ns, peer, comm, tag, bytes))
            }
            None => Ok(()),
        }
    }
}

impl Sink for Thread<'_> {
    fn begin(&mut self, lane: Lane, ns: u64, index: u32, region: &Region) -> Result<()> {
        self.set_paused(ns, false)?;
        self.end_ns = self.end_ns.max(ns);
        self.operations.resize(self.operations.len().max(index as usize + 1), None);
        let code = self.operations[index as usize].get_or_insert_with(|| operation(&region.name));
        if region.kind == RegionKind::Mpi {
            self.operation = *code;
        }
        call!(self.library, EvtWriter_Enter(self.writers[lane as usize], null_mut(), ns, index))
    }

    fn end(&mut self, lane: Lane, ns: u64, index: u32) -> Result<()> {
        let (library, writer, none) = (self.library, self.writers[lane as usize], null_mut());
        if let Some((code, comm, it)) = self.collective.take_if(|_| lane == Lane::Main) {
            let (root, sent, got) =
                (self.communicators.root(&it), it.bytes_sent, it.bytes_received);
            call!(
                library,
                EvtWriter_MpiCollectiveEnd(writer, none, ns, code, comm, root, sent, got)
            )?;
        }
        call!(library, EvtWriter_Leave(writer, none, ns, index))
    }

    fn event(&mut self, ns: u64, event: Event) -> Result<()> {
        let (library, writer, none) = (self.library, self.writers[0], null_mut());
        match event {
            Event::Send(message) => self.message(ns, message, true),
            Event::Receive(message) => self.message(ns, message, false),
            Event::Post(order) => {
                self.posted.insert(order);
                call!(library, EvtWriter_MpiIrecvRequest(writer, none, ns, order))
            }
            Event::Cancel(order) if self.posted.remove(&order) => {
                call!(library, EvtWriter_MpiRequestCancelled(writer, none, ns, order))
            }
            Event::Collective(it) => {
                let comm = self.communicators.reference(it.communicator);
                let Some((code, comm)) = self.operation.zip(comm) else { return Ok(()) };
                self.collective = Some((code, comm, it));
                call!(library, EvtWriter_MpiCollectiveBegin(writer, none, ns))
            }
            Event::Pause(_) => self.set_paused(ns, true),
            _ => Ok(()),
        }
    }

    fn cut(&mut self, ns: u64, _: &str) -> Result<()> {
        self.set_paused(ns, true)
    }

    /// Every region has to be left, so it is at the end of the timeline.
    fn unfinished(&mut self, lane: Lane, index: u32) -> Result<()> {
        self.end(lane, self.end_ns, index)
    }
}
