//! Loupe's HDF5 datasets, and the symbol file that names the addresses and ids in them.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::hash::Hash;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use hdf5_pure::{AttrValue, FileBuilder};
use spc_layout::snapshot::{Rank, Site, Snapshot};

use crate::model::sites::file_name;
use crate::model::{matrix, sections};
use crate::text;

/// Stands for what was not measured, and for the peers that have no row of their own.
const UNKNOWN: i64 = -1;
/// An address is a module's number above an offset of this many bits.
const OFFSET_BITS: u32 = 40;
/// 4 GiB. Every rank has as many rows as the one with the most.
const MOST_VALUES: usize = 1 << 29;

pub struct Files {
    pub hdf5: Vec<u8>,
    pub symbols: String,
}

pub fn files(job: &Snapshot) -> Result<Files> {
    let mut writer = Writer { job, file: FileBuilder::new() };
    let (mut functions, mut modules, mut section_ids) = Default::default();
    let mut addresses = BTreeMap::new();
    writer.times("app_time", "milliseconds", |rank| rounded(rank.elapsed_ns, 1_000_000));
    writer.times("mpi_time", "microseconds", |rank| microseconds(rank.mpi_ns));
    writer.table("calls", ["function", "calls", "microseconds", "bytes"], |rank| {
        let rows = rank.functions.iter().filter(|row| row.calls > 0).map(|row| {
            let bytes = row.bytes_sent.saturating_add(row.bytes_received);
            [id(&mut functions, &*row.name), int(row.calls), microseconds(row.ns), int(bytes)]
        });
        rows.collect()
    })?;
    writer.table(
        "callsites",
        ["address", "function", "calls", "microseconds", "bytes"],
        |rank| {
            let rows = rank.sites.iter().filter(|site| site.calls > 0).map(|site| {
                let module = site.module.and_then(|index| rank.modules.get(index as usize));
                let module = module.map_or("", |module| &module.path);
                let offset = int(site.offset % (1 << OFFSET_BITS));
                let address = id(&mut modules, module) << OFFSET_BITS | offset;
                addresses.entry(address).or_insert_with(|| symbol(site, module));
                let function = id(&mut functions, &*site.function);
                let bytes = site.bytes_sent.saturating_add(site.bytes_received);
                [address, function, int(site.calls), microseconds(Some(site.ns)), int(bytes)]
            });
            rows.collect()
        },
    )?;
    writer.table("pattern", ["destination", "bytes", "messages"], |rank| {
        let rows = rank.peers.iter().filter(|peer| peer.sent.messages > 0).map(|peer| {
            [peer.rank.map_or(UNKNOWN, i64::from), int(peer.sent.bytes), int(peer.sent.messages)]
        });
        rows.collect()
    })?;
    if job.ranks().iter().any(|rank| !rank.sections.is_empty()) {
        let columns = ["section", "calls", "microseconds", "self_microseconds", "mpi_microseconds"];
        writer.table("sections", columns, |rank| {
            let rows = sections::of_rank(rank).into_iter().map(|row| {
                let [all, own, mpi] =
                    [Some(row.ns), Some(row.self_ns), row.mpi_ns].map(microseconds);
                [id(&mut section_ids, row.name), int(row.calls), all, own, mpi]
            });
            rows.collect()
        })?;
        let names = by_id(&section_ids).into_values().map(|name| &**name);
        let names: Vec<_> = [""].into_iter().chain(names).collect();
        writer.file.create_dataset("section_names").with_vlen_strings(&names);
    }

    let mut symbols = String::new();
    for (address, symbol) in addresses {
        writeln!(symbols, "{address}\t{symbol}")?;
    }
    for (id, name) in by_id(&functions) {
        writeln!(symbols, "{id}\t{}", text::safe(name))?;
    }
    Ok(Files { hdf5: writer.file.finish()?, symbols })
}

struct Writer<'a> {
    job: &'a Snapshot,
    file: FileBuilder,
}

