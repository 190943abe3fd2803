//! `spc-top diff`

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use spc_layout::snapshot::{Snapshot, State};

use super::values::Form;
use crate::export::diff::{self, Answer};
use crate::export::text::Length;
use crate::model::comparison::{Comparison, Measure};
use crate::output;
use crate::source::SourceArgs;

/// 1 and 2 are taken by errors and by wrong options.
const OVER_THRESHOLD: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The run to compare with: a tag, a results directory, a descriptor or a recording
    old: String,
    /// The run to judge
    new: String,
    /// What to compare [default: seconds if both runs have times, else calls]
    #[arg(long, value_enum, ignore_case = true)]
    by: Option<Measure>,
    /// Exit with 3 if the run, or any part of it, grew by more than this share of the old total
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    threshold: Option<f64>,
    /// How to write it
    #[arg(long, value_enum, ignore_case = true, default_value_t = Form::Text)]
    format: Form,
    /// In text, show every change, not only the largest
    #[arg(long)]
    all: bool,
}

fn share(text: &str) -> Result<f64> {
    let percent = text.trim().trim_end_matches('%').trim().parse().ok();
    let percent = percent.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    Ok(percent.context("expected a percentage of 0 or more, such as 10%")? / 100.0)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (old, new) = (read(&args.old)?, read(&args.new)?);
    // A run that ended early looks fast, and must not pass for it.
    for (name, job) in [(&args.old, &old), (&args.new, &new)] {
        let is_whole = job.ranks().iter().all(|rank| rank.state == State::Finished);
        ensure!(
            is_whole || args.threshold.is_none(),
            "--threshold needs finished runs, and {name} is not one"
        );
    }
    let comparison = match args.by {
        Some(measure) => Comparison::of(&old, &new, measure),
        None => [Measure::Seconds, Measure::Calls]
            .into_iter()
            .find_map(|by| Comparison::of(&old, &new, by)),
    };
    let comparison = comparison.with_context(|| {
        let measure = args.by.unwrap_or(Measure::Calls).name();
        format!("{} and {} did not both record {measure}", args.old, args.new)
    })?;
    let answer = Answer { old, new, comparison, threshold: args.threshold };
    let length = if args.all { Length::Full } else { Length::Screen };
    output::write(None, |out| match args.format {
        Form::Text => diff::text(&answer, length, out),
        Form::Json => diff::json(&answer, out),
    })?;
    Ok(answer.regressions().next().map_or(ExitCode::SUCCESS, |_| OVER_THRESHOLD.into()))
}

fn read(name: &str) -> Result<Snapshot> {
    let mut source = SourceArgs::named(name).open()?;
    let job = source.selected();
    output::warn(source.take_warnings());
    job
}
