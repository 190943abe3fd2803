//! Perfetto's protobuf format: a process for each rank, and a packet sequence for each thread.
//!
//! Field numbers are those of `perfetto_trace.proto`, under the names that it gives them.

use std::io::Write;

use anyhow::Result;
use spc_layout::trace::{Event, Origin, Region};

use super::arrows::{Arrows, Ends};
use super::walk::{Lane, Regions, Sink, walk};
use super::{Job, Reader, Survey};

/// How often it reads the events, after the survey.
pub const PASSES: u64 = 2;

mod field {
    pub const PACKET: u64 = 1;
    // TracePacket
    pub const TIMESTAMP: u64 = 8;
    pub const TRUSTED_PACKET_SEQUENCE_ID: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const INTERNED_DATA: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const TRACK_DESCRIPTOR: u64 = 60;
    // TrackDescriptor, ProcessDescriptor, ThreadDescriptor
    pub const UUID: u64 = 1;
    pub const TRACK_NAME: u64 = 2;
    pub const PROCESS: u64 = 3;
    pub const THREAD: u64 = 4;
    pub const PARENT_UUID: u64 = 5;
    pub const PID: u64 = 1;
    pub const PROCESS_NAME: u64 = 6;
    pub const TID: u64 = 2;
    pub const THREAD_NAME: u64 = 5;
    // TrackEvent
    pub const CATEGORY_IIDS: u64 = 3;
    pub const DEBUG_ANNOTATIONS: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const NAME_IID: u64 = 10;
    pub const TRACK_UUID: u64 = 11;
    pub const EVENT_NAME: u64 = 23;
    pub const FLOW_IDS: u64 = 47;
    pub const TERMINATING_FLOW_IDS: u64 = 48;
    // InternedData and its entries, DebugAnnotation
    pub const EVENT_CATEGORIES: u64 = 1;
    pub const EVENT_NAMES: u64 = 2;
    pub const DEBUG_ANNOTATION_NAMES: u64 = 3;
    pub const IID: u64 = 1;
    pub const NAME: u64 = 2;
    pub const UINT_VALUE: u64 = 3;
}
use field::*;

const SLICE_BEGIN: u64 = 1;
const SLICE_END: u64 = 2;
const INSTANT: u64 = 3;
const INCREMENTAL_STATE_CLEARED: u64 = 1;
const NEEDS_INCREMENTAL_STATE: u64 = 2;

/// Interned from 1 on. The first categories are in the order of `RegionKind`, and regions follow the
/// names.
const CATEGORIES: [&str; 4] = ["mpi", "section", "function", "message"];
const NAMES: [&str; 2] = ["send", "receive"];
const ANNOTATIONS: [&str; 5] = ["peer", "tag", "bytes", "bytes_sent", "bytes_received"];

pub fn write(job: &Job, survey: &Survey, reader: &Reader, out: &mut dyn Write) -> Result<()> {
    let (mut regions, mut index, mut packet) = (Regions::default(), 0, Proto::default());
    for rank in job.ranks() {
        let mut arrows = Arrows::read(rank, &survey.imbalances, reader)?;
        for (nth, file) in rank.iter().enumerate() {
            let mut thread = Thread {
                out: &mut *out,
                packet: &mut packet,
                sequence: index as u64 + 1,
                is_interned: Vec::new(),
                ends: Ends::new(&file.origin),
                arrows: &mut arrows,
                collective_bytes: None,
            };
            thread.describe(&file.origin, nth == 0, survey.has_section_lane[index])?;
            walk((job, survey, reader), index, &mut regions, &mut thread)?;
            index += 1;
        }
    }
    Ok(())
}

struct Thread<'a, 's> {
    out: &'a mut dyn Write,
    packet: &'a mut Proto,
    sequence: u64,
    /// By region.
    is_interned: Vec<bool>,
    ends: Ends<'a>,
    arrows: &'a mut Arrows<'s>,
    /// Of the call that is about to end.
    collective_bytes: Option<[u64; 2]>,
}

impl Thread<'_, '_> {
    fn emit(&mut self, flags: u64, fill: impl FnOnce(&mut Proto)) -> Result<()> {
        self.packet.0.clear();
        self.packet.message(PACKET, |packet| {
            fill(
                packet
                    .number(TRUSTED_PACKET_SEQUENCE_ID, self.sequence)
                    .number(SEQUENCE_FLAGS, flags),
            )
        });
        Ok(self.out.write_all(&self.packet.0)?)
    }

    fn track(&mut self, uuid: u64, fill: impl FnOnce(&mut Proto) -> &mut Proto) -> Result<()> {
        self.emit(0, |packet| {
            packet.message(TRACK_DESCRIPTOR, |track| _ = fill(track.number(UUID, uuid)));
        })
    }

    fn uuid(&self, lane: Lane) -> u64 {
        3 * self.sequence + lane as u64
    }

