//! The rows above the pane: the job, its efficiency, the verdict and the tabs.

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use spc_layout::snapshot::{ProcessKind, Snapshot};

use crate::model::efficiency::Efficiency;
use crate::model::elapsed_text;
use crate::model::matrix::world_size;
use crate::model::metric::{Metric, Scale};
use crate::model::sites::file_name;
use crate::text::{self, percent};
use crate::ui::app::App;
use crate::ui::context::{Context, metric_text};
use crate::ui::keys::Command;
use crate::ui::panes::Tab;
use crate::ui::reading::{Job, Reading};
use crate::ui::widgets::{chart, columns, paragraph, put, put_right, rows, span};
use crate::ui::{activity, theme};
use crate::users;

/// From this height up, a row goes to the job's sparklines.
const TALL_ROWS: u16 = 30;

/// Returns the rest of the area.
pub fn draw(app: &mut App, area: Rect, buffer: &mut Buffer) -> Rect {
    draw_title(app, area, buffer);
    let mut rest = rows(area, 1, usize::MAX);
    let reading = app.reading.as_ref();
    if let Some(context) = reading.and_then(|it| Context::new(it, app.theme, None, true)) {
        let gaps = gaps(context.reading, context.job);
        if !gaps.is_empty() {
            put(&gaps.join(" · "), theme::WARNING.bold(), rest, buffer);
            app.buttons.push((rows(rest, 0, 1), Command::Key(KeyCode::Char(Tab::Nodes.key()))));
            rest = rows(rest, 1, usize::MAX);
        }
        draw_efficiency(&context, rows(rest, 0, 1), buffer);
        rest = rows(rest, 1, usize::MAX);
        if area.height >= TALL_ROWS {
            draw_sparklines(&context, rows(rest, 0, 1), buffer);
            rest = rows(rest, 1, usize::MAX);
        }
        let banner = draw_banner(context.job, rest, buffer);
        app.buttons.push((banner, Command::Key(KeyCode::Char(Tab::Why.key()))));
        rest = rows(rest, banner.height.into(), usize::MAX);
    }
    draw_tabs(app, rows(rest, 0, 1), buffer);
    rows(rest, 1, usize::MAX)
}

fn draw_title(app: &App, area: Rect, buffer: &mut Buffer) {
    let (mode, style) = match (&app.playback, app.paused) {
        (Some(_), _) => (" replay".into(), theme::FAINT),
        (None, true) => (" PAUSED ".into(), theme::WARNING_BADGE),
        (None, false) => {
            (format!(" every {}", humantime::format_duration(app.interval)), theme::FAINT)
        }
    };
    let jobs = app.reading.as_ref().map_or(0, |reading| reading.jobs.len());
    let mode = if jobs > 1 { format!(" 1 of {jobs} jobs ·{mode}") } else { mode };
    let job = app.reading.as_ref().and_then(|reading| reading.shown.as_ref());
    let title = job.map_or(app.source_name.clone(), |job| title(&job.totals, app.viewer_uid));
    put(" spc ", theme::SELECTED.bold(), area, buffer);
    let room = usize::from(area.width).saturating_sub(6 + text::width(&mode));
    put(&title, theme::STRONG, columns(area, 6, room), buffer);
    put_right(&mode, style, area, buffer);
}

/// The hosts come last, since a narrow screen cuts the end.
fn title(job: &Snapshot, viewer_uid: Option<u32>) -> String {
    let (identity, ranks) = (job.identity(), job.ranks());
    let size = match identity.kind {
        ProcessKind::Plain => "no MPI".into(),
        _ => text::counted(world_size(job) as usize, "rank"),
    };
    let elapsed = elapsed_text(job);
    let hosts = text::hosts(ranks.iter().map(|rank| rank.identity.host.as_str()));
    let parts = [file_name(&identity.command), &elapsed.unwrap_or_default(), &size, &hosts];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    let is_foreign = viewer_uid.is_some_and(|uid| uid != identity.uid);
    let owner = if is_foreign { users::name(identity.uid) + "'s " } else { String::new() };
    format!("{owner}{}: {}", identity.tag, parts.join(" · "))
}

/// What is missing from the picture.
fn gaps(reading: &Reading, job: &Job) -> Vec<String> {
    let (seen, size) = (job.totals.ranks().len(), world_size(&job.totals) as usize);
    let troubled = reading.nodes.iter().filter(|node| node.problem.is_some() || node.age.is_none());
    let lost: Vec<_> = troubled.map(|node| node.host.as_str()).collect();
    let oldest = reading.nodes.iter().filter_map(|node| node.age).max();
    let oldest = oldest.filter(|age| age.as_secs() >= 3 && job.totals.is_running());
    let gaps = [
        (seen < size).then(|| format!("{seen} of {size} ranks seen")),
        (!lost.is_empty()).then(|| format!("no answer from {}", text::hosts(lost))),
        oldest.map(|age| format!("data up to {} old", text::duration(age.as_nanos() as u64))),
    ];
    gaps.into_iter().flatten().collect()
}

