//! The communication matrix as a heat map, beside the pairs that send the most.

use std::cmp::Reverse;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use spc_layout::snapshot::Traffic;

use super::{Action, Hint, Pane, Subject};
use crate::model::matrix::{self, Matrix, world_size};
use crate::ui::context::Context;
use crate::ui::input::Input;
use crate::ui::theme;
use crate::ui::widgets::heat::{self, Heat};
use crate::ui::widgets::{
    Cell, Sheet, Table, columns, notice, put, put_right, rows, span, split_off_bottom,
};

/// Of the list of pairs.
const LIST_COLUMNS: usize = 30;
const LEAST_LIST_ROWS: u16 = 16;
const MOST_PAIRS: usize = 100;

#[derive(Default)]
pub struct Peers {
    by_messages: bool,
    /// Senders and receivers of each zoom, the innermost last.
    zooms: Vec<(Range<u32>, Range<u32>)>,
    /// As last drawn, with the most blocks that there was room for.
    matrix: Option<(usize, Matrix)>,
    is_current: bool,
    /// Row and column.
    cursor: (usize, usize),
    /// Where the last draw put the cells, and the width and height of one.
    cells: Rect,
    cell_size: (usize, usize),
    pairs: Table,
}

impl Peers {
    fn amount(&self, traffic: Traffic) -> u64 {
        if self.by_messages { traffic.messages } else { traffic.bytes }
    }

    fn cell(&self, amount: u64, context: &Context) -> Cell {
        if self.by_messages { context.count(amount) } else { context.bytes(amount) }
    }

    fn window(&self, context: &Context) -> (Range<u32>, Range<u32>) {
        let world = 0..world_size(&context.totals);
        self.zooms.last().cloned().unwrap_or((world.clone(), world))
    }

    /// The senders and the receivers of the cell under the cursor.
    fn under_cursor(&self) -> Option<(Range<u32>, Range<u32>)> {
        let (_, matrix) = self.matrix.as_ref()?;
        Some((
            block(matrix, &matrix.senders, self.cursor.0),
            block(matrix, &matrix.receivers, self.cursor.1),
        ))
    }

    fn draw_cells(
        &self,
        matrix: &Matrix,
        area: Rect,
        context: &Context,
        buffer: &mut Buffer,
    ) -> Heat {
        let (width, height) = self.cell_size;
        let margin = usize::from(self.cells.x - area.x);
        let heat =
            Heat::spanning(context.theme, matrix.cells.iter().map(|&it| self.amount(it) as f64));
        let label_every =
            (matrix.receivers.end.to_string().len() + 1).div_ceil(width).next_power_of_two();
        for column in (0..matrix.columns).step_by(label_every) {
            let first = block(matrix, &matrix.receivers, column).start.to_string();
            let left = margin + column * width + width.saturating_sub(first.len()) / 2;
            put(&first, theme::FAINT, columns(area, left, usize::MAX), buffer);
        }
        for row in 0..matrix.rows {
            let senders = block(matrix, &matrix.senders, row);
            let label = columns(
                rows(area, 1 + row * height + (height - 1) / 2, 1),
                0,
                margin.saturating_sub(1),
            );
            put_right(&senders.start.to_string(), theme::FAINT, label, buffer);
            let ranks = context.figures().ranks();
            let next = ranks.get(ranks.partition_point(|rank| rank.identity.rank < senders.start));
            let is_seen = next.is_some_and(|rank| senders.contains(&rank.identity.rank));
            for column in 0..matrix.columns {
                let place = columns(rows(self.cells, row * height, height), column * width, width);
                let amount = Some(self.amount(matrix.cell(row, column))).filter(|_| is_seen);
                let label = amount.filter(|&amount| amount > 0 && width >= 10);
                let label = label.map(|amount| self.cell(amount, context).text).unwrap_or_default();
                heat.cell(amount.map(|amount| amount as f64), &label, place, buffer);
                if (row, column) == self.cursor {
                    heat::cursor(place, buffer);
                }
            }
        }
        heat
    }

    fn describe_cursor(&self, matrix: &Matrix, context: &Context) -> Option<Line<'static>> {
        let (senders, receivers) = self.under_cursor()?;
        let [from, to] = [senders, receivers].map(|it| heat::ranks_label(it.start, it.end - 1));
        let describe = |traffic: Traffic| {
            let (bytes, messages) = (context.bytes(traffic.bytes), context.count(traffic.messages));
            format!(
                "{} in {} {}",
                context.title(&bytes.text),
                messages.text,
                context.title("messages")
            )
        };
        let mut line = Line::from(vec![
            span(format!("{from} → {to}  "), theme::STRONG),
            describe(matrix.cell(self.cursor.0, self.cursor.1)).into(),
        ]);
        if matrix.unplaced != Traffic::default() {
            line.push_span(span(
                format!("  not in the map: {}", describe(matrix.unplaced)),
                theme::WARNING,
            ));
        }
        Some(line)
    }
}

