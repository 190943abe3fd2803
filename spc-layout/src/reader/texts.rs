//! The strings of a data file.

use std::borrow::Cow;

use super::data::{Data, Front};
use crate::error::{Cause, invalid};
use crate::pool::Pool;
use crate::segment::TableKind;
use crate::snapshot::Name;
use crate::word::Text;

/// Of all the strings that the rows of one reading point to.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// Serves one reading, and is made after its rows were read: only then are their strings whole.
pub struct Texts<'a> {
    data: Data<'a>,
    front: &'a Front,
    names: &'a mut Pool<str>,
    /// The start of the table.
    bytes: Vec<u8>,
    given_bytes: usize,
}

impl<'a> Texts<'a> {
    pub fn new(data: Data<'a>, front: &'a Front, names: &'a mut Pool<str>) -> Self {
        Self { data, front, names, bytes: Vec::new(), given_bytes: 0 }
    }

    /// Makes sure that the string is among the bytes.
    fn fetch(&mut self, word: u64) -> Result<Text, Cause> {
        let text = Text(word as u32);
        let damaged = || invalid("its data file has a damaged Text table");
        self.given_bytes += text.len_bytes();
        if self.given_bytes > MAX_TEXT_BYTES {
            return Err(damaged());
        }
        let (have, end) = (self.bytes.len(), text.offset_bytes() + text.len_bytes());
        if end > have {
            let table = self.front.table(TableKind::Text).ok_or_else(damaged)?;
            // A string may be newer than the directory.
            let listed = table.used.saturating_mul(8).min(MAX_TEXT_BYTES as u64);
            self.bytes.resize(end.max(listed as usize), 0);
            self.data.fill(&mut self.bytes[have..], table.offset.saturating_add(have as u64))?;
        }
        Ok(text)
    }

    pub fn get(&mut self, word: u64) -> Result<Name, Cause> {
        let text = self.fetch(word)?;
        Ok(self.names.get(&decode(&self.bytes, text), |name| name.into()))
    }

    pub fn string(&mut self, word: u64) -> Result<String, Cause> {
        let text = self.fetch(word)?;
        Ok(decode(&self.bytes, text).into_owned())
    }

    /// `None` for the empty text.
    pub fn optional(&mut self, word: u64) -> Result<Option<Name>, Cause> {
        (word as u32 != 0).then(|| self.get(word)).transpose()
    }
}

fn decode(table: &[u8], text: Text) -> Cow<'_, str> {
    String::from_utf8_lossy(&table[text.offset_bytes()..][..text.len_bytes()])
}
