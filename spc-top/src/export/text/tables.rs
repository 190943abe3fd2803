//! The tables of the text report. Times are for one rank; calls and bytes are sums over all.

use spc_layout::snapshot::Snapshot;

use super::Length;
use crate::export::memory_bytes;
use crate::model::efficiency;
use crate::model::hotspots::{self, By};
use crate::model::spread::Spread;
use crate::model::{counters, functions, seconds, sections, sites};
use crate::text::{Table, bytes, count, counter_value, duration, percent};

const UNAVAILABLE: &str = "-";
const SCREEN_COUNTERS: usize = 12;

/// `Function (5 of 12)` if rows are left out.
fn heading(name: &str, rows: usize, most_rows: usize) -> String {
    if rows > most_rows { format!("{name} ({most_rows} of {rows})") } else { name.into() }
}

fn known(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| UNAVAILABLE.into())
}

fn times(ns: Option<Spread>) -> [String; 3] {
    let parts = ns.map(|ns| [ns.min, ns.mean as u64, ns.max].map(duration));
    parts.unwrap_or_else(|| [UNAVAILABLE; 3].map(String::from))
}

fn share_of_run(job: &Snapshot) -> impl Fn(Option<Spread>) -> String {
    let share = efficiency::share_of_run(job);
    move |ns| known(ns.and_then(|ns| share(ns.mean)).map(percent))
}

pub fn functions(job: &Snapshot, most_rows: usize) -> Table {
    let (rows, share) = (functions::totals(job), share_of_run(job));
    let name = heading("Function", rows.len(), most_rows);
    let mut table = Table::new(&[&name], &["Share", "Min", "Mean", "Max", "Calls", "Bytes"]);
    for row in rows.iter().take(most_rows) {
        let [min, mean, max] = times(row.ns);
        let moved = bytes(row.bytes_sent as f64 + row.bytes_received as f64);
        let calls = count(row.calls.sum as f64);
        table.row([row.name.to_string(), share(row.ns), min, mean, max, calls, moved]);
    }
    table
}

pub fn sites(job: &Snapshot, most_rows: usize) -> Table {
    let (rows, share) = (sites::totals(job), share_of_run(job));
    let name = heading("Call site", rows.len(), most_rows);
    let mut table = Table::new(&[&name, "Function"], &["Share", "Mean", "Max", "Calls"]);
    for row in rows.iter().take(most_rows) {
        let [_, mean, max] = times(Some(row.ns));
        let (place, calls) = (row.place.to_string(), count(row.calls as f64));
        table.row([place, row.function.to_string(), share(Some(row.ns)), mean, max, calls]);
    }
    table
}

pub fn hotspots(job: &Snapshot, by: By, most_rows: usize) -> Table {
    let rows = hotspots::totals(job, by);
    let name = heading(if by == By::Line { "Hot line" } else { "Hotspot" }, rows.len(), most_rows);
    let mut table = Table::new(&[&name, "In"], &["Share", "Mean", "Max"]);
    for row in rows.iter().take(most_rows) {
        let (function, place) = (row.function().to_owned(), row.place());
        let (what, within) = if by == By::Line { (place, function) } else { (function, place) };
        table.row([what, within, percent(row.share), duration(row.mean_ns), duration(row.max_ns)]);
    }
    table
}

pub fn ranks(job: &Snapshot, most_rows: usize) -> Table {
    let rows = efficiency::busiest_first(job);
    let name = heading("Slowest ranks", rows.len(), most_rows);
    let mut table = Table::new(&[&name, "Host"], &["Useful", "In MPI", "Share", "CPU", "Memory"]);
    for &(number, split) in rows.iter().take(most_rows) {
        let Some(rank) = job.rank(number) else { continue };
        table.row([
            number.to_string(),
            rank.identity.host.clone(),
            known(split.known_useful_ns().map(duration)),
            duration(split.mpi_ns),
            known(split.mpi_share().map(percent)),
            known(rank.usage.map(|usage| duration(usage.user_ns.saturating_add(usage.system_ns)))),
            known(memory_bytes(rank).map(|memory| bytes(memory as f64))),
        ]);
    }
    table
}

pub fn sections(job: &Snapshot, most_rows: usize) -> Table {
    let rows = sections::totals(job);
    let name = heading("Section", rows.len(), most_rows);
    let mut table = Table::new(&[&name], &["Mean", "Max", "Self", "In MPI", "Calls", "Rate"]);
    for row in rows.iter().take(most_rows) {
        let [_, mean, max] = times(Some(row.ns));
        let [_, own, _] = times(Some(row.self_ns));
        let in_mpi = row.sum.mpi_ns.map(|ns| duration(ns / job.ranks().len() as u64));
        let rate = |amount: f64| Some(amount / seconds(row.sum.ns)).filter(|rate| rate.is_normal());
        let intensity = Some(row.sum.flops / row.sum.bytes).filter(|ratio| ratio.is_normal());
        let intensity = intensity.map_or(String::new(), |ratio| format!(", {ratio:.2}/B"));
        let flops = rate(row.sum.flops).map(|rate| format!("{} flop/s{intensity}", count(rate)));
        let rate = flops.or_else(|| rate(row.sum.bytes).map(|rate| format!("{}/s", bytes(rate))));
        let calls = count(row.sum.calls as f64);
        table.row([row.sum.name.to_string(), mean, max, own, known(in_mpi), calls, known(rate)]);
    }
    table
}

pub fn io(job: &Snapshot, most_rows: usize) -> Table {
    let rows = functions::io_totals(job);
    let name = heading("I/O call", rows.len(), most_rows);
    let mut table = Table::new(&[&name], &["Mean", "Calls", "Bytes"]);
    for row in rows.iter().take(most_rows) {
        let mean = known(row.ns.map(|ns| duration(ns / job.ranks().len() as u64)));
        table.row([row.name.to_string(), mean, count(row.calls as f64), bytes(row.bytes as f64)]);
    }
    table
}

/// The built-in counters repeat the table of functions, so a screen has them only in its absence.
pub fn counters(job: &Snapshot, length: Length) -> Table {
    let has_functions = job.ranks().iter().any(|rank| !rank.functions.is_empty());
    let mut rows = counters::totals(job);
    rows.retain(|row| {
        let is_built_in = spc_layout::catalog::is_built_in(&row.spec.name);
        !is_built_in || (row.max != 0 && (length == Length::Full || !has_functions))
    });
    let most_rows = if length == Length::Full { usize::MAX } else { SCREEN_COUNTERS };
    let name = heading("Counter", rows.len(), most_rows);
    let mut table = Table::new(&[&name], &["Job", "Min", "Mean", "Max"]);
    for row in rows.iter().take(most_rows) {
        let values = [row.value() as f64, row.min as f64, row.mean(), row.max as f64];
        let cells = values.map(|value| counter_value(&row.spec.unit, value));
        table.row([row.spec.name.to_string()].into_iter().chain(cells));
    }
    table
}
