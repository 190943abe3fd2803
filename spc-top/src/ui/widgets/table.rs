//! A table that sorts, filters and scrolls, and keeps its cursor on a row as the rows change.

use std::ops::RangeInclusive;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::cell::Value;
use super::sheet::{GAP, Sheet};
use super::{columns, notice, put, rows};
use crate::text;
use crate::ui::context::Context;
use crate::ui::input::Input;
use crate::ui::theme;

#[derive(Default)]
pub struct Table {
    sheet: Sheet,
    /// The rows that pass the filter, in order.
    order: Vec<usize>,
    /// Without one, rows come as the pane gave them.
    sorted_by: Option<usize>,
    descending: bool,
    filter: String,
    /// An index into `order`.
    cursor: usize,
    /// The row that the user moved to.
    followed: Option<String>,
    first_visible: usize,
    /// Where the last draw put the rows and each title.
    body: Rect,
    titles: Vec<Rect>,
}

impl Table {
    pub fn fill(&mut self, mut sheet: Sheet) {
        sheet.keep_widths(&self.sheet);
        self.sheet = sheet;
        self.arrange();
    }

    /// The row under the cursor, as an index into the rows that the sheet was made of.
    pub fn selected(&self) -> Option<usize> {
        self.order.get(self.cursor).copied()
    }

    pub fn selected_key(&self) -> Option<&str> {
        Some(&self.sheet.keys[self.selected()?])
    }

    pub fn follow(&mut self, key: &str) {
        self.followed = Some(key.into());
        self.arrange();
    }

    /// The rows that pass the filter.
    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// `3/20`.
    pub fn position(&self) -> Option<String> {
        self.selected().map(|_| format!("{}/{}", self.cursor + 1, self.len()))
    }

    pub fn filter(&self) -> &str {
        &self.filter
    }

    pub fn set_filter(&mut self, filter: String) {
        (self.filter, self.cursor) = (filter, 0);
        self.arrange();
    }

    /// Returns whether the user opened the selected row, by Enter or by a click on it.
    pub fn input(&mut self, input: Input) -> bool {
        match input {
            Input::Enter => return self.selected().is_some(),
            Input::Click(at) => return self.click(at),
            Input::Right | Input::Char('s' | '>') => self.sort_by_next(1),
            Input::Left | Input::Char('<') => self.sort_by_next(-1),
            Input::Char('r') => self.sort(self.sorted_by, !self.descending),
            Input::Char(_) => {}
            _ => self.move_to(input.move_row(self.cursor, self.len(), self.body.height.into())),
        }
        false
    }

    fn click(&mut self, at: Position) -> bool {
        match self.titles.iter().position(|title| title.contains(at)) {
            Some(column) if Some(column) == self.sorted_by => {
                self.sort(self.sorted_by, !self.descending);
            }
            Some(column) if self.is_sortable(column) => self.sort_by(Some(column)),
            _ if self.body.contains(at) => {
                let row = self.first_visible + usize::from(at.y - self.body.y);
                if row < self.len() {
                    let again = row == self.cursor;
                    self.move_to(row);
                    return again;
                }
            }
            _ => {}
        }
        false
    }

    fn move_to(&mut self, cursor: usize) {
        self.cursor = cursor;
        self.followed = self.selected_key().map(str::to_owned);
    }

    fn is_sortable(&self, column: usize) -> bool {
        let like = self.sheet.columns.get(column).map(|column| &column.like);
        matches!(like, Some(Value::Text | Value::Number(_) | Value::Share(_)))
    }

    fn sort_by_next(&mut self, step: isize) {
        let sortable = (0..self.sheet.columns.len()).filter(|&column| self.is_sortable(column));
        let choices: Vec<_> = [None].into_iter().chain(sortable.map(Some)).collect();
        let now = choices.iter().position(|&choice| choice == self.sorted_by).unwrap_or(0);
        self.sort_by(choices[(now as isize + step).rem_euclid(choices.len() as isize) as usize]);
    }

    /// Numbers start with the largest, and names with the first.
    fn sort_by(&mut self, column: Option<usize>) {
        self.sort(column, column.is_some_and(|it| self.sheet.columns[it].like != Value::Text));
    }

