//! A heat map of any metric, by rank and time.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::{Action, Hint, Pane, Subject, next_metric, prefer_measured};
use crate::model::metric::{self, Metric};
use crate::model::trend::Step;
use crate::text;
use crate::ui::context::{Context, metric_text};
use crate::ui::input::Input;
use crate::ui::theme;
use crate::ui::widgets::heat::{self, Heat};
use crate::ui::widgets::{columns, notice, put, put_right, rows, span, split_off_bottom};

#[derive(Default)]
pub struct Timeline {
    metric: Metric,
    pub row: usize,
    /// The time under the cursor. `None` follows the moment on screen.
    at_unix_ns: Option<u64>,
    /// As last drawn: the first and last rank of each row, and the end of each column.
    bands: Vec<(u32, u32)>,
    ends_unix_ns: Vec<u64>,
    cells: Rect,
    cell_size: (usize, usize),
}

impl Timeline {
    fn column(&self, context: &Context) -> usize {
        let at_unix_ns = self.at_unix_ns.unwrap_or(context.job.totals.taken_unix_ns());
        let column = self.ends_unix_ns.partition_point(|&end| end < at_unix_ns);
        column.min(self.ends_unix_ns.len().saturating_sub(1))
    }

    /// Divides ranks among the rows and steps among the columns. Returns the steps of each column.
    fn lay_out<'a>(&mut self, context: &Context<'a>) -> Vec<Vec<&'a Step>> {
        let (width, height) =
            (usize::from(self.cells.width).max(1), usize::from(self.cells.height).max(1));
        let ranks = context.totals.ranks();
        let bands = ranks.chunks(ranks.len().div_ceil(height));
        self.bands =
            bands.map(|it| (it[0].identity.rank, it[it.len() - 1].identity.rank)).collect();
        self.row = self.row.min(self.bands.len() - 1);
        let mut steps: Vec<_> = context.reading.trend.steps.iter().map(|step| &**step).collect();
        // A recording is squeezed to fit. Live, old steps leave on the left.
        if !context.reading.is_replay {
            steps.drain(..steps.len().saturating_sub(width));
        }
        let columns: Vec<_> =
            steps.chunks(steps.len().div_ceil(width).max(1)).map(<[_]>::to_vec).collect();
        self.ends_unix_ns =
            columns.iter().map(|steps| steps[steps.len() - 1].end_unix_ns).collect();
        let widest = if context.reading.is_replay { width } else { 4 };
        let cell_width = (width / columns.len().max(1)).min(widest);
        self.cell_size = (cell_width, (height / self.bands.len()).min(4));
        columns
    }

    fn draw_axis(&self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let (cursor, mut free) = (self.column(context) * self.cell_size.0, 0);
        for (column, &end_unix_ns) in self.ends_unix_ns.iter().enumerate() {
            let (left, label) =
                (column * self.cell_size.0, format!("│{}", since_start(end_unix_ns, context)));
            let end = left + text::width(&label);
            if left >= free && end <= area.width.into() && !(left + 1..end).contains(&cursor) {
                put(&label, theme::FAINT, columns(area, left, usize::MAX), buffer);
                free = left + 15;
            }
        }
        put("▲", theme::HEADING, columns(area, cursor, 1), buffer);
    }
}

impl Pane for Timeline {
    fn update(&mut self, context: &Context) {
        prefer_measured(&mut self.metric, context);
        self.at_unix_ns.take_if(|_| context.reading.is_replay);
    }

