//! A coloured cell for each rank, or for each few ranks of a very large job.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use spc_layout::snapshot::State;

use super::{Action, Hint, Pane, Subject, next_metric, prefer_measured};
use crate::model::matrix::world_size;
use crate::model::metric::{self, Metric};
use crate::ui::activity::{self, main_thread};
use crate::ui::context::{Context, metric_text};
use crate::ui::input::Input;
use crate::ui::theme;
use crate::ui::widgets::heat::{self, Heat};
use crate::ui::widgets::{columns, put_right, rows, span, split_off_bottom};

#[derive(Default)]
pub struct Grid {
    metric: Metric,
    /// By rank, ascending, for the ranks that measure it.
    values: Vec<(u32, f64)>,
    mean: f64,
    /// A rank in the cell under the cursor.
    cursor: usize,
    shape: Shape,
    /// Where the last draw put the cells.
    cells: Rect,
}

#[derive(Clone, Copy)]
struct Shape {
    /// Of a cell, in columns and rows of the screen.
    width: usize,
    height: usize,
    cells_across: usize,
    cell_ranks: usize,
}

impl Default for Shape {
    fn default() -> Self {
        Self { width: 1, height: 1, cells_across: 1, cell_ranks: 1 }
    }
}

impl Shape {
    /// The largest cells that show all ranks. Rows hold a power of two, as decompositions do,
    /// unless that would make ranks share cells.
    fn fitting(ranks: usize, area: Rect) -> Self {
        let (width, height) = (usize::from(area.width).max(1), usize::from(area.height).max(1));
        let sizes = [(16, 4), (8, 3), (8, 2), (8, 1), (4, 2), (4, 1), (2, 1), (1, 1)];
        let shapes = sizes.into_iter().filter_map(|(cell_width, cell_height)| {
            let cells_across = 1 << (width / cell_width).checked_ilog2()?;
            let shape =
                Self { width: cell_width, height: cell_height, cells_across, cell_ranks: 1 };
            (cells_across * (height / cell_height) >= ranks).then_some(shape)
        });
        let cell_ranks = ranks.div_ceil(width * height);
        { shapes }.next().unwrap_or(Self { cells_across: width, cell_ranks, ..Self::default() })
    }
}

impl Grid {
    fn ranks_of(&self, cell: usize, context: &Context) -> (u32, u32) {
        let end = ((cell + 1) * self.shape.cell_ranks).min(world_size(&context.totals) as usize);
        ((cell * self.shape.cell_ranks) as u32, end as u32 - 1)
    }

    /// The rank that stands for a cell: a culprit, else the one with the most unusual value.
    fn delegate(&self, (first, last): (u32, u32), context: &Context) -> (u32, Option<f64>) {
        let from = self.values.partition_point(|&(rank, _)| rank < first);
        let values = self.values[from..].iter().take_while(|&&(rank, _)| rank <= last);
        let culprits = &context.job.diagnosis.culprits;
        let culprit = culprits.get(culprits.partition_point(|&rank| rank < first));
        if let Some(&rank) = culprit.filter(|&&rank| rank <= last) {
            return (rank, context.metric(&self.metric, rank));
        }
        let value = metric::most_unusual(values.clone().map(|&(_, value)| value), self.mean);
        ({ values }.find(|it| Some(it.1) == value).map_or(first, |it| it.0), value)
    }

    fn draw_cell(&self, cell: usize, heat: Heat, context: &Context, buffer: &mut Buffer) {
        let Shape { width, height, cells_across, .. } = self.shape;
        let area = rows(self.cells, cell / cells_across * height, height - usize::from(height > 1));
        let area = columns(
            area,
            cell % cells_across * width,
            width - usize::from(width > 4 || height > 1),
        );
        let (rank, value) = self.delegate(self.ranks_of(cell, context), context);
        let mark = match context.totals.rank(rank).map(|rank| rank.state) {
            None => Some(("?", theme::FAINT)),
            Some(State::Dead) => Some(("X", theme::BAD_BADGE)),
            Some(_) if context.job.is_culprit(rank) => Some(("!", theme::BAD_BADGE)),
            Some(_) => value.is_none().then_some(("-", theme::FAINT)),
        };
        let figure = value.filter(|_| width >= 8).map(|value| self.text(value, context));
        let label = match figure {
            Some(figure) if width >= 16 => format!("{rank}: {figure}"),
            figure => figure.unwrap_or_default(),
        };
        heat.cell(value, &label, area, buffer);
        if let Some((mark, style)) = mark {
            heat::centered(mark, style, rows(area, 0, 1), buffer);
        }
        if cell == self.cursor / self.shape.cell_ranks {
            heat::cursor(area, buffer);
        }
    }

    fn text(&self, value: f64, context: &Context) -> String {
        metric_text(&self.metric, value, context.seconds().is_some())
    }