impl Pane for Peers {
    fn update(&mut self, context: &Context) {
        let size = world_size(&context.totals);
        self.zooms.retain(|(senders, receivers)| senders.end.max(receivers.end) <= size);
        self.is_current = false;
        let (senders, receivers) = self.window(context);
        let pairs = matrix::pairs(context.figures()).filter(|(from, to, _)| {
            senders.contains(from) && to.is_none_or(|to| receivers.contains(&to))
        });
        let mut pairs: Vec<_> = pairs.collect();
        let heaviest = |&(from, to, traffic): &_| (Reverse(self.amount(traffic)), from, to);
        if pairs.len() > MOST_PAIRS {
            pairs.select_nth_unstable_by_key(MOST_PAIRS, heaviest);
            pairs.truncate(MOST_PAIRS);
        }
        pairs.sort_by_key(heaviest);
        let sheet = Sheet::of(&pairs, |(from, to, _)| format!("{from} {to:?}"))
            .column("From", 0, |pair| Cell::exact(pair.0))
            .column("To", 0, |pair| pair.1.map_or(Cell::number(-1.0, "others".into()), Cell::exact))
            .column(context.title("Bytes"), 0, |pair| context.bytes(pair.2.bytes))
            .column(context.title("Msgs"), 0, |pair| context.count(pair.2.messages));
        self.pairs.fill(sheet.build());
    }

    fn caption(&self, context: &Context) -> String {
        let what = if self.by_messages { "Messages" } else { "Bytes" };
        format!("{what} sent point-to-point, from row to column · {}", context.span())
    }

    fn draw(&mut self, context: &Context, area: Rect, buffer: &mut Buffer) {
        if context.totals.identity().level.is_none() {
            return notice(context.why_untimed().unwrap_or_default(), area, buffer);
        }
        let (whole, (area, _)) = (area, split_off_bottom(area, 2));
        let (senders, receivers) = self.window(context);
        let margin = senders.end.to_string().len() + 1;
        let map = columns(area, 0, usize::from(area.width).saturating_sub(LIST_COLUMNS + 2));
        self.cells = columns(rows(map, 1, usize::MAX), margin, usize::MAX);
        let (width, height) = (usize::from(self.cells.width), usize::from(self.cells.height));
        let most = height.min(width / 2).max(1);
        let kept = self.matrix.take().filter(|(room, _)| self.is_current && *room == most);
        let matrix = kept
            .map_or_else(|| Matrix::window(context.figures(), senders, receivers, most), |it| it.1);
        self.cursor = (self.cursor.0.min(matrix.rows - 1), self.cursor.1.min(matrix.columns - 1));
        let cell_height = (height / matrix.rows).clamp(1, 5);
        self.cell_size =
            ((width / matrix.columns).clamp(1, (3 * cell_height).max(10)), cell_height);
        (self.matrix, self.is_current) = (Some((most, matrix.clone())), true);

        let heat = self.draw_cells(&matrix, map, context, buffer);
        let used = margin + self.cell_size.0 * matrix.columns + 2;
        let map_rows = (1 + cell_height * matrix.rows).max(area.height.min(LEAST_LIST_ROWS).into());
        let (area, footer) = (rows(area, 0, map_rows), rows(whole, map_rows, 2));
        self.pairs.draw_plain("No messages.", context, columns(area, used, usize::MAX), buffer);
        self.describe_cursor(&matrix, context).unwrap_or_default().render(footer, buffer);
        let mut legend =
            heat.legend(|amount| context.title(&self.cell(amount as u64, context).text));
        if let ranks @ 2.. = matrix.block_ranks {
            legend.push_span(span(format!("  a cell sums {ranks} × {ranks} ranks"), theme::FAINT));
        }
        legend.render(rows(footer, 1, 1), buffer);
    }

    fn input(&mut self, input: Input, context: &Context) -> Option<Action> {
        let (_, Matrix { rows, columns, block_ranks, .. }) = *self.matrix.as_ref()?;
        let (before, (width, height)) = (self.cursor, self.cell_size);
        self.cursor = match input {
            Input::Click(at) if self.cells.contains(at) => (
                (usize::from(at.y - self.cells.y) / height).min(rows - 1),
                (usize::from(at.x - self.cells.x) / width).min(columns - 1),
            ),
            _ => (input.move_row(before.0, rows, 10), input.move_column(before.1, columns)),
        };
        let again =
            matches!(input, Input::Click(at) if self.cells.contains(at) && self.cursor == before);
        match input {
            Input::Char('m' | 'n') => self.by_messages = !self.by_messages,
            Input::Char('z') => _ = self.zooms.pop()?,
            _ if input != Input::Enter && !again => return None,
            _ if block_ranks == 1 => return Some(Action::Open(Subject::Rank(self.rank(context)?))),
            _ => self.zooms.push(self.under_cursor()?),
        }
        self.update(context);
        None
    }

    fn hints(&self) -> &'static [Hint] {
        match (&self.matrix, self.zooms.is_empty()) {
            (Some((_, Matrix { block_ranks: 1, .. })), true) => {
                &[("Enter", "sender"), ("m", "metric")]
            }
            (_, true) => &[("Enter", "zoom in"), ("m", "metric")],
            (_, false) => &[("Enter", "open"), ("z", "zoom out"), ("m", "metric")],
        }
    }

    fn rank(&self, context: &Context) -> Option<u32> {
        Some(context.totals.rank(self.under_cursor()?.0.start)?.identity.rank)
    }
}

fn block(matrix: &Matrix, axis: &Range<u32>, index: usize) -> Range<u32> {
    let first = axis.start + index as u32 * matrix.block_ranks;
    first..first.saturating_add(matrix.block_ranks).min(axis.end)
}