impl<'a> Writer<'a> {
    fn times(&mut self, name: &str, unit: &str, of: impl Fn(&Rank) -> i64) {
        let ranks = (0..matrix::world_size(self.job)).map(|number| self.job.rank(number));
        let values: Vec<_> = ranks.map(|rank| rank.map_or(UNKNOWN, &of)).collect();
        let dataset = self.file.create_dataset(name).with_i64_data(&values);
        dataset.set_attr("unit", AttrValue::String(unit.into()));
    }

    /// Ranks × rows × `N`, filled up with zeros.
    fn table<const N: usize>(
        &mut self,
        name: &str,
        columns: [&str; N],
        mut rows_of: impl FnMut(&'a Rank) -> Vec<[i64; N]>,
    ) -> Result<()> {
        let seen = self.job.ranks().iter().map(|rank| (rank.identity.rank as usize, rows_of(rank)));
        let seen: Vec<_> = seen.collect();
        let size = matrix::world_size(self.job) as usize;
        let most_rows = seen.iter().map(|(_, rows)| rows.len()).max().unwrap_or(0);
        ensure!(
            size * most_rows * N <= MOST_VALUES,
            "{name} would take over 4 GiB, at {most_rows} rows for each of {size} ranks"
        );
        let mut values = vec![[0; N]; size * most_rows];
        for (rank, rows) in seen {
            values[rank * most_rows..][..rows.len()].copy_from_slice(&rows);
        }
        let dataset = self.file.create_dataset(name).with_i64_data(values.as_flattened());
        dataset.with_shape(&[size, most_rows, N].map(|length| length as u64));
        dataset.set_attr("columns", AttrValue::String(columns.join(" ")));
        Ok(())
    }
}

/// Ids start at 1, so that a row of zeros names nothing.
fn id<Key: Eq + Hash>(ids: &mut HashMap<Key, i64>, key: Key) -> i64 {
    let next = ids.len() as i64 + 1;
    *ids.entry(key).or_insert(next)
}

fn by_id<Key>(ids: &HashMap<Key, i64>) -> BTreeMap<i64, &Key> {
    ids.iter().map(|(key, &id)| (id, key)).collect()
}

fn symbol(site: &Site, module: &str) -> String {
    let caller = site.location.as_ref().and_then(|location| location.caller.as_deref());
    let name = caller.unwrap_or(if module.is_empty() { "elsewhere" } else { file_name(module) });
    format!("({}+{:#x})", text::safe(name), site.offset)
}

fn int(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

fn rounded(ns: Option<u64>, unit_ns: u64) -> i64 {
    ns.map_or(UNKNOWN, |ns| int(ns.saturating_add(unit_ns / 2) / unit_ns))
}

fn microseconds(ns: Option<u64>) -> i64 {
    rounded(ns, 1000)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample::{self, MS};

    #[test]
    fn what_is_missing_is_marked_and_short_ranks_are_filled_up() {
        let job = sample::job(3, |number, rank| match number {
            0 => rank.calls("MPI_Send", 1, 5, MS, 8).calls("MPI_Recv", 2, 1, 2 * MS, 4),
            _ => rank.calls("MPI_Recv", 2, 5, MS, 8).counts_only(),
        });
        let job = Snapshot::group([0, 2].map(|rank| job.ranks()[rank].clone())).remove(0);
        let files = files(&job).unwrap();
        let file = hdf5_pure::File::from_bytes(files.hdf5).unwrap();
        let read = |name| file.dataset(name).unwrap().read_i64().unwrap();
        assert_eq!(read("app_time"), [10_000, -1, 10_000]);
        assert_eq!(read("mpi_time"), [3000, -1, -1]);
        let rows = [[1, 5, 1000, 40], [2, 1, 2000, 4], [0; 4], [0; 4], [2, 5, -1, 40], [0; 4]];
        assert_eq!(read("calls"), rows.as_flattened());
        let address = read("callsites")[0];
        assert!(files.symbols.starts_with(&format!("{address}\t(exchange+0x10)\n")));
        assert!(files.symbols.ends_with("\n1\tMPI_Send\n2\tMPI_Recv\n"));
    }
}
