//! Tables and paragraphs.

use std::io::{self, Write};

use super::{fit, safe, width};

pub const PAGE_COLUMNS: usize = 80;
/// Names are never cut shorter, even if the table then runs over the page.
const LEAST_NAME_COLUMNS: usize = 16;

/// Columns of names, aligned left, then columns of numbers, aligned right.
pub struct Table {
    name_columns: usize,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(names: &[&str], numbers: &[&str]) -> Self {
        let titles = names.iter().chain(numbers).map(|&title| title.into()).collect();
        Self { name_columns: names.len(), rows: vec![titles] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| safe(&cell).into_owned()).collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }

    /// Cuts the longest names to fit the page.
    pub fn write(&self, out: &mut dyn Write, page_columns: usize) -> io::Result<()> {
        let mut widths = vec![0; self.rows[0].len()];
        for row in &self.rows {
            widths.iter_mut().zip(row).for_each(|(most, cell)| *most = width(cell).max(*most));
        }
        for _ in page_columns..widths.iter().sum::<usize>() + 2 * (widths.len() - 1) {
            match widths[..self.name_columns].iter_mut().max() {
                Some(widest) if *widest > LEAST_NAME_COLUMNS => *widest -= 1,
                _ => break,
            }
        }
        for row in &self.rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &columns))| {
                let cell = fit(cell, columns);
                let gap = " ".repeat(columns.saturating_sub(width(&cell)));
                if column < self.name_columns { cell.into_owned() + &gap } else { gap + &cell }
            });
            writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// Wraps text at spaces. The first line starts with `lead`, and the others are indented as far.
pub fn paragraph(out: &mut dyn Write, lead: &str, text: &str) -> io::Result<()> {
    let indent = " ".repeat(width(lead));
    let mut line = lead.to_owned();
    for (index, word) in safe(text).split(' ').enumerate() {
        if index > 0 && width(&line) + 1 + width(word) > PAGE_COLUMNS {
            writeln!(out, "{line}")?;
            line.clone_from(&indent);
        } else if index > 0 {
            line.push(' ');
        }
        line.push_str(word);
    }
    writeln!(out, "{line}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_way_to_numbers() {
        let mut table = Table::new(&["Name"], &["Calls"]);
        table.row(["x".repeat(40), "7".into()]);
        table.row(["\x1b".into(), "123456".into()]);
        let mut out = Vec::new();
        table.write(&mut out, 26).unwrap();
        let lines = [
            "Name                 Calls",
            "xxxxxxxxxxxxxxxxx~       7",
            r"\u{1b}              123456",
        ];
        assert_eq!(String::from_utf8(out).unwrap().lines().collect::<Vec<_>>(), lines);
    }
}
