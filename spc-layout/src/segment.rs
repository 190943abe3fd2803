//! A data file as its writer sees it: the classic block, the header, and the tables.

use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

use crate::classic;
use crate::clock::{Clock, Frequency};
use crate::records::{
    CommunicatorRow, EventRow, Field, FunctionRow, Header, HistogramRow, IoRow, LinkRow, ModuleRow,
    NONE, PeerRow, Record, SectionRow, SiteRow, TableEntry, TextRow, ThreadRow, ValueRow, WaitRow,
};
use crate::snapshot::Identity;
use crate::word::{Text, Word};

/// Where a table lies in the files that this version writes.
#[derive(Clone, Copy, Debug)]
pub struct TableLayout {
    pub name: &'static str,
    pub offset: usize,
    pub stride: usize,
    pub capacity: usize,
    pub fields: &'static [Field],
}

/// A table's rows, with the count of those in use.
pub struct Table<'a, R> {
    pub rows: &'a [R],
    pub used: &'a Word,
}

impl<'a, R> Table<'a, R> {
    /// Fills the next row and then lets readers see it. One thread at a time may append.
    pub fn append(&self, fill: impl FnOnce(&R)) -> Option<(u32, &'a R)> {
        let index = self.used.get();
        let row = self.rows.get(index as usize)?;
        fill(row);
        self.used.set_release(index + 1);
        Some((index as u32, row))
    }

    pub fn room(&self) -> usize {
        self.rows.len().saturating_sub(self.used.get() as usize)
    }
}

#[repr(C, align(128))]
struct Aligned<T>(T);

macro_rules! tables {
    ($($kind:ident $name:ident: [$row:ident; $capacity:expr],)*) => {
        /// A table's code in the directory. New kinds go at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TableKind { $($kind,)* }

        /// Indexed by [`TableKind`].
        pub const TABLES: &[TableLayout] = &[$(TableLayout {
            name: stringify!($name),
            offset: offset_of!(Segment, $name),
            stride: size_of::<$row>(),
            capacity: $capacity,
            fields: <$row<u64>>::FIELDS,
        },)*];

        /// Aligned to, and a multiple of, the smallest page size.
        #[repr(C, align(4096))]
        pub struct Segment {
            pub classic: [Word; classic::WORDS],
            pub header: Header,
            directory: [TableEntry; [$($capacity),*].len()],
            $($name: Aligned<[$row; $capacity]>,)*
        }

        impl Segment {
            $(#[inline(always)]
            pub const fn $name(&self) -> Table<'_, $row> {
                Table { rows: &self.$name.0, used: &self.directory[TableKind::$kind as usize].used }
            })*
        }
    };
}

tables! {
    // Descriptors point into this one, and only the first keeps its offset in a compact copy.
    Values values: [ValueRow; 768],
    Text text: [TextRow; 4096],
    Threads threads: [ThreadRow; 128],
    Waits waits: [WaitRow; 764],
    Functions functions: [FunctionRow; 320],
    Histograms histograms: [HistogramRow; 96],
    Peers peers: [PeerRow; 2048],
    OneSidedPeers one_sided_peers: [PeerRow; 256],
    Sites sites: [SiteRow; 1024],
    Links links: [LinkRow; 2048],
    Modules modules: [ModuleRow; 64],
    Communicators communicators: [CommunicatorRow; 512],
    Sections sections: [SectionRow; 640],
    Events events: [EventRow; 192],
    Io io: [IoRow; 56],
}

impl Segment {
    pub(crate) const DIRECTORY_OFFSET: usize = offset_of!(Segment, directory);

    #[allow(unsafe_code)]
    pub const fn zeroed() -> Self {
        // SAFETY: it holds nothing but atomic integers.
        unsafe { std::mem::zeroed() }
    }

