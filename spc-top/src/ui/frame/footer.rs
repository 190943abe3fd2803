//! The rows below the pane: problems, the replay's position and the keys.

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::text;
use crate::ui::app::App;
use crate::ui::keys::Command;
use crate::ui::panes::Hint;
use crate::ui::theme;
use crate::ui::widgets::{chart, columns, put, split_off_bottom};

/// The rows above the keys. Returns the rest of the area.
pub fn draw_status(app: &mut App, area: Rect, buffer: &mut Buffer) -> Rect {
    let (area, row) = split_off_bottom(area, app.playback.is_some().into());
    draw_playback(app, row, buffer);
    let error = app.reading.as_ref().and_then(|reading| reading.error.as_ref());
    let error = error.map(|error| (format!("Cannot read: {error}"), theme::BAD));
    let warning = || app.fresh_warning().map(|it| (format!("Warning: {it}"), theme::WARNING));
    let Some((problem, style)) = error.or_else(warning) else { return area };
    let (area, row) = split_off_bottom(area, 1);
    put(&problem, style, row, buffer);
    area
}

pub fn draw_keys(app: &mut App, area: Rect, buffer: &mut Buffer) {
    if app.is_typing_filter {
        let table = app.view().and_then(|(pane, _)| pane.table());
        let typed = format!("/{}_", table.map_or("", |table| table.filter()));
        put(&typed, theme::STRONG, area, buffer);
        let rest = columns(area, text::width(&typed) + 2, usize::MAX);
        return draw_hints(app, &[("Enter", "keep"), ("Esc", "clear")], rest, buffer);
    }
    let mut hints = vec![("q", "quit"), ("?", "help"), ("Tab", "pane")];
    if app.help.is_some() {
        hints.extend([("Esc", "back"), ("↑↓", "scroll")]);
    } else if let Some((pane, context)) = app.view() {
        hints.extend(context.only.map(|_| ("o", "all ranks")));
        hints.extend(pane.hints());
        if pane.table().is_some() {
            hints.extend([("s", "sort"), ("/", "filter")]);
        }
        let other = if context.seconds().is_some() { "totals" } else { "rates" };
        if context.interval.is_some() && app.tab.has_rates() {
            hints.push(("t", other));
        }
        if app.playback.is_none() {
            hints.extend([
                ("Space", if app.paused { "resume" } else { "pause" }),
                ("+-", "refresh"),
            ]);
        }
    }
    draw_hints(app, &hints, area, buffer);
}

/// As many as fit whole. A click on one presses its first key.
fn draw_hints(app: &mut App, hints: &[Hint], mut area: Rect, buffer: &mut Buffer) {
    for &(keys, meaning) in hints {
        let (keys_width, width) = (text::width(keys), text::width(keys) + 1 + meaning.len());
        if width > area.width.into() {
            continue;
        }
        put(keys, theme::HEADING, area, buffer);
        put(meaning, theme::FAINT, columns(area, keys_width + 1, usize::MAX), buffer);
        let code = match keys {
            "Tab" => KeyCode::Tab,
            "Enter" => KeyCode::Enter,
            "Esc" => KeyCode::Esc,
            "Space" => KeyCode::Char(' '),
            _ => keys.chars().next().map_or(KeyCode::Null, KeyCode::Char),
        };
        app.buttons.push((columns(area, 0, width), Command::Key(code)));
        area = columns(area, width + 2, usize::MAX);
    }
}

fn draw_playback(app: &mut App, area: Rect, buffer: &mut Buffer) {
    const POSITION: usize = 25;
    const HINTS: usize = 41;
    let Some(playback) = &app.playback else { return };
    let (offset_ns, length_ns) = (playback.offset_ns(), playback.length_ns());
    let (offset, length) = (text::duration(offset_ns), text::duration(length_ns));
    let position = format!("{offset:>7} of {length} {}×", playback.speed());
    put(&position, theme::STRONG, area, buffer);
    let bar = columns(area, POSITION, usize::from(area.width).saturating_sub(POSITION + HINTS + 1));
    chart::gauge(
        if length_ns == 0 { 1.0 } else { offset_ns as f64 / length_ns as f64 },
        bar,
        buffer,
    );
    let toggle = ("Space", if playback.playing { "pause" } else { "play " });
    app.buttons.push((bar, Command::Seek));
    let rest = columns(area, POSITION + usize::from(bar.width) + 2, usize::MAX);
    draw_hints(app, &[toggle, (",.", "step"), ("[]", "seek"), ("+-", "speed")], rest, buffer);
}
