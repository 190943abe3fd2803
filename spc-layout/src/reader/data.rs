//! Bounded reads of a data file: words, the header with its directory, and rows.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::classic;
use crate::error::{Cause, invalid};
use crate::records::{Header, Record, TableEntry};
use crate::segment::TableKind;

/// Far above what spc writes.
const MAX_TABLE_BYTES: u64 = 1 << 20;
const MAX_ROWS: u64 = 1 << 14;
/// The classic block, the header and the directory lie within this many bytes.
const MAX_FRONT_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy)]
pub enum Data<'a> {
    File(&'a File),
    Image(&'a [u8]),
}

impl Data<'_> {
    pub fn fill(self, buffer: &mut [u8], offset: u64) -> Result<(), Cause> {
        let short = || invalid("its data file is cut short");
        match self {
            Data::File(file) => {
                file.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
                    io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput => short(),
                    _ => error.into(),
                })
            }
            Data::Image(image) => {
                let part = image.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
                buffer.copy_from_slice(part.ok_or_else(short)?);
                Ok(())
            }
        }
    }

    /// The kernel copies between aligned addresses in aligned pieces, so no word is torn.
    pub fn words(self, offset: u64, count: usize) -> Result<Vec<u64>, Cause> {
        let mut words = vec![0; count];
        self.fill(bytemuck::cast_slice_mut(&mut words), offset)?;
        Ok(words)
    }
}

/// The header and the directory.
pub struct Front {
    pub header: Header<u64>,
    directory: Vec<TableEntry<u64>>,
}

impl Front {
    /// Finds how many words it has.
    pub fn measure(data: Data) -> Result<usize, Cause> {
        let header = Header::decode(&data.words(Header::OFFSET as u64, 4)?);
        if header.magic != Header::MAGIC {
            return Err(invalid("its data file has no spc header"));
        }
        if header.version != Header::VERSION {
            let version = header.version;
            return Err(invalid(format!(
                "its data file has version {version}, which needs a newer spc"
            )));
        }
        let directory_bytes = header.directory_len.saturating_mul(size_of::<TableEntry>() as u64);
        match header.directory_offset.saturating_add(directory_bytes) {
            end if (Header::OFFSET as u64..=MAX_FRONT_BYTES).contains(&end) => {
                Ok((end as usize - Header::OFFSET) / 8)
            }
            _ => Err(invalid("its data file has a damaged header")),
        }
    }

    pub fn read(data: Data, len: usize) -> Result<Self, Cause> {
        let words = data.words(Header::OFFSET as u64, len)?;
        let split =
            Header::decode(&words).directory_offset.saturating_sub(Header::OFFSET as u64) / 8;
        let (header, directory) = words.split_at(words.len().min(split as usize));
        let directory = directory.chunks_exact(size_of::<TableEntry>() / 8).map(TableEntry::decode);
        Ok(Self { header: Header::decode(header), directory: directory.collect() })
    }

    /// The start of the file, as far as counters may lie in it.
    pub fn counter_words(&self, data: Data) -> Result<Vec<u64>, Cause> {
        let values = self.checked_table(TableKind::Values)?.filter(|table| table.used > 0);
        let end = values.map_or(0, |it| it.offset.min(MAX_FRONT_BYTES) + it.used * it.stride);
        data.words(0, classic::WORDS.max(end as usize / 8))
    }

    pub fn table(&self, kind: TableKind) -> Option<&TableEntry<u64>> {
        self.directory.iter().find(|entry| entry.kind == kind as u64)
    }

    fn checked_table(&self, kind: TableKind) -> Result<Option<&TableEntry<u64>>, Cause> {
        let Some(table) = self.table(kind) else { return Ok(None) };
        let aligned = table.stride > 0 && table.stride % 8 == 0 && table.offset % 8 == 0;
        let bounded = table.used <= table.capacity.min(MAX_ROWS)
            && table.stride.saturating_mul(table.used.max(1)) <= MAX_TABLE_BYTES;
        if !aligned || !bounded {
            return Err(invalid(format!("its data file has a damaged {kind:?} table")));
        }
        Ok(Some(table))
    }

    pub fn used_rows(&self, kind: TableKind) -> u64 {
        self.table(kind).map_or(0, |table| table.used)
    }

    /// The rows in use. A table that the file lacks is empty.
    pub fn rows<R: Record>(&self, data: Data, kind: TableKind) -> Result<Vec<R>, Cause> {
        self.some_rows(data, kind, 0..u64::MAX)
    }

    pub fn some_rows<R: Record>(
        &self,
        data: Data,
        kind: TableKind,
        range: std::ops::Range<u64>,
    ) -> Result<Vec<R>, Cause> {
        let Some(table) = self.checked_table(kind)? else { return Ok(Vec::new()) };
        let count = range.end.min(table.used).saturating_sub(range.start);
        if count == 0 {
            return Ok(Vec::new());
        }
        let offset = table.offset.saturating_add(range.start * table.stride);
        let words = data.words(offset, (count * table.stride / 8) as usize)?;
        Ok(words.chunks_exact(table.stride as usize / 8).map(R::decode).collect())
    }
}
