//! The answer of `diff`, for people and as JSON.

use std::io::{self, Write};

use spc_layout::snapshot::Snapshot;

use super::json::object::{self, Object};
use super::text::{Length, caveats, title};
use crate::model::comparison::{Change, Comparison, Measure};
use crate::model::efficiency::Efficiency;
use crate::model::{SECOND_NS, elapsed_ns};
use crate::text::{self, PAGE_COLUMNS, Table, paragraph, percent};

const SCREEN_ROWS: usize = 12;

pub struct Answer {
    pub old: Snapshot,
    pub new: Snapshot,
    pub comparison: Comparison,
    /// As a share of the old run's total.
    pub threshold: Option<f64>,
}

impl Answer {
    pub fn regressions(&self) -> impl Iterator<Item = &Change> {
        self.threshold.into_iter().flat_map(|share| self.comparison.regressions(share))
    }
}

pub fn text(answer: &Answer, length: Length, out: &mut dyn Write) -> io::Result<()> {
    let Comparison { measure, total, changes } = &answer.comparison;
    for (lead, job) in [("Old ", &answer.old), ("New ", &answer.new)] {
        paragraph(out, lead, &title(job))?;
        caveats(job).iter().try_for_each(|caveat| paragraph(out, "  ! ", caveat))?;
    }
    if let Some((old, new)) = Efficiency::of(&answer.old).zip(Efficiency::of(&answer.new)) {
        let pair = |share: fn(&Efficiency) -> f64| {
            format!("{} -> {}", percent(share(&old)), percent(share(&new)))
        };
        writeln!(out, "\nEfficiency     {}", pair(|efficiency| efficiency.parallel))?;
        writeln!(out, "Load balance   {}", pair(|efficiency| efficiency.load_balance))?;
        writeln!(out, "Communication  {}", pair(|efficiency| efficiency.communication))?;
    }
    let (most_rows, columns) = match length {
        Length::Screen => (SCREEN_ROWS, PAGE_COLUMNS),
        Length::Full => (usize::MAX, usize::MAX),
    };
    let heading = format!("Mean {} of a rank", measure.name());
    let mut table = Table::new(&[&heading, "Kind"], &["Old", "New", "Change", ""]);
    for change in [total].into_iter().chain(changes.iter().take(most_rows)) {
        let sign = if change.growth() < 0.0 { "-" } else { "+" };
        let relative = match change.growth().abs() / change.old {
            share if share.is_finite() && share >= 9.0 => format!("x{:.0}", share + 1.0),
            share if share.is_finite() => format!("{sign}{}", percent(share)),
            _ if change.new > 0.0 => "new".into(),
            _ => String::new(),
        };
        let [old, new, size] =
            [change.old, change.new, change.growth().abs()].map(|v| amount(*measure, v));
        table.row([
            change.name.clone(),
            change.part.name().into(),
            old,
            new,
            format!("{sign}{size}"),
            relative,
        ]);
    }
    writeln!(out)?;
    table.write(out, columns)?;
    if let Some(more @ 1..) = changes.len().checked_sub(most_rows) {
        writeln!(out, "({} with --all)", text::counted(more, "smaller change"))?;
    }
    let Some(share) = answer.threshold else { return Ok(()) };
    let limit =
        format!("{} of the old total, or {}", percent(share), amount(*measure, share * total.old));
    writeln!(out)?;
    match answer.regressions().next() {
        Some(first) => paragraph(
            out,
            "Over threshold: ",
            &format!("{} grew by more than {limit}.", first.name),
        ),
        None => {
            paragraph(out, "Within threshold: ", &format!("nothing grew by more than {limit}."))
        }
    }
}

fn amount(measure: Measure, value: f64) -> String {
    match measure {
        Measure::Seconds => text::duration((value * SECOND_NS as f64).round() as u64),
        Measure::Calls => text::count(value),
        Measure::Bytes => text::bytes(value),
    }
}

pub fn json(answer: &Answer, out: &mut dyn Write) -> io::Result<()> {
    let comparison = &answer.comparison;
    let change = |out: &mut Object, change: &Change| {
        out.put("kind", change.part.name())
            .put("name", &change.name)
            .put("old", change.old)
            .put("new", change.new)
            .known(
                "over_threshold",
                answer.threshold.map(|share| comparison.exceeds(change, share)),
            );
    };
    object::write(out, |out| {
        for (key, job) in [("old", &answer.old), ("new", &answer.new)] {
            out.object(key, |out| {
                out.put("tag", &job.identity().tag)
                    .put("ranks_seen", job.ranks().len())
                    .seconds("elapsed_seconds", elapsed_ns(job))
                    .known("efficiency", Efficiency::of(job).map(|efficiency| efficiency.parallel));
            });
        }
        out.put("measure", comparison.measure.name())
            .known("threshold", answer.threshold)
            .known(
                "over_threshold",
                answer.threshold.map(|_| answer.regressions().next().is_some()),
            )
            .object("total", |out| change(out, &comparison.total))
            .array("changes", &comparison.changes, change);
    })?;
    writeln!(out)
}
