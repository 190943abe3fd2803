//! The report for people. It leads with findings, and shows the top of each table.

mod tables;

use std::io::{self, Write};

use spc_layout::snapshot::{Level, ProcessKind, Snapshot, State};

use crate::model::diagnosis::{self, Verdict};
use crate::model::efficiency::{Efficiency, OVERLAP, UNEVEN_PAUSES};
use crate::model::hotspots::{self, By};
use crate::model::sites::file_name;
use crate::model::{elapsed_text, findings, matrix, numbers};
use crate::text::{self, PAGE_COLUMNS, Table, counted, duration, paragraph, percent};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    /// The top of each table, cut to the page's width.
    Screen,
    /// Every row, and names in full.
    Full,
}

const SCREEN_ROWS: usize = 5;
const SUMMARY_ROWS: usize = 3;

pub fn write(jobs: &[Snapshot], length: Length, out: &mut dyn Write) -> io::Result<()> {
    let (most_rows, columns) = match length {
        Length::Screen => (SCREEN_ROWS, PAGE_COLUMNS),
        Length::Full => (usize::MAX, usize::MAX),
    };
    for (index, job) in jobs.iter().enumerate() {
        if index > 0 {
            writeln!(out, "\n{}\n", "-".repeat(PAGE_COLUMNS))?;
        }
        overview(job, out)?;
        let tables = [
            tables::functions(job, most_rows),
            tables::sites(job, most_rows),
            tables::hotspots(job, By::Function, most_rows),
            tables::hotspots(job, By::Line, most_rows),
            tables::ranks(job, most_rows),
            tables::sections(job, most_rows),
            tables::io(job, most_rows),
            tables::counters(job, length),
        ];
        write_tables(&tables, columns, out)?;
    }
    Ok(())
}

/// The few lines that `run` prints at the end.
pub fn summary(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    overview(job, out)?;
    let calls =
        if job.identity().kind == ProcessKind::Plain { tables::io } else { tables::functions };
    let tables = [
        calls(job, SUMMARY_ROWS),
        tables::sections(job, SUMMARY_ROWS),
        tables::hotspots(job, By::Function, SUMMARY_ROWS),
    ];
    write_tables(&tables, PAGE_COLUMNS, out)
}

fn write_tables(tables: &[Table], columns: usize, out: &mut dyn Write) -> io::Result<()> {
    for table in tables.iter().filter(|table| !table.is_empty()) {
        writeln!(out)?;
        table.write(out, columns)?;
    }
    Ok(())
}

