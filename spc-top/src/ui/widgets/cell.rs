//! One value of a table: how it looks and how it sorts.

use std::cmp::Ordering;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use spc_layout::snapshot::Unit;

use super::{chart, columns, put, put_right};
use crate::model::metric::Metric;
use crate::text;
use crate::ui::context::{Context, metric_text};
use crate::ui::theme;

/// Room for `99.9%`.
const PERCENT_COLUMNS: usize = 5;

#[derive(Clone, Debug)]
pub struct Cell {
    /// Safe for a terminal.
    pub text: String,
    pub style: Style,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Not measured.
    Absent,
    Text,
    Number(f64),
    /// A percentage and a bar.
    Share(f64),
    /// A sparkline of one rank, or of the mean over ranks.
    Trend(Box<Metric>, Option<u32>),
}

impl Cell {
    pub fn absent() -> Self {
        Self { text: "-".into(), style: theme::FAINT, value: Value::Absent }
    }

    pub fn text(content: impl AsRef<str>) -> Self {
        Self { text: text::safe(content.as_ref()).into(), style: theme::PLAIN, value: Value::Text }
    }

    pub fn number(value: f64, text: String) -> Self {
        let style = if value == 0.0 { theme::FAINT } else { theme::PLAIN };
        Self { text, style, value: Value::Number(value) }
    }

    /// A rank or another number that must not be rounded.
    pub fn exact(number: u32) -> Self {
        Self::number(number.into(), number.to_string()).styled(theme::PLAIN)
    }

    pub fn quantity(unit: &Unit, value: f64) -> Self {
        Self::number(value, text::counter_value(unit, value))
    }

    pub fn time(ns: u64) -> Self {
        Self::quantity(&Unit::Time, ns as f64)
    }

    pub fn percent(share: f64) -> Self {
        Self::number(share, text::percent(share))
    }

    pub fn share(share: f64) -> Self {
        Self { value: Value::Share(share), ..Self::percent(share) }
    }

    /// A rate is written without its `/s`, which belongs in the column's title.
    pub fn metric(metric: &Metric, value: Option<f64>) -> Self {
        value.map(|value| Self::number(value, metric_text(metric, value, false))).into()
    }

    pub fn trend(metric: Metric, rank: Option<u32>) -> Self {
        Self { text: String::new(), style: theme::ACCENT, value: Value::Trend(metric.into(), rank) }
    }

    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Absent values come before all others.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (&self.value, &other.value) {
            (Value::Number(a), Value::Number(b)) | (Value::Share(a), Value::Share(b)) => {
                a.total_cmp(b)
            }
            (Value::Absent, Value::Absent) => Ordering::Equal,
            (Value::Absent, _) => Ordering::Less,
            (_, Value::Absent) => Ordering::Greater,
            _ => self.text.cmp(&other.text),
        }
    }

    /// `like` is a value of its column, and decides the alignment.
    pub fn draw(&self, like: &Value, context: &Context, area: Rect, buffer: &mut Buffer) {
        match like {
            Value::Number(_) | Value::Absent => put_right(&self.text, self.style, area, buffer),
            Value::Share(_) => {
                put_right(&self.text, self.style, columns(area, 0, PERCENT_COLUMNS), buffer);
            }
            Value::Text | Value::Trend(..) => put(&self.text, self.style, area, buffer),
        }
        match &self.value {
            Value::Share(share) => {
                chart::gauge(*share, columns(area, PERCENT_COLUMNS + 1, usize::MAX), buffer);
            }
            Value::Trend(metric, rank) => chart::sparkline(context, metric, *rank, area, buffer),
            _ => {}
        }
    }
}

impl From<Option<Cell>> for Cell {
    fn from(cell: Option<Cell>) -> Self {
        cell.unwrap_or_else(Self::absent)
    }
}