    fn describe_cursor(&self, context: &Context) -> Line<'static> {
        let (first, last) = self.ranks_of(self.cursor / self.shape.cell_ranks, context);
        let (number, value) = self.delegate((first, last), context);
        let among = if first < last { format!(" (of {first}-{last})") } else { String::new() };
        let mut line = Line::from(span(format!("rank {number}{among}"), theme::STRONG));
        let Some(rank) = context.totals.rank(number) else {
            return line + span(" is not seen", theme::WARNING);
        };
        let value = value.map_or("-".into(), |value| self.text(value, context));
        line.push_span(span(format!("  {value}  {}", rank.identity.host), theme::PLAIN));
        let thread = main_thread(rank);
        let cells =
            [activity::call(thread), activity::since(rank, thread), activity::place(rank, thread)];
        let cells = [activity::state(rank)]
            .into_iter()
            .chain(cells.into_iter().filter(|_| thread.is_some()));
        line.extend(cells.map(|cell| span(format!("  {}", cell.text), cell.style)));
        line
    }
}

impl Pane for Grid {
    fn update(&mut self, context: &Context) {
        prefer_measured(&mut self.metric, context);
        let value = |rank| self.metric.of(rank, context.seconds());
        let ranks = context.figures().ranks().iter();
        self.values = ranks.filter_map(|rank| Some((rank.identity.rank, value(rank)?))).collect();
        self.mean = metric::mean(self.values.iter().map(|it| it.1)).unwrap_or(0.0);
        self.cursor = self.cursor.min(world_size(&context.totals) as usize - 1);
    }

    fn caption(&self, context: &Context) -> String {
        format!("{} by rank · {}", self.metric.name(), context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        let ranks = world_size(&context.totals) as usize;
        let (whole, (area, _)) = (area, split_off_bottom(area, 2));
        let margin = ranks.to_string().len();
        self.cells = columns(area, margin + 1, usize::MAX);
        self.shape = Shape::fitting(ranks, self.cells);
        let heat = Heat::of_metric(context.theme, &self.metric, self.values.iter().map(|it| it.1));
        for cell in 0..ranks.div_ceil(self.shape.cell_ranks) {
            self.draw_cell(cell, heat, context, buffer);
            if cell % self.shape.cells_across == 0 {
                let row = rows(area, cell / self.shape.cells_across * self.shape.height, 1);
                let first = (cell * self.shape.cell_ranks).to_string();
                put_right(&first, theme::FAINT, columns(row, 0, margin), buffer);
            }
        }
        let grid_rows = ranks.div_ceil(self.shape.cell_ranks * self.shape.cells_across);
        let footer = rows(whole, grid_rows * self.shape.height, 2);
        self.describe_cursor(context).render(footer, buffer);
        let shared = match self.shape.cell_ranks {
            1 => String::new(),
            ranks => format!("  the most unusual of {ranks}"),
        };
        let marks = span(format!("{shared}  ! culprit  X dead  ? not seen"), theme::FAINT);
        (heat.legend(|value| self.text(value, context)) + marks).render(rows(footer, 1, 1), buffer);
    }

    fn input(&mut self, input: Input, context: &Context) -> Option<Action> {
        let Shape { width, height, cells_across, cell_ranks } = self.shape;
        let cells = (world_size(&context.totals) as usize).div_ceil(cell_ranks);
        let before = self.cursor / cell_ranks;
        let cell = match input {
            Input::Char('m' | 'n') => {
                self.metric = next_metric(&self.metric, input, context);
                self.update(context);
                return None;
            }
            Input::Click(at) if self.cells.contains(at) => {
                let column = (usize::from(at.x - self.cells.x) / width).min(cells_across - 1);
                usize::from(at.y - self.cells.y) / height * cells_across + column
            }
            Input::Left | Input::Right => input.move_column(before, cells),
            Input::Home | Input::End => input.move_row(before, cells, 0),
            _ => {
                let row = input.move_row(before / cells_across, cells.div_ceil(cells_across), 10);
                row * cells_across + before % cells_across
            }
        };
        self.cursor = cell.min(cells - 1) * cell_ranks;
        let again = matches!(input, Input::Click(at) if self.cells.contains(at) && cell == before);
        (again || input == Input::Enter)
            .then(|| self.rank(context))?
            .map(Subject::Rank)
            .map(Action::Open)
    }

    fn hints(&self) -> &'static [Hint] {
        &[("Enter", "detail"), ("m", "metric")]
    }

    fn rank(&self, context: &Context) -> Option<u32> {
        let ranks = self.ranks_of(self.cursor / self.shape.cell_ranks, context);
        Some(context.totals.rank(self.delegate(ranks, context).0)?.identity.rank)
    }
}
