//! Bounded reads of a data file: words, the header with its directory, rows and text.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::error::{Cause, invalid};
use crate::records::{Header, Record, TableEntry, ValueRow};
use crate::segment::TableKind;
use crate::snapshot::Name;
use crate::word::Text;

/// Far above what spc writes.
const MAX_TABLE_BYTES: u64 = 1 << 20;
const MAX_ROWS: u64 = 1 << 14;
const MAX_TEXT_BYTES: usize = 1 << 20;
/// The classic block, the header and the directory lie within this many bytes.
const MAX_FRONT_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy)]
pub enum Data<'a> {
    File(&'a File),
    Image(&'a [u8]),
}

impl Data<'_> {
    fn fill(self, buffer: &mut [u8], offset: u64) -> Result<(), Cause> {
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

/// The part of a data file before its tables.
pub struct Front {
    pub words: Vec<u64>,
    pub header: Header<u64>,
    directory: Vec<TableEntry<u64>>,
}

impl Front {
    /// Finds how many words the front has.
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
            end if (Header::OFFSET as u64..=MAX_FRONT_BYTES).contains(&end) => Ok(end as usize / 8),
            _ => Err(invalid("its data file has a damaged header")),
        }
    }

    pub fn read(data: Data, len: usize) -> Result<Self, Cause> {
        let words = data.words(0, len)?;
        let rest = &words[Header::OFFSET / 8..];
        let split = Header::decode(rest).directory_offset.saturating_sub(Header::OFFSET as u64) / 8;
        let (header, directory) = rest.split_at(rest.len().min(split as usize));
        let directory = directory.chunks_exact(size_of::<TableEntry>() / 8).map(TableEntry::decode);
        Ok(Self { header: Header::decode(header), directory: directory.collect(), words })
    }

    /// The start of the file, as far as counters may lie in it.
    pub fn counter_words(&self, data: Data) -> Result<Vec<u64>, Cause> {
        let mut words = self.words.clone();
        if let Some(table) = self.table(TableKind::Values).filter(|table| table.used > 0) {
            let values: Vec<ValueRow<u64>> = self.rows(data, TableKind::Values)?;
            words.resize(words.len().max(table.offset.min(MAX_FRONT_BYTES) as usize / 8), 0);
            words.extend(values.iter().map(|row| row.value));
        }
        Ok(words)
    }

    fn table(&self, kind: TableKind) -> Option<&TableEntry<u64>> {
        self.directory.iter().find(|entry| entry.kind == kind as u64)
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
        let Some(table) = self.table(kind) else { return Ok(Vec::new()) };
        let aligned = table.stride > 0 && table.stride % 8 == 0 && table.offset % 8 == 0;
        let bounded = table.used <= table.capacity.min(MAX_ROWS)
            && table.stride.saturating_mul(table.used.max(1)) <= MAX_TABLE_BYTES;
        if !aligned || !bounded {
            return Err(invalid(format!("its data file has a damaged {kind:?} table")));
        }
        let count = range.end.min(table.used).saturating_sub(range.start);
        if count == 0 {
            return Ok(Vec::new());
        }
        let offset = table.offset.saturating_add(range.start * table.stride);
        let words = data.words(offset, (count * table.stride / 8) as usize)?;
        Ok(words.chunks_exact(table.stride as usize / 8).map(R::decode).collect())
    }
}

/// The strings of one data file. They never change, so each is read once.
#[derive(Debug, Default)]
pub struct Strings {
    known: HashMap<Text, Name>,
    bytes: usize,
}

/// [`Strings`] with the file to read new ones from.
pub struct Texts<'a> {
    pub strings: &'a mut Strings,
    pub data: Data<'a>,
    pub front: &'a Front,
}

impl Texts<'_> {
    pub fn get(&mut self, word: u64) -> Result<Name, Cause> {
        let text = Text(word as u32);
        if let Some(name) = self.strings.known.get(&text) {
            return Ok(name.clone());
        }
        self.strings.bytes += text.len_bytes() + size_of::<Name>();
        let table =
            self.front.table(TableKind::Text).filter(|_| self.strings.bytes <= MAX_TEXT_BYTES);
        let table = table.ok_or_else(|| invalid("its data file has a damaged Text table"))?;
        let mut bytes = vec![0; text.len_bytes()];
        self.data.fill(&mut bytes, table.offset.saturating_add(text.offset_bytes() as u64))?;
        let name = Name::from(String::from_utf8_lossy(&bytes));
        self.strings.known.insert(text, name.clone());
        Ok(name)
    }

    pub fn string(&mut self, word: u64) -> Result<String, Cause> {
        Ok(self.get(word)?.to_string())
    }

    /// `None` for the empty text.
    pub fn optional(&mut self, word: u64) -> Result<Option<Name>, Cause> {
        (word as u32 != 0).then(|| self.get(word)).transpose()
    }
}
