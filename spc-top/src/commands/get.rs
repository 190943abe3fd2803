//! `spc-top get`

use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use spc_layout::snapshot::{Snapshot, Unit};

use crate::model::{SECOND_NS, counters};
use crate::source::{Depth, SourceArgs};
use crate::{output, text};

#[derive(clap::Args)]
pub struct Args {
    /// A counter, such as OMPI_SPC_SEND
    name: String,
    /// One rank's value [default: the sum over ranks, or for a watermark the maximum]
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut source = args.source.open_to(Depth::Counters)?;
    let job = source.selected()?;
    output::warn(source.take_warnings());
    let value = match args.rank {
        Some(rank) => value(&only(&job, rank)?, &args.name)?,
        None => value(&job, &args.name)?,
    };
    let missing: Vec<_> = job.missing_ranks().collect();
    if args.rank.is_none() && !missing.is_empty() {
        output::warn([format!(
            "this leaves out {}, which spc has not seen",
            text::ranks(&missing)
        )]);
    }
    output::write(None, |out| writeln!(out, "{value}"))?;
    Ok(ExitCode::SUCCESS)
}

fn only(job: &Snapshot, wanted: u32) -> Result<Snapshot> {
    let found = job.ranks().iter().filter(|rank| rank.identity.rank == wanted);
    Snapshot::group(found.cloned()).pop().with_context(|| {
        let seen: Vec<_> = job.ranks().iter().map(|rank| rank.identity.rank).collect();
        format!("rank {wanted} was not seen, only {}", text::ranks(&seen))
    })
}

fn value(job: &Snapshot, name: &str) -> Result<String> {
    let totals = counters::totals(job);
    let exact = totals.iter().find(|total| &*total.spec.name == name);
    let found = exact.or(totals.iter().find(|total| total.spec.name.eq_ignore_ascii_case(name)));
    let upper = name.to_ascii_uppercase();
    let mut catalogs = job.ranks().iter().map(|rank| &rank.counters.catalog);
    // A sum over only the ranks that can measure it would pass for the job's.
    if found.is_none_or(|total| total.ranks < job.ranks().len())
        && let Some(reason) = catalogs.find_map(|catalog| catalog.why_unavailable(&upper))
    {
        bail!("{name} is unavailable: {reason}");
    }
    let Some(total) = found else {
        match similar(name, totals.iter().map(|total| &*total.spec.name)) {
            Some(similar) => bail!("there is no counter {name}; did you mean {similar}?"),
            None => bail!("there is no counter {name}; `spc-top report --format json` lists them"),
        }
    };
    Ok(if total.spec.unit == Unit::Time {
        seconds(total.value())
    } else {
        total.value().to_string()
    })
}

/// The name that was mistyped, else the shortest that holds what was typed.
fn similar<'a>(typed: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let stem = |name: &str| {
        let upper = name.to_ascii_uppercase();
        upper.rsplit("SPC_").next().unwrap_or(&upper).trim_start_matches("MPI_").to_owned()
    };
    let part = stem(typed);
    text::nearest(&part, names.clone(), |name| stem(name))
        .or_else(|| text::nearest(&typed.to_ascii_uppercase(), names.clone(), ToString::to_string))
        .or_else(|| names.filter(|name| stem(name).contains(&part)).min_by_key(|name| name.len()))
}

/// Exact and without an exponent, which `bc` and `sort -n` would misread.
fn seconds(ns: i128) -> String {
    let (sign, ns, second) = (if ns < 0 { "-" } else { "" }, ns.abs(), i128::from(SECOND_NS));
    format!("{sign}{}.{:09}", ns / second, ns % second)
}
