//! Turns ranks into records.

use std::mem::take;
use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use spc_layout::snapshot::Rank;

use super::items::Items;
use super::record::{self, Kind};
use super::weight::Weight;
use super::{Row, delta, shared};

#[derive(Default)]
pub struct Encoder {
    shared: Shared,
    /// The rows of the base frame, by the number of their identity.
    base: HashMap<u32, Vec<u8>>,
    /// The identities in the latest frame.
    present: HashSet<u32>,
    /// The frame before the first is another encoder's, so its ranks are unknown.
    resumed: bool,
}

impl Encoder {
    /// Continues a recording that already has this many shared items.
    pub fn resume(shared_items: u32) -> Self {
        let shared = Shared { next: shared_items, ..Shared::default() };
        Self { shared, resumed: true, ..Self::default() }
    }

    /// The records of one frame: the shared items that are new, if any, and the frame itself.
    pub fn encode(
        &mut self,
        kind: Kind,
        time_unix_ns: u64,
        ranks: &[Arc<Rank>],
    ) -> Result<Vec<u8>> {
        if kind == Kind::Key {
            self.base.clear();
        }
        let before = take(&mut self.present);
        let (mut rows, mut row) = (Items::default(), Vec::new());
        for rank in ranks {
            let identity = self.shared.number(shared::IDENTITY, &rank.identity)?;
            if !self.present.insert(identity) {
                continue;
            }
            row.clear();
            rmp_serde::encode::write(&mut row, &self.shared.row(rank)?)?;
            rows.memory_bytes += rank.bytes(&row);
            match self.base.get(&identity) {
                Some(base) => rows.push(identity, &delta::subtract(&row, base)?)?,
                None => rows.push(identity, &row)?,
            }
            if kind != Kind::Delta {
                self.base.insert(identity, row.clone());
            }
        }
        if kind == Kind::Chained {
            self.base.retain(|identity, _| self.present.contains(identity));
        }
        self.shared.by_address.clear();

        let mut out = Vec::new();
        if !self.shared.unwritten.is_empty() {
            record::pack(
                take(&mut self.shared.unwritten),
                Kind::Shared,
                false,
                time_unix_ns,
                &mut out,
            )?;
        }
        let parting = take(&mut self.resumed) || !before.is_subset(&self.present);
        record::pack(rows, kind, parting, time_unix_ns, &mut out)?;
        Ok(out)
    }
}

#[derive(Default)]
struct Shared {
    next: u32,
    by_content: HashMap<(u32, Vec<u8>), u32>,
    /// Spares encoding an item once for every rank that points to it. Addresses mean something
    /// only while the ranks of one frame are borrowed.
    by_address: HashMap<usize, u32>,
    unwritten: Items,
}

impl Shared {
    fn number(&mut self, label: u32, item: &Arc<impl Serialize + Weight>) -> Result<u32> {
        let address = Arc::as_ptr(item).addr();
        if let Some(&number) = self.by_address.get(&address) {
            return Ok(number);
        }
        let key = (label, rmp_serde::to_vec(item)?);
        let number = self.by_content.get(&key).copied().unwrap_or(self.next);
        if number == self.next {
            self.unwritten.push(label, &key.1)?;
            self.unwritten.memory_bytes += item.bytes(&key.1);
            self.by_content.insert(key, number);
            self.next += 1;
        }
        self.by_address.insert(address, number);
        Ok(number)
    }

    fn row<'a>(&mut self, rank: &'a Rank) -> Result<Row<&'a Rank>> {
        let catalog = self.number(shared::CATALOG, &rank.counters.catalog)?;
        let modules = rank.modules.iter().map(|module| self.number(shared::MODULE, module));
        let modules = modules.collect::<Result<_>>()?;
        let locations = rank.sites.iter().map(|site| {
            site.location.as_ref().map(|at| self.number(shared::LOCATION, at)).transpose()
        });
        Ok(Row { catalog, modules, locations: locations.collect::<Result<_>>()?, rank })
    }
}