    /// The whole segment, indexed by byte offset over 8.
    #[allow(unsafe_code)]
    pub fn words(&self) -> &[Word] {
        // SAFETY: it holds nothing but words. Its padding is initialised too, since a segment only
        // exists in zeroed static memory or in a mapping.
        unsafe { std::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>() / 8) }
    }

    /// Writes the header and the directory. The rank's time starts now.
    pub fn describe(&self, identity: &Identity, clock: Clock, frequency: Frequency) {
        let header = &self.header;
        for (kind, (entry, table)) in self.directory.iter().zip(TABLES).enumerate() {
            entry.kind.set(kind as u64);
            entry.offset.set(table.offset as u64);
            entry.stride.set(table.stride as u64);
            entry.capacity.set(table.capacity as u64);
        }
        for (field, text) in [
            (&header.job_key, &identity.job_key),
            (&header.tag, &identity.tag),
            (&header.run_id, &identity.run_id),
            (&header.scheduler_job, &identity.scheduler_job),
            (&header.host, &identity.host),
            (&header.command, &identity.command),
            (&header.library, &identity.library),
        ] {
            field.set(self.add_text(text).unwrap_or_default().word());
        }
        for (field, value) in [
            (&header.magic, Header::MAGIC),
            (&header.version, Header::VERSION),
            (&header.directory_offset, Self::DIRECTORY_OFFSET as u64),
            (&header.directory_len, TABLES.len() as u64),
            (&header.instance, identity.instance),
            // In this order, a reader who watches a process become a rank sees nothing impossible.
            (&header.world_size, identity.world_size.map_or(NONE, u64::from)),
            (&header.rank, identity.rank.into()),
            (&header.kind, identity.kind as u64),
            (&header.pid, identity.pid.map_or(NONE, u64::from)),
            (&header.level, identity.level.map_or(NONE, |level| level as u64)),
            (&header.thread_level, identity.thread_level.map_or(NONE, |level| level as u64)),
            (&header.library_threads, identity.library_threads.into()),
            (&header.clock, clock as u64),
            (&header.hz, frequency.hz()),
            (&header.started_unix_ns, identity.started_unix_ns),
            (&header.started_at, clock.now()),
        ] {
            field.set(value);
        }
    }

    /// Stores a string for good. `None` if it is too long or the table is full. Any thread may call.
    pub fn add_text(&self, text: &str) -> Option<Text> {
        let table = self.text();
        let words = text.len().div_ceil(8) as u64;
        let fits = |used| text.len() <= Text::MAX_BYTES && used + words <= table.rows.len() as u64;
        let reserve = |used| fits(used).then_some(used + words);
        let first = table.used.atomic().fetch_update(Relaxed, Relaxed, reserve).ok()? as usize;
        for (row, chunk) in table.rows[first..].iter().zip(text.as_bytes().chunks(8)) {
            let mut bytes = [0; 8];
            bytes[..chunk.len()].copy_from_slice(chunk);
            row.bytes.set(u64::from_ne_bytes(bytes));
        }
        Some(Text::new(first * 8, text.len()))
    }

    /// The word ranges that hold anything: the part before the tables, then each table's used rows.
    fn used_ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let tables = self.directory.iter().zip(TABLES).map(|(entry, table)| {
            let used = (entry.used.get_acquire() as usize).min(table.capacity);
            table.offset / 8..(table.offset + used * table.stride) / 8
        });
        std::iter::once(0..TABLES[0].offset / 8).chain(tables)
    }

    /// Takes on the contents of `other` without touching the pages that it leaves empty.
    pub fn copy_from(&self, other: &Segment) {
        for index in other.used_ranges().flatten() {
            self.words()[index].set(other.words()[index].get());
        }
    }

    /// A data file with the same contents and no unused rows.
    pub fn compact(&self) -> Vec<u64> {
        let mut image = Vec::new();
        for (index, range) in self.used_ranges().enumerate() {
            if let Some(kind) = index.checked_sub(1) {
                let (stride, at) = (TABLES[kind].stride, image.len() * 8);
                let rows = range.len() * 8 / stride;
                let entry = [kind, at, stride, rows, rows].map(|field| field as u64);
                let first = (Self::DIRECTORY_OFFSET + kind * size_of::<TableEntry>()) / 8;
                image[first..first + entry.len()].copy_from_slice(&entry);
            }
            image.extend(self.words()[range].iter().map(Word::get));
        }
        image
    }
}
