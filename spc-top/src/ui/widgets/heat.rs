//! The cells, scale and legend of a heat map.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{columns, put, rows, span};
use crate::model::metric::Metric;
use crate::text;
use crate::ui::theme::{self, Theme};

const LEGEND_CELLS: u8 = 10;

/// A linear scale that includes zero.
#[derive(Clone, Copy)]
pub struct Heat {
    theme: Theme,
    low: f64,
    high: f64,
}

impl Heat {
    pub fn spanning(theme: Theme, values: impl IntoIterator<Item = f64>) -> Self {
        let widen = |(low, high): (f64, f64), value| (low.min(value), high.max(value));
        let (low, high) = values.into_iter().fold((0.0, 0.0), widen);
        Self { theme, low, high }
    }

    /// The MPI and CPU shares are drawn out of 100%, so that their colours keep one meaning.
    pub fn of_metric(theme: Theme, metric: &Metric, values: impl Iterator<Item = f64>) -> Self {
        let whole = matches!(metric, Metric::MpiShare | Metric::Cpu).then_some(1.0);
        Self::spanning(theme, values.chain(whole))
    }

    /// Zero is a dot, and a value that was not measured stays blank. The label is written if it
    /// fits.
    pub fn cell(self, value: Option<f64>, label: &str, area: Rect, buffer: &mut Buffer) {
        let style = match value {
            None => theme::FAINT,
            Some(0.0) => {
                centered("·", theme::FAINT, area, buffer);
                theme::FAINT
            }
            Some(value) => {
                let (symbol, style) = self.theme.heat((value - self.low) / (self.high - self.low));
                area.positions().for_each(|at| _ = buffer[at].set_char(symbol).set_style(style));
                style
            }
        };
        // Without colour, the shade must show beside the label, and must not touch it.
        let margins = if self.theme.color { 0 } else { 2 };
        match usize::from(area.width).checked_sub(text::width(label) + margins) {
            Some(2..) if !label.is_empty() => centered(&format!(" {label} "), style, area, buffer),
            Some(_) => centered(label, style, area, buffer),
            None => {}
        }
    }

    pub fn legend(self, format: impl Fn(f64) -> String) -> Line<'static> {
        let cells = (0..LEGEND_CELLS).map(|cell| {
            let (symbol, style) =
                self.theme.heat((f64::from(cell) + 0.5) / f64::from(LEGEND_CELLS));
            Span::styled(symbol.to_string(), style)
        });
        let low = span(format!("{} ", format(self.low)), theme::FAINT);
        let high = span(format!(" {}", format(self.high)), theme::FAINT);
        [low].into_iter().chain(cells).chain([high]).collect()
    }
}

pub fn centered(label: &str, style: Style, area: Rect, buffer: &mut Buffer) {
    let indent = usize::from(area.width).saturating_sub(text::width(label)) / 2;
    let row = rows(area, usize::from(area.height.saturating_sub(1)) / 2, 1);
    put(label, style, columns(row, indent, usize::MAX), buffer);
}

/// Marks the cell under the cursor: by brackets if it has room for them.
pub fn cursor(area: Rect, buffer: &mut Buffer) {
    let (row, width) = (rows(area, usize::from(area.height.saturating_sub(1)) / 2, 1), area.width);
    if width < 2 {
        return put("+", theme::MAP_CURSOR, row, buffer);
    }
    put("[", theme::MAP_CURSOR, row, buffer);
    put("]", theme::MAP_CURSOR, columns(row, usize::from(width) - 1, 1), buffer);
}

/// `rank 3` or `ranks 3-5`.
pub fn ranks_label(first: u32, last: u32) -> String {
    if first == last { format!("rank {first}") } else { format!("ranks {first}-{last}") }
}
