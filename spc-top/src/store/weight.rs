//! About how much memory a value takes once it is unpacked. A byte of MessagePack may become fifty,
//! so the size of a record alone does not bound that.

use anyhow::{Context, Result};
use spc_layout::snapshot::{Catalog, Identity, Location, Module, Rank};

/// Writers pad a record that would unpack to more than this many times its size.
pub const MAX_MEMORY_RATIO: usize = 256;
/// What a name or a short list takes on the heap, whatever it holds.
const BLOCK_BYTES: usize = 32;

/// The memory that is left for what some input unpacks to.
pub struct Budget(usize);

impl Budget {
    pub fn for_input(bytes: usize) -> Self {
        Self(bytes.saturating_mul(MAX_MEMORY_RATIO))
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        let refusal = || format!("it unpacks to over {MAX_MEMORY_RATIO} times its size");
        self.0 = self.0.checked_sub(bytes).with_context(refusal)?;
        Ok(())
    }
}

pub trait Weight: Sized {
    /// Besides the value itself, and without the text of its names.
    fn heap_bytes(&self) -> usize {
        0
    }

    /// Given its encoding, which has that text.
    fn bytes(&self, encoded: &[u8]) -> usize {
        size_of::<Self>() + self.heap_bytes() + encoded.len()
    }
}

/// Of rows that each point to this many blocks.
fn table<Row>(rows: &[Row], blocks: usize) -> usize {
    size_of_val(rows) + rows.len() * blocks * BLOCK_BYTES
}

impl Weight for Identity {}
impl Weight for Module {}
impl Weight for Location {}

impl Weight for Catalog {
    fn heap_bytes(&self) -> usize {
        let names = self.unavailable.iter().map(|group| table(&group.names, 1));
        let edges = self.specs.iter().map(|spec| spec.bin_count() * size_of::<i32>());
        table(&self.specs, 2) + table(&self.unavailable, 2) + names.chain(edges).sum::<usize>()
    }
}

impl Weight for Rank {
    fn heap_bytes(&self) -> usize {
        let buckets = self.functions.iter().map(|row| row.sizes.bytes() + row.durations.bytes());
        let calls = self.threads.iter().filter_map(|thread| thread.call.as_ref());
        let waits = calls.map(|call| table(&call.waits, 1));
        let events = self.sections.iter().map(|row| table(&row.events, 1));
        let hotspots = self.hotspots.iter().map(|hotspots| table(&hotspots.rows, 3));
        let tables = [
            table(&self.counters.words, 0),
            table(&self.functions, 2),
            table(&self.peers, 0),
            table(&self.sites, 0),
            table(&self.links, 0),
            table(&self.modules, 0),
            table(&self.threads, 2),
            table(&self.communicators, 1),
            table(&self.sections, 1),
            table(&self.io, 1),
        ];
        buckets.chain(waits).chain(events).chain(hotspots).chain(tables).sum()
    }
}
