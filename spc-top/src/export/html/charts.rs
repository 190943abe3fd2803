//! The data that the page's scripts draw.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde_json::{Value, json};
use spc_layout::snapshot::{Rank, Snapshot, Traffic};

use super::markup::MOST_ROWS;
use super::timeline::Timeline;
use crate::model::distribution::Distribution;
use crate::model::efficiency::Split;
use crate::model::functions::{self, FunctionTotal};
use crate::model::matrix::{self, Matrix};
use crate::model::spread::total;
use crate::model::{seconds, sections};
use crate::text;

/// The costliest functions have a colour of their own in a rank's bar.
const COLORED_FUNCTIONS: usize = 5;
/// Enough for 4,096 ranks with 26 neighbours each. With more pairs, ranks are joined into blocks.
const MOST_PAIRS: usize = 120_000;
const MOST_BLOCKS: usize = 256;

pub fn write(job: &Snapshot, timeline: &Timeline, out: &mut dyn Write) -> io::Result<()> {
    let functions = functions::totals(job);
    let data = json!({
        "ranks": ranks(job, &functions),
        "timeline": timeline.json(),
        "matrix": matrix(job),
        "histograms": histograms(job, &functions),
        "sections": sections(job),
    });
    // Only a `<` can end the element, and in JSON it can only stand in a string.
    let data = data.to_string().replace('<', "\\u003c");
    writeln!(out, "<script type=\"application/json\">{data}</script>")
}

/// A long list as text with commas, in which large numbers keep four digits.
fn packed(numbers: impl IntoIterator<Item = u64>) -> String {
    let mut text = String::new();
    for number in numbers {
        let written = match number {
            ..10_000_000 => write!(text, "{number},"),
            _ => write!(text, "{:.3e},", number as f64),
        };
        written.expect("a string takes any text");
    }
    text.pop();
    text
}

fn ranks(job: &Snapshot, functions: &[FunctionTotal]) -> Value {
    let timed = functions.iter().filter(|row| row.ns.is_some_and(|ns| ns.sum > 0));
    let colored: Vec<_> = timed.take(COLORED_FUNCTIONS).map(|row| &row.name).collect();
    let parts_ns = |rank: &Rank| {
        let Some(split) = Split::of(rank) else { return vec![0; colored.len() + 2] };
        // The calls of several threads overlap, and must share the rank's time in MPI.
        let scale = split.mpi_ns as f64 / rank.mpi_ns.unwrap_or(0).max(1) as f64;
        let mut parts = vec![split.useful_ns()];
        parts.extend(colored.iter().map(|&name| {
            let rows = rank.functions.iter().filter(|row| row.name == *name);
            (total(rows.filter_map(|row| row.ns)) as f64 * scale) as u64
        }));
        parts.push(split.mpi_ns.saturating_sub(total(parts[1..].iter().copied())));
        parts
    };
    let names = colored.iter().map(|name| text::safe(name));
    let names = ["Useful work".into()].into_iter().chain(names).chain(["Other MPI".into()]);
    let hosts = job.ranks().chunk_by(|a, b| a.identity.host == b.identity.host);
    let hosts = hosts.map(|ranks| (text::safe(&ranks[0].identity.host), ranks.len()));
    json!({
        "numbers": packed(job.ranks().iter().map(|rank| rank.identity.rank.into())),
        "hosts": Value::from_iter(hosts.map(|run| json!(run))),
        "parts": Value::from_iter(names),
        "ns": packed(job.ranks().iter().flat_map(|rank| parts_ns(rank))),
    })
}

/// The cells that are not empty, row by row: the distance from the cell before, messages, bytes.
fn matrix(job: &Snapshot) -> Value {
    let size = matrix::world_size(job);
    let placed = || {
        let pairs = matrix::pairs(job).filter_map(|(from, to, sent)| Some((from, to?, sent)));
        pairs.filter(|&(_, to, _)| to < size)
    };
    let (block_ranks, mut cells): (u32, Vec<_>) = if placed().count() <= MOST_PAIRS {
        let index = |from, to| u64::from(from) * u64::from(size) + u64::from(to);
        (1, placed().map(|(from, to, sent)| (index(from, to), sent)).collect())
    } else {
        let blocks = Matrix::of(job, MOST_BLOCKS);
        let cells = (0..).zip(blocks.cells).filter(|&(_, sent)| sent != Traffic::default());
        (blocks.block_ranks, cells.collect())
    };
    if cells.is_empty() {
        return Value::Null;
    }
    cells.sort_unstable_by_key(|&(index, _)| index);
    let starts = [0].into_iter().chain(cells.iter().map(|&(index, _)| index));
    let gaps = cells.iter().zip(starts).map(|(&(index, _), start)| index - start);
    let unplaced = matrix::pairs(job).filter(|pair| pair.1.is_none()).map(|pair| pair.2);
    json!({
        "size": size,
        "blockRanks": block_ranks,
        "gaps": Value::from_iter(gaps),
        "messages": packed(cells.iter().map(|(_, sent)| sent.messages)),
        "bytes": packed(cells.iter().map(|(_, sent)| sent.bytes)),
        "unplacedBytes": matrix::sum(unplaced).bytes,
    })
}

fn histograms(job: &Snapshot, functions: &[FunctionTotal]) -> Value {
    let entry = |name: &str, sizes: &Distribution, durations: &Distribution| {
        let buckets = |it: &Distribution| it.histogram().buckets().collect::<Vec<_>>();
        (sizes.events() > 0 || durations.events() > 0).then(
            || json!({"name": text::safe(name), "sizes": buckets(sizes), "ns": buckets(durations)}),
        )
    };
    let all = entry("All functions", &functions::sizes(job), &functions::durations(job));
    let rows = functions.iter().filter_map(|row| entry(&row.name, &row.sizes, &row.durations));
    all.into_iter().chain(rows.take(MOST_ROWS)).collect()
}

/// Those that declared both operations and bytes.
fn sections(job: &Snapshot) -> Value {
    let points = sections::totals(job).into_iter().filter_map(|row| {
        let (intensity, rate) =
            (row.sum.flops / row.sum.bytes, row.sum.flops / seconds(row.sum.ns));
        [intensity, rate].iter().all(|it| it.is_normal() && *it > 0.0).then(|| {
            let name = text::safe(&row.sum.name);
            json!({"name": name, "intensity": intensity, "rate": rate, "ns": row.ns.mean})
        })
    });
    points.take(MOST_ROWS).collect()
}
