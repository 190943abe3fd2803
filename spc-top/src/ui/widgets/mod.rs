//! The parts that panes are made of. All of them clip to their area, however small.

mod cell;
pub mod chart;
pub mod heat;
mod page;
mod sheet;
mod table;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

pub use cell::Cell;
pub use page::Page;
pub use sheet::Sheet;
pub use table::Table;

use super::theme;
use crate::text;

/// Text that may be a user's.
pub fn span(content: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(text::safe(content.as_ref()).into_owned(), style)
}

/// `Label value`, to be followed by another.
pub fn fact(label: &str, value: impl AsRef<str>) -> [Span<'static>; 3] {
    [span(format!("{label} "), theme::FAINT), span(value, theme::PLAIN), Span::raw("  ")]
}

/// Writes on the area's first row, and marks text that had to be cut.
pub fn put(content: &str, style: Style, area: Rect, buffer: &mut Buffer) {
    let style = Style::reset().patch(style);
    Span::styled(text::fit(content, area.width.into()), style).render(area, buffer);
}

pub fn put_right(content: &str, style: Style, area: Rect, buffer: &mut Buffer) {
    let indent = usize::from(area.width).saturating_sub(text::width(content));
    put(content, style, columns(area, indent, usize::MAX), buffer);
}

/// A rule across the area's first row, with a title in it. Returns the rows below.
pub fn heading(title: &str, area: Rect, buffer: &mut Buffer) -> Rect {
    put(&"─".repeat(area.width.into()), theme::FAINT, area, buffer);
    if !title.is_empty() {
        put(&format!(" {title} "), theme::STRONG, columns(area, 1, usize::MAX), buffer);
    }
    rows(area, 1, usize::MAX)
}

/// Like [`put`], for text in several styles.
pub fn put_line(line: Line, mut area: Rect, buffer: &mut Buffer) {
    for span in line.spans {
        put(span.content.trim_end(), span.style, area, buffer);
        area = columns(area, span.width(), usize::MAX);
    }
}

/// Wraps text into the area, and marks the last row if more would follow. Returns the rows used.
pub fn paragraph(content: &str, style: Style, area: Rect, buffer: &mut Buffer) -> usize {
    let content = text::safe(content);
    let lines = page::wrap(&content, area.width.into());
    let shown = lines.len().min(area.height.into());
    for row in 0..shown {
        let end = if row + 1 == shown { lines.len() } else { row + 1 };
        put(&lines[row..end].join(" "), style, rows(area, row, 1), buffer);
    }
    shown
}

/// Says why a pane has nothing to show.
pub fn notice(message: &str, area: Rect, buffer: &mut Buffer) {
    let area = rows(area, usize::from(area.height > 2), usize::MAX);
    paragraph(message, theme::FAINT, columns(area, 2, usize::MAX), buffer);
}

/// At most `count` rows of the area, from its row `first`.
pub fn rows(area: Rect, first: usize, count: usize) -> Rect {
    let (first, height) = clip(area.height, first, count);
    Rect { y: area.y + first, height, ..area }
}

/// At most `count` columns of the area, from its column `first`.
pub fn columns(area: Rect, first: usize, count: usize) -> Rect {
    let (first, width) = clip(area.width, first, count);
    Rect { x: area.x + first, width, ..area }
}

/// The area without its last rows, and those rows.
pub fn split_off_bottom(area: Rect, count: usize) -> (Rect, Rect) {
    let top = usize::from(area.height).saturating_sub(count);
    (rows(area, 0, top), rows(area, top, count))
}

pub fn halves(area: Rect) -> [Rect; 2] {
    Layout::horizontal([Constraint::Fill(1); 2]).spacing(2).areas(area)
}

fn clip(size: u16, first: usize, count: usize) -> (u16, u16) {
    let first = first.min(size.into()) as u16;
    (first, count.min((size - first).into()) as u16)
}
