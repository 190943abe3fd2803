//! Decodes the application's sections and I/O.

use super::data::{Data, Front};
use super::decode::optional;
use super::texts::Texts;
use crate::clock::Frequency;
use crate::error::Cause;
use crate::records::{EventRow, IoRow, MAX_EVENTS, SectionRow, stopwatch};
use crate::segment::TableKind;
use crate::snapshot::{Io, Section};

pub struct Application {
    sections: Vec<SectionRow<u64>>,
    events: Vec<EventRow<u64>>,
    event_names: [u64; MAX_EVENTS],
    io: Vec<IoRow<u64>>,
}

impl Application {
    pub fn read(data: Data, front: &Front) -> Result<Self, Cause> {
        Ok(Self {
            sections: front.rows(data, TableKind::Sections)?,
            events: front.rows(data, TableKind::Events)?,
            event_names: front.header.events,
            io: front.rows(data, TableKind::Io)?,
        })
    }

    /// `mpi_cycles` gives a thread's time in MPI so far, or `None` where that is not measured.
    pub fn sections(
        &self,
        now: u64,
        mpi_cycles: impl Fn(u64) -> Option<u64>,
        frequency: Frequency,
        texts: &mut Texts,
    ) -> Result<Vec<Section>, Cause> {
        let ns = |word, now| frequency.ns(stopwatch::read(word, now));
        let amount = |word| Some(f64::from_bits(word)).filter(|amount| amount.is_finite());
        let event_names = self.event_names;
        let mut sections = Vec::with_capacity(self.sections.len());
        for (index, row) in self.sections.iter().enumerate().filter(|(_, row)| row.calls > 0) {
            let mut events = Vec::new();
            if let Some(row) = self.events.get(index) {
                for event in (0..event_names.len()).filter(|event| row.counted >> event & 1 != 0) {
                    events.push((texts.get(event_names[event])?, row.counts[event]));
                }
            }
            let whole_ns = ns(row.time, now);
            sections.push(Section {
                name: texts.get(row.name)?,
                thread: optional(row.thread),
                calls: row.calls,
                ns: whole_ns,
                self_ns: ns(row.self_time, now).min(whole_ns),
                mpi_ns: mpi_cycles(row.thread).map(|now| ns(row.mpi_time, now).min(whole_ns)),
                flops: amount(row.flops).unwrap_or(0.0),
                bytes: amount(row.bytes).unwrap_or(0.0),
                events,
            });
        }
        Ok(sections)
    }

    pub fn io(&self, frequency: Frequency, texts: &mut Texts) -> Result<Vec<Io>, Cause> {
        let sum = |lanes: [u64; 4]| lanes.into_iter().fold(0, u64::saturating_add);
        let io = self.io.iter().filter(|row| sum(row.calls) > 0).map(|row| {
            Ok(Io {
                name: texts.get(row.name)?,
                calls: sum(row.calls),
                bytes: sum(row.bytes),
                ns: (row.timed != 0).then(|| frequency.ns(sum(row.time))),
            })
        });
        io.collect()
    }
}
