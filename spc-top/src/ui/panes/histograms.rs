//! Message sizes and call durations, of all functions or of one.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use spc_layout::snapshot::{Histogram, Name, Unit};

use super::{Pane, Subject};
use crate::model::distribution::Distribution;
use crate::model::functions;
use crate::text;
use crate::ui::context::Context;
use crate::ui::widgets::{self, Cell, Sheet, Table, chart, columns, fact, heading, notice, rows};

const LIST_COLUMNS: usize = 24;
/// From this width up, the charts stand side by side.
const WIDE_COLUMNS: u16 = 100;

#[derive(Default)]
pub struct Histograms {
    table: Table,
    rows: Vec<Row>,
}

struct Row {
    name: Name,
    calls: u64,
    sizes: Distribution,
    durations: Distribution,
}

impl Pane for Histograms {
    fn update(&mut self, context: &Context) {
        let job = context.figures();
        let totals = functions::totals(job);
        let all = Row {
            name: "All functions".into(),
            calls: crate::model::spread::total(totals.iter().map(|row| row.calls.sum)),
            sizes: functions::sizes(job),
            durations: functions::durations(job),
        };
        let each = totals.into_iter().map(|row| Row {
            name: row.name,
            calls: row.calls.sum,
            sizes: row.sizes,
            durations: row.durations,
        });
        self.rows = [all].into_iter().chain(each).collect();
        let sheet = Sheet::of(&self.rows, |row| row.name.clone())
            .column("Function", 0, |row| Cell::text(&row.name))
            .column(context.title("Calls"), 1, |row| context.count(row.calls));
        self.table.fill(sheet.build());
    }

    fn caption(&self, context: &Context) -> String {
        format!("Histograms · {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let list = LIST_COLUMNS.max(usize::from(area.width) / 6);
        self.table.draw("", context, columns(area, 0, list), buffer);
        let Some(row) = self.table.selected().map(|row| &self.rows[row]) else { return };
        let area = columns(area, list + 2, usize::MAX);
        let [top, bottom] = if area.width >= WIDE_COLUMNS {
            widgets::halves(area)
        } else {
            let wanted = |it: &Distribution| it.histogram().buckets().count() + 3;
            let (sizes, durations) = (wanted(&row.sizes), wanted(&row.durations));
            let height = usize::from(area.height);
            let first = sizes.min(height.saturating_sub(durations).max(height / 2));
            [rows(area, 0, first), rows(area, first, usize::MAX)]
        };
        let top = heading("Message size", top, buffer);
        draw_chart(&row.sizes, &Unit::Bytes, "No messages.", top, buffer);
        let bottom = heading("Call duration", bottom, buffer);
        let none = context.why_untimed().unwrap_or("No call has returned.");
        draw_chart(&row.durations, &Unit::Time, none, bottom, buffer);
    }

    fn table(&mut self) -> Option<&mut Table> {
        Some(&mut self.table)
    }

    fn open(&mut self, subject: &Subject) {
        if let Subject::Function(name) = subject {
            self.table.set_filter(String::new());
            self.table.follow(name);
        }
    }
}

fn draw_chart(events: &Distribution, unit: &Unit, none: &str, area: Rect, buffer: &mut Buffer) {
    if events.events() == 0 {
        return notice(none, area, buffer);
    }
    let edge = |edge: u64| text::counter_value(unit, edge as f64);
    let percentiles = [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1.0)];
    let percentiles = percentiles.into_iter().filter_map(|(name, share)| {
        Some(fact(&format!("{name} <="), edge(events.percentile(share)?)))
    });
    let mut line = Line::default();
    for spans in percentiles {
        if line.width() + spans[0].width() + spans[1].width() <= area.width.into() {
            line.extend(spans);
        }
    }
    widgets::put_line(line, area, buffer);
    let histogram = events.histogram();
    let bins =
        histogram.buckets().map(|(bucket, count)| (Histogram::upper_edge(bucket).map(edge), count));
    let area = rows(area, 1, usize::MAX);
    chart::bars(&chart::by_edges(&bins.collect::<Vec<_>>(), area.height.into()), area, buffer);
}
