//! `spc-top ls`

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use spc_layout::snapshot::Snapshot;

use crate::source::{Depth, SourceArgs};
use crate::{model, output, text, users};

const HEADINGS: [&str; 8] = ["ID", "TAG", "USER", "STATE", "RANKS", "ELAPSED", "HOSTS", "COMMAND"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut source = args.source.open_to(Depth::Counters)?;
    let jobs = source.jobs()?;
    source.check_nodes()?;
    output::warn(source.take_warnings());
    if jobs.is_empty() {
        output::note("no jobs");
    } else {
        let mut table = text::Table::new(&HEADINGS, &[]);
        jobs.iter().for_each(|job| table.row(row(job)));
        // A tag that was cut to fit could not be copied.
        output::write(None, |out| table.write(out, usize::MAX))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn row(job: &Snapshot) -> [String; HEADINGS.len()] {
    let (identity, ranks) = (job.identity(), job.ranks());
    let seen = match identity.world_size {
        Some(size) if size as usize != ranks.len() => format!("{} of {size}", ranks.len()),
        _ => ranks.len().to_string(),
    };
    [
        model::job_id(job),
        identity.tag.clone(),
        users::name(identity.uid),
        states(job),
        seen,
        model::elapsed_text(job).unwrap_or("-".into()),
        text::hosts(ranks.iter().map(|rank| rank.identity.host.as_str())),
        text::program(job),
    ]
}

/// `running`, or `3 running, 1 dead`.
fn states(job: &Snapshot) -> String {
    let mut counts = BTreeMap::new();
    for rank in job.ranks() {
        *counts.entry(rank.state).or_insert(0) += 1;
    }
    if counts.len() == 1 {
        return job.ranks()[0].state.name().into();
    }
    let counts: Vec<_> = counts.iter().map(|(state, n)| format!("{n} {}", state.name())).collect();
    counts.join(", ")
}