    /// Real ids repeat from node to node, so they are only part of the names.
    fn describe(&mut self, origin: &Origin, is_first: bool, has_section_lane: bool) -> Result<()> {
        self.emit(INCREMENTAL_STATE_CLEARED, |packet| {
            packet.message(INTERNED_DATA, |data| {
                let tables = [EVENT_CATEGORIES, EVENT_NAMES, DEBUG_ANNOTATION_NAMES];
                for (table, names) in
                    tables.into_iter().zip([&CATEGORIES[..], &NAMES, &ANNOTATIONS])
                {
                    (1..).zip(names).for_each(|(iid, name)| data.intern(table, iid, name));
                }
            });
        })?;
        let (pid, main) = (u64::from(origin.rank) + 1, self.uuid(Lane::Main));
        if is_first {
            let name = format!("rank {} on {}, pid {}", origin.rank, origin.host, origin.pid);
            self.track(main - 1, |track| {
                track.message(PROCESS, |it| _ = it.number(PID, pid).text(PROCESS_NAME, &name))
            })?;
        }
        let tid = if is_first { pid } else { u64::from(origin.world_size) + self.sequence };
        let name = format!("rank {} thread {}", origin.rank, origin.thread_index);
        self.track(main, |track| {
            track.message(THREAD, |it| {
                _ = it.number(PID, pid).number(TID, tid).text(THREAD_NAME, &name)
            })
        })?;
        if has_section_lane {
            self.track(self.uuid(Lane::Sections), |track| {
                track.number(PARENT_UUID, main).text(TRACK_NAME, "sections")
            })?;
        }
        Ok(())
    }

    fn put(&mut self, lane: Lane, ns: u64, kind: u64, fill: impl FnOnce(&mut Proto)) -> Result<()> {
        let uuid = self.uuid(lane);
        self.emit(NEEDS_INCREMENTAL_STATE, |packet| {
            packet.number(TIMESTAMP, ns).message(TRACK_EVENT, |event| {
                fill(event.number(TYPE, kind).number(TRACK_UUID, uuid))
            });
        })
    }

    fn remark(&mut self, ns: u64, text: &str) -> Result<()> {
        self.put(Lane::Main, ns, INSTANT, |event| _ = event.text(EVENT_NAME, text))
    }
}

impl Sink for Thread<'_, '_> {
    fn begin(&mut self, lane: Lane, ns: u64, index: u32, region: &Region) -> Result<()> {
        let (index, iid) = (index as usize, u64::from(index) + NAMES.len() as u64 + 1);
        self.is_interned.resize(self.is_interned.len().max(index + 1), false);
        if !std::mem::replace(&mut self.is_interned[index], true) {
            self.emit(NEEDS_INCREMENTAL_STATE, |packet| {
                packet.message(INTERNED_DATA, |data| data.intern(EVENT_NAMES, iid, &region.name));
            })?;
        }
        self.put(lane, ns, SLICE_BEGIN, |event| {
            event.number(CATEGORY_IIDS, region.kind as u64 + 1).number(NAME_IID, iid);
        })
    }

    fn end(&mut self, lane: Lane, ns: u64, _: u32) -> Result<()> {
        let bytes = self.collective_bytes.take();
        self.put(lane, ns, SLICE_END, |event| {
            (4..).zip(bytes.into_iter().flatten()).for_each(|(iid, n)| event.annotate(iid, n))
        })
    }

    fn event(&mut self, ns: u64, event: Event) -> Result<()> {
        let arrow = self.ends.of(event).and_then(|end| self.arrows.id(end));
        let (message, name_iid, flow) = match event {
            Event::Send(message) => (message, 1, FLOW_IDS),
            Event::Receive(message) => (message, 2, TERMINATING_FLOW_IDS),
            Event::Pause(_) => return self.remark(ns, "paused by MPI_Pcontrol"),
            Event::Collective(call) => {
                self.collective_bytes = Some([call.bytes_sent, call.bytes_received]);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.put(Lane::Main, ns, INSTANT, |event| {
            event.number(CATEGORY_IIDS, CATEGORIES.len() as u64).number(NAME_IID, name_iid);
            if message.peer != u32::MAX {
                event.annotate(1, message.peer.into());
            }
            event.annotate(2, message.tag.into());
            event.annotate(3, message.bytes);
            arrow.into_iter().for_each(|id| event.fixed(flow, id));
        })
    }

    fn cut(&mut self, ns: u64, cause: &str) -> Result<()> {
        self.remark(ns, &format!("the timeline ends: {cause}"))
    }

    /// Perfetto shows a slice without an end as one that did not end.
    fn unfinished(&mut self, _: Lane, _: u32) -> Result<()> {
        Ok(())
    }
}

/// A protobuf message, written field by field into one buffer.
#[derive(Default)]
struct Proto(Vec<u8>);

impl Proto {
    fn varint(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn number(&mut self, field: u64, value: u64) -> &mut Self {
        self.varint(field << 3).varint(value)
    }

    fn fixed(&mut self, field: u64, value: u64) {
        self.varint(field << 3 | 1).0.extend(value.to_le_bytes());
    }

    fn text(&mut self, field: u64, text: &str) -> &mut Self {
        self.message(field, |body| body.0.extend(text.as_bytes()))
    }

    fn message(&mut self, field: u64, fill: impl FnOnce(&mut Self)) -> &mut Self {
        self.varint(field << 3 | 2).0.push(0);
        let start = self.0.len();
        fill(self);
        match self.0.len() - start {
            short @ ..0x80 => self.0[start - 1] = short as u8,
            long => {
                let mut length = Self::default();
                length.varint(long as u64);
                self.0.splice(start - 1..start, length.0);
            }
        }
        self
    }

    fn intern(&mut self, table: u64, iid: u64, name: &str) {
        self.message(table, |entry| _ = entry.number(IID, iid).text(NAME, name));
    }

    fn annotate(&mut self, name_iid: u64, value: u64) {
        self.message(DEBUG_ANNOTATIONS, |it| {
            _ = it.number(IID, name_iid).number(UINT_VALUE, value)
        });
    }
}
