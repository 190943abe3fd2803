//! The answer of `why`, for people and as JSON.

use std::collections::BTreeSet;
use std::io::{self, Write};

use spc_layout::snapshot::Snapshot;

use super::json::object::{self, Object};
use crate::model::diagnosis::Diagnosis;
use crate::model::{elapsed_ns, has_dead};
use crate::text::{self, paragraph};

/// The rest are counted. JSON has them all.
const MOST_GROUPS: usize = 12;

pub struct Answer {
    pub job: Snapshot,
    pub diagnosis: Diagnosis,
    /// Of a job that died: its last recorded reading with no dead rank.
    pub before_the_end: Option<(Snapshot, Diagnosis)>,
}

pub fn text(answer: &Answer, out: &mut dyn Write) -> io::Result<()> {
    paragraph(out, "Job ", &super::text::title(&answer.job))?;
    writeln!(out)?;
    explain(&answer.diagnosis, out)?;
    if let Some((job, diagnosis)) = &answer.before_the_end {
        let when = elapsed_ns(job).map(|ns| format!(", {} into the run", text::duration(ns)));
        writeln!(out, "\nAt the last reading before that{}:\n", when.unwrap_or_default())?;
        explain(diagnosis, out)?;
    }
    Ok(())
}

fn explain(diagnosis: &Diagnosis, out: &mut dyn Write) -> io::Result<()> {
    paragraph(out, &format!("{}: ", diagnosis.verdict.name()), &diagnosis.headline)?;
    if !diagnosis.groups.is_empty() {
        writeln!(out)?;
    }
    for group in diagnosis.groups.iter().take(MOST_GROUPS) {
        paragraph(out, "- ", &group.text)?;
    }
    if let Some(more @ 1..) = diagnosis.groups.len().checked_sub(MOST_GROUPS) {
        writeln!(out, "- ({} in --format json)", text::counted(more, "more group"))?;
    }
    for note in &diagnosis.notes {
        writeln!(out)?;
        paragraph(out, "", note)?;
    }
    Ok(())
}

pub fn json(answer: &Answer, out: &mut dyn Write) -> io::Result<()> {
    object::write(out, |out| {
        fields(out, &answer.job, &answer.diagnosis);
        let identity = answer.job.identity();
        out.put("tag", &identity.tag).put("job_key", &identity.job_key);
        out.known_object("before_the_end", answer.before_the_end.as_ref(), |out, (job, found)| {
            fields(out, job, found);
        });
    })?;
    writeln!(out)
}

fn fields(out: &mut Object, job: &Snapshot, diagnosis: &Diagnosis) {
    out.put("verdict", diagnosis.verdict.name())
        .put("culprits", &diagnosis.culprits)
        .put("suspects", &diagnosis.suspects)
        .put("headline", &diagnosis.headline)
        .array("groups", &diagnosis.groups, |out, group| {
            let ranks = group.ranks.iter().filter_map(|&rank| job.rank(rank));
            out.put("ranks", &group.ranks)
                .put("hosts", ranks.map(|rank| &rank.identity.host).collect::<BTreeSet<_>>())
                .known("function", group.function.as_ref())
                .known("position", group.position.as_ref())
                .put("waits_for", &group.waits_for)
                .put("text", &group.text);
        })
        .put("notes", &diagnosis.notes)
        .put("missing_ranks", job.missing_ranks().collect::<Vec<_>>())
        .known("times_are_lower_bounds", has_dead(job).then_some(true))
        .seconds("elapsed_seconds", elapsed_ns(job));
}
