//! One thread's account of one section.

#![allow(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;

use spc_layout::records::SectionRow;
use spc_layout::word::Word;

use super::Section;
use crate::record::SEGMENT;
use crate::record::events::Readings;

pub struct Tally {
    /// In the segment if there was room. Otherwise private, and moved to the shared row at each stop.
    pub row: &'static SectionRow,
    pub is_private: bool,
    /// How many times it is open. Only the outermost counts towards its time.
    pub depth: u32,
    /// Of its own row or the shared one.
    index: usize,
    pub events_at_start: Readings,
}

impl Tally {
    pub fn new(section: &'static Section) -> Option<Self> {
        let (index, is_own) = section.take_row(nix::unistd::gettid().as_raw() as u64)?;
        let row = match is_own {
            true => &SEGMENT.sections().rows[index],
            // SAFETY: a row holds nothing but atomic integers.
            false => Box::leak(Box::new(unsafe { std::mem::zeroed::<SectionRow>() })),
        };
        let events_at_start = Readings::default();
        Some(Self { row, is_private: !is_own, depth: 0, index, events_at_start })
    }

    /// With its stopwatches at rest, whose words then add like any numbers.
    #[inline(never)]
    pub fn move_to_shared_row(&self) {
        let (own, shared) = (self.row, &SEGMENT.sections().rows[self.index]);
        let counts =
            |row: &'static SectionRow| [&row.time, &row.self_time, &row.mpi_time, &row.calls];
        for (own, shared) in counts(own).into_iter().zip(counts(shared)) {
            if own.get() != 0 {
                shared.atomic().fetch_add(own.get(), Relaxed);
                own.set(0);
            }
        }
        for (own, shared) in [(&own.flops, &shared.flops), (&own.bytes, &shared.bytes)] {
            if own.get() != 0 {
                let add = |sum| Some((f64::from_bits(sum) + f64::from_bits(own.get())).to_bits());
                _ = shared.atomic().fetch_update(Relaxed, Relaxed, add);
                own.set(0);
            }
        }
    }

    pub fn add_events(&self, at_stop: &Readings) {
        let Some(row) = SEGMENT.events().rows.get(self.index) else { return };
        for (event, (stop, start)) in at_stop.iter().zip(self.events_at_start).enumerate() {
            if let Some(count) = stop.zip(start).and_then(|(stop, start)| stop.since(start)) {
                row.counts[event].atomic().fetch_add(count, Relaxed);
                row.counted.atomic().fetch_or(1 << event, Relaxed);
            }
        }
    }

    pub fn declare(&self, flops: f64, bytes: f64) {
        let add =
            |word: &Word, amount: f64| word.set((f64::from_bits(word.get()) + amount).to_bits());
        add(&self.row.flops, flops);
        add(&self.row.bytes, bytes);
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        if self.is_private {
            // SAFETY: it is the box that `new` leaked, and only this tally refers to it.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(self.row).cast_mut()) });
        }
    }
}