    fn caption(&self, _: &Context) -> String {
        let prefix = if matches!(self.metric, Metric::Function(_) | Metric::Section(_)) {
            "Time in "
        } else {
            ""
        };
        format!("{prefix}{} by rank and time", self.metric.name())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let (whole, (area, _)) = (area, split_off_bottom(area, 3));
        let highest = context.totals.ranks().last().map_or(0, |rank| rank.identity.rank);
        let margin = highest.to_string().len();
        self.cells = columns(area, margin + 1, usize::MAX);
        let steps = self.lay_out(context);
        if steps.is_empty() {
            return notice("A timeline needs two readings of a running job.", area, buffer);
        }
        let value = |steps: &[&Step], (first, last)| {
            metric::mean(
                steps.iter().filter_map(|step| step.most_unusual(&self.metric, first..=last)),
            )
        };
        let row_of = |&band: &_| steps.iter().map(|steps| value(steps, band)).collect::<Vec<_>>();
        let values: Vec<_> = self.bands.iter().map(row_of).collect();
        let heat = Heat::of_metric(
            context.theme,
            &self.metric,
            values.iter().flatten().flatten().copied(),
        );
        let ((width, height), cursor) = (self.cell_size, self.column(context));
        for (row, values) in values.iter().enumerate() {
            let style = if row == self.row { theme::SELECTED } else { theme::FAINT };
            let label = columns(rows(area, row * height, 1), 0, margin);
            put_right(&self.bands[row].0.to_string(), style, label, buffer);
            for (column, &value) in values.iter().enumerate() {
                let place = columns(rows(self.cells, row * height, height), column * width, width);
                heat.cell(value, "", place, buffer);
                if (row, column) == (self.row, cursor) {
                    heat::cursor(place, buffer);
                }
            }
        }
        let footer = rows(whole, self.bands.len() * height, 3);
        self.draw_axis(context, columns(footer, margin + 1, usize::MAX), buffer);

        let text = |value| metric_text(&self.metric, value, true);
        let (first, last) = self.bands[self.row];
        let when = since_start(self.ends_unix_ns[cursor], context);
        let place = span(format!("{} at {when}  ", heat::ranks_label(first, last)), theme::STRONG);
        let value =
            span(values[self.row][cursor].map_or("not measured".into(), text), theme::PLAIN);
        Line::from(vec![place, value]).render(rows(footer, 1, 1), buffer);
        let mut legend = heat.legend(text);
        if self.bands.len() < context.totals.ranks().len() {
            legend.push_span(span("  a row shows the most unusual of its ranks", theme::FAINT));
        }
        legend.render(rows(footer, 2, 1), buffer);
    }

    fn input(&mut self, input: Input, context: &Context) -> Option<Action> {
        let (count, (width, height)) = (self.ends_unix_ns.len(), self.cell_size);
        let column = match input {
            Input::Char('m' | 'n') => {
                self.metric = next_metric(&self.metric, input, context);
                return None;
            }
            Input::Enter => return Some(Action::Open(Subject::Rank(self.rank(context)?))),
            Input::Left | Input::Right => input.move_column(self.column(context), count),
            Input::Click(at) if self.cells.contains(at) && count > 0 => {
                self.row = (usize::from(at.y - self.cells.y) / height).min(self.bands.len() - 1);
                (usize::from(at.x - self.cells.x) / width).min(count - 1)
            }
            _ => {
                self.row = input.move_row(self.row, self.bands.len(), 10);
                return None;
            }
        };
        let unix_ns = *self.ends_unix_ns.get(column)?;
        self.at_unix_ns = (column + 1 < count).then_some(unix_ns);
        Some(Action::Seek { unix_ns })
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "detail"), ("m", "metric"), ("←→", "time")]
    }

    fn rank(&self, _: &Context) -> Option<u32> {
        Some(self.bands.get(self.row)?.0)
    }

    fn open(&mut self, subject: &Subject) {
        if let Subject::Metric(metric) = subject {
            self.metric = metric.clone();
        }
    }
}

fn since_start(unix_ns: u64, context: &Context) -> String {
    let identity = context.totals.identity();
    let first = context.reading.trend.steps.front().map_or(0, |step| step.end_unix_ns);
    // Open MPI's own files do not say when the job started.
    let start_unix_ns = if identity.level.is_some() { identity.started_unix_ns } else { first };
    text::duration(unix_ns.saturating_sub(start_unix_ns))
}
