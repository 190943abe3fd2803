//! The top of the page: which job this is, how well it ran, and what to do about it.

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use spc_layout::snapshot::{ProcessKind, Snapshot};

use super::markup::Text;
use crate::export::memory_bytes;
use crate::export::text::caveats;
use crate::model::diagnosis::diagnose;
use crate::model::efficiency::Efficiency;
use crate::model::sites::file_name;
use crate::model::{elapsed_text, findings, matrix};
use crate::text::{self, counted, percent};

const MOST_GROUPS: usize = 8;

pub fn write(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    heading(job, out)?;
    warnings(job, out)?;
    let efficiency = Efficiency::of(job);
    writeln!(out, "<section class=\"summary\">")?;
    efficiency.iter().try_for_each(|efficiency| allocation(efficiency, out))?;
    facts(job, out)?;
    writeln!(out, "</section>")?;
    // "Nothing calls for advice" would be untrue of a job that hangs or has died.
    let is_judged = efficiency.is_some() && findings::apply_to(job);
    if is_judged { advice(job, out) } else { Ok(()) }
}

fn heading(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    let identity = job.identity();
    let name = Some(file_name(&identity.command)).filter(|name| !name.is_empty());
    let hosts = text::hosts(job.ranks().iter().map(|rank| rank.identity.host.as_str()));
    let size = match identity.kind {
        ProcessKind::Plain => "A process without MPI".into(),
        _ => counted(job.ranks().len(), "rank"),
    };
    let start = UNIX_EPOCH + Duration::from_nanos(identity.started_unix_ns);
    let start = humantime::format_rfc3339_seconds(start).to_string();
    let parts = [
        Some(format!("{size} on {hosts}")),
        identity.library.split([',', '\n']).next().filter(|it| !it.is_empty()).map(Into::into),
        (identity.started_unix_ns > 0).then(|| format!("{} {} UTC", &start[..10], &start[11..16])),
        job.is_running().then(|| "still running".into()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    writeln!(
        out,
        "<header><h1>{} <span>{}</span></h1><p>{}</p></header>",
        Text(name.unwrap_or("Job")),
        Text(&identity.tag),
        Text(&parts.join(" · "))
    )
}

/// What limits the figures and, for a job that waits or died, what its ranks were doing.
fn warnings(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    let caveats = caveats(job);
    if caveats.is_empty() {
        return Ok(());
    }
    writeln!(out, "<aside>")?;
    for caveat in &caveats {
        let escaped = Text(caveat).to_string();
        writeln!(out, "<p>{}</p>", escaped.replace("`spc-top why`", "<code>spc-top why</code>"))?;
    }
    writeln!(out, "<ul>")?;
    for group in diagnose(job, None).groups.iter().take(MOST_GROUPS) {
        writeln!(out, "<li>{}</li>", Text(&group.text))?;
    }
    writeln!(out, "</ul></aside>")
}

fn allocation(efficiency: &Efficiency, out: &mut dyn Write) -> io::Result<()> {
    let Efficiency { parallel, load_balance, communication, .. } = *efficiency;
    let parts = [
        ("useful", "Useful work", parallel),
        ("imbalance", "Waiting for busier ranks", (communication - parallel).max(0.0)),
        ("communication", "Communication", 1.0 - communication),
    ];
    writeln!(
        out,
        "<div class=\"efficiency\"><div><strong>{}</strong>parallel efficiency</div><div>\
         <p>Load balance {} × communication efficiency {}</p><div class=\"stack\">",
        percent(parallel),
        percent(load_balance),
        percent(communication),
    )?;
    for (color, _, share) in parts {
        writeln!(out, "<i style=\"flex:{share:.4};background:var(--{color})\"></i>")?;
    }
    writeln!(out, "</div><div class=\"legend\">")?;
    for (color, name, share) in parts {
        let share = percent(share);
        writeln!(
            out,
            "<span><i style=\"background:var(--{color})\"></i>{name} <b>{share}</b></span>"
        )?;
    }
    writeln!(out, "</div></div></div>")
}

fn facts(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    let sent = matrix::sum(matrix::pairs(job).map(|(_, _, traffic)| traffic));
    let sent = (sent.messages > 0).then_some(sent);
    let memory = job.ranks().iter().filter_map(|rank| memory_bytes(rank)).max();
    writeln!(out, "<dl>")?;
    for (name, value) in [
        ("Run time", elapsed_text(job)),
        ("Time in MPI", Efficiency::of(job).map(|efficiency| percent(efficiency.mpi_share))),
        ("Point-to-point messages", sent.map(|sent| text::count(sent.messages as f64))),
        ("Their payload", sent.map(|sent| text::bytes(sent.bytes as f64))),
        ("Memory of the largest rank", memory.map(|bytes| text::bytes(bytes as f64))),
    ] {
        if let Some(value) = value {
            writeln!(out, "<div><dt>{name}</dt><dd>{value}</dd></div>")?;
        }
    }
    writeln!(out, "</dl>")
}

fn advice(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    let findings = findings::of(job);
    writeln!(out, "<section><header><h2>Findings</h2></header>")?;
    if findings.is_empty() {
        writeln!(out, "<p class=\"note\">Nothing in these figures calls for advice.</p>")?;
    }
    for finding in findings {
        writeln!(
            out,
            "<div class=\"finding\"><div>up to<strong>{}</strong>of the run</div>\
             <div><p>{}</p><p>{}</p></div></div>",
            percent(finding.lost_share),
            Text(&finding.text),
            Text(finding.advice),
        )?;
    }
    writeln!(out, "</section>")
}