    fn sort(&mut self, column: Option<usize>, descending: bool) {
        (self.sorted_by, self.descending) = (column, descending);
        (self.cursor, self.followed) = (0, None);
        self.arrange();
    }

    fn arrange(&mut self) {
        let filter = self.filter.to_lowercase();
        let ranges = ranges(&filter);
        let Sheet { keys, columns } = &self.sheet;
        let passes = |&row: &usize| match (&ranges, keys[row].parse()) {
            (Some(ranges), Ok(number)) => ranges.iter().any(|range| range.contains(&number)),
            _ => filter.split_whitespace().all(|word| {
                let cells = columns.iter().map(|column| &column.cells[row]);
                let mut texts = cells.filter(|cell| cell.value == Value::Text);
                texts.any(|cell| cell.text.to_lowercase().contains(word))
            }),
        };
        self.order = (0..keys.len()).filter(passes).collect();
        match self.sorted_by.and_then(|column| columns.get(column)) {
            Some(column) => self.order.sort_by(|&a, &b| {
                let order = column.cells[a].compare(&column.cells[b]);
                if self.descending { order.reverse() } else { order }
            }),
            None if self.descending => self.order.reverse(),
            None => {}
        }
        let followed =
            self.order.iter().position(|&row| Some(&keys[row]) == self.followed.as_ref());
        self.cursor = followed.unwrap_or(self.cursor).min(self.len().saturating_sub(1));
    }

    /// `empty` says why there are no rows, if there are none.
    pub fn draw(&mut self, empty: &str, context: &Context, area: Rect, buffer: &mut Buffer) {
        self.draw_plain(empty, context, area, buffer);
        if self.selected().is_some() {
            let row = rows(self.body, self.cursor - self.first_visible, 1);
            buffer.set_style(row, theme::SELECTED);
        }
    }

    /// Without a cursor.
    pub fn draw_plain(&mut self, empty: &str, context: &Context, area: Rect, buffer: &mut Buffer) {
        self.body = rows(area, 1, usize::MAX);
        self.titles.clear();
        if self.order.is_empty() {
            let filtered = "No row passes the filter. Esc clears it.";
            return notice(if self.sheet.keys.is_empty() { empty } else { filtered }, area, buffer);
        }
        let height = usize::from(self.body.height).max(1);
        self.first_visible = (self.first_visible.min(self.len().saturating_sub(height)))
            .clamp((self.cursor + 1).saturating_sub(height), self.cursor);
        let widths = self.sheet.widths(area.width.into(), self.sorted_by);
        let mut left = 0;
        for (index, (column, &width)) in self.sheet.columns.iter().zip(&widths).enumerate() {
            let strip = columns(area, left, width);
            self.titles.push(rows(strip, 0, 1));
            if width == 0 {
                continue;
            }
            let title_width = text::width(&column.title).min(width);
            let is_right = matches!(column.like, Value::Number(_) | Value::Absent);
            let title_left = left + if is_right { width - title_width } else { 0 };
            put(&column.title, theme::HEADING, columns(area, title_left, title_width), buffer);
            if self.sorted_by == Some(index) {
                let after =
                    Some(title_left + title_width).filter(|&after| after < area.width.into());
                let place = columns(area, after.unwrap_or(title_left.saturating_sub(1)), 1);
                put(if self.descending { "▼" } else { "▲" }, theme::HEADING, place, buffer);
            }
            left += width + GAP;
            for (line, &row) in self.order[self.first_visible..].iter().take(height).enumerate() {
                column.cells[row].draw(&column.like, context, rows(strip, line + 1, 1), buffer);
            }
        }
    }
}

/// `0-3,8`, which filters rows whose keys are numbers.
fn ranges(filter: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let parts = filter.split([',', ' ']).filter(|part| !part.is_empty());
    let ranges = parts.map(|part| match part.split_once('-') {
        Some((first, "")) => Some(first.parse().ok()?..=u32::MAX),
        Some((first, last)) => Some(first.parse().ok()?..=last.parse().ok()?),
        None => part.parse().ok().map(|only| only..=only),
    });
    ranges.collect::<Option<Vec<_>>>().filter(|ranges| !ranges.is_empty())
}