/// `demo: halo, 4 ranks on n01, finished, 12.5 s`
pub fn title(job: &Snapshot) -> String {
    let identity = job.identity();
    let hosts = text::hosts(job.ranks().iter().map(|rank| rank.identity.host.as_str()));
    let size = match identity.kind {
        ProcessKind::Plain => "a process without MPI".into(),
        _ => counted(job.ranks().len(), "rank"),
    };
    let state = [State::Running, State::Dead, State::Finished]
        .into_iter()
        .find(|&state| job.ranks().iter().any(|rank| rank.state == state));
    let parts = [
        Some(file_name(&identity.command).to_owned()).filter(|name| !name.is_empty()),
        Some(format!("{size} on {hosts}")),
        state.map(|state| state.name().to_owned()),
        elapsed_text(job),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    text::safe(&format!("{}: {}", identity.tag, parts.join(", "))).into_owned()
}

fn overview(job: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    paragraph(out, "Job ", &title(job))?;
    for caveat in caveats(job) {
        paragraph(out, "! ", &caveat)?;
    }
    if let Some(efficiency) = Efficiency::of(job) {
        writeln!(
            out,
            "Efficiency {} = load balance {} x communication {}",
            percent(efficiency.parallel),
            percent(efficiency.load_balance),
            percent(efficiency.communication),
        )?;
    }
    let sent = matrix::sum(matrix::pairs(job).map(|(_, _, traffic)| traffic));
    if sent.messages > 0 {
        let (messages, bytes) = (text::count(sent.messages as f64), text::bytes(sent.bytes as f64));
        writeln!(out, "Point-to-point messages: {messages}, with {bytes} in all")?;
    }
    for (index, finding) in findings::of(job).iter().enumerate() {
        let cost = format!("This costs up to {} of the run.", percent(finding.lost_share));
        writeln!(out)?;
        let words = format!("{} {cost} {}", finding.text, finding.advice);
        paragraph(out, &format!("{}. ", index + 1), &words)?;
    }
    Ok(())
}

/// What a reader must know before trusting the figures.
pub fn caveats(job: &Snapshot) -> Vec<String> {
    let mut caveats = Vec::new();
    let diagnosis = diagnosis::diagnose(job, None);
    match diagnosis.verdict {
        Verdict::Dead => caveats.push(format!(
            "{} These results are partial, and a dead rank's times are lower bounds; `spc-top why` \
             tells more.",
            diagnosis.headline
        )),
        Verdict::Waiting | Verdict::Deadlock => {
            caveats.push("Ranks have been waiting for over a second; ask `spc-top why`.".into());
        }
        _ => {}
    }
    let missing: Vec<_> = job.missing_ranks().collect();
    if !missing.is_empty() {
        caveats.push(format!("Missing from these figures: {}.", text::ranks(&missing)));
    }
    if job.ranks().iter().any(|rank| rank.identity.level == Some(Level::Counts)) {
        caveats.push("Level counts records no times or call sites; level profile does.".into());
    }
    caveats.extend(match Efficiency::measure(job) {
        Err(OVERLAP) => {
            Some(format!("{OVERLAP} Their times in MPI add up, and there is no efficiency."))
        }
        Err(UNEVEN_PAUSES) => Some(format!("{UNEVEN_PAUSES} So there is no efficiency.")),
        _ => None,
    });
    let unsized_receives = numbers(job, |rank| {
        rank.counters.get("SPC_UNSIZED_RECEIVES").is_some_and(|it| it.value > 0)
    });
    if !unsized_receives.is_empty() {
        caveats.push(format!(
            "The received bytes of {} are upper bounds: MPI did not say what some receives brought.",
            text::ranks(&unsized_receives)
        ));
    }
    if let Some(ns) = job.ranks().iter().map(|rank| rank.paused_ns).max().filter(|&ns| ns > 0) {
        caveats.push(format!("MPI_Pcontrol paused the counting for up to {}.", duration(ns)));
    }
    for refusal in hotspots::refusals(job) {
        caveats.push(format!("Hotspots are missing: {}.", text::safe(refusal)));
    }
    caveats
}

#[cfg(test)]
mod tests {
    use spc_layout::snapshot::{Kind, Unit};

    use super::*;
    use crate::model::sample;

    fn report(job: Snapshot, length: Length) -> String {
        let mut bytes = Vec::new();
        write(&[job], length, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn findings_lead() {
        insta::assert_snapshot!(report(sample::halo(8, 10), Length::Screen));
    }

    #[test]
    fn a_large_job_with_hostile_names_fits_a_screen() {
        let name = format!("\x1b[2J{}", "x".repeat(200));
        let job = sample::job(1000, |_, sample| {
            (0..30).fold(sample, |sample, line| {
                let sample = sample.calls(&format!("MPI_F{line}"), line, 5, 1000, 8);
                sample.section(&format!("{name}{line}"), 1, 5)
            })
        });
        let text = report(job.clone(), Length::Screen);
        assert!(text.lines().count() <= 40, "{text}");
        assert!(text.lines().all(|line| line.len() <= PAGE_COLUMNS), "{text}");
        let full = report(job, Length::Full);
        assert!(full.contains("xx29") && !full.contains('\x1b'));
    }

    #[test]
    fn receives_of_unknown_size_make_the_bytes_a_bound() {
        let job = sample::job(2, |rank, sample| {
            sample.counter("SPC_UNSIZED_RECEIVES", Kind::Sum, Unit::Count, rank.into())
        });
        assert!(caveats(&job)[0].starts_with("The received bytes of rank 1 are upper bounds"));
    }

    #[test]
    fn without_times_no_time_is_shown() {
        let job = sample::job(2, |_, sample| sample.calls("MPI_Send", 1, 3, 5, 8).counts_only());
        insta::assert_snapshot!(report(job, Length::Screen));
    }
}