fn draw_efficiency(context: &Context, area: Rect, buffer: &mut Buffer) {
    let Job { efficiency: whole, recent_efficiency: recent, .. } = context.job;
    let Some(shown) = recent.as_ref().or(whole.as_ref()) else {
        let reason = context.why_untimed().or(Efficiency::measure(&context.job.totals).err());
        return put(
            &format!("No efficiency. {}", reason.unwrap_or_default()),
            theme::FAINT,
            area,
            buffer,
        );
    };
    let figure = |efficiency: &Efficiency| {
        let style = match efficiency.parallel {
            0.8.. => theme::GOOD,
            0.5.. => theme::WARNING,
            _ => theme::BAD,
        };
        span(percent(efficiency.parallel), style.bold())
    };
    let faint = |words: &str| span(words, theme::FAINT);
    let mut line = Line::from(vec![
        faint("Efficiency "),
        figure(shown),
        faint(if recent.is_some() { " now = balance " } else { " = load balance " }),
        percent(shown.load_balance).into(),
        faint(" × communication "),
        percent(shown.communication).into(),
    ]);
    if let Some(whole) = whole.as_ref().filter(|_| recent.is_some()) {
        line.extend([faint(" · whole run "), figure(whole)]);
    }
    if !shown.stragglers.is_empty() {
        let stragglers = format!(" · held up by {}", text::ranks(&shown.stragglers));
        if line.width() + text::width(&stragglers) <= area.width.into() {
            line.push_span(span(stragglers, theme::WARNING));
        }
    }
    line.render(area, buffer);
}

fn draw_sparklines(context: &Context, area: Rect, buffer: &mut Buffer) {
    const LABEL: usize = 26;
    let count = (usize::from(area.width) / 40).max(1);
    let metrics = [Metric::MpiShare, Metric::BytesSent, Metric::MessagesSent, Metric::Cpu];
    let width = usize::from(area.width) / count.min(metrics.len());
    for (index, metric) in metrics.iter().take(count).enumerate() {
        let area = columns(area, index * width, width.saturating_sub(2));
        let ranks = context.figures().ranks().iter();
        let values: Vec<_> = ranks.filter_map(|rank| metric.of(rank, context.seconds())).collect();
        let parts = if metric.scale() == Scale::Share { values.len() } else { 1 };
        let value = values.into_iter().reduce(|sum, value| sum + value).map_or("-".into(), |sum| {
            metric_text(metric, sum / parts as f64, context.seconds().is_some())
        });
        let label = LABEL.min(metric.name().len() + if parts == 1 { 12 } else { 7 });
        put(metric.name(), theme::FAINT, area, buffer);
        put_right(&value, theme::PLAIN, columns(area, 0, label), buffer);
        chart::sparkline(context, metric, None, columns(area, label + 1, usize::MAX), buffer);
    }
}

/// Returns the rows that it took.
fn draw_banner(job: &Job, area: Rect, buffer: &mut Buffer) -> Rect {
    let verdict = format!(" {} ", job.diagnosis.verdict.name().to_uppercase());
    put(&verdict, activity::verdict_styles(job.diagnosis.verdict).1, area, buffer);
    let words = columns(area, verdict.len() + 1, usize::MAX);
    rows(area, 0, paragraph(&job.diagnosis.headline, theme::PLAIN, rows(words, 0, 2), buffer))
}

/// The capital letter of a title is its key.
fn draw_tabs(app: &mut App, area: Rect, buffer: &mut Buffer) {
    let width = |short: bool| Tab::bar().map(|tab| tab.title(short).len() + 2).sum::<usize>();
    let short = width(false) > area.width.into();
    let (padding, gap) = if width(short) > area.width.into() { ("", 1) } else { (" ", 0) };
    let current = if app.tab == Tab::Rank { Tab::Ranks } else { app.tab };
    // On a narrow screen the first tabs give way to the current one.
    let mut tabs: Vec<_> = Tab::bar().collect();
    let end_of_current = |tabs: &[Tab]| {
        let before = tabs.iter().take_while(|&&tab| tab != current);
        let width = |tab: &Tab| tab.title(short).len() + 2 * padding.len();
        before.map(|tab| width(tab) + gap).sum::<usize>() + width(&current)
    };
    while tabs[0] != current && end_of_current(&tabs) > area.width.into() {
        tabs.remove(0);
    }
    let mut left = 0;
    for tab in tabs {
        let title = format!("{padding}{}{padding}", tab.title(short));
        let place = columns(area, left, title.len());
        left += title.len() + gap;
        if tab == current && app.help.is_none() {
            put(&title, theme::SELECTED.bold(), place, buffer);
        } else {
            put(&title, theme::PLAIN, place, buffer);
            let key = columns(place, title.find(tab.key()).unwrap_or(0), 1);
            buffer.set_style(key, theme::HEADING.underlined());
        }
        app.buttons.push((place, Command::Key(KeyCode::Char(tab.key()))));
    }
}
