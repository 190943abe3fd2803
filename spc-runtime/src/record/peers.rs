//! Tables with a row for each key that is met, and a first row for the keys that find no room.

use spc_layout::records::{LinkRow, NONE, PeerRow};
use spc_layout::segment::Table;
use spc_layout::word::Word;

use super::map::Map;

pub trait Keyed: 'static {
    /// The key of the overflow row.
    const OTHERS: u64;
    fn key(&self) -> &Word;
}

impl Keyed for PeerRow {
    const OTHERS: u64 = NONE;
    fn key(&self) -> &Word {
        &self.rank
    }
}

impl Keyed for LinkRow {
    const OTHERS: u64 = NONE << 32 | NONE;
    fn key(&self) -> &Word {
        &self.site_and_peer
    }
}

pub struct KeyedTable<R: Keyed> {
    table: Table<'static, R>,
    /// By [`spread`] key. It holds only keys that have a row, so it is as bounded as the table.
    rows: Map<Option<&'static R>>,
}

/// One-to-one, never 0 for a key with a row, and with the key's high half in its low bits too.
#[inline(always)]
fn spread(key: u64) -> u64 {
    !(key ^ key >> 32 << 17)
}

impl<R: Keyed> KeyedTable<R> {
    pub const fn new(table: Table<'static, R>) -> Self {
        Self { table, rows: Map::new() }
    }

    pub fn open(&self) {
        self.table.append(|row| row.key().set(R::OTHERS));
    }

    #[inline(always)]
    pub fn row(&mut self, key: u64) -> &'static R {
        match self.rows.get(spread(key)) {
            Some(Some(row)) => row,
            _ => self.add(key),
        }
    }

    pub fn index(&mut self, key: u64) -> usize {
        (std::ptr::from_ref(self.row(key)).addr() - self.table.rows.as_ptr().addr())
            / size_of::<R>()
    }

    #[cold]
    #[inline(never)]
    fn add(&mut self, key: u64) -> &'static R {
        let appended = (key != R::OTHERS).then(|| self.table.append(|row| row.key().set(key)));
        match appended.flatten() {
            Some((_, row)) => self.rows.entry(spread(key)).insert(row),
            None => &self.table.rows[0],
        }
    }
}
