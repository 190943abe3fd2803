//! The contents of a table, and which of its columns fit a width.

use super::cell::{Cell, Value};
use crate::model::spread::Spread;
use crate::text;
use crate::ui::context::Context;

pub const GAP: usize = 2;
/// Longer text is cut, unless there is room to spare.
const TEXT_COLUMNS: usize = 24;

#[derive(Default)]
pub struct Sheet {
    /// Tell a row from the others across refreshes.
    pub keys: Vec<String>,
    pub columns: Vec<Column>,
}

pub struct Column {
    pub title: String,
    pub cells: Vec<Cell>,
    /// Its first value that is neither absent nor blank.
    pub like: Value,
    priority: u8,
    least_width: usize,
    full_width: usize,
}

pub struct Builder<'a, Row> {
    rows: &'a [Row],
    sheet: Sheet,
}

impl<Row> Builder<'_, Row> {
    /// On a narrow screen the columns with the highest `priority` number go first. A column
    /// whose cells are all blank is never shown.
    pub fn column<C: Into<Cell>>(
        mut self,
        title: impl AsRef<str>,
        priority: u8,
        cell: impl Fn(&Row) -> C,
    ) -> Self {
        let title = text::safe(title.as_ref()).into_owned();
        let cells: Vec<Cell> = self.rows.iter().map(|row| cell(row).into()).collect();
        let is_blank = |cell: &&Cell| cell.value == Value::Text && cell.text.is_empty();
        let like = cells.iter().find(|cell| cell.value != Value::Absent && !is_blank(cell));
        let like = like.map_or(Value::Absent, |cell| cell.value.clone());
        let widest = cells.iter().map(|cell| text::width(&cell.text)).max().unwrap_or(0);
        let (least, full) = match like {
            Value::Share(_) => (11, 26),
            Value::Trend(..) => (10, 40),
            _ => (widest.min(TEXT_COLUMNS), widest),
        };
        let titled = |width: usize| if width == 0 { 0 } else { width.max(text::width(&title)) };
        let (least_width, full_width) = (titled(least), titled(full));
        self.sheet.columns.push(Column { title, cells, like, priority, least_width, full_width });
        self
    }

    /// Columns for a time: its least, mean and most over ranks, or the time of the only rank.
    pub fn spread(self, context: &Context, ns: impl Fn(&Row) -> Option<Spread>) -> Self {
        let time = |part: fn(Spread) -> u64| {
            let ns = &ns;
            move |row: &Row| ns(row).map(|ns| context.time(part(ns)))
        };
        if context.totals.ranks().len() == 1 {
            return self.column(context.title("Time"), 1, time(|ns| ns.sum));
        }
        let slowest =
            |row: &Row| ns(row).filter(|ns| ns.max > ns.min).map(|ns| Cell::exact(ns.max_rank));
        self.column(context.title("Min"), 2, time(|ns| ns.min))
            .column(context.title("Mean"), 1, time(|ns| ns.mean as u64))
            .column(context.title("Max"), 1, time(|ns| ns.max))
            .column("At rank", 3, slowest)
    }

    /// Draws the last column's bars against its largest share, for shares that are all small.
    pub fn relative(mut self) -> Self {
        let cells = self.sheet.columns.last_mut().into_iter().flat_map(|it| &mut it.cells);
        let shares = cells.filter_map(|cell| match &mut cell.value {
            Value::Share(share) => Some(share),
            _ => None,
        });
        let shares: Vec<_> = shares.collect();
        let largest = shares.iter().fold(f64::MIN_POSITIVE, |most, share| most.max(**share));
        shares.into_iter().for_each(|share| *share /= largest);
        self
    }

    /// Keeps the last column from moving its neighbours as its values come and go.
    pub fn steady(mut self, width: usize) -> Self {
        if let Some(column) = self.sheet.columns.last_mut().filter(|it| it.full_width > 0) {
            column.least_width = column.least_width.max(width);
            column.full_width = column.full_width.max(width);
        }
        self
    }

    /// Lets the last column be cut to this width, rather than be left out.
    pub fn cut_to(mut self, width: usize) -> Self {
        if let Some(column) = self.sheet.columns.last_mut() {
            column.least_width = column.least_width.min(width);
        }
        self
    }

    pub fn build(self) -> Sheet {
        self.sheet
    }
}

impl Sheet {
    pub fn of<Row, Key: ToString>(rows: &[Row], key: impl Fn(&Row) -> Key) -> Builder<'_, Row> {
        let keys = rows.iter().map(|row| key(row).to_string()).collect();
        Builder { rows, sheet: Self { keys, columns: Vec::new() } }
    }

    /// Takes on the widths that the same columns had before, so that they only ever grow.
    pub fn keep_widths(&mut self, before: &Self) {
        for (column, old) in self.columns.iter_mut().zip(&before.columns) {
            if column.title == old.title && column.full_width > 0 {
                column.least_width = column.least_width.max(old.least_width);
                column.full_width = column.full_width.max(old.full_width);
            }
        }
    }

    /// The width of each column, which is 0 for those left out. `pinned` is never left out.
    pub fn widths(&self, width: usize, pinned: Option<usize>) -> Vec<usize> {
        let mut widths = vec![0; self.columns.len()];
        let mut order: Vec<_> = (0..self.columns.len()).collect();
        order.retain(|&index| self.columns[index].full_width > 0);
        order.sort_by_key(|&index| (Some(index) != pinned, self.columns[index].priority));
        let mut spare = width + GAP;
        for &index in &order {
            let Column { least_width, priority, .. } = self.columns[index];
            if priority == 0 || least_width + GAP <= spare {
                widths[index] = least_width.min(spare.saturating_sub(GAP));
                spare = spare.saturating_sub(least_width + GAP);
            }
        }
        order.retain(|&index| widths[index] > 0);
        // Text is completed before charts grow.
        let is_chart =
            |index: usize| matches!(self.columns[index].like, Value::Share(_) | Value::Trend(..));
        let (charts, plain): (Vec<_>, Vec<_>) = order.iter().partition(|&&index| is_chart(index));
        self.grow(&plain, &mut widths, &mut spare);
        self.grow(&charts, &mut widths, &mut spare);
        widths
    }

    fn grow(&self, columns: &[usize], widths: &mut [usize], spare: &mut usize) {
        while *spare > 0 {
            let short = columns.iter().filter(|&&it| widths[it] < self.columns[it].full_width);
            let Some(&narrowest) = short.min_by_key(|&&index| widths[index]) else { return };
            widths[narrowest] += 1;
            *spare -= 1;
        }
    }
}
