//! The page's tables. Times are for one rank; calls and bytes are sums over all.

use std::io::{self, Write};

use spc_layout::catalog;
use spc_layout::snapshot::Snapshot;

use super::markup::{Cell, table};
use crate::export::memory_bytes;
use crate::model::efficiency;
use crate::model::spread::Spread;
use crate::model::{counters, functions, seconds, sections, sites};
use crate::text;

fn share_of_run(job: &Snapshot) -> impl Fn(Option<Spread>) -> Cell {
    let share = efficiency::share_of_run(job);
    move |ns| Cell::known(ns.and_then(|ns| share(ns.mean)), Cell::Share)
}

fn times(ns: Option<Spread>) -> [Cell; 4] {
    [
        Cell::known(ns, |ns| Cell::duration(ns.min)),
        Cell::known(ns, |ns| Cell::duration(ns.mean as u64)),
        Cell::known(ns, |ns| Cell::duration(ns.max)),
        Cell::known(ns, |ns| Cell::rank(ns.max_rank)),
    ]
}

pub fn calls(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    let share = share_of_run(job);
    let explanation = "Times are those of one rank; calls and bytes are sums over all.";
    table(
        out,
        ("Functions", explanation),
        ["Function", "Share", "Min", "Mean", "Max", "On rank", "Calls", "Sent", "Received"],
        functions::totals(job).iter().map(|row| {
            let [min, mean, max, rank] = times(row.ns);
            let (name, calls) = (Cell::Name(row.name.to_string()), Cell::count(row.calls.sum));
            let [sent, received] = [row.bytes_sent, row.bytes_received].map(Cell::bytes);
            [name, share(row.ns), min, mean, max, rank, calls, sent, received]
        }),
    )?;
    table(
        out,
        ("Call sites", "The source lines that call MPI, merged across ranks."),
        ["Site", "Function", "Share", "Min", "Mean", "Max", "On rank", "Calls", "Bytes"],
        sites::totals(job).iter().map(|row| {
            let [min, mean, max, rank] = times(Some(row.ns));
            let path = row.place.file.or(row.place.address.map(|(module, _)| module));
            let caller = row.place.caller.map(|caller| text::fit(caller, 120).into_owned());
            // Without a line, the caller says more than the address.
            let (name, detail) = match (row.place.position(), caller) {
                (position, Some(caller)) if row.place.line.is_none() => (caller, position),
                (position, caller) => (position, caller.unwrap_or_default()),
            };
            let tooltip = format!("{}, from {}", path.unwrap_or("?"), text::ranks(&row.ranks));
            let place = Cell::Place { name, detail, tooltip };
            let (name, calls) = (Cell::Name(row.function.to_string()), Cell::count(row.calls));
            let bytes = Cell::bytes(row.bytes_sent.saturating_add(row.bytes_received));
            [place, name, share(Some(row.ns)), min, mean, max, rank, calls, bytes]
        }),
    )
}

pub fn sections(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    let (share, ranks) = (share_of_run(job), job.ranks().len() as u64);
    let explanation = "As the application named them. Self leaves out the sections inside, and \
                       rates are those of one rank or thread.";
    table(
        out,
        ("Sections", explanation),
        ["Section", "Share", "Mean", "Max", "On rank", "Self", "In MPI", "Calls", "Flop/s", "Data"],
        sections::totals(job).iter().map(|row| {
            let [_, mean, max, rank] = times(Some(row.ns));
            let rate = |amount: f64| Some(amount / seconds(row.sum.ns)).filter(|it| it.is_normal());
            [
                Cell::Name(row.sum.name.to_string()),
                share(Some(row.ns)),
                mean,
                max,
                rank,
                Cell::duration(row.self_ns.mean as u64),
                Cell::known(row.sum.mpi_ns, |ns| Cell::duration(ns / ranks)),
                Cell::count(row.sum.calls),
                Cell::known(rate(row.sum.flops), |rate| Cell::Number(rate, text::count(rate))),
                Cell::known(rate(row.sum.bytes), |rate| {
                    Cell::Number(rate, format!("{}/s", text::bytes(rate)))
                }),
            ]
        }),
    )
}

pub fn others(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    ranks(job, out)?;
    table(
        out,
        ("Input and output", "POSIX and stdio calls. The time is the mean over ranks."),
        ["Call", "Time", "Calls", "Bytes"],
        functions::io_totals(job).iter().map(|row| {
            let mean = Cell::known(row.ns, |ns| Cell::duration(ns / job.ranks().len() as u64));
            [Cell::Name(row.name.to_string()), mean, Cell::count(row.calls), Cell::bytes(row.bytes)]
        }),
    )?;
    let mut rows = counters::totals(job);
    let is_own = |name: &str| catalog::meaning(name).is_none();
    rows.retain(|row| (row.min, row.max) != (0, 0) || is_own(&row.spec.name));
    // Those that repeat the table of functions come last.
    rows.sort_by_cached_key(|row| {
        let name = row.spec.name.trim_start_matches("OMPI_").trim_start_matches("SPC_");
        (!is_own(&row.spec.name), catalog::CALLS.contains(&name.trim_end_matches("_TIME")))
    });
    table(
        out,
        ("Counters", "The job's value is the sum over ranks, or for a watermark the maximum."),
        ["Counter", "Job", "Min", "Mean", "Max", "On rank"],
        rows.iter().map(|row| {
            let values = [row.value() as f64, row.min as f64, row.mean(), row.max as f64];
            let [all, min, mean, max] =
                values.map(|value| Cell::Number(value, text::counter_value(&row.spec.unit, value)));
            let detail = catalog::meaning(&row.spec.name).unwrap_or_default();
            let name =
                Cell::Place { name: row.spec.name.to_string(), tooltip: String::new(), detail };
            [name, all, min, mean, max, Cell::rank(row.max_rank)]
        }),
    )
}

fn ranks(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    table(
        out,
        ("Busiest ranks", "Those with the most time outside MPI set the pace for the rest."),
        ["Host", "Rank", "Useful", "In MPI", "MPI share", "CPU", "Memory"],
        efficiency::busiest_first(job).into_iter().map(|(number, split)| {
            let rank = job.rank(number);
            let usage = rank.and_then(|rank| rank.usage);
            [
                Cell::known(rank, |rank| Cell::Name(rank.identity.host.clone())),
                Cell::rank(number),
                Cell::known(split.known_useful_ns(), Cell::duration),
                Cell::duration(split.mpi_ns),
                Cell::known(split.mpi_share(), Cell::Share),
                Cell::known(usage, |it| Cell::duration(it.user_ns.saturating_add(it.system_ns))),
                Cell::known(rank.and_then(memory_bytes), Cell::bytes),
            ]
        }),
    )
}
